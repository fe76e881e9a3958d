"""The habits of Qualtrics, Gorilla, jsPsych and PsychoPy: their own rows, and their own names."""

import json

import attrs

from cuelab.analysis.data.log import Log
from cuelab.analysis.data.table import Table
from cuelab.analysis.data.text import each, is_missing, spelling

# These write a row as each trial ends, so the rows' order is the trials' order.
IN_ORDER = ("Gorilla", "jsPsych", "PsychoPy")


def tidy_export(table: Table, response: str, log: Log) -> Table:
    """`table` without the rows that are a program's own, if it is an export that we know.

    Parameters
    ----------
    table : Table
        The file as it was saved.
    response : str
        The name of its column of responses.
    log : Log
        Takes the rows that are left out.
    """
    if table.has("ResponseId") and (table.has("StartDate") or table.has("Progress")):
        return _qualtrics(table, log)
    if table.has("Participant Private ID"):
        return _gorilla(table, log)
    if table.has("trial_type") and table.has("trial_index"):
        return _jspsych(table, response, log)
    if table.has("psychopyVersion") or any(name.endswith(".thisN") for name in table.names):
        return _psychopy(table)
    return table


def _qualtrics(table: Table, log: Log) -> Table:
    """Under the header stand a row of questions, and then a row of Qualtrics's own names."""
    ids = table.column("ResponseId")
    is_questions = each(ids, lambda text: spelling(text) == "responseid", bool)
    is_names = each(ids, lambda text: "ImportId" in text, bool)
    questions = {}
    if is_questions.any():
        first = table.cells[is_questions].iloc[0]
        for name, question in zip(table.names, first, strict=False):
            if spelling(question) != spelling(name):
                questions[name] = question
    table = table.without(is_questions | is_names, "Qualtrics's own headings", log)
    for name, marks in (("Status", ("survey preview", "1")), ("DistributionChannel", ("preview",))):
        if table.has(name):
            previews = table.column(name).str.casefold().isin(marks)
            table = table.without(previews, "previews of the survey", log)
    usual = {"subject": "ResponseId"}
    return attrs.evolve(table, program="Qualtrics", usual=usual, questions=questions)


def _gorilla(table: Table, log: Log) -> Table:
    """Every event has a row: a screen, a button, and even where a slider starts."""

    def is_answer(zone: str) -> bool:
        if zone.endswith("startValue"):
            return False
        return zone.startswith("response") or zone == "timedOut"

    reason = "Gorilla's events that are no answer"
    table = table.without(table.column("Participant Private ID") == "", reason, log)
    # Tasks from the older builder have zones, and may leave the other column empty.
    kinds = "Zone Type" if table.has("Zone Type") else "Response Type"
    if table.has(kinds):
        table = table.without(~each(table.column(kinds), is_answer, bool), reason, log)
    return attrs.evolve(table, program="Gorilla", usual={"subject": "Participant Private ID"})


def _jspsych(table: Table, response: str, log: Log) -> Table:
    index = table.find(response)
    if index is not None:
        cells = table.cells.copy()
        cells[index] = each(cells[index], _only_answer)
        table = attrs.evolve(table, cells=cells)
        plugin = table.column("trial_type")
        asking = set(plugin[~each(cells[index], is_missing, bool)])
        table = table.without(~plugin.isin(asking), "jsPsych's screens that take no answer", log)
    return attrs.evolve(table, program="jsPsych")


def _only_answer(text: str) -> str:
    """A survey of one question saves its answer as `{"Q0": 7}`."""
    if not text.startswith("{"):
        return text
    try:
        [answer] = json.loads(text).values()
    except (ValueError, RecursionError):
        return text
    return str(answer)


def _psychopy(table: Table) -> Table:
    """Each component has a column of its own, in which `None` means that no answer came."""
    cells = table.cells.copy()
    answers = []
    for index, name in enumerate(table.names):
        if name.endswith((".response", ".keys")):
            cells[index] = cells[index].replace("None", "")
            answers.append(name)
    usual = {"response": answers[0]} if len(answers) == 1 else {}
    return attrs.evolve(table, cells=cells, program="PsychoPy", usual=usual)
