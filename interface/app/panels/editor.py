"""The design: its table, the settings of a group or a phase, and its contrasts."""

import csv
import io
from typing import NamedTuple

from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, module

from cuelab.app import widgets
from cuelab.app.window import Window, live_output
from cuelab.app.work.form import as_text
from cuelab.app.work.mistakes import Marks
from cuelab.app.work.sheet import FIRST_PHASE, NAME, SIZE, Sheet
from cuelab.app.work.sources import pasted_sheet, with_sheet
from cuelab.app.work.workspace import Workspace
from cuelab.environments.settings import parse_value
from cuelab.protocols import headings
from cuelab.protocols.design import ORDERS, ROLES

_NOTATION = "8AX+ is eight trials of A and X with the outcome, A- has none, and X? is a test."
_MENUS = {
    "order": ("Order", {"": "the study's", **widgets.named(ORDERS)}),
    "role": ("Role", {"": "from the design", **widgets.named(ROLES)}),
}
_BOXES = {
    "context": "Context",
    "sessions": "Sessions",
    "cue": "Cue (s)",
    "trace": "Trace (s)",
    "iti": "ITI (s)",
    "delay": "Days before",
}
_VARIES = "varies"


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


def _cell(sheet: Sheet, row: int, column: int, marks: Marks) -> Tag:
    if row == 0 and column < FIRST_PHASE:
        return tags.th(sheet.header[column], scope="col", class_=("names", "sizes")[column])
    text, mark = sheet.rows[row][column], marks.get((row, column))
    label = f"{sheet.rows[row][NAME]}, {sheet.header[column]}"
    if row == 0 or column == NAME:
        label = f"Name of group {row}" if row else f"Name of phase {column - SIZE}"
    box = widgets.text_area(
        ["type_cell", row, column],
        text,
        aria_label=label,
        data_cell=True,
        style=f"min-width: {min(len(text), 26) + 2}ch",
        **widgets.invalid(mark),
    )
    more = None
    if row == 0 or column == NAME:
        about = f"Settings of {'group' if row else 'phase'} {text}"
        name = f"more-{row}-{column}"
        more = widgets.button("⋯", ["select", row, column], aria_label=about, title=about, id=name)
    return (tags.td if row else tags.th)(tags.div(box, more, class_="cell"))


def _table(sheet: Sheet, marks: Marks) -> TagList:
    rows = []
    for row, cells in enumerate(sheet.rows):
        rows.append(tags.tr(*(_cell(sheet, row, column, marks) for column in range(len(cells)))))
    places: dict[str, list[str]] = {}  # by message, since one may be about several cells
    for where, message in marks.items():
        if isinstance(where, tuple):
            row, column = where
            group = sheet.rows[row][NAME] if row else "phase"
            places.setdefault(message, []).append(f"{group}, {sheet.header[column]}")
    said = [f"{'; '.join(cells[:4])}: {message}" for message, cells in places.items()]
    table = tags.div(tags.table(tags.tbody(*rows), class_="design"), class_="scrolls")
    return TagList(table, widgets.mistake("\n".join(said[:6])))


def _phase_settings(sheet: Sheet, selection: Selection) -> Tag:
    def stated(name: str) -> str:
        values = {as_text(sheet.setting(*cell, name)) for cell in selection.cells(sheet)}
        return _VARIES if len(values) > 1 else "".join(values)

    groups = {"0": "every group"} | {str(row): name for row, name in enumerate(sheet.groups, 1)}
    fields = [widgets.field("For", widgets.menu(["select_for"], groups, str(selection.row)))]
    for name, (label, options) in _MENUS.items():
        fields.append(
            widgets.field(label, widgets.menu(["set_phase", name], options, stated(name)))
        )
    for name, label in _BOXES.items():
        value, note = ("", _VARIES) if stated(name) == _VARIES else (stated(name), "")
        box = widgets.text_box(
            ["set_phase", name], value, placeholder=note, size=7, data_whole=True
        )
        fields.append(widgets.field(label, box))
    return tags.div(*fields, class_="bar")


def _selected(sheet: Sheet, selection: Selection) -> Tag:
    """The strip under the table, for the group or the phase that is selected."""
    is_phase = selection.column >= FIRST_PHASE
    if is_phase:
        title, moves = f"Phase {sheet.header[selection.column]}", ("Move earlier", "Move later")
        opener = f"more-0-{selection.column}"
    else:
        title, moves = f"Group {sheet.rows[selection.row][NAME]}", ("Move up", "Move down")
        opener = f"more-{selection.row}-0"
    buttons = tags.div(
        tags.strong(title),
        widgets.button(moves[0], ["move", -1]),
        widgets.button(moves[1], ["move", 1]),
        widgets.button("Copy", ["copy"]),
        widgets.button("Remove", ["remove"], data_then="add-group"),
        widgets.button("Close", ["close"], data_then=opener, data_escapes=True),
        class_="bar",
    )
    settings = _phase_settings(sheet, selection) if is_phase else None
    return tags.div(buttons, settings, id="selected", role="group", aria_label=title)


def _draw(work: Workspace, selection: Selection | None) -> TagChild:
    form, checked = work.form, work.checked
    marks = checked.marks
    contrasts = widgets.text_area(
        ["type_box", "contrasts"],
        form["contrasts"],
        placeholder="K - X by group (one to a line)",
        **widgets.invalid(marks.get("contrasts")),
    )
    paste = widgets.text_area(
        ["paste_table"],
        "",
        aria_label="Paste a table",
        placeholder="Paste a whole table here",
        data_pastes=True,
    )
    design = widgets.fold(
        "Design",
        _table(form.sheet, marks),
        _selected(form.sheet, selection) if selection and selection.fits(form.sheet) else None,
        tags.div(
            widgets.button("Add a group", ["add_group"], id="add-group"),
            widgets.button("Add a phase", ["add_phase"]),
            paste,
            widgets.hint(_NOTATION),
            class_="bar",
            id="adding",
        ),
        widgets.field("Contrasts", contrasts, id="contrasts"),
        widgets.mistake(marks.get("contrasts")),
        is_open=True,
    )
    return TagList(design, widgets.mistake(checked.problem and f"Error: {checked.problem}"))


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


@module.ui
def editor_ui() -> Tag:
    """The editor's place in the layout."""
    return live_output()


@module.server
def editor_server(input: Inputs, output: Outputs, session: Session, window: Window) -> None:
    """Draw the design of a `window`, and answer its controls."""
    editor = Editor(window.workspace)
    actions = [getattr(editor, name) for name in vars(Editor) if not name.startswith("_")]
    window.offer(session, *actions)
    window.show(session, lambda: _draw(window.watched(), editor.selection))
