"""The groups-by-phases table, as the text that was typed in it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Self, TypeVar

import attrs

from cuelab.environments.study import SUBJECTS
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, place
from cuelab.protocols.grid import Grid, GridRow, is_empty
from cuelab.protocols.notation import parse_phase, parse_trials
from cuelab.protocols.notes import read_notes, split_notes
from cuelab.protocols.printing import design_table

MAX_CELLS = 400
NAME, SIZE, FIRST_PHASE = 0, 1, 2  # columns
TIMES = ("cue", "gap", "trace", "iti")

Item = TypeVar("Item")
Position = tuple[int, int]  # a row and a column


def _rows(rows: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str, row)) for row in rows)


def _moved(items: Sequence[Item], start: int, end: int) -> list[Item]:
    moved = list(items)
    moved.insert(end, moved.pop(start))
    return moved


def _unused(stem: str, taken: Sequence[str], number: int = 2) -> str:
    while f"{stem} {number}" in taken:
        number += 1
    return f"{stem} {number}"


@attrs.frozen
class Sheet:
    """A design table that may be half typed. Every change gives a new one.

    Parameters
    ----------
    rows
        The header, then a row for each group: its name, its size and its trials in each phase.
    """

    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)

    def __attrs_post_init__(self) -> None:
        if len(self.rows) < 2 or len(self.header) <= FIRST_PHASE:
            raise InputError("a design needs at least one group and one phase.")
        if any(len(row) != len(self.header) for row in self.rows):
            raise InputError("every row of a design needs a cell for each phase.")
        cells = (len(self.rows) - 1) * len(self.phases)
        if cells > MAX_CELLS:
            raise InputError(
                f"this table has {cells:,} cells, and the app's limit is {MAX_CELLS}. "
                "Run its file from the command line."
            )

    @classmethod
    def of_groups(cls, groups: Mapping[str, Protocol], sizes: Mapping[str, object]) -> Self:
        """The table of some `groups`, with their `sizes`."""
        header, *body = design_table(groups)
        rows = [["group", "n", *header[1:]]]
        for name, *cells in body:
            rows.append([name, str(sizes.get(name, "")), *cells])
        return cls(rows)

    @classmethod
    def of_grid(cls, grid: Grid) -> Self:
        """The table of a `grid`, whose cells may hold mistakes."""
        rows = [["group", "n", *grid.phases]]
        for row in grid.rows:
            rows.append([row.name, str(SUBJECTS) if row.size is None else row.size, *row.cells])
        return cls(rows)

    @property
    def header(self) -> tuple[str, ...]:
        """The first row."""
        return self.rows[0]

    @property
    def phases(self) -> tuple[str, ...]:
        """The phases' names."""
        return self.header[FIRST_PHASE:]

    @property
    def groups(self) -> list[str]:
        """The groups' names."""
        return [row[NAME] for row in self.rows[1:]]

    @property
    def filled(self) -> list[Position]:
        """Where there are trials."""
        found = []
        for row in range(1, len(self.rows)):
            for column in range(FIRST_PHASE, len(self.header)):
                if not is_empty(self.rows[row][column].strip()):
                    found.append((row, column))
        return found

    @property
    def cues(self) -> list[str]:
        """The cues of the cells that can be read."""
        found: dict[str, None] = {}
        for row, column in self.filled:
            with suppress(InputError):
                phase = parse_phase("phase", self.rows[row][column].strip())
                found |= dict.fromkeys(Protocol([phase]).cues)
        return list(found)

    def grid(self, only: Iterable[Position] | None = None) -> Grid:
        """The table for `parse_grid`, or with `only`, just those cells and their groups."""
        kept = set(self.filled if only is None else only)
        rows = []
        for number, row in enumerate(self.rows[1:], 1):
            cells = []
            for column in range(FIRST_PHASE, len(row)):
                cells.append(row[column].strip() if (number, column) in kept else "")
            if only is None or any(cells):
                name = row[NAME].strip()
                rows.append(GridRow(f"group {name}", name, cells, row[SIZE].strip()))
        return Grid(self.phases, rows, "phase")

    def typed(self, row: int, column: int, text: str) -> "Sheet":
        """With `text` in the cell at `row` and `column`."""
        rows = [list(each) for each in self.rows]
        rows[row][column] = text
        return Sheet(rows)

    def pasted(self, row: int, column: int, block: Sequence[Sequence[str]]) -> "Sheet":
        """With a `block` of cells that starts at `row` and `column`. The table grows to fit."""
        sheet = self
        has_sizes = any(cells[SIZE].isdecimal() for cells in block if len(cells) > SIZE)
        for down, cells in enumerate(block, row):
            if down == len(sheet.rows):
                sheet = sheet.with_group()
            for across, text in enumerate(cells, column):
                skips_size = column == NAME and across >= SIZE and not has_sizes
                if across + skips_size == len(sheet.header):
                    sheet = sheet._with_column(len(sheet.header))
                sheet = sheet.typed(down, across + skips_size, text)
        return sheet

    # Groups, by their rows.

    def with_group(self) -> "Sheet":
        """With one more group, which has no trials yet."""
        name = _unused("group", self.groups, len(self.rows))
        return Sheet([*self.rows, [name, self.rows[-1][SIZE], *[""] * len(self.phases)]])

    def group_copied(self, row: int) -> "Sheet":
        """With a copy of a `row` under it."""
        name, *cells = self.rows[row]
        copy = [_unused(name, self.groups), *cells]
        return Sheet([*self.rows[: row + 1], copy, *self.rows[row + 1 :]])

    def group_moved(self, row: int, to: int) -> "Sheet":
        """With a `row` moved `to` another place."""
        return Sheet(_moved(self.rows, row, to))

    def without_group(self, row: int) -> "Sheet":
        """With a `row` removed."""
        return Sheet([*self.rows[:row], *self.rows[row + 1 :]])

    # Phases, by their columns.

    def _with_column(self, at: int, cells: Sequence[str] = ()) -> "Sheet":
        blank = [_unused("phase", self.phases, at - FIRST_PHASE + 1), *[""] * len(self.groups)]
        rows = []
        for row, cell in zip(self.rows, cells or blank, strict=True):
            rows.append([*row[:at], cell, *row[at:]])
        return Sheet(rows)

    def with_phase(self) -> "Sheet":
        """With one more phase, which goes before a closing test."""
        ends_in_test = all("?" in row[-1] for row in self.rows[1:])
        return self._with_column(len(self.header) - ends_in_test)

    def phase_copied(self, column: int) -> "Sheet":
        """With a copy of a `column` after it."""
        name, *cells = (row[column] for row in self.rows)
        return self._with_column(column + 1, [_unused(name, self.phases), *cells])

    def phase_moved(self, column: int, to: int) -> "Sheet":
        """With a `column` moved `to` another place."""
        return Sheet(_moved(row, column, to) for row in self.rows)

    def without_phase(self, column: int) -> "Sheet":
        """With a `column` removed."""
        return Sheet([*row[:column], *row[column + 1 :]] for row in self.rows)

    # A phase's settings, which stand in square brackets after its trials.

    def setting(self, row: int, column: int, name: str) -> object:
        """What the cell at `row` and `column` states for the setting with this `name`, or None."""
        try:
            stated = read_notes(split_notes(self.rows[row][column].strip())[1])
        except InputError:
            return None
        if name == "cue":
            return stated.get("timing", {}).get("cue", {}).get("default")
        return stated.get("timing", {}).get(name) if name in TIMES else stated.get(name)

    def with_setting(self, row: int, column: int, name: str, value: object) -> "Sheet":
        """With a `value` for one setting of a cell, by its `name`. None takes the setting away."""
        trials, notes = split_notes(self.rows[row][column].strip())
        with place(f"{self.rows[row][NAME]}, {self.header[column]}"):
            table = stated = read_notes(notes)
            if name in TIMES:
                table = stated.setdefault("timing", {})
            if name == "cue":
                table, name = table.setdefault("cue", {}), "default"
            table.pop(name, None)
            if value is not None:
                table[name] = value
            phase = Phase("phase", parse_trials(trials), **stated)
        text = f"{trials} [{', '.join(phase.notes)}]" if phase.notes else trials
        return self.typed(row, column, text)
