"""Cells: each subject's mean answer to one probe in one phase. Summaries and contrasts use them."""

from typing import NamedTuple

import numpy as np

from cuelab.environments.cohort import Group
from cuelab.environments.schedule import Schedule
from cuelab.learners.streams import Array


class Cell(NamedTuple):
    group: str
    phase: str
    cues: frozenset[str]
    label: str
    outcome: str


def probe_cells(schedule: Schedule, group: str) -> tuple[list[Cell], Array]:
    """A group's cells, by probe and then outcome, and the probe that each trial type belongs to."""
    probes: dict[tuple[str, frozenset[str]], int] = {}
    belongs = np.full(len(schedule.types), -1)
    cells = []
    for index in np.flatnonzero(schedule.tests):
        phase, trial = schedule.types[index]
        key = (phase.name, phase.pattern(trial))
        if key not in probes:
            probes[key] = len(probes)
            cells += [Cell(group, *key, phase.label(trial), name) for name in schedule.outcomes]
        belongs[index] = probes[key]
    return cells, belongs


def cell_means(group: Group, of: str = "response") -> dict[Cell, Array]:
    """Each subject's mean `response` or `prediction` in every cell of a group."""
    cells, belongs = probe_cells(group.schedule, group.name)
    probe = belongs[group.arrays.type]
    counts = np.bincount(probe[0])
    by_probe = probe.argsort(axis=1, kind="stable")[..., None]

    def total(values: Array) -> Array:
        together = np.take_along_axis(values, by_probe, axis=1)
        return np.add.reduceat(together, counts.cumsum() - counts, axis=1)

    happened = group.arrays.happened[..., None].astype(float)
    means = total(getattr(group.arrays, of) * happened) / total(happened)
    return dict(zip(cells, means.reshape(len(probe), -1).T, strict=True))


def all_cell_means(groups: list[Group], of: str = "response") -> dict[Cell, Array]:
    return {cell: means for group in groups for cell, means in cell_means(group, of).items()}


def standard_error(values: Array) -> float:
    """Of the mean. One subject has none."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan
