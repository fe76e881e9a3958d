"""Choosing a table's rows, and adding the columns of a key to it."""

import operator
import re
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.formats import code_and_label
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.table import Table, typed
from cuelab.analysis.data.text import as_number, comparable, each, each_row, is_missing, is_number
from cuelab.protocols.errors import InputError, listing, place

_TEST = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@attrs.frozen
class RowTest:
    """One test of `--where`, such as `phase!=practice`. A bar parts alternatives: `day=1|2`."""

    text: str
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "RowTest":
        """The test that `text` spells."""
        match = _TEST.fullmatch(text)
        if match is None:
            raise InputError(f"--where {text}: write COLUMN=VALUE or COLUMN!=VALUE.")
        column, sign, value = (part.strip() for part in match.groups())
        if sign in _COMPARISONS and not is_number(value):
            raise InputError(f"--where {text}: {sign} needs a number after it.")
        return cls(text, column, sign.replace("==", "="), value)

    def passes(self, table: Table) -> Any:
        """A mask of the rows of `table` that pass."""
        with place(f"--where {self.text}"):
            column = pd.Series(typed(table.column(self.column)), dtype=object)
        if self.sign in _COMPARISONS:
            numbers = each(column, lambda cell: as_number(code_and_label(cell)[0]), float)
            return _COMPARISONS[self.sign](numbers, as_number(self.value))
        wanted = {comparable(value.strip()) for value in self.value.split("|")}

        def is_wanted(cell: str) -> bool:
            if "" in wanted and is_missing(cell):
                return True
            return not wanted.isdisjoint(map(comparable, code_and_label(cell)))

        equal = each(column, is_wanted, bool)
        return equal if self.sign == "=" else ~equal


def choose_rows(table: Table, tests: list[RowTest], log: Log) -> Table:
    """The rows that pass every test.

    Parameters
    ----------
    table : Table
        The data.
    tests : list of RowTest
        The user's tests.
    log : Log
        Takes the rows that fail.
    """
    whole = table
    for test in tests:
        passes = test.passes(table)
        held = listing(whole.column(test.column).unique()[:20], 12)
        if not passes.any():
            raise InputError(f"--where {test.text} leaves no row. That column holds {held}.")
        if test.sign == "!=" and test.passes(whole).all():  # most likely a slip of the finger
            log.remark(f"--where {test.text} leaves nothing out. That column holds {held}.")
        table = table.without(~passes, f"--where {test.text}", log)
    return table


def add_key(table: Table, key: Table, cue_columns: list[str]) -> Table:
    """`table` with the columns of `key`, looked up by the columns that both have.

    Parameters
    ----------
    table : Table
        The data.
    key : Table
        Such as a counterbalancing key, with the columns `version`, `food` and `cues`.
    cue_columns : list of str
        The data's columns of stimuli, if the user named them. Each is then looked up by itself,
        and comes to hold the key's `cues`.
    """
    names = [name for name in key.names if name]
    shared = [name for name in names if table.has(name)]
    new = [name for name in names if name not in shared]
    cells = table.cells.copy()
    if cue_columns and key.has("cues") and all(map(table.has, cue_columns)):
        others = [name for name in names if key.find(name) != key.find("cues")]
        stimulus = [name for name in others if name in new or name in cue_columns]
        if len(stimulus) != 1:
            raise InputError("besides 'cues', the key needs one column that names the stimuli.")
        by = [name for name in others if name not in stimulus]
        for name in cue_columns:
            found = _look_up(table, [*by, name], key, [*by, *stimulus], ["cues"])
            cells[table.find(name)] = found[:, 0]
        return attrs.evolve(table, cells=cells)

    if not shared or not new:
        raise InputError(
            "the key needs columns named as in the data, and others to add, such as 'cues'. "
            f"It has {listing(names)}."
        )
    found = _look_up(table, shared, key, shared, new)
    for index, column in enumerate(found.T, len(table.names)):
        cells[index] = column
    return attrs.evolve(table, names=[*table.names, *new], cells=cells)


def _look_up(table: Table, by: list[str], key: Table, own: list[str], wanted: list[str]) -> Any:
    """`[row, wanted]`: the key's cells, from the row whose `own` columns equal the table's `by`."""
    entries: dict[tuple[str, ...], list[str]] = {}
    columns = [key.column(name) for name in (*own, *wanted)]
    for where, *cells in zip(key.cells["row"], *columns, strict=True):
        address = tuple(map(comparable, cells[: len(own)]))
        if entries.setdefault(address, cells[len(own) :]) != cells[len(own) :]:
            raise InputError(
                f"the key, {where}: {listing(cells[: len(own)])} stands twice, with two meanings. "
                f"The key is looked up by the columns that the data have too: {listing(own)}."
            )

    def entry(*cells: str) -> list[str]:
        address = tuple(comparable(code_and_label(cell)[1]) for cell in cells)
        if address in entries:
            return entries[address]
        if any(map(is_missing, cells)):
            return [""] * len(wanted)
        pairs = listing(f"{name} {cell}" for name, cell in zip(own, cells, strict=True))
        raise InputError(f"the key has no row for {pairs}. Add one, or leave out with --where.")

    rows = pd.DataFrame({f"by {i}": table.column(name) for i, name in enumerate(by)})
    found, codes = each_row(rows.assign(row=table.cells["row"]), list(rows.columns), entry)
    return np.array(found, object)[codes]
