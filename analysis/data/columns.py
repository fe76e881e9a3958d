"""Which of a table's columns plays each role."""

from collections.abc import Mapping

from cuelab.analysis.data.reading import ROLES
from cuelab.analysis.data.table import Table
from cuelab.analysis.data.text import spelling
from cuelab.protocols.errors import InputError, listing

# A column with a role's own name comes first. These stand in for it, the likeliest first.
OTHER_NAMES = {
    "subject": (
        *("participant", "subject id", "participant id", "subject nr", "subject number"),
        *("participant number", "ppt", "subj", "pid", "prolific pid", "rat", "animal", "id"),
    ),
    "session": ("day",),
    "trial": ("trial number", "trial num", "trial no"),
    "cues": ("cue", "stimulus", "stimuli", "stim", "cs"),
    "response": ("rating", "answer", "choice", "resp", "mean"),
    "se": ("sem",),
}
USUAL_NAMES = (*ROLES, *(name for names in OTHER_NAMES.values() for name in names))
OF_MEANS = ("n", "se", "sd")


def joined_names(name: str, table: Table) -> list[str]:
    """The columns that `name` stands for: itself, or each part of `left+right`."""
    if table.has(name):
        return [name]
    return [part.strip() for part in name.split("+")]


def find_roles(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """The column for each role that the table has.

    Parameters
    ----------
    table : Table
        The data.
    given : dict
        The columns that the user named. An empty name leaves its role out.
    """
    roles = {role: name for role, name in given.items() if role in ROLES and name}
    # A column that the user has given one role does not also take another by its name.
    taken = {spelling(part) for name in given.values() for part in joined_names(name, table)}
    for role in ROLES:
        if role in given:
            continue
        found = []
        for name in (role, table.usual.get(role, ""), *OTHER_NAMES.get(role, ())):
            if table.has(name) and spelling(name) not in taken:
                found.append(name)
        if role == "response" and len(set(found)) > 1 and found[0] != role:
            raise InputError(
                f"several columns could hold the response ({listing(found)}). "
                f"Say which: --columns response={found[0]}."
            )
        if found and (role not in OF_MEANS or "subject" not in roles):
            roles[role] = table.names[table.find(found[0]) or 0]
    if "cues" not in roles or "response" not in roles:  # in a wide table, N and CS are cues
        for role in ("cues", *OF_MEANS):
            if role not in given and roles.get(role, "").isupper():
                del roles[role]
    if table.program == "Gorilla" and "trial" not in given:
        roles.pop("trial", None)  # it restarts with each display, and the rows are in order
    return roles


def no_column(role: str, table: Table) -> InputError:
    """The error for a `role` that no column of `table` is known to play."""
    return InputError(
        f"there is no column '{role}'. {table.listed()} Say which holds the {role}: "
        f"--columns {role}=NAME."
    )
