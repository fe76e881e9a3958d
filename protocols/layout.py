"""Find the header, the groups and the phases in a design table as someone saved it."""

import re
from collections.abc import Sequence

from cuelab.protocols import headings
from cuelab.protocols.errors import InputError
from cuelab.protocols.grid import Grid, GridRow, is_empty
from cuelab.protocols.notation import TYPOGRAPHY
from cuelab.protocols.orientation import phases_are_rows
from cuelab.protocols.sheets import Row

# In our notation or calmr's. 'A+' alone may well name a group.
_SURELY_TRIALS = re.compile(r"\d+\S*[-+]|\S+\?|!?\d+\S*(\(US|#[A-Z(])")


def find_grid(rows: Sequence[Row]) -> Grid:
    """The groups and phases of a sheet, without the titles and notes around them.

    Parameters
    ----------
    rows
        The rows of the sheet that hold anything, all of one width.
    """
    header, body = _header_and_body(rows)
    if not body:
        raise InputError("there is no group under the header. Add a row for each.")
    header = _over_row_numbers(header, body)
    first = _name_column(header, body)
    table = [row.cells[first:] for row in (header, *body)]
    if not phases_are_rows(table):
        return _grid(header, body, first, groups_in="row", phases_in="column")

    columns = []
    for number, cells in enumerate(zip(*table, strict=True), first + 1):
        if any(cells) and not headings.REMARKS.fullmatch(cells[0]):
            columns.append(Row(number, list(cells)))
    return _grid(columns[0], columns[1:], 0, groups_in="column", phases_in="row")


def _has_trials(row: Row) -> bool:
    return any(map(headings.looks_like_trials, row.cells[1:]))


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _column(header: Row, pattern: re.Pattern[str]) -> int | None:
    for index, cell in enumerate(header.cells):
        if pattern.fullmatch(cell):
            return index
    return None


def _header_and_body(rows: Sequence[Row]) -> tuple[Row, Sequence[Row]]:
    """The header as one row, however many it takes up, and the rows under it."""
    top = _header_index(rows)
    header = rows[top]
    names = _column(header, headings.GROUP) or _first_used_column(rows[top:])
    end = top + 1
    while end < len(rows) and _continues_header(rows[end], header, names):
        header = _joined(header, rows[end])
        end += 1
    if top > 0 and rows[top - 1].number == rows[top].number - 1:
        header = _completed(header, rows[top - 1], names)
    body = list(rows[end:])
    while body and _is_footer(body[-1]):
        body.pop()
    return header, body


def _is_footer(row: Row) -> bool:
    """Whether a row under the table is a footnote or the total of the sizes."""
    first, *others = _filled(row)
    if headings.TOTAL.fullmatch(first):
        return all(cell.isdigit() for cell in others)
    is_indented_trials = not row.cells[0] and _has_trials(row)
    return not others and not is_indented_trials and bool(headings.FOOTNOTE.fullmatch(first))


def _header_index(rows: Sequence[Row]) -> int:
    """Where the header starts: at the row with 'group' in it, or else above the first trials."""
    for index, row in enumerate(rows):
        filled = _filled(row)
        if len(filled) > 1 and any(map(headings.GROUP.fullmatch, filled)):
            others = [cell for cell in filled if not headings.GROUP.fullmatch(cell)]
            if not all(map(headings.looks_like_trials, others)):
                return index
            break

    first_trials = next((index for index, row in enumerate(rows) if _has_trials(row)), 0)
    top = first_trials - 1
    if top > 0 and _holds_sizes(rows[top]):
        top -= 1
    if top < 0 or not any(rows[top].cells[1:]):
        raise InputError(
            "there is no header above the trials. A design table starts with a row such as "
            "'group, training, test', and has a row for each group under it."
        )
    return top


def _holds_sizes(row: Row) -> bool:
    """Whether this is the row of sizes in a table that has a column for each group."""
    name, *cells = _filled(row)
    return bool(headings.SIZE.fullmatch(name)) and all(cell[0].isdigit() for cell in cells)


def _first_used_column(rows: Sequence[Row]) -> int:
    return min(row.cells.index(_filled(row)[0]) for row in rows)


def _continues_header(row: Row, header: Row, names: int) -> bool:
    if row.cells[names] == "":
        return not _has_trials(row)
    return row.cells[names] == header.cells[names] and not _has_trials(row)


def _joined(upper: Row, lower: Row) -> Row:
    """Two rows of headings as one. A heading over several columns gives way to those under it."""
    above = list(upper.cells)
    for index in range(1, len(above)):
        # A CSV file keeps a merged heading only in its first column.
        if not above[index] and lower.cells[index] and lower.cells[index - 1]:
            above[index] = above[index - 1]

    names = []
    for over, under in zip(above, lower.cells, strict=True):
        if not over or not under:
            names.append(over or under)
        elif headings.SIZE.fullmatch(under):
            names.append(under)
        elif above.count(over) == 1:
            names.append(over)
        elif lower.cells.count(under) > 1 or under.isdigit():
            names.append(f"{over} {under}")
        else:
            names.append(under)
    return Row(upper.number, names)


def _completed(header: Row, above: Row, names: int) -> Row:
    """The header, with any heading that stands a row higher. A title is no heading."""
    if len(_filled(above)) < 2 or (above.cells[names] and header.cells[names]):
        return header
    cells = [own or higher for own, higher in zip(header.cells, above.cells, strict=True)]
    return Row(header.number, cells)


def _size_column(header: Row, body: Sequence[Row]) -> int | None:
    for index, name in enumerate(header.cells):
        # A column headed 'Animals' may name the groups.
        if headings.SIZE.fullmatch(name) and any(row.cells[index][:1].isdigit() for row in body):
            return index
    return None


def _has_row_numbers(body: Sequence[Row]) -> bool:
    """Whether the rows are numbered, as R and pandas do it, in front of the groups' names."""
    for row in body:
        if len(row.cells) < 3 or not row.cells[0].isdigit():
            return False
        if is_empty(row.cells[1]) or headings.looks_like_trials(row.cells[1]):
            return False
    return True


def _over_row_numbers(header: Row, body: Sequence[Row]) -> Row:
    """The header, with an empty heading over any row numbers."""
    if not _has_row_numbers(body):
        return header
    if not header.cells[-1] and any(row.cells[-1] for row in body):  # R's write.table gives none
        return Row(header.number, ["", *header.cells[:-1]])
    if headings.ROW_NUMBERS.fullmatch(header.cells[0]):
        return Row(header.number, ["", *header.cells[1:]])
    return header


def _name_column(header: Row, body: Sequence[Row]) -> int:
    """The column headed 'group', or else the first that is used for more than row numbers."""
    column = _column(header, headings.GROUP)
    if column is not None:
        return column
    sizes = _size_column(header, body)
    is_numbered = not header.cells[0] and _has_row_numbers(body)
    if is_numbered and sizes != 1 and not headings.REMARKS.fullmatch(header.cells[1]):
        return 1
    for column in range(len(header.cells)):
        cells = [row.cells[column].translate(TYPOGRAPHY) for row in body if row.cells[column]]
        if column == sizes or not cells:
            continue
        if all(map(_SURELY_TRIALS.match, cells)):
            break
        return column
    raise InputError("the first column holds trials. Add a column 'group' in front of it.")


def _grid(header: Row, body: Sequence[Row], names: int, groups_in: str, phases_in: str) -> Grid:
    sizes = _size_column(header, body)
    phases = []
    for index, heading in enumerate(header.cells):
        used = [row for row in body if row.cells[index]]
        if index in (names, sizes) or not used or headings.REMARKS.fullmatch(heading):
            continue
        if heading:
            phases.append(index)
        elif not all(row.cells[index].isdigit() for row in used):  # R and pandas number the rows
            raise InputError(
                f"{groups_in} {used[0].number} has '{used[0].cells[index]}' in {phases_in} "
                f"{index + 1}, which has no heading. Name that phase, or use / and not a comma "
                "between trials."
            )

    groups = []
    for row in body:
        cells = [row.cells[index] for index in phases]
        size = None if sizes is None else row.cells[sizes]
        groups.append(GridRow(f"{groups_in} {row.number}", row.cells[names], cells, size))
    return Grid([header.cells[index] for index in phases], groups, phases_in)
