"""A design as a table of text, with a row for each group and a column for each phase."""

from collections.abc import Mapping

from cuelab.protocols.design import Protocol


def design_table(groups: Mapping[str, Protocol]) -> list[list[str]]:
    """A design as it would stand in a paper: a header, then a row for each group.

    Parameters
    ----------
    groups
        Each group's protocol, by the group's name.
    """
    headings = _headings(groups)
    rows = [["group", *headings]]
    for name, protocol in groups.items():
        cells = [""] * len(headings)
        column = -1
        for phase in protocol.phases:
            column = headings.index(phase.name, column + 1)
            cells[column] = str(phase)
        rows.append([name, *cells])
    return rows


def _headings(groups: Mapping[str, Protocol]) -> list[str]:
    """Column headings that keep each group's phases in order. A name may head two columns."""
    headings: list[str] = []
    for protocol in groups.values():
        names = [phase.name for phase in protocol.phases]
        start = 0
        for index, name in enumerate(names):
            if name not in headings[start:]:
                headings.insert(_first_of(names[index:], headings, start), name)
            start = headings.index(name, start) + 1
    return headings


def _first_of(names: list[str], headings: list[str], start: int) -> int:
    """The first column from `start` on that one of `names` heads, or else the table's end."""
    for column in range(start, len(headings)):
        if headings[column] in names:
            return column
    return len(headings)
