"""A table of data, long or wide, as one record of text for each response."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cuelab.analysis.output.csv_writer import as_typed
from cuelab.analysis.statistics.contrasts import named_cues
from cuelab.environments.study import Study
from cuelab.protocols import library
from cuelab.protocols.errors import InputError, listing, place, table_of
from cuelab.protocols.sheets import Row, read_rows

DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame

ROLES = ("group", "subject", "phase", "trial", "cues", "outcome", "response", "value")
SHIPPED = {"spicer2021": {"subject": "ppt", "cues": "cue", "response": "rating"}}


def _rows(source: DataSource) -> list[Row]:
    if isinstance(source, pd.DataFrame):
        records: list[Any] = [source.columns, *source.itertuples(index=False)]
        return [
            Row(number, [str(cell).strip() for cell in cells])
            for number, cells in enumerate(records, 1)
        ]
    return read_rows(library.FOLDER / f"{source}.csv" if source in SHIPPED else Path(source))


def _header(rows: list[Row], subject: str) -> int:
    """The first row that names the subject's column, or else the fullest near the top."""
    filled = [sum(map(bool, row.cells)) for row in rows[:50]]
    for index, count in enumerate(filled):
        if count > 1 and subject.casefold() in map(str.casefold, rows[index].cells):
            return index
    return filled.index(max(filled))


def _places(header: Row, columns: Mapping[str, str]) -> dict[str, int]:
    """The column of each role that the table has."""
    names, places = [cell.casefold() for cell in header.cells], {}
    given = {role: name.strip().casefold() for role, name in columns.items()}
    # A column that the user has given one role does not also take another by its name.
    wanted = {role: role for role in ROLES if role not in given.values()} | given
    for role, name in wanted.items():
        if name and names.count(name) > 1:
            raise InputError(f"row {header.number}: two columns are named '{name}'. Rename one.")
        if name and name in names:
            places[role] = names.index(name)
    for role in ("subject", *filter(given.get, given)):
        if role not in places:
            raise _no_column(role, columns.get(role) or role, header)
    return places


def _no_column(role: str, name: str, header: Row) -> InputError:
    return InputError(
        f"row {header.number}: there is no column '{name}'. The columns are "
        f"{listing(filter(None, header.cells))}. Say which holds the {role}: --columns {role}=NAME."
    )


def _wide_columns(header: Row, taken: Mapping[str, int], study: Study) -> dict[int, str]:
    """Columns named after a probe, perhaps with a number for its repeat: `X`, `X_2`."""
    trials = (trial for group in study.protocols.values() for _, trial in group.trials)
    probed = {frozenset(trial.cues) for trial in trials if trial.is_probe}
    found = {}
    for index, name in enumerate(header.cells):
        label = re.sub(r"[ _.]\d+$", "", name).rstrip("?")
        try:
            cues = named_cues(label, probed)
        except InputError:
            continue
        is_letter = len(label) == 1 and label.isupper()  # if it is no probe, that will be reported
        if index not in taken.values() and (cues in probed or is_letter):
            found[index] = label
    return found


def read_records(
    source: DataSource, study: Study, columns: Mapping[str, str]
) -> tuple[list[tuple[int, dict[str, str]]], list[str]]:
    """Each record with its row's number, and notes on what was not used."""
    with place("columns"):
        columns = SHIPPED.get(source if isinstance(source, str) else "", {}) | table_of(
            columns, ROLES
        )
    rows, records, notes = _rows(source), [], []
    at = _header(rows, columns.get("subject", "subject"))
    header, places = rows[at], _places(rows[at], columns)
    body = [row for row in rows[at + 1 :] if row.cells != rows[at].cells]
    lacking = [role for role in ("cues", "response") if role not in places]
    wide = _wide_columns(header, places, study) if len(lacking) == 2 else {}
    if lacking and not wide:
        raise _no_column(lacking[0], lacking[0], header)
    used = {*places.values(), *wide}
    if unused := [name for i, name in enumerate(header.cells) if name and i not in used]:
        notes.append(f"Columns not used: {listing(unused)}.")
    if skipped := len(rows) - len(body) - 1:
        notes.append(f"Rows not used because they stand above the header or repeat it: {skipped}.")
    width = max(index for index, name in enumerate(header.cells) if name) + 1
    for row in body:
        if any(row.cells[width:]):
            raise InputError(
                f"row {row.number}: there are more cells than the header has. If a number has a "
                "decimal comma, write a point. Otherwise give the column a name."
            )
        cells = {role: as_typed(row.cells[index]) for role, index in places.items()}
        spread = [{"cues": label, "response": row.cells[index]} for index, label in wide.items()]
        records += [(row.number, cells | more) for more in spread or [{}]]
    return records, notes
