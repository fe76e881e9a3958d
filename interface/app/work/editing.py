"""What the controls of the design table do."""

import csv
import io
from typing import NamedTuple

from cuelab.app.work.sheet import FIRST_PHASE, Sheet
from cuelab.app.work.sources import pasted_sheet, with_sheet
from cuelab.app.work.workspace import Workspace
from cuelab.environments.settings import parse_value
from cuelab.protocols import headings


class Selection(NamedTuple):
    """A group by its `row`, or a phase by its `column`, for one `row` or with 0 for all."""

    row: int
    column: int

    def fits(self, sheet: Sheet) -> bool:
        """Whether the `sheet` still has that row and column."""
        return self.row < len(sheet.rows) and self.column < len(sheet.header)

    def cells(self, sheet: Sheet) -> list[tuple[int, int]]:
        """The phase's cells in a `sheet` that have trials."""
        in_column = [cell for cell in sheet.filled if cell[1] == self.column]
        return [cell for cell in in_column if self.row in (0, cell[0])]


class Editor:
    """The actions of the editor's controls, on one `workspace`."""

    def __init__(self, workspace: Workspace) -> None:
        self.work = workspace
        self.selection: Selection | None = None

    @property
    def _sheet(self) -> Sheet:
        return self.work.form.sheet

    def _change(self, sheet: Sheet, cell: tuple[int, int] | None = None) -> None:
        self.work.change(with_sheet(self.work.form, sheet), cell)

    def type_cell(self, row: int, column: int, text: str) -> None:
        """Put `text` in the cell at `row` and `column`."""
        self._change(self._sheet.typed(row, column, text), (row, column))

    def type_box(self, box: str, text: str) -> None:
        """Put `text` in a `box` outside the table."""
        self.work.change(self.work.form.typed(box, text), box)

    def paste_cells(self, row: int, column: int, text: str) -> None:
        """Lay a spreadsheet's `text` from `row` and `column` on. With a header it is a table."""
        lines = csv.reader(io.StringIO(text, newline=""), delimiter="\t")
        block = [[" ".join(cell.split()) for cell in line] for line in lines if any(line)]
        has_header = len(block) > 1 and (not block[0][0] or headings.GROUP.fullmatch(block[0][0]))
        if has_header and not any(map(headings.looks_like_trials, block[0])):
            self.paste_table(text)
        else:
            self._change(self._sheet.pasted(row, column, block))

    def paste_table(self, text: str) -> None:
        """Replace the design by the table in a spreadsheet's `text`."""
        self._change(pasted_sheet(text))

    def add_group(self) -> None:
        """Add an empty group."""
        self._change(self._sheet.with_group())

    def add_phase(self) -> None:
        """Add an empty phase."""
        self._change(self._sheet.with_phase())

    def select(self, row: int, column: int) -> None:
        """Show the settings of the group in a `row`, or of the phase in a `column`."""
        self.selection = Selection(row, column)

    def select_for(self, row: str) -> None:
        """Let the phase's settings be for the group in one `row`, or with 0 for all."""
        self.selection = self._selected._replace(row=int(row))

    def close(self) -> None:
        """Hide the settings."""
        self.selection = None

    @property
    def _selected(self) -> Selection:
        assert self.selection is not None
        return self.selection

    def move(self, step: int) -> None:
        """Move what is selected by one `step`, if there is room."""
        row, column = self._selected
        if column < FIRST_PHASE and 0 < row + step < len(self._sheet.rows):
            self._change(self._sheet.group_moved(row, row + step))
            self.select(row + step, column)
        elif column >= FIRST_PHASE and FIRST_PHASE <= column + step < len(self._sheet.header):
            self._change(self._sheet.phase_moved(column, column + step))
            self.select(row, column + step)

    def copy(self) -> None:
        """Copy what is selected."""
        row, column = self._selected
        is_group = column < FIRST_PHASE
        self._change(
            self._sheet.group_copied(row) if is_group else self._sheet.phase_copied(column)
        )

    def remove(self) -> None:
        """Remove what is selected."""
        row, column = self._selected
        sheet = self._sheet
        self._change(
            sheet.without_group(row) if column < FIRST_PHASE else sheet.without_phase(column)
        )
        self.close()

    def set_phase(self, name: str, text: str) -> None:
        """Give the selected phase's setting with this `name` the value that `text` spells."""
        value = text.strip() if name == "context" else parse_value(text)
        sheet = self._sheet
        for cell in self._selected.cells(sheet):
            sheet = sheet.with_setting(*cell, name, value if text.strip() else None)
        self._change(sheet)
