"""Read a lab's data against a study: from the file, through records, to answers."""

import os
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.answers import COLUMNS, Data
from cuelab.analysis.data.columns import USUAL_NAMES, find_roles, joined_names
from cuelab.analysis.data.exports import IN_ORDER, tidy_export
from cuelab.analysis.data.formats import SHIPPED, DataSource, path_of, read_pages, sheet_names
from cuelab.analysis.data.layout import Layout
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.matching import EVERY_OUTCOME, match_records
from cuelab.analysis.data.plan import Plan
from cuelab.analysis.data.reading import Reading
from cuelab.analysis.data.selection import RowTest, add_key, choose_rows
from cuelab.analysis.data.sequence import Sequencer
from cuelab.analysis.data.table import Table, join_pages
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, place

PREVIEW_ROWS = 20


class Preview(NamedTuple):
    """A file as it stands, before it is matched to any design.

    Attributes
    ----------
    columns
        Its header.
    rows
        Its first rows.
    total
        How many rows it has.
    roles
        The column that would play each role.
    sheets
        A workbook's sheets.
    """

    columns: list[str]
    rows: list[list[str]]
    total: int
    roles: dict[str, str]
    sheets: list[str]


def read_data(source: DataSource | None, study: Study, reading: Reading | None = None) -> Data:
    """Read real responses, and check them against a study's design.

    Parameters
    ----------
    source : str, path, pandas.DataFrame or None
        A file, a folder with a file for each subject, a table, or "spicer2021". With None, it is
        the file that `reading` or the study names.
    study : Study
        The design that the subjects went through.
    reading : Reading, optional
        Choices of sheet, columns, rows, codes and key, which are added to the study's own.

    Examples
    --------
    >>> ratings = pd.DataFrame({"id": [1, 2], "A": [90, 80], "X": [20, 30]})
    >>> read_data(ratings, Study("8A+ | 8AX+")).notes[0]
    '4 responses from 2 subjects.'
    """
    reading = (reading or Reading()).over(Reading.from_table(study.data))
    if source is None:
        source = reading.file
    if source is None:
        raise InputError("there are no data. Give a file, or name one in the study's [data] table.")

    log = Log()
    with place(_name_of(source)):
        table = _chosen_table(source, reading, log)
        layout = Layout(table, study, reading, log)
        in_order = table.program in IN_ORDER and not layout.headings
        matched = match_records(layout.records(), study, layout.cues, log, is_export=in_order)
        in_order = in_order and reading.columns.get("trial") != ""
        answers = _answers(_sequenced(matched, study, log, in_order=in_order), study)
    return Data(answers, study, _repeatable(reading, source), log.sentences())


def preview(source: DataSource, reading: Reading | None = None) -> Preview:
    """The columns and first rows of some data, which need not fit any design.

    Parameters
    ----------
    source : str, path or pandas.DataFrame
        A file, a folder or a table.
    reading : Reading, optional
        Its sheet and columns are used. By default a workbook shows its first sheet.
    """
    reading = reading or Reading()
    with place(_name_of(source)):
        sheets = sheet_names(source)
        first = attrs.evolve(reading, sheet=reading.sheet or next(iter(sheets), None))
        table = _whole_table(source, first, Log())
    try:
        roles = find_roles(table, reading.columns)
    except InputError:  # the user is about to settle it
        roles = {}
    rows = table.own_cells.head(PREVIEW_ROWS)
    return Preview(table.names, rows.to_numpy().tolist(), len(table.cells), roles, sheets)


def _name_of(source: DataSource) -> str:
    return "the data" if isinstance(source, pd.DataFrame) else os.fspath(source)


def _repeatable(reading: Reading, source: DataSource) -> Reading:
    """The choices with whole paths, so that a study saved in another folder finds its data."""
    file = None
    if not isinstance(source, pd.DataFrame):
        file = source if source in SHIPPED else path_of(source).absolute()
    return attrs.evolve(reading, file=file, key=reading.key and path_of(reading.key).absolute())


def _whole_table(source: DataSource, reading: Reading, log: Log) -> Table:
    known = [*USUAL_NAMES, *filter(None, reading.columns.values())]
    table = join_pages(read_pages(source, reading.sheet), known, log)
    return tidy_export(table, reading.columns.get("response", "response"), log)


def _chosen_table(source: DataSource, reading: Reading, log: Log) -> Table:
    """The rows that the user wants, with the key's columns."""
    table = _whole_table(source, reading, log)
    if table.cells.empty:
        raise InputError(f"there are no responses in this export from {table.program}.")
    tests = [RowTest.parse(text) for text in reading.where]
    if reading.key is not None:
        # Practice stimuli need not be in the key, so rows go first where they can.
        early = [test for test in tests if table.has(test.column)]
        tests = [test for test in tests if test not in early]
        table = choose_rows(table, early, log)
        with place(f"--key {reading.key}"):
            key = join_pages(read_pages(reading.key, None), [*USUAL_NAMES, *table.names], Log())
        cues = reading.columns.get("cues")
        table = add_key(table, key, joined_names(cues, table) if cues else [])
    return choose_rows(table, [_by_column(test, table, reading) for test in tests], log)


def _by_column(test: RowTest, table: Table, reading: Reading) -> RowTest:
    """A test may name a role in place of its column, as in `subject!=7`."""
    if table.has(test.column):
        return test
    roles = find_roles(table, reading.columns)
    if table.joined:
        roles.setdefault("subject", table.joined)
    return attrs.evolve(test, column=roles.get(test.column.casefold(), test.column))


def _sequenced(matched: pd.DataFrame, study: Study, log: Log, *, in_order: bool) -> pd.DataFrame:
    """Every group's records, by subject and phase, and then in the order of their trials."""
    groups = []
    for group, protocol in study.protocols.items():
        rows = matched[matched["group"] == group]
        sizes = [len(phase.trials) for phase in protocol.phases]
        phase = np.repeat(np.arange(len(sizes)), sizes)[rows["type"].to_numpy()]
        phases = []
        for index in np.unique(phase).tolist():
            went_on = set(rows["subject"][phase > index])
            sequencer = Sequencer(Plan(study, group, index), went_on, in_order, log)
            phases.append(sequencer.arrange(rows[phase == index]))
        if phases:
            joined = pd.concat(phases, ignore_index=True)
            place_in_file = pd.Index(rows["subject"].unique()).get_indexer(joined["subject"])
            groups.append(joined.iloc[np.argsort(place_in_file, kind="stable")])
    return pd.concat(groups, ignore_index=True)


def _answers(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A row for each outcome of a named choice, and each row with its own outcome's value."""
    if (rows["outcome"] == EVERY_OUTCOME).any():
        count = len(study.outcomes)
        rows = rows.loc[rows.index.repeat(count)].reset_index(drop=True)
        rows["outcome"] = np.arange(len(rows)) % count
        chosen = (rows["response"] == rows["outcome"]).astype(float)
        rows["response"] = chosen.where(rows["response"].notna())
    codes, distinct = pd.factorize(rows["sizes"])
    rows["value"] = np.array(distinct.tolist())[codes, rows["outcome"].to_numpy()]
    _check_outcomes_known(rows, study)
    return rows[list(COLUMNS)].astype(COLUMNS)


def _check_outcomes_known(rows: pd.DataFrame, study: Study) -> None:
    """A subject's own order is of no use without the outcomes that came in it."""
    unknown = rows[rows["trial"].notna() & rows["value"].isna()].drop_duplicates(["group", "type"])
    for where, group, kind in zip(unknown["row"], unknown["group"], unknown["type"], strict=True):
        phase, trial = study.protocols[group].trials[kind]
        if trial.kind == "feedback":
            raise InputError(
                f"{where}: the outcome of {phase.label(trial)} varies, so the data must say which "
                "came. Name its column with --columns value=NAME, or leave the file's order "
                "unused with --columns trial="
            )
