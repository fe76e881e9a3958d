"""The cells of a calmr design table, such as `!10AB>(US)/10#A`."""

import math
import re
from collections.abc import Sequence

import attrs

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError
from cuelab.protocols.notation import TYPOGRAPHY
from cuelab.protocols.trial import Trial

_STIMULUS = re.compile(r"\(([^()]+)\)|([^\W\d_])")
_TRIAL = re.compile(rf"([0-9]{{0,18}})((?:{_STIMULUS.pattern}|[>#])+)")
_OUTCOMES = re.compile(r"US.{0,2}|food|shock|pellets?|sucrose", re.IGNORECASE)


def _bare(cells: Sequence[str]) -> str:
    return _STIMULUS.sub("A", " | ".join(cells).translate(TYPOGRAPHY))


def has_our_marks(cells: Sequence[str]) -> bool:
    return re.search(r"[+?=]|A[0-9']* ?-", _bare(cells)) is not None


def recognises(cells: Sequence[str]) -> bool:
    """Whether a table has calmr's marks (`#`, `!`, `(US)`) and none of ours."""
    marks = re.search("[#!]", _bare(cells)) or any("(US)" in cell for cell in cells)
    return bool(marks) and not has_our_marks(cells)


def _trial(text: str) -> Trial:
    match = _TRIAL.fullmatch(text)
    if match is None:
        raise InputError(f"'{text}' is not a calmr trial, such as 10AB>(US) or 1#A.")
    count = int(match[1] or 1)
    periods = [
        [name or letter for name, letter in _STIMULUS.findall(period)]
        for period in match[2].split(">")
    ]
    outcomes = [name for period in periods for name in period if _OUTCOMES.fullmatch(name)]
    cues, *later = ([name for name in period if name not in outcomes] for period in periods)
    if any(later):
        raise InputError(
            f"'{text}' is a sequence of cues, and timing within a trial is not modelled. To run "
            f"the rest, remove that trial, or remove the > to present its cues together. "
            "If the last stimulus is the outcome, call it (US)."
        )
    if len(outcomes) > 1:
        raise InputError(f"'{text}' has two outcomes, and we model one a trial. Remove one.")
    if not cues:
        raise InputError(
            f"'{text}' presents the outcome with no cue, which we model only in a context. "
            "To run the design, add a context stimulus, such as (K), to every trial."
        )
    if "#" in match[2]:
        return Trial.probe(cues, count)
    if not outcomes:
        return Trial(cues, 0, count=count)
    return Trial(cues, 1, count=count, outcome=outcomes[0])


def parse_cell(name: str, text: str) -> Phase:
    """calmr runs miniblocks of the counts' greatest common divisor, and `!` shuffles each."""
    trials = [_trial(part) for part in re.sub(r"[\s!]", "", text).split("/")]
    blocks = math.gcd(*(trial.count for trial in trials)) if len(trials) > 1 else 1
    trials = [attrs.evolve(trial, count=trial.count // blocks) for trial in trials]
    order = "listed" if "!" not in text else "blocks" if blocks > 1 else "shuffled"
    return Phase(name, trials, repeat=blocks, order=order if len(trials) > 1 else None)


def with_outcomes(groups: dict[str, Protocol]) -> dict[str, Protocol]:
    """Check that the design has an outcome. If it has just one, that needs no name."""
    names = {trial.outcome for group in groups.values() for _, trial in group.trials} - {None}
    if not names:
        raise InputError(
            "no stimulus is an outcome, and links between cues alone are not modelled. "
            "Call the outcome (US), or (US1) and (US2) if there are two."
        )
    if len(names) > 1:
        return groups
    return {
        name: group.map_trials(
            lambda _, trial: Trial(trial.stimuli, trial.value, count=trial.count)
        )
        for name, group in groups.items()
    }
