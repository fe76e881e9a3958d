"""The cells of a calmr design table, such as `!10AB>(US)/10#A`."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import attrs

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, listing
from cuelab.protocols.notation import TYPOGRAPHY
from cuelab.protocols.timing import USUAL_CUE
from cuelab.protocols.trial import OUTCOME, Stimulus, Trial

NO_CUE = "no cue"  # stands in a trial of the outcome alone, since calmr has no contexts
LEARNER_OF_LINKS = "heidi"

_STIMULUS = re.compile(r"\(([^()]+)\)|([^\W\d_])")
_TRIAL = re.compile(rf"([0-9]{{0,18}})((?:{_STIMULUS.pattern}|[>#])+)")
_OUTCOMES = re.compile(r"US.{0,2}|food|shock|pellets?|sucrose", re.IGNORECASE)

Periods = list[list[str]]  # the stimuli of a trial that come together, in turn


def _bare(cells: Sequence[str]) -> str:
    """The marks in some cells, with `A` for every stimulus."""
    return _STIMULUS.sub("A", " | ".join(cells).translate(TYPOGRAPHY))


def has_our_marks(cells: Sequence[str]) -> bool:
    """Whether any of the `cells` has a sign that calmr lacks."""
    return re.search(r"[+?=~]|A[0-9']* ?-", _bare(cells)) is not None


def recognises(cells: Sequence[str]) -> bool:
    """Whether `cells` have calmr's marks (`#`, `!`, `(US)`, `TRUE`) and none of ours."""
    if has_our_marks(cells):
        return False
    if re.search("[#!]", _bare(cells)) or any(map(is_flag, cells)):
        return True
    return any(re.search(r"\(US[_)]", cell) for cell in cells)


def is_flag(cell: str) -> bool:
    """Whether a `cell` is a logical value, with which older tables shuffle the phase before."""
    return cell.upper() in ("TRUE", "FALSE")


def parse_cell(name: str, text: str) -> Phase:
    """The phase in a cell. calmr runs it in the smallest blocks that keep the counts' ratio.

    Parameters
    ----------
    name
        The phase's name.
    text
        Its trials, with a `!` if each block is shuffled.
    """
    if re.fullmatch(r"[^\W\d_]{4,}", text):
        raise InputError(
            f"'{text}' is a word, and no trial. Give a trial its count, as in 10AB(US), and write "
            "TRUE or FALSE in a column that says whether to shuffle."
        )
    parts = re.sub(r"[\s!]", "", text.translate(TYPOGRAPHY)).split("/")
    trials = [_trial(part) for part in parts]
    if len(trials) == 1:
        return Phase(name, trials)

    blocks = math.gcd(*(trial.count for trial in trials))
    block = [attrs.evolve(trial, count=trial.count // blocks) for trial in trials]
    if "!" not in text:
        order = "listed"
    elif blocks > 1:
        order = "blocks"
    else:
        order = "shuffled"
    return Phase(name, block, repeat=blocks, order=order)


def _trial(text: str) -> Trial:
    match = _TRIAL.fullmatch(text)
    periods = [_stimuli(period) for period in match[2].split(">")] if match else []
    if match is None or not all(periods):
        raise InputError(f"'{text}' is not a calmr trial, such as 10AB>(US) or 1#A.")
    count = int(match[1] or 1)
    is_probe = "#" in text

    outcome_comes_early = any(_is_outcome(name) for period in periods[:-1] for name in period)
    if outcome_comes_early and not is_probe:
        cues, outcomes = _on_a_timeline(periods)
    else:
        cues = _in_sequence(periods)
        outcomes = [Stimulus(name) for name in periods[-1] if _is_outcome(name)]
    cues = cues or [Stimulus(NO_CUE)]
    if is_probe:
        return Trial.probe(cues, count)
    return Trial(cues, count=count, outcomes=outcomes)


def _stimuli(text: str) -> list[str]:
    return [_stimulus(name or letter) for name, letter in _STIMULUS.findall(text)]


def _stimulus(name: str) -> str:
    """`X_a` and `X_b` are variants of the one stimulus X."""
    return name.partition("_")[0] or name


def _is_outcome(name: str) -> bool:
    return _OUTCOMES.fullmatch(name) is not None


def _in_sequence(periods: Periods) -> list[Stimulus]:
    """The cues, as a serial compound."""
    cues = []
    position = 0
    for period in periods:
        together = [Stimulus(name, period=position) for name in period if not _is_outcome(name)]
        cues += together
        position += bool(together)
    return cues


def _on_a_timeline(periods: Periods) -> tuple[list[Stimulus], list[Stimulus]]:
    """The cues and the outcomes, with times of their own. Each period lasts as long as a cue."""
    cues = []
    outcomes = []
    for position, period in enumerate(periods):
        onset = position * USUAL_CUE
        for name in period:
            if _is_outcome(name):
                outcomes.append(Stimulus(name, onset))
            else:
                cues.append(Stimulus(name, onset, USUAL_CUE))
    return cues, outcomes


def with_outcomes(groups: Mapping[str, Protocol]) -> dict[str, Protocol]:
    """`groups`, in which a lone outcome needs no name, and with none at all nothing is omitted."""
    names = _outcome_names(groups)
    if len(names) > 1:
        return dict(groups)
    change = _unnamed if names else _exposure
    return {name: protocol.map_trials(change) for name, protocol in groups.items()}


def _outcome_names(groups: Mapping[str, Protocol]) -> set[str]:
    names: set[str] = set()
    for protocol in groups.values():
        for _, trial in protocol.trials:
            names.update(outcome.name for outcome in trial.outcomes)
    return names


def _unnamed(_: Phase, trial: Trial) -> Trial:
    outcomes = [attrs.evolve(outcome, name=OUTCOME) for outcome in trial.outcomes]
    return attrs.evolve(trial, outcomes=outcomes)


def _exposure(_: Phase, trial: Trial) -> Trial:
    return trial if trial.is_probe else attrs.evolve(trial, kind="exposure")


def study_settings(groups: Mapping[str, Protocol], cells: Iterable[str]) -> dict[str, str]:
    """What a study of these `groups` needs besides, and should say of how its `cells` were read."""
    settings = {}
    remarks = []
    if not _outcome_names(groups):
        settings["learner"] = LEARNER_OF_LINKS
        remarks.append(
            "No stimulus is an outcome, so every prediction is 0. What HeiDI learns is in the "
            "links between cues. To measure a stimulus as the outcome, call it (US)."
        )
    typed = {name for name, _ in _STIMULUS.findall(" ".join(cells))}
    variants = sorted(name for name in typed if _stimulus(name) != name)
    if variants:
        remarks.append(
            f"A variant ({listing(variants, 6)}) is read as its stimulus, at the usual intensity."
        )
    if any(NO_CUE in protocol.cues for protocol in groups.values()):
        remarks.append(f"calmr has no context, so an outcome alone is given with ({NO_CUE}).")
    if remarks:
        settings["description"] = " ".join(remarks)
    return settings
