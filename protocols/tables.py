"""Design tables: a row for each group and a column for each phase, in our notation or calmr's.

`layout` finds the groups and phases in a saved sheet, `grid` turns their cells into protocols,
and `printing` writes protocols as a table again.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError
from cuelab.protocols.grid import parse_grid
from cuelab.protocols.layout import find_grid
from cuelab.protocols.sheets import Row

_NUMBERED = re.compile(r"(?:p|phase|stage)[ _.]?([0-9]{1,6})", re.IGNORECASE)


def read_design(rows: Sequence[Row], dialect: str | None = None) -> dict[str, Any]:
    """The settings that a design table gives a study: its groups, and any sizes.

    Parameters
    ----------
    rows
        The rows of the sheet that hold anything, all of one width.
    dialect
        The notation of the cells: ``"cuelab"``, ``"calmr"``, or None to tell from their marks.
    """
    return parse_grid(find_grid(rows), dialect).settings()


def check_numbering(groups: Mapping[str, Protocol]) -> None:
    """Refuse 'phase 2' before 'phase 1', because either could be meant to come first.

    Parameters
    ----------
    groups
        Each group's protocol, by the group's name.
    """
    for protocol in groups.values():
        matches = [_NUMBERED.fullmatch(phase.name) for phase in protocol.phases]
        for earlier, later in itertools.pairwise(filter(None, matches)):
            if int(earlier[1]) > int(later[1]):
                raise InputError(
                    f"'{earlier[0]}' stands before '{later[0]}', and phases run in the table's "
                    "order. Put them in order, or rename them."
                )
