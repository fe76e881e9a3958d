"""PALMS `.rw` files: `@key=value` lines, and `group|phase|phase` lines."""

import re
from collections.abc import Sequence
from typing import Any

import attrs

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, clean_name, find, place
from cuelab.protocols.notation import TYPOGRAPHY
from cuelab.protocols.palms_models import (
    CUE,
    OTHERWISE,
    Compound,
    Settings,
    cue_names,
    key_of,
    number,
)
from cuelab.protocols.trial import Trial

_TRIAL = re.compile(rf"(?P<count>[0-9]{{0,18}})(?P<cues>(?:{CUE.pattern})+)(?P<sign>\+\+|\+|-|)")
_CONFIGURAL = re.compile(r"/\s*(cc|conf|configural)\s*$", re.IGNORECASE)  # ends a group's name


@attrs.frozen
class Group:
    """One line of trials, with the settings that stand above it."""

    name: str
    protocol: Protocol
    settings: Settings
    configural: bool


def read_design(text: str, *, with_learner: bool = True) -> dict[str, Any]:
    """The tables of the study that a PALMS file describes.

    Parameters
    ----------
    text
        The file.
    with_learner
        False if the user has chosen another learner, which PALMS's parameters would not suit.
    """
    groups = _groups(text, with_learner=with_learner)
    tables: dict[str, Any] = {"groups": {group.name: group.protocol for group in groups}}
    learner: dict[str, Any] = {"configural": all(group.configural for group in groups)}
    treatments: dict[str, dict[str, float]] = {group.name: {} for group in groups}

    if with_learner:
        cues = _cues(groups)
        usual = groups[0].settings.parameters(cues)
        learner |= {"kind": _kind(groups)} | _nested(usual)
        for group in groups[1:]:
            treatments[group.name] = _differences(group.settings.parameters(cues), usual)
    for group in groups:
        if group.configural and not learner["configural"]:
            treatments[group.name]["learner.configural"] = True

    sizes = [trial.value or 0 for group in groups for _, trial in group.protocol.trials]
    largest = max(map(abs, sizes))
    if learner.get("kind", "rescorla-wagner") != "rescorla-wagner":
        learner["as_palms"] = True
        if largest > 1:  # in another unit, errors would move attention by other amounts
            tables["task"] = {"range": [min(0, *sizes), largest]}
    elif largest > 1:
        learner["outcome_unit"] = largest

    tables["learner"] = learner
    tables["treatments"] = {name: values for name, values in treatments.items() if values}
    return tables


def _groups(text: str, *, with_learner: bool) -> list[Group]:
    groups: dict[str, Group] = {}
    settings = Settings()
    for line_number, raw in enumerate(text.splitlines(), 1):
        line = raw.strip()
        with place(f"line {line_number}"):
            if line.startswith("@"):
                settings = settings.after(line[1:].translate(TYPOGRAPHY).partition("#")[0])
            elif line and not line.startswith("#"):
                group = _group(line, settings, with_learner=with_learner)
                if group.name in groups:
                    raise InputError(f"the group '{group.name}' has a line already. Rename one.")
                groups[group.name] = group
    if not groups:
        raise InputError("there are no groups. Add a line such as Blocking|12A+|4AB+.")
    found = list(groups.values())
    if settings != found[-1].settings:
        raise InputError("no group follows the last @ line. Move it above those that it is for.")
    return found


def _group(line: str, settings: Settings, *, with_learner: bool) -> Group:
    name, _, cells = line.partition("|")
    name, suffixes = _CONFIGURAL.subn("", name)
    phases = []
    for position, cell in enumerate(cells.partition("#")[0].split("|"), 1):
        phase = _phase(f"phase {position}", cell, settings, with_learner=with_learner)
        if phase is not None:
            phases.append(phase)
    if not phases:
        raise InputError(
            "this line has no trials. Write a group as Blocking|12A+|4AB+, and start a setting "
            "with @ and a comment with #."
        )
    return Group(clean_name(name), Protocol(phases), settings, settings.configural or suffixes > 0)


def _phase(name: str, cell: str, settings: Settings, *, with_learner: bool) -> Phase | None:
    shuffled = False
    own: dict[str, float] = {}  # the phase's beta and lambda
    texts = []
    for part in "".join(cell.translate(TYPOGRAPHY).split()).split("/"):
        if part.lower() == "rand":
            shuffled = True
        elif "=" in part:
            key, _, value = part.partition("=")
            own[find("phase setting", key_of(key), ["lambda", "beta"])] = number(key, value)
        elif part:
            texts.append(part)
    if not texts:
        return None

    trials = [_trial(text, own.get("lambda", settings.size)) for text in texts]
    order = "shuffled" if shuffled else "listed"
    treatment = {}
    if "beta" in own and with_learner:
        treatment = _with_beta(own["beta"], trials, settings)
    return Phase(name, trials, order=order if len(trials) > 1 else None, treatment=treatment)


def _trial(text: str, size: float) -> Trial:
    match = _TRIAL.fullmatch(text.upper())
    if match is None:
        raise InputError(f"'{text}' is not a PALMS trial, such as 12AB+ or 4C^1-.")
    outcome = size if "+" in match["sign"] else 0
    emphasis = 2 if outcome and match["sign"] == "++" else 1
    count = int(match["count"] or 1)
    return Trial(cue_names(match["cues"]), outcome, count=count, emphasis=emphasis)


def _with_beta(beta: float, trials: Sequence[Trial], settings: Settings) -> dict[str, float]:
    """The treatment for a phase's own `beta`, which PALMS uses only on reinforced trials."""
    treatment = {"learner.beta": beta}
    gains_unreinforced = settings.known_model().kind in ("mackintosh-extended", "le-pelley")
    if gains_unreinforced and not all(trial.outcomes for trial in trials):
        treatment["learner.beta_unreinforced"] = settings.parameters([])["beta"]
    return treatment


def _kind(groups: Sequence[Group]) -> str:
    kinds = {group.settings.known_model().kind for group in groups}
    if len(kinds) > 1:
        raise InputError(
            f"the groups have different models, and a study has one. Split the file. {OTHERWISE}"
        )
    return kinds.pop()


def _cues(groups: Sequence[Group]) -> list[Compound]:
    """Every cue that has a strength in some group."""
    cues: list[Compound] = []
    for group in groups:
        for _, trial in group.protocol.trials:
            cues += [(cue,) for cue in trial.cues]
            if group.configural:
                cues.append(tuple(sorted(trial.cues)))
    return list(dict.fromkeys(cues))


def _nested(values: dict[str, float]) -> dict[str, Any]:
    """Numbers by path, as a learner's table."""
    table: dict[str, Any] = {}
    for path, value in values.items():
        name, _, cue = path.partition(".")
        if cue:
            table.setdefault(name, {})[cue] = value
        else:
            table[name] = value
    return table


def _differences(own: dict[str, float], usual: dict[str, float]) -> dict[str, float]:
    """The treatment of a group whose numbers are its `own`."""
    treatment = {}
    for path, value in own.items():
        if value != usual.get(path):
            treatment[f"learner.{path}"] = value
    return treatment
