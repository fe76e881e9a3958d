"""Tell whether a design table has its phases across the top, or down the side."""

import re
from collections.abc import Sequence

from cuelab.protocols import headings
from cuelab.protocols.errors import InputError, listing
from cuelab.protocols.grid import is_empty

Line = Sequence[str]  # a row or a column: its name, then its cells


def phases_are_rows(table: Sequence[Line]) -> bool:
    """Whether a table has a row for each phase, in place of a row for each group.

    Parameters
    ----------
    table
        The rows, starting with the header. The first column names them.

    Raises
    ------
    InputError
        If the table could be read either way.
    """
    corner = table[0][0]
    rows = table[1:]
    columns = list(zip(*table, strict=True))[1:]
    for_rows = _signs_of_phases(rows)
    for_columns = _signs_of_phases(columns)
    if headings.GROUP.fullmatch(corner):
        for_columns += 1
    elif headings.PHASE.fullmatch(corner) and for_columns == 0:  # it may head the row beside it
        for_rows += 1

    if for_rows == 0 or for_rows < for_columns:
        return False
    if for_rows >= for_columns + 2:
        return True
    raise InputError(
        f"it is unclear whether the rows ({listing((row[0] for row in rows), 4)}) are groups or "
        "phases. Give each group a row, head the first column 'group', and number the phases' "
        "headings, as in 'Phase 1: training'."
    )


def _signs_of_phases(lines: Sequence[Line]) -> int:
    """How much speaks for these lines being phases. No one word does: a group may be 'Test'."""
    signs = 0
    phases = []
    for line in lines:
        if headings.SIZE.fullmatch(line[0]) and not any(map(headings.looks_like_trials, line[1:])):
            signs += 2
        elif any(line[1:]) and not headings.REMARKS.fullmatch(line[0]):
            phases.append(line)

    names = [line[0] for line in phases]
    usual = [name for name in names if headings.USUAL_PHASE.fullmatch(name)]
    if any(map(headings.NUMBERED_PHASE.fullmatch, names)):
        signs += 3
    elif len(usual) > 1 and len(usual) > len(names) / 2:
        signs += 1
    if _ends_in_test(phases):
        signs += 1
    return signs


def _ends_in_test(lines: Sequence[Line]) -> bool:
    """Whether the last line has probes for several groups, and no other line has any."""
    if len(lines) < 2:
        return False
    for line in lines[:-1]:
        if any(map(_has_probe, line[1:])):
            return False
    last = [cell for cell in lines[-1][1:] if not is_empty(cell)]
    return len(last) > 1 and all(map(_has_probe, last))


def _has_probe(cell: str) -> bool:
    return re.search("[?#]", cell) is not None
