"""A study's groups, read from and written as the tables of a study file."""

from collections.abc import Mapping
from typing import Any

import attrs

from cuelab.protocols.design import GROUP, MAX_TRIALS, Phase, Protocol, Trial
from cuelab.protocols.errors import InputError, clean_name, find, place, table_of, whole_number
from cuelab.protocols.notation import check_case, parse_protocol, parse_trials

MAX_GROUPS = 500


def _phase(name: str, data: Any, texts: list[str]) -> Phase:
    with place(str(name)):
        keys = ("trials", "repeat", "order", "context", "role", "outcomes")
        table = table_of(data, keys) if isinstance(data, Mapping) else {"trials": data}
        trials = table.pop("trials", None)
        if isinstance(trials, list) and all(isinstance(text, str) for text in trials):
            trials = " / ".join(trials)
        if not isinstance(trials, str):
            raise InputError(f'a phase needs its trials as text, such as "8A+", not {trials!r}.')
        texts.append(trials)
        return Phase(name, parse_trials(trials), **table)


def read_groups(data: Any) -> dict[str, Protocol]:
    """Groups by name. Each is a `Protocol`, a one-line design, or a table of phases."""
    if isinstance(data, Protocol | str):
        return {GROUP: parse_protocol(data) if isinstance(data, str) else data}
    if not isinstance(data, Mapping) or not data:
        raise InputError('a study needs groups. Add one: [groups.main], then training = "8A+".')
    whole_number("the number of groups", len(data), 1, MAX_GROUPS)
    groups: dict[str, Protocol] = {}
    texts: list[str] = []
    for name, phases in data.items():
        with place(f"groups.{name}"):
            if (clean := clean_name(name)) in groups:
                raise InputError("two groups have this name. Rename one.")
            if isinstance(phases, Protocol):
                groups[clean] = phases
            elif isinstance(phases, str):
                groups[clean] = parse_protocol(phases)
                texts += [part.rpartition(":")[2] for part in phases.split("|")]
            elif isinstance(phases, Mapping):
                groups[clean] = Protocol(
                    [_phase(key, value, texts) for key, value in phases.items()]
                )
            else:
                raise InputError(
                    f'a group is a table of phases, such as training = "8A+", not {phases!r}.'
                )
    check_case(texts)
    return groups


def phase_tables(protocol: Protocol) -> dict[str, Any]:
    """A protocol as a study file holds it."""
    tables: dict[str, Any] = {}
    for phase in protocol.phases:
        options = {
            "repeat": phase.repeat > 1 and phase.repeat,
            "order": phase.order,
            "context": phase.context,
            "role": phase.role,
            "outcomes": list(phase.outcomes),
        }
        given = {key: value for key, value in options.items() if value}
        tables[phase.name] = {"trials": phase.notation} | given if given else phase.notation
    return tables


def with_count(groups: Mapping[str, Protocol], where: str, count: object) -> dict[str, Protocol]:
    """Set the count of a phase's training trials (`compound`), or of one type (`compound.AX+`).

    The count is the phase's total for the type, whatever its `repeat`. 0 removes the trials.
    """
    names = list(dict.fromkeys(phase.name for group in groups.values() for phase in group.phases))
    head, _, tail = (where, "", "") if where in names else where.partition(".")
    name = find("phase", head, names)
    total = whole_number("the count", count, 0, MAX_TRIALS)
    types = {(frozenset(trial.cues), trial.sign) for trial in parse_trials(tail)} if tail else None
    found = []

    def recount(phase: Phase, trial: Trial) -> Trial | None:
        chosen = (
            not trial.is_probe if types is None else (frozenset(trial.cues), trial.sign) in types
        )
        if phase.name != name or not chosen:
            return trial
        if total % phase.repeat:
            raise InputError(f"{name} repeats {phase.repeat} times, so use a multiple of that.")
        found.append(trial)
        return attrs.evolve(trial, count=total // phase.repeat) if total else None

    changed = {group: protocol.map_trials(recount) for group, protocol in groups.items()}
    if not found:
        raise InputError(f"{name} has no {tail or 'training'} trials. Name a type that it has.")
    return changed
