"""What a file's trial numbers say of each trial's place in its phase.

Each function takes one phase's trials, a row for each, with their `subject`, `slot` and `WHEN`.
"""

from typing import Any

import pandas as pd

from cuelab.protocols.errors import InputError

WHEN = ["session", "block", "trial"]


def numbered_by_cue(trials: pd.DataFrame) -> bool:
    """Whether each cue's trials are numbered apart, which says nothing of their mixing."""
    if trials.duplicated(["subject", "slot", *WHEN]).any():
        return False
    keys = ["subject", "slot", "session", "block"]
    numbers = trials.groupby(keys, sort=False, dropna=False)["trial"].agg(["min", "max", "size"])
    return bool((numbers["max"] - numbers["min"] + 1 == numbers["size"]).all())


def with_blocks(trials: pd.DataFrame) -> pd.DataFrame:
    """Where trial numbers start again and no column says why, each new start is a block."""
    again = trials.duplicated(["subject", *WHEN])
    if trials["trial"].isna().all() or not again.any():
        return trials
    by_subject = trials.groupby("subject", sort=False)["trial"]
    block = (by_subject.diff() <= 0).groupby(trials["subject"], sort=False).cumsum()
    starts = trials.groupby(["subject", block], sort=False)["trial"].agg(["first", "size"])
    if starts["first"].nunique() > 1 or starts["size"].max() == 1 or trials["block"].nunique() > 1:
        first = trials[again].iloc[0]
        raise InputError(
            f"{first['row']}: subject {first['subject']} has trial {first['trial']:g} twice in "
            "this phase. If the numbers start again in each block, name the blocks' column with "
            "--columns block=NAME. Otherwise remove the row, or leave the file's order unused "
            "with --columns trial="
        )
    return trials.assign(block=block.astype(float))


def _restarts(trials: pd.DataFrame) -> bool:
    return bool(trials.duplicated(["subject", "trial"]).any())


def _blocks_before(trials: pd.DataFrame) -> "pd.Series[int]":
    return trials.groupby(["session", "block"], dropna=False).ngroup()


def numbered_positions(trials: pd.DataFrame, length: int, before: int) -> "pd.Series[Any] | None":
    """Places from 1 to `length`, or None unless the file's numbers run just that far."""
    numbers = trials["trial"]
    if numbers.isna().any() or (numbers % 1 != 0).any():
        return None
    low, high = numbers.min(), numbers.max()
    if _restarts(trials):
        blocks = _blocks_before(trials)
        span = high - low + 1
        positions: pd.Series[Any] = blocks * span + numbers - low + 1
        return positions if span * (blocks.max() + 1) == length else None
    starts_right = high - low + 1 == length or high in (length, before + length)
    first = float(high) - length + 1
    return numbers - first + 1 if starts_right and first <= low else None


def criterion_positions(
    trials: pd.DataFrame, rank: "pd.Series[int]", block: int
) -> "pd.Series[Any]":
    """Subjects stop at different trials, so only a hole in the numbers shows a deleted row."""
    numbers = trials["trial"]
    by_subject = numbers.groupby(trials["subject"], sort=False)
    if by_subject.diff().median() != 1 or (numbers % 1 != 0).any():
        return rank  # they count screens, or the like
    if _restarts(trials):
        span = numbers.max() - numbers.min() + 1
        return _blocks_before(trials) * float(span) + numbers - float(numbers.min()) + 1
    own_first = by_subject.transform("min")
    return numbers - own_first.mask(own_first - numbers.min() < block, numbers.min()) + 1
