"""A study's groups, read from and written as the tables of a study file."""

from collections.abc import Mapping
from typing import Any

import attrs

from cuelab.protocols.design import GROUP, Phase, Protocol
from cuelab.protocols.errors import (
    InputError,
    clean_name,
    find,
    place,
    split_path,
    table_of,
    whole_number,
)
from cuelab.protocols.notation import check_case, parse_protocol, parse_trials, split_name
from cuelab.protocols.notes import read_notes, split_notes
from cuelab.protocols.timing import Timing
from cuelab.protocols.trial import MAX_TRIALS, Trial

MAX_GROUPS = 500

_TIMING_KEYS = tuple(attrs.fields_dict(Timing))
_PHASE_KEYS = tuple(key for key in attrs.fields_dict(Phase) if key not in ("name", "timing"))


def _phase(name: str, data: object) -> tuple[Phase, str]:
    """A phase from its trials, or from a table of those and its settings, and its text."""
    table: dict[str, object] = {"trials": data}
    if isinstance(data, Mapping):
        table = table_of(data, _PHASE_KEYS + _TIMING_KEYS)
    text = table.pop("trials", None)
    if isinstance(text, list) and all(isinstance(each, str) for each in text):
        text = " / ".join(text)
    if not isinstance(text, str):
        raise InputError(f'a phase needs its trials as text, such as "8A+", not {text!r}.')

    trials, notes = split_notes(text)
    settings = read_notes(notes)
    for key, value in table.items():
        stated = settings
        if key in _TIMING_KEYS:
            stated = settings.setdefault("timing", {})
        if stated.get(key, value) != value:
            raise InputError(f"{key} is set both as a key and in [{notes}]. Remove one.")
        stated[key] = value
    return Phase(name, parse_trials(trials), **settings), text


def _group(data: object) -> tuple[Protocol, list[str]]:
    """A group's protocol, and each phase's trials as they were typed."""
    texts: list[str] = []
    if isinstance(data, Protocol):
        return data, texts
    if isinstance(data, str):
        for part in data.split("|"):
            _, text = split_name(part)
            texts.append(text)
        return parse_protocol(data), texts
    if not isinstance(data, Mapping):
        raise InputError(f'a group is a table of phases, such as training = "8A+", not {data!r}.')
    phases = []
    for name, table in data.items():
        with place(str(name)):
            phase, text = _phase(name, table)
        phases.append(phase)
        texts.append(text)
    return Protocol(phases), texts


def read_groups(data: object) -> dict[str, Protocol]:
    """Groups by name. Each is a `Protocol`, a one-line design, or a table of phases."""
    if isinstance(data, Protocol):
        return {GROUP: data}
    if isinstance(data, str):
        return {GROUP: parse_protocol(data)}
    if not isinstance(data, Mapping) or not data:
        raise InputError('a study needs groups. Add one: [groups.main], then training = "8A+".')
    whole_number("the number of groups", len(data), 1, MAX_GROUPS)
    groups: dict[str, Protocol] = {}
    all_texts = []
    for typed, phases in data.items():
        with place(f"groups.{typed}"):
            name = clean_name(typed)
            if name in groups:
                raise InputError("two groups have this name. Rename one.")
            groups[name], texts = _group(phases)
        all_texts += texts
    check_case(all_texts)
    return groups


def phase_tables(protocol: Protocol) -> dict[str, Any]:
    """A protocol as a study file holds it."""
    tables: dict[str, Any] = {}
    for phase in protocol.phases:
        settings = _settings_of(phase)
        if settings:
            tables[phase.name] = {"trials": phase.notation, **settings}
        else:
            tables[phase.name] = phase.notation
    return tables


def _settings_of(phase: Phase) -> dict[str, object]:
    """What a phase states besides its trials."""
    fields = attrs.fields_dict(Phase)
    settings: dict[str, object] = {}
    for key in _PHASE_KEYS:
        value = getattr(phase, key)
        if key != "trials" and value != fields[key].default:
            settings[key] = value
    if phase.treatment:
        settings["treatment"] = dict(phase.treatment)
    settings.update(phase.timing.settings())
    return settings


def with_count(groups: Mapping[str, Protocol], where: str, count: object) -> dict[str, Protocol]:
    """Set the count of a phase's training trials (`compound`), or of one type (`compound.AX+`).

    The count is the type's total in a session, whatever its `repeat`. 0 removes the trials.
    """
    names = []
    for protocol in groups.values():
        for phase in protocol.phases:
            names.append(phase.name)
    names = list(dict.fromkeys(names))  # groups share their phases' names
    typed_name, typed_trials = split_path(where, names)
    name = find("phase", typed_name, names)
    total = whole_number("the count", count, 0, MAX_TRIALS)
    keys = set()
    if typed_trials:
        keys = {trial.key() for trial in parse_trials(typed_trials)}
    recounted = []

    def is_chosen(trial: Trial) -> bool:
        if keys:
            return trial.key() in keys
        return not trial.is_probe

    def recount(phase: Phase, trial: Trial) -> Trial | None:
        if phase.name != name or not is_chosen(trial):
            return trial
        if total % phase.repeat:
            raise InputError(f"{name} repeats {phase.repeat} times, so use a multiple of that.")
        recounted.append(trial)
        if total == 0:
            return None
        return attrs.evolve(trial, count=total // phase.repeat)

    changed = {group: protocol.map_trials(recount) for group, protocol in groups.items()}
    if not recounted:
        missing = typed_trials or "training"
        raise InputError(f"{name} has no {missing} trials. Name a type that it has.")
    return changed
