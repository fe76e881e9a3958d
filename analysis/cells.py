"""Cells: each subject's mean answer to one probe in one phase. Summaries and contrasts use them."""

from typing import NamedTuple

import numpy as np

from cuelab.environments.cohort import Group
from cuelab.environments.environment import Environment
from cuelab.learners.streams import Array


class Cell(NamedTuple):
    group: str
    phase: str
    cues: frozenset[str]
    label: str
    outcome: str


def probe_cells(environment: Environment) -> tuple[list[Cell], Array]:
    """A group's cells, by probe and then outcome, and the probe that each trial type belongs to."""
    probes: dict[tuple[str, frozenset[str]], tuple[int, str]] = {}
    belongs = np.full(len(environment.types), -1)
    for index, (phase, trial) in enumerate(environment.types):
        if environment.tests[index]:
            key = (phase.name, frozenset(trial.cues or phase.present(trial)))
            belongs[index] = probes.setdefault(key, (len(probes), phase.label(trial)))[0]
    cells = [
        Cell(environment.group, phase, cues, label, outcome)
        for (phase, cues), (_, label) in probes.items()
        for outcome in environment.layout.outcomes
    ]
    return cells, belongs


def cell_means(group: Group, of: str = "response") -> dict[Cell, Array]:
    """Each subject's mean `response` or `prediction` in every cell of a group."""
    cells, belongs = probe_cells(group.environment)
    probe, values = belongs[group.arrays.type], getattr(group.arrays, of)
    counts = np.bincount(probe[0])
    together = np.take_along_axis(values, probe.argsort(axis=1, kind="stable")[..., None], axis=1)
    means = np.add.reduceat(together, counts.cumsum() - counts, axis=1) / counts[:, None]
    return dict(zip(cells, means.reshape(len(probe), -1).T, strict=True))


def all_cell_means(groups: list[Group], of: str = "response") -> dict[Cell, Array]:
    return {cell: means for group in groups for cell, means in cell_means(group, of).items()}


def standard_error(values: Array) -> float:
    """Of the mean. One subject has none."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan
