"""Find the boxes that a mistake is in. The messages are the library's own."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import attrs

from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.app.work.form import Form, box_of
from cuelab.app.work.sheet import FIRST_PHASE, NAME, SIZE, Position, Sheet
from cuelab.environments.assignment import MAX_SUBJECTS
from cuelab.environments.settings import parse_value
from cuelab.environments.study import Study
from cuelab.learners.streams import seed_of
from cuelab.protocols.errors import InputError, clean_name, whole_number
from cuelab.protocols.grid import parse_grid
from cuelab.protocols.notation import parse_phase

Marks = dict[str | Position, str]  # messages, by the box or the cell that each is about


class Checked(NamedTuple):
    """What a form comes to.

    Attributes
    ----------
    study
        The study, if there is one. A contrast that does not suit it is marked and left out.
    marks
        Messages, by the box or the cell that each is about.
    problem
        Why there is no study, unless the table's own marks say so.
    """

    study: Study | None
    marks: Marks
    problem: str = ""


def complaint(attempt: Callable[[], object]) -> str:
    """The message with which an `attempt` is refused, or nothing if it works."""
    try:
        attempt()
    except InputError as error:
        return str(error)
    return ""


def unexpected(error: Exception) -> str:
    """Log an `error` of ours or of a plugin's, and put it in words for the page."""
    logging.getLogger("cuelab").error("An unexpected error.", exc_info=error)
    return f"an unexpected {type(error).__name__} stopped this: {error}"


def _in_row(sheet: Sheet, row: int, columns: Sequence[int]) -> Marks:
    """The mistakes that show in one group alone. `columns` are those in which it has trials."""
    cells = sheet.rows[row]
    marks: Marks = {}
    names = [name.split() for name in sheet.groups]
    if not cells[NAME].strip():
        marks[row, NAME] = "Give this group a name."
    elif names.count(cells[NAME].split()) > 1:
        marks[row, NAME] = "Two groups have this name."
    else:
        marks[row, NAME] = complaint(partial(clean_name, cells[NAME]))
    size = parse_value(cells[SIZE])
    marks[row, SIZE] = complaint(partial(whole_number, "n", size, 1, MAX_SUBJECTS))
    if not columns:
        marks[row, FIRST_PHASE] = "This group has no trials. Add some, or remove the group."

    phases = [sheet.header[column].split() for column in columns]
    for column, phase in zip(columns, phases, strict=True):
        marks[row, column] = complaint(partial(parse_phase, "phase", cells[column].strip()))
        if not phase:
            marks[0, column] = "Give this phase a name."
        elif phases.count(phase) > 1:
            marks[0, column] = "Two phases have this name."
        else:
            marks[0, column] = complaint(partial(clean_name, sheet.header[column]))
    return {where: text for where, text in marks.items() if text}


def in_sheet(sheet: Sheet) -> Marks:
    """The mistakes of a `sheet` that show in one cell, or in two names."""
    filled = sheet.filled
    marks: Marks = {}
    for row in range(1, len(sheet.rows)):
        marks |= _in_row(sheet, row, [column for down, column in filled if down == row])
    return marks


def _fewest(cells: list[Position], fail: Callable[[list[Position]], bool]) -> list[Position]:
    """Some of `cells` that still `fail`, and of which none can be spared."""
    kept = cells
    waiting = [cells]
    while waiting:
        part = waiting.pop()
        others = [cell for cell in kept if cell not in part]
        if others and fail(others):
            kept = others
        elif len(part) > 1:
            waiting += [part[: len(part) // 2], part[len(part) // 2 :]]
    return kept


def _across_cells(form: Form, problem: str) -> Marks:
    """The cells that make `problem` between them, if it lies in the design."""

    def design(cells: list[Position]) -> Study:
        learner = form.usual_learner()
        unit = form.changes(learner).get("outcome_unit", learner.outcome_unit)
        groups = parse_grid(form.sheet.grid(cells)).groups
        return Study(groups, learner=learner.changed({"outcome_unit": unit}), task=task)

    def fail(cells: list[Position]) -> bool:
        return complaint(partial(design, cells)) == problem

    task = form.usual_task()
    if not fail(form.sheet.filled):
        return {}
    return dict.fromkeys(_fewest(form.sheet.filled, fail), problem)


def _in_boxes(form: Form, problem: str) -> Marks:
    """The boxes without which `problem` goes away."""
    parts = (form.usual_learner(), form.usual_task())
    boxes = [f"spread/{path}" for path in form.spreads(*parts)]
    for part in parts:
        boxes += [box_of(part, path) for path in form.changes(part)]
    marks: Marks = {}
    for box in [*boxes, "others"]:
        if form[box] and complaint(form.typed(box, None).study) != problem:
            marks[box] = problem
    return marks


def check(form: Form) -> Checked:
    """The study that a `form` describes, or where its mistakes are."""
    try:
        return _check(form)
    except Exception as error:  # the form is saved, so the page must open for Undo to mend it
        return Checked(None, {}, unexpected(error))


def _check(form: Form) -> Checked:
    marks = in_sheet(form.sheet)
    if marks:
        return Checked(None, marks)
    if problem := complaint(lambda: seed_of(parse_value(form["seed"]))):
        return Checked(None, {"seed": problem}, problem)
    if problem := complaint(lambda: (form.usual_learner(), form.usual_task())):
        return Checked(None, {}, problem)  # such as a plugin that is no longer loaded
    try:
        study = form.study()
    except InputError as error:
        marks = _in_boxes(form, str(error))
        cells = _across_cells(form, str(error))
        return Checked(None, cells or marks, "" if cells else str(error))

    refused = {text: complaint(partial(Contrast.parse, text, study)) for text in study.contrasts}
    if not any(refused.values()):
        return Checked(study, {})
    suited = [text for text in study.contrasts if not refused[text]]
    messages = "\n".join(filter(None, refused.values()))
    return Checked(attrs.evolve(study, contrasts=suited), {"contrasts": messages})
