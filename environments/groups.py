"""A study's groups, read from and written as the tables of a study file."""

from collections.abc import Mapping
from typing import Any

import attrs

from cuelab.protocols.design import GROUP, Phase, Protocol
from cuelab.protocols.errors import (
    InputError,
    clean_name,
    find,
    leaves,
    listing,
    place,
    table_of,
    whole_number,
)
from cuelab.protocols.notation import check_case, parse_protocol, parse_trials
from cuelab.protocols.notes import read_notes, split_notes
from cuelab.protocols.timing import Timing
from cuelab.protocols.trial import MAX_TRIALS, Trial, cue_name

MAX_GROUPS = 500
MAX_SUBJECTS = 2_000_000

_TIMING_KEYS = tuple(attrs.fields_dict(Timing))
_PHASE_KEYS = tuple(key for key in attrs.fields_dict(Phase) if key not in ("name", "timing"))


def _phase(name: str, data: object, texts: list[str]) -> Phase:
    """A phase from its trials, or from a table of those and its settings."""
    with place(str(name)):
        table = {"trials": data}
        if isinstance(data, Mapping):
            table = table_of(data, _PHASE_KEYS + _TIMING_KEYS)
        trials = table.pop("trials", None)
        if isinstance(trials, list) and all(isinstance(text, str) for text in trials):
            trials = " / ".join(trials)
        if not isinstance(trials, str):
            raise InputError(f'a phase needs its trials as text, such as "8A+", not {trials!r}.')
        texts.append(trials)
        trials, notes = split_notes(trials)
        settings = read_notes(notes)
        for key, value in table.items():
            if key in _TIMING_KEYS:
                settings.setdefault("timing", {})[key] = value
            else:
                settings[key] = value
        return Phase(name, parse_trials(trials), **settings)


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
        stated: dict[str, object] = {}
        for key in _PHASE_KEYS[1:]:
            value = getattr(phase, key)
            if value != attrs.fields_dict(Phase)[key].default:
                stated[key] = dict(value) if key == "treatment" else value
        stated |= phase.timing.settings()
        tables[phase.name] = {"trials": phase.notation} | stated if stated else phase.notation
    return tables


def _table(what: str, data: object, example: str) -> Mapping[str, Any]:
    if not isinstance(data, Mapping):
        raise InputError(f"{what} must be a table, such as {example}, not {data!r:.60}.")
    return data


def read_sizes(data: object, groups: Mapping[str, Protocol]) -> dict[str, int]:
    """Each group's number of subjects, from one number or a table."""
    if not isinstance(data, Mapping):
        return dict.fromkeys(groups, whole_number("subjects", data, 1, MAX_SUBJECTS))
    with place("subjects"):
        sizes = {find("group", name, groups): size for name, size in data.items()}
        for name in groups.keys() - sizes.keys():
            raise InputError(f"the group '{name}' has no size. Give one for every group.")
    return {name: whole_number(f"subjects.{name}", sizes[name], 1, MAX_SUBJECTS) for name in groups}


def read_counterbalance(data: object, groups: Mapping[str, Protocol]) -> dict[str, tuple[str, ...]]:
    """The stimuli that play each cue's role. Subjects take the lists' columns in turn."""
    lists: dict[str, tuple[str, ...]] = {}
    for role, stimuli in _table("counterbalance", data, 'A = ["tone", "click"]').items():
        with place(f"counterbalance.{role}"):
            cues = dict.fromkeys(cue for protocol in groups.values() for cue in protocol.cues)
            if not isinstance(stimuli, list | tuple) or not stimuli:
                raise InputError(f'list the stimuli, as in ["tone", "click"], not {stimuli!r}.')
            for other, theirs in lists.items():
                if len(theirs) != len(stimuli):
                    raise InputError(
                        f"this lists {len(stimuli)} stimuli, and {other} lists {len(theirs)}. Each "
                        "column is one version of the experiment, so make the lists equally long."
                    )
            lists[find("cue", role, cues)] = tuple(map(cue_name, stimuli))

    for protocol in groups.values() if lists else ():
        roles = [role for role in lists if role in protocol.cues]
        for column, cast in enumerate(zip(*(lists[role] for role in roles), strict=True), 1):
            if len(set(cast)) < len(cast):
                raise InputError(
                    f"counterbalance: in column {column} one stimulus plays two of the roles "
                    f"{listing(roles)} ({listing(cast)}). Give each role its own."
                )
    return lists


def read_factors(
    data: object, groups: Mapping[str, Protocol]
) -> dict[str, dict[str, tuple[str, ...]]]:
    """Each between-subjects factor, with the groups at each of its levels."""
    example = 'drug = { saline = ["g1", "g2"], muscimol = ["g3", "g4"] }'
    factors = {}
    for factor, levels in _table("factors", data, example).items():
        with place(f"factors.{factor}"):
            found = {}
            for level, names in _table("a factor", levels, example).items():
                listed = names if isinstance(names, list | tuple) else [names]
                found[clean_name(level)] = tuple(find("group", name, groups) for name in listed)
            placed = [name for names in found.values() for name in names]
            for name in groups:
                if placed.count(name) != 1:
                    raise InputError(
                        f"the group '{name}' is at {placed.count(name)} of its levels. "
                        "Put every group at exactly one."
                    )
            if len(found) < 2 or not all(found.values()):
                raise InputError("a factor needs two or more levels, each with a group.")
            factors[clean_name(factor)] = found
    return factors


def read_treatments(data: object, groups: Mapping[str, Protocol]) -> dict[str, dict[str, float]]:
    """The parameters that differ in each group, by path."""
    example = "lesioned = { learner.alpha = 0.1 }"
    treatments = {}
    for group, values in _table("treatments", data, example).items():
        with place("treatments"):
            name = find("group", group, groups)
            treatments[name] = dict(leaves(_table(f"the treatment of {name}", values, example)))
    return treatments


def with_count(groups: Mapping[str, Protocol], where: str, count: object) -> dict[str, Protocol]:
    """Set the count of a phase's training trials (`compound`), or of one type (`compound.AX+`).

    The count is the type's total in a session, whatever its `repeat`. 0 removes the trials.
    """
    names = list(dict.fromkeys(phase.name for group in groups.values() for phase in group.phases))
    head, _, tail = (where, "", "") if where in names else where.partition(".")
    name = find("phase", head, names)
    total = whole_number("the count", count, 0, MAX_TRIALS)
    types = {trial.key() for trial in parse_trials(tail)} if tail else None
    found = []

    def recount(phase: Phase, trial: Trial) -> Trial | None:
        chosen = not trial.is_probe if types is None else trial.key() in types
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
