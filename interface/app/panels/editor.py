"""The design: its table, the settings of a group or a phase, and its contrasts."""

from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, module

from cuelab.app import widgets
from cuelab.app.window import Window, live_output
from cuelab.app.work.editing import Editor, Selection
from cuelab.app.work.form import as_text
from cuelab.app.work.mistakes import Marks
from cuelab.app.work.sheet import FIRST_PHASE, NAME, SIZE, Sheet
from cuelab.app.work.workspace import Workspace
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
