"""What the design expects of one phase's data."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.text import each
from cuelab.environments.study import Study

_NUMBERED = re.compile(r"[^0-9]*([0-9]{1,9})(?:\.0+)?[^0-9]*")


class Plan:
    """One group's phase. A *slot* is what rows can always tell apart: cues, trained or probed.

    Parameters
    ----------
    study : Study
        The design.
    group : str
        The group's name.
    index : int
        The phase's place in the group's protocol.

    Attributes
    ----------
    first_type : int
        The index of the phase's first type among the protocol's.
    slot : dict
        Each type's slot, which is the index of the first type with its cues.
    counts : dict
        How many trials each slot has in all.
    sessions : int
        How many sessions there are. With none, each repeat counts as one.
    """

    def __init__(self, study: Study, group: str, index: int) -> None:
        protocol = study.protocols[group]
        self.phase = phase = protocol.phases[index]
        self.is_measure = phase is protocol.measure
        self.outcomes = study.outcomes
        self.order = phase.order or study.order
        self.sessions = phase.rounds if phase.rounds > 1 else phase.repeat
        self.first_type = sum(len(earlier.trials) for earlier in protocol.phases[:index])
        self.trials_before = sum(map(len, protocol.phases[:index]))
        self.trials = dict(enumerate(phase.trials, self.first_type))
        self.slot: dict[int, int] = {}
        self.counts: dict[int, int] = {}
        firsts: dict[tuple[frozenset[str], bool], int] = {}
        for kind, trial in self.trials.items():
            slot = firsts.setdefault((phase.pattern(trial), trial.is_probe), kind)
            self.slot[kind] = slot
            self.counts[slot] = self.counts.get(slot, 0) + trial.count * phase.repeat * phase.rounds
        self.training = {slot for slot in self.counts if not self.trials[slot].is_probe}

    def label(self, slot: int) -> str:
        """The cues of a `slot`, as tables show them."""
        trial = self.trials[slot]
        return self.phase.label(trial) + "?" * trial.is_probe

    def session_numbers(self, numbers: Any) -> Any:
        """A file's `numbers` from 1 in this phase, or None unless they are its sessions."""
        distinct = np.unique(numbers)
        if np.isnan(distinct).any() or self.sessions == 1:
            return None
        if len(distinct) == self.sessions or (self.phase.until and len(distinct) < self.sessions):
            return np.searchsorted(distinct, numbers) + 1.0
        return None


def in_sequence(rows: pd.DataFrame, role: str) -> Any:
    """An array of numbers that put the sessions or blocks of `rows` in order. NaN where unsaid.

    Labels such as `day 2` give their number. Others, such as dates, are in the file's order.
    """

    def number(text: str) -> float:
        match = _NUMBERED.fullmatch(text)
        return float(match[1]) if match else np.nan

    numbers = each(rows[role], number, float)
    said = (rows[role] != "").to_numpy()
    if not np.isnan(numbers[said]).any():
        return numbers
    appearance = rows.groupby(["subject", role], sort=False).ngroup()
    rank = appearance.groupby(rows["subject"], sort=False).rank(method="dense")
    return np.where(said, rank, np.nan)
