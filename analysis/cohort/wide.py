"""The wide table: a row for each subject, with column names that JASP and SPSS accept."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from cuelab.analysis.statistics.cells import Cell
from cuelab.environments.study import Study
from cuelab.learners.streams import Array

LONGEST = 56  # bytes, which leaves room for a number within SPSS's 64
RESERVED = ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with")
IN_WORDS = {">": "_then_", "*": "_x", "'": "_prime"}


def variable_names(texts: Iterable[str]) -> list[str]:
    """Names of letters, digits and `_` that start with a letter and differ by more than case.

    >>> variable_names(["test B>X", "test A*0.5", "1st test A", "To", "to"])
    ['test_B_then_X', 'test_A_x0_5', 'v_1st_test_A', 'To_2', 'to_3']
    """
    taken = set(RESERVED)
    names = []
    for text in texts:
        spelled = unicodedata.normalize("NFKC", text).translate(str.maketrans(IN_WORDS))
        stem = re.sub(r"[\W_]+", "_", spelled).strip("_")
        if not stem[:1].isalpha():
            stem = f"v_{stem}"
        stem = stem.encode()[:LONGEST].decode(errors="ignore").rstrip("_")
        name = stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _heading(cell: Cell, *, beside_tests: bool, outcomes: int) -> str:
    words = [cell.phase, cell.label]
    if outcomes > 1:
        words.append(cell.outcome)
    if cell.training and beside_tests:
        words.append("trials")
    if cell.session:
        words.append(f"s{cell.session}")
    return " ".join(words)


def wide_table(
    study: Study, subjects: pd.DataFrame, criteria: pd.DataFrame, means: Mapping[Cell, Array]
) -> pd.DataFrame:
    """Who each of the `subjects` is, how it met the `criteria`, and its `means` in each cell."""
    columns = [(name, subjects[name].to_numpy()) for name in ("id", "group", "subject")]
    for factor, levels in study.factors.items():
        level_of = {group: level for level, groups in levels.items() for group in groups}
        columns.append((factor, subjects["group"].map(level_of).to_numpy()))
    for role in study.counterbalance:
        columns.append((f"stimulus {role}", subjects[f"stimulus.{role}"].to_numpy()))
    for phase, met in criteria.groupby("phase", sort=False):
        by_id = met.set_index("id")[["trials", "reached"]].astype("Int64").reindex(subjects["id"])
        columns.append((f"{phase} trials to criterion", by_id["trials"].array))
        columns.append((f"{phase} reached criterion", by_id["reached"].array))

    rows = {group: np.flatnonzero(subjects["group"] == group) for group in study.groups}
    tested = {cell.phase for cell in means if not cell.training}
    labels: dict[frozenset[str], str] = {}
    conditions: dict[Cell, Array] = {}
    for cell, values in means.items():
        shared = cell._replace(group="", label=labels.setdefault(cell.cues, cell.label))
        if not np.isnan(values).all():
            conditions.setdefault(shared, np.full(len(subjects), np.nan))[rows[cell.group]] = values

    # Each cue's sessions stand together, as a repeated-measures dialog lists them.
    phases = list(study.phases)
    cues = {shown: index for index, shown in enumerate(labels)}
    for cell in sorted(
        conditions, key=lambda c: (phases.index(c.phase), c.training, cues[c.cues], c.outcome)
    ):
        beside_tests = cell.phase in tested
        heading = _heading(cell, beside_tests=beside_tests, outcomes=len(study.outcomes))
        columns.append((heading, conditions[cell]))
    names = variable_names(name for name, _ in columns)
    return pd.DataFrame({name: values for name, (_, values) in zip(names, columns, strict=True)})
