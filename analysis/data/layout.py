"""A long or wide table as records: a row for each response, and a column of text for each role."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.columns import find_roles, joined_names, no_column
from cuelab.analysis.data.cues import CueReader
from cuelab.analysis.data.footers import statistic_rows
from cuelab.analysis.data.formats import code_and_label
from cuelab.analysis.data.headings import HeadingReader, Meaning
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.reading import ROLES, Reading
from cuelab.analysis.data.table import Table, typed
from cuelab.analysis.data.text import NO, YES, comparable, each, is_missing, is_number, spelling
from cuelab.analysis.output.csv_writer import as_typed
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, listing, place, unknown

_NAMING_ROLES = ("group", "condition", "phase", "cues", "outcome")


class Layout:
    """Turns one table into records.

    Parameters
    ----------
    table : Table
        The rows that were chosen.
    study : Study
        Its design explains a wide table's headings.
    reading : Reading
        The user's columns and codes.
    log : Log
        Takes what is left out, and what each column was taken for.

    Attributes
    ----------
    roles : dict
        The column that plays each role.
    headings : dict
        In a wide table, what each column of responses is, by its number.
    """

    def __init__(self, table: Table, study: Study, reading: Reading, log: Log) -> None:
        self.table = table
        self.study = study
        self.reading = reading
        self.log = log
        self.cues = CueReader(study)
        self.roles = find_roles(table, reading.columns)
        self.headings: dict[int, Meaning] = {}
        if len(study.groups) == 1 and "condition" not in reading.columns:
            self.roles.pop("condition", None)
        if "group" in self.roles and "condition" in self.roles:
            named = "condition" in reading.columns and "group" not in reading.columns
            del self.roles["group" if named else "condition"]
        if "cues" not in self.roles or "response" not in self.roles:
            self._find_headings()

    def records(self) -> pd.DataFrame:
        """The column `row`, and a column for every role, which is empty if the table lacks it."""
        rows = self.table.cells[["row"]].copy()
        for role in ROLES:
            rows[role] = self._role(role)
        if "subject" not in self.roles and "n" not in self.roles:
            rows["subject"] = self._unnamed_subjects()
        rows = rows.astype(object)
        if "n" not in self.roles:
            rows = self.log.without(rows, self._statistics(rows), "means and other statistics")
        if self.headings:
            rows = self._lengthened(rows)
        self._record_columns()
        return rows.reset_index(drop=True)

    def _used(self) -> set[int | None]:
        used: set[int | None] = set(self.headings)
        for name in self.roles.values():
            used.update(map(self.table.find, joined_names(name, self.table)))
        return used

    def _find_headings(self) -> None:
        reader = HeadingReader(self.study, self.cues)
        for heading, name in self.reading.columns.items():
            if heading not in ROLES and name:
                meaning = reader.read(heading)
                if meaning is None:
                    with place("columns"):
                        raise unknown("role or probe", heading, [*ROLES, *self.cues.names.values()])
                for part in joined_names(name, self.table):
                    self.table.column(part)
                    self.headings[self.table.find(part) or 0] = meaning
        if "response" in self.reading.columns or "cues" in self.reading.columns:
            raise no_column("response" if "cues" in self.roles else "cues", self.table)

        used = self._used()
        strangers = []
        for index, own in enumerate(self.table.names):
            if index in used or self.reading.columns.get(own) == "":
                continue
            name = self._decoded("cues", own)
            meaning = reader.read(name)
            if index in self.table.above:
                meaning = reader.read(f"{self.table.above[index]} {name}") or meaning
            if meaning:
                self.headings[index] = meaning
            elif re.fullmatch(r"[A-Z]([ _.][0-9]+)?\??", name):
                strangers.append(name)
        if not self.headings or "cues" in self.roles:
            raise self._neither_layout()
        if strangers:
            raise InputError(
                f"the column {strangers[0]} looks like a cue, and the design has no probe of it. "
                "Correct the heading, add the probe to the design, or leave the column unused "
                f"with --columns {strangers[0]}="
            )
        self.roles.pop("response", None)

    def _neither_layout(self) -> InputError:
        if "cues" in self.roles or "response" in self.roles:
            return no_column("response" if "cues" in self.roles else "cues", self.table)
        cue = next(iter(self.cues.names.values()))
        return InputError(
            f"there is no column 'cues' or 'response', and none is named after a cue. "
            f"{self.table.listed()} For a row for each response, write --columns "
            f"cues=NAME,response=NAME. For a row for each subject, say which column holds each "
            f"probe, as in --columns {cue}=NAME."
        )

    def _decoded(self, role: str, cell: str) -> str:
        """A cell with its code, if it is one, replaced by what it means."""
        code, label = code_and_label(as_typed(cell))
        for own, meaning in self.reading.codes.get(role, {}).items():
            if comparable(own) in (comparable(code), comparable(label)):
                return meaning
        if role in _NAMING_ROLES or label == code:
            return label
        names_answer = label.casefold() in {*YES, *NO, *map(str.casefold, self.study.outcomes)}
        is_rating = role == "response" and self.study.suited_task.limits != (0, 1)
        return label if names_answer and not is_rating else code

    def _cells(self, role: str, column: "pd.Series[str]") -> Any:
        return each(column, lambda cell: self._decoded(role, cell))

    def _role(self, role: str) -> Any:
        name = self.roles.get(role)
        if name is None:
            return ""
        # A file may hold one phase or one group, and have no column that says so.
        constants = {"phase": self.study.phases, "group": self.study.groups}.get(role, ())
        if not self.table.has(name) and spelling(name) in map(spelling, constants):
            return name
        with place(f"--columns {role}={name}"):
            columns = [self.table.column(part) for part in joined_names(name, self.table)]
        parts = [self._cells(role, column) for column in columns]
        if len(parts) == 1:
            return parts[0]

        def is_filled(cell: str) -> bool:
            return not is_missing(cell) or (role == "response" and cell.casefold() == "none")

        # Two responses on one row then fail to be a number, and the message shows both.
        mark = " + " if role in ("cues", "response") else " "
        return [mark.join(filter(is_filled, cells)) for cells in zip(*parts, strict=True)]

    def _unnamed_subjects(self) -> Any:
        """Who the subjects are in a table that has no column known to say."""
        cells = self.table.cells
        if self.table.joined:
            self.roles["subject"] = self.table.joined
            return cells[self.table.joined]
        if self.headings:
            first = cells[0][cells[0] != ""]
            named = "subject" not in self.reading.columns and 0 not in self._used()
            if named and first.is_unique and len(first) > len(cells) / 2:
                self.roles["subject"] = self.table.names[0]
                return typed(cells[0])
            if self.reading.columns.get("subject") == "":
                return cells["row"]
        elif self.table.program or self.reading.columns.get("subject") == "":
            self.roles["subject"] = "file"
            return cells["file"]
        ending = "If each row is one" if self.headings else "If the file is of one"
        raise InputError(
            f"{no_column('subject', self.table)} {ending} subject, write --columns subject= "
            "with no name. A table of group means needs a column 'n'."
        )

    def _statistics(self, rows: pd.DataFrame) -> Any:
        subjects = rows["subject"]
        unnamed = each(subjects, is_missing, bool) | (subjects == rows["row"]).to_numpy()
        return statistic_rows(subjects, unnamed, self.table.own_cells)

    def _lengthened(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A record for each cell of responses in a wide table."""
        cells = self.table.cells.loc[rows.index]
        responses = {index: self._cells("response", cells[index]) for index in self.headings}
        answered = np.zeros(len(rows), bool)
        for column in responses.values():
            answered |= each(pd.Series(column), is_number, bool)
        no_one = each(rows["subject"], is_missing, bool) & ~answered
        self.log.leave_out("no subject and no answer", rows["row"][no_one])
        _check_one_row_each(rows[~no_one])

        parts: list[pd.DataFrame] = []
        for index, meaning in self.headings.items():
            unasked = _of_another_group(rows, responses[index])
            parts.append(rows.assign(**meaning, response=responses[index])[~(no_one | unasked)])
        return pd.concat(parts).sort_index(kind="stable").astype(object)

    def _record_columns(self) -> None:
        if self.table.program:
            self.log.remark(f"The file is an export from {self.table.program}.")
        taken = [_as_role(name, role) for role, name in self.roles.items()]
        for index, meaning in self.headings.items():
            words = " ".join(meaning.values()).replace("~", "")
            taken.append(_as_role(self.table.names[index], words))
        self.log.remark(f"Columns used: {listing(taken, 30)}.")
        used = self._used()
        unused = [name for i, name in enumerate(self.table.names) if name and i not in used]
        if unused:
            self.log.remark(f"Columns not used: {listing(name[:40] for name in unused)}.")


def _as_role(name: str, role: str) -> str:
    return name if spelling(name) == spelling(role) else f"{name} as {role}"


def _of_another_group(rows: pd.DataFrame, responses: Any) -> Any:
    """A mask of the rows whose whole group has left empty a column that others have filled."""
    filled = pd.Series(responses != "", rows.index)
    in_group = filled.groupby([rows["group"], rows["condition"]]).transform("any")
    return ~in_group.to_numpy(bool) & filled.any()


def _check_one_row_each(rows: pd.DataFrame) -> None:
    """In a wide table, two rows of one name are more often two people, or a slip, than a retest."""
    named = rows[~each(rows["subject"], is_missing, bool)]
    again = named[named.duplicated(list(ROLES))]
    if len(again):
        first: Mapping[Any, str] = again.iloc[0].to_dict()
        raise InputError(
            f"{first['row']}: subject {first['subject']} has a row above too. Give each subject "
            "a name of its own, remove a row, or name the column that tells the two apart, as in "
            "--columns session=NAME."
        )
