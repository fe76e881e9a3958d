"""What differs between subjects by design: groups' sizes, stimuli, factors and treatments."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeAlias

from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import (
    InputError,
    as_list,
    clean_name,
    find,
    leaves,
    listing,
    place,
    whole_number,
)
from cuelab.protocols.trial import cue_name

MAX_SUBJECTS = 2_000_000

Groups: TypeAlias = Mapping[str, Protocol]
Counterbalance: TypeAlias = dict[str, tuple[str, ...]]  # the stimuli that play each role
Factor: TypeAlias = dict[str, tuple[str, ...]]  # the groups at each level

_A_FACTOR = 'drug = { saline = ["g1", "g2"], muscimol = ["g3", "g4"] }'
_A_TREATMENT = "lesioned = { learner.alpha = 0.1 }"


def cues_of(groups: Groups) -> list[str]:
    """All groups' cues and contexts, in the order of their first mention."""
    cues: list[str] = []
    for protocol in groups.values():
        cues += protocol.cues
    return list(dict.fromkeys(cues))


def _table(what: str, data: object, example: str) -> Mapping[str, object]:
    if not isinstance(data, Mapping):
        raise InputError(f"{what} must be a table, such as {example}, not {data!r:.60}.")
    return data


def _by_name(what: str, table: Mapping[str, object], known: Collection[str]) -> dict[str, object]:
    """`table`, with each key as the `known` name that it spells."""
    found = {}
    for typed, value in table.items():
        name = find(what, typed, known)
        if name in found:
            raise InputError(f"the {what} '{name}' is given twice. Remove one.")
        found[name] = value
    return found


def read_sizes(data: object, groups: Groups) -> dict[str, int]:
    """Each group's number of subjects, from one number or a table."""
    if not isinstance(data, Mapping):
        return dict.fromkeys(groups, whole_number("subjects", data, 1, MAX_SUBJECTS))
    with place("subjects"):
        stated = _by_name("group", data, groups)
    sizes = {}
    for name in groups:
        if name not in stated:
            raise InputError(f"subjects: the group '{name}' has no size. Give one for every group.")
        sizes[name] = whole_number(f"subjects.{name}", stated[name], 1, MAX_SUBJECTS)
    return sizes


def read_counterbalance(data: object, groups: Groups) -> Counterbalance:
    """The stimuli that play each cue's role. Subjects take the lists' columns in turn."""
    table = _table("counterbalance", data, 'A = ["tone", "click"]')
    if not table:
        return {}
    with place("counterbalance"):
        table = _by_name("cue", table, cues_of(groups))

    lists: Counterbalance = {}
    for role, stimuli in table.items():
        with place(f"counterbalance.{role}"):
            if not isinstance(stimuli, list | tuple) or not stimuli:
                raise InputError(f'list the stimuli, as in ["tone", "click"], not {stimuli!r}.')
            lists[role] = tuple(map(cue_name, stimuli))
            first = next(iter(lists))
            if len(stimuli) != len(lists[first]):
                raise InputError(
                    f"this lists {len(stimuli)} stimuli, and {first} lists {len(lists[first])}. "
                    "Each column is one version of the experiment, so make the lists equally long."
                )
    with place("counterbalance"):
        for protocol in groups.values():
            _check_columns(lists, protocol)
    return lists


def _check_columns(lists: Counterbalance, protocol: Protocol) -> None:
    """No subject meets one stimulus in two roles."""
    cues = set(protocol.cues)
    own = {role: stimuli for role, stimuli in lists.items() if role in cues}
    playing_themselves = cues - own.keys()
    columns = zip(*own.values(), strict=True)
    for number, column in enumerate(columns, 1):
        if len(set(column)) < len(column):
            raise InputError(
                f"in column {number} one stimulus plays two of the roles "
                f"{listing(own)} ({listing(column)}). Give each role its own."
            )
        for role, stimulus in zip(own, column, strict=True):
            if stimulus in playing_themselves:
                raise InputError(
                    f"in column {number} {stimulus} plays the role {role}, and is also a cue of "
                    f"the design. Rename the stimulus, or list the stimuli that play {stimulus}."
                )


def read_factors(data: object, groups: Groups) -> dict[str, Factor]:
    """Each between-subjects factor, with the groups at each of its levels."""
    factors = {}
    for name, levels in _table("factors", data, _A_FACTOR).items():
        with place(f"factors.{name}"):
            factors[clean_name(name)] = _factor(levels, groups)
    return factors


def _factor(levels: object, groups: Groups) -> Factor:
    factor = {}
    for level, typed in _table("a factor", levels, _A_FACTOR).items():
        names = [find("group", name, groups) for name in as_list(typed)]
        factor[clean_name(level)] = tuple(names)
    levels_of: Counter[str] = Counter()
    for members in factor.values():
        levels_of.update(members)
    for group in groups:
        if levels_of[group] != 1:
            raise InputError(
                f"the group '{group}' is at {levels_of[group]} of its levels. "
                "Put every group at exactly one."
            )
    if len(factor) < 2 or not all(factor.values()):
        raise InputError("a factor needs two or more levels, each with a group.")
    return factor


def read_treatments(data: object, groups: Groups) -> dict[str, dict[str, float]]:
    """The parameters that differ in each group, by path."""
    table = _table("treatments", data, _A_TREATMENT)
    treatments = {}
    with place("treatments"):
        for group, values in _by_name("group", table, groups).items():
            nested = _table(f"the treatment of {group}", values, _A_TREATMENT)
            treatments[group] = dict(leaves(nested))
    return treatments
