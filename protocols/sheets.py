"""Files as text, and CSV and Excel files as rows of text."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cuelab.protocols.errors import InputError
from cuelab.protocols.workbooks import MAX_CELLS, read_workbook

MAX_BYTES = 50_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


class Row(NamedTuple):
    """One row of a table.

    Attributes
    ----------
    number
        The row's number, as a spreadsheet shows it.
    cells
        The text of its cells, from left to right.
    """

    number: int
    cells: list[str]


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, which are what Excel saves.

    Parameters
    ----------
    path
        The file.
    """
    from charset_normalizer import from_bytes

    matches = from_bytes(
        read_bytes(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),  # trials are mostly punctuation, which would count as garbled text
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid Windows-1252, so it comes last: a minus sign would become 'âˆ’'.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            "the file is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it again as UTF-8 (in Excel: CSV UTF-8, or xlsx)."
        )
    return str(match)


def read_rows(path: Path, *, spaces: bool = False) -> list[Row]:
    """The rows of a table that hold anything, trimmed, and padded to one width.

    Parameters
    ----------
    path
        An Excel workbook, or a text file with commas, semicolons or tabs between its columns.
    spaces
        Whether spaces may part the columns too. In a design they stand inside cells.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return filled_rows(read_workbook(read_bytes(path)))
    text = read_text(path)
    if spaces and _is_spaced(text):
        return filled_rows(_split_at_spaces(text))
    return filled_rows(_split(text, _delimiter(text)))


def filled_rows(table: Iterable[Iterable[str]]) -> list[Row]:
    """The rows that hold anything, numbered, trimmed, and padded to one width.

    Parameters
    ----------
    table
        The text of every cell, row by row.
    """
    rows = []
    for number, cells in enumerate(table, 1):
        trimmed = list(map(str.strip, cells))
        if any(trimmed):
            rows.append(Row(number, trimmed))
    if not rows:
        raise InputError("the file holds no table. It needs a header and a row or more under it.")

    width = max(len(row.cells) for row in rows)
    if width * len(rows) > MAX_CELLS:
        raise InputError(f"the table is too large. The limit is {MAX_CELLS:,} cells.")
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return rows


def read_bytes(path: Path) -> bytes:
    """The contents of a file, if it is within the limit.

    Parameters
    ----------
    path
        The file.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}. Check its path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is too large. The limit is {MAX_BYTES // 10**6} MB.")
    return data


def _widths(text: str, delimiter: str) -> list[int]:
    """How many cells a mark makes of each row near the top of the file."""
    top = text[:50_000]
    lines = [line.strip(" \r\n") for line in io.StringIO(top, newline="")]
    if len(top) < len(text) and len(lines) > 1:
        lines.pop()  # it is cut short
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [len(row) for row in rows if row]


def _rows_split(text: str, delimiter: str) -> int:
    return sum(width > 1 for width in _widths(text, delimiter))


def _delimiter(text: str) -> str:
    """The mark that splits the most rows near the top of the file."""
    # Commas also stand inside cells, so they separate columns only if nothing else does as well.
    return max("\t;,", key=lambda delimiter: _rows_split(text, delimiter))


def _is_spaced(text: str) -> bool:
    """Whether spaces part the columns: no other mark splits many rows, or they alone split all."""
    widths = _widths(text, " ")
    split_by_others = _rows_split(text, _delimiter(text))
    if split_by_others < min(2, len(widths)):
        return True
    return len(set(widths)) == 1 and widths[0] > 2 and split_by_others < len(widths)


def _split_at_spaces(text: str) -> list[list[str]]:
    lines = [line.strip() for line in io.StringIO(text, newline="")]
    rows = _split("\n".join(lines), " ")
    filled = [row for row in rows if row]
    widths = {len(row) for row in filled[1:]}
    if filled and widths == {len(filled[0]) + 1}:
        filled[0].insert(0, "")  # R gives its column of row names no heading
    widest = max(map(len, filled), default=0)
    started = False
    for number, row in enumerate(rows, 1):
        if started and 0 < len(row) < widest:
            raise InputError(
                f"row {number}: there are {len(row)} cells where other rows have {widest}, and "
                "spaces cannot show which is empty. Write NA in its place."
            )
        started = started or len(row) == widest
    return rows


def _split(text: str, delimiter: str) -> list[list[str]]:
    # With an empty line at the end, a quotation mark left open always runs over a line break.
    lines = [*io.StringIO(text, newline=""), "\n"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    start = 0
    try:
        for row in reader:
            if reader.line_num - start > 1:
                _check_quotation(lines[start : reader.line_num], delimiter)
            rows.append(row)
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f'row {len(rows) + 1}: a quotation mark (") opens a cell and is not closed at its '
            "end, so the rows under it would be lost. Close it, or remove it."
        ) from None
    return rows


def _check_quotation(lines: list[str], delimiter: str) -> None:
    """Raise `csv.Error` unless these lines are one row with a line break inside a quoted cell."""
    cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    # A second stray mark further down can close the first, and then each line is a whole row.
    # In a narrow table the commas between trials could give the same count by chance.
    if len(cells) > 3 and all(line.count(delimiter) == len(cells) - 1 for line in lines):
        raise csv.Error
