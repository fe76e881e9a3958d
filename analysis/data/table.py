"""Pages of text as one table with named columns."""

import re
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.formats import Page, check_size
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.text import each, is_number, spelling
from cuelab.analysis.output.csv_writer import as_typed
from cuelab.protocols.errors import InputError, listing
from cuelab.protocols.sheets import Row

TOP = 50  # rows among which the header must stand


@attrs.frozen(eq=False)
class Table:
    """Cells of text under a header.

    Attributes
    ----------
    names
        The header. A name may be there twice.
    cells
        The columns, numbered as `names` is. Three more say where each row is from: `row` is its
        place for messages, and `file` and `sheet` are its page's names.
    joined
        `file` or `sheet`, if several of them were joined.
    above
        What stands over each column in the row above the header, such as a phase's name.
    program
        The program that wrote the file, if it is one that we know.
    usual
        The columns in which that program keeps some of the roles.
    questions
        The question that each column answers, where the file says.
    """

    names: list[str]
    cells: pd.DataFrame
    joined: str = ""
    above: dict[int, str] = attrs.Factory(dict)
    program: str = ""
    usual: dict[str, str] = attrs.Factory(dict)
    questions: dict[str, str] = attrs.Factory(dict)

    @property
    def own_cells(self) -> pd.DataFrame:
        """The columns that the file itself has."""
        return self.cells[list(range(len(self.names)))]

    def find(self, name: str) -> int | None:
        """The number of the column called `name`, whatever its case and separators."""
        for form in (str, str.casefold, spelling):
            found = [i for i, own in enumerate(self.names) if own and form(own) == form(name)]
            if len(found) > 1:
                raise InputError(f"two columns are named '{name}'. Rename one.")
            if found:
                return found[0]
        return None

    def has(self, name: str) -> bool:
        """Whether there is a column called `name`."""
        return bool(name) and spelling(name) in map(spelling, filter(None, self.names))

    def column(self, name: str) -> "pd.Series[str]":
        """The cells of the column called `name`. `file` and `sheet` are always there."""
        index = self.find(name)
        if index is not None:
            return self.cells[index]
        if name.casefold() in ("file", "sheet"):
            return self.cells[name.casefold()]
        raise InputError(f"there is no column '{name[:80]}'. {self.listed()}")

    def listed(self) -> str:
        """A sentence that lists the columns."""
        names = []
        for name in filter(None, self.names):
            question = self.questions.get(name)
            names.append(f"{name} ({question[-40:]})" if question else name[:60])
        return f"The columns are {listing(names, 40)}."

    def without(self, unwanted: Any, reason: str, log: Log) -> "Table":
        """This table less the rows that the mask `unwanted` marks, which go in the `log`."""
        return attrs.evolve(self, cells=log.without(self.cells, unwanted, reason))


def join_pages(pages: list[Page], known: Iterable[str], log: Log) -> Table:
    """One table from pages whose columns may stand in different orders.

    Parameters
    ----------
    pages : list of Page
        The files or sheets.
    known : iterable of str
        Names that a header is likely to hold.
    log : Log
        Takes the rows that are no data.
    """
    spellings = set(map(spelling, known))
    numbers: dict[tuple[str, int], int] = {}  # by name and, for a repeated name, which of them
    names: list[str] = []
    parts = []
    for page in pages:
        header, body = _header_and_body(page, spellings, log)
        seen: dict[str, int] = {}
        columns = []
        for name in map(as_typed, header):
            seen[name] = seen.get(name, 0) + 1
            columns.append(numbers.setdefault((name, seen[name]), len(numbers)))
            if len(numbers) > len(names):
                names.append(name)
        parts.append((page, columns, body))

    length = sum(len(body) for *_, body in parts)
    if not length:
        raise InputError("there are no responses under the header.")
    check_size(length, len(names))
    grid = np.full((length, len(names) + 3), "", object)
    start = 0
    for page, columns, body in parts:
        if body:
            rows = slice(start, start + len(body))
            grid[rows, columns] = np.array([row.cells for row in body], object)[:, : len(columns)]
            grid[rows, -3] = [f"{page.place}row {row.number}" for row in body]
            grid[rows, -2:] = page.file, page.sheet
            start += len(body)
    cells = pd.DataFrame(grid, columns=[*range(len(names)), "row", "file", "sheet"], dtype=object)
    joined = ""
    if len(pages) > 1:
        joined = "sheet" if len({page.file for page in pages}) == 1 else "file"
    above = _above_header(pages[0], spellings) if len(pages) == 1 else {}
    return Table(names, cells, joined, above)


def typed(column: "pd.Series[str]") -> Any:
    """An array of the cells of `column`, without the guard that our own tables put on text."""
    return each(column, as_typed)


def _above_header(page: Page, known: set[str]) -> dict[int, str]:
    """An upper heading holds for the columns to its right, as far as the next one."""
    at = _header_index(page.rows[:TOP], known)
    above = {}
    heading = ""
    for index, cell in enumerate(page.rows[at - 1].cells if at else []):
        heading = cell or heading
        if heading and (index or any(page.rows[at - 1].cells[1:])):
            above[index] = heading
        else:
            heading = ""  # a title
    return above


def _header_and_body(page: Page, known: set[str], log: Log) -> tuple[list[str], list[Row]]:
    at = _header_index(page.rows[:TOP], known)
    header = page.rows[at].cells
    width = max(index for index, name in enumerate(header) if name) + 1
    body = []
    repeats = []
    for row in page.rows[at + 1 :]:
        if row.cells == header:
            repeats.append(row)
        elif any(row.cells[width:]):
            raise InputError(
                f"{page.place}row {row.number}: there are more cells than the header has. If a "
                "number has a decimal comma, write a point. Otherwise give the column a name."
            )
        else:
            body.append(row)
    for reason, rows in (("above the header", page.rows[:at]), ("the header again", repeats)):
        log.leave_out(reason, (f"{page.place}row {row.number}" for row in rows))
    return [re.sub(r"\s+", " ", name) for name in header[:width]], body


def _header_index(top: list[Row], known: set[str]) -> int:
    """The header is the row most like one, among titles and notes, down to the first full row."""
    filled = [[cell for cell in row.cells if cell] for row in top]
    fullest = max(range(len(top)), key=lambda index: len(filled[index]))

    def likeness(index: int) -> tuple[bool, bool, bool, int, int]:
        cells = filled[index]
        familiar = len(known.intersection(map(spelling, cells)))
        all_text = not any(map(is_number, cells))
        return len(cells) > 1, familiar > 1, all_text, familiar, len(cells)

    return max(range(fullest + 1), key=likeness)
