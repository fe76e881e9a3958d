"""The benchmark's experiments, read from their tables."""

from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.learners.streams import Array
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.trial import Stimulus, Trial

TRACKS = ("original", "repaired")


class Row(NamedTuple):
    """A type of trial. One step is one second, and any outcome is on the last step."""

    context: str
    cues: tuple[Stimulus, ...]
    outcome: float
    steps: int
    variable: str  # what its value is called, if one is taken
    during: frozenset[str]  # the cues that are on while that value is taken

    def trial(self) -> Trial:
        """This row as one of cuelab's trials, whose outcome comes as the last step ends."""
        return Trial(self.cues, self.outcome)

    def steps_with(self, names: frozenset[str], width: int) -> Array:
        """`[step]`: where just these cues are on, and no outcome."""
        found = np.zeros(width, bool)
        for step in range(self.steps - (self.outcome != 0)):
            on = {cue.name for cue in self.cues if (cue.onset or 0) <= step < cue.offset}
            found[step] = on == names
        return found


class Block(NamedTuple):
    """Rows that are cycled through, in order."""

    rows: tuple[Row, ...]
    repeats: int


class Steps(NamedTuple):
    """`[measured trial, step]`: the parts of trials that a measure tells apart."""

    within: Array  # false beyond the end of a trial that is shorter than others
    cs: Array
    blank: Array


@attrs.frozen(slots=False)
class Group:
    """The trials of one group. Groups with the same trials are equal."""

    blocks: tuple[Block, ...]

    @cached_property
    def rows(self) -> list[Row]:
        """Every trial, in order."""
        return [row for block in self.blocks for row in block.rows * block.repeats]

    @cached_property
    def measured(self) -> Array:
        """`[trial]`: whether its value is taken."""
        return np.array([bool(row.variable) for row in self.rows])

    @cached_property
    def variables(self) -> Array:
        """`[measured trial]`: what its value is called."""
        return np.array([row.variable for row in self.rows if row.variable])

    @cached_property
    def steps(self) -> Steps:
        """The steps of the measured trials."""
        rows = [row for row in self.rows if row.variable]
        width = max(row.steps for row in rows)
        parts = {}
        for row in set(rows):
            within = np.arange(width) < row.steps
            cs = row.steps_with(row.during, width)
            parts[row] = (within, cs, row.steps_with(frozenset(), width))
        return Steps(*np.stack([parts[row] for row in rows], axis=1))

    @cached_property
    def protocol(self) -> Protocol:
        """A phase for each block. A learner is not told what the phases are for."""
        phases = []
        for number, (rows, repeats) in enumerate(self.blocks, 1):
            phase = Phase(
                f"block {number}",
                [row.trial() for row in rows],
                order="listed",
                repeat=repeats,
                context=rows[0].context,
                role="training",
            )
            phases.append(phase)
        return Protocol(phases)


class Cell(NamedTuple):
    """A published mean, over a group's trials `first` to `last` of one variable, from 1."""

    group: str
    variable: str
    session: int
    first: int
    last: int


@attrs.frozen(eq=False, kw_only=True)
class Experiment:
    """One experiment on one track."""

    name: str
    track: str
    citation: str
    units: str
    is_suppression: bool  # whether a trial's value is a suppression ratio, or a mean response
    is_ratio: bool  # whether it is scored by a ratio of its two cells, or by a correlation
    groups: dict[str, Group]
    cells: list[Cell]
    data: Array  # [cell]
    directions: Array  # [direction, cell]: contrasts that are positive in the published data

    @property
    def family(self) -> str:
        """CCNLab's family of phenomena, such as "Recovery"."""
        return self.name.partition("_")[0]


def _table(name: str) -> pd.DataFrame:
    with files(__package__).joinpath(f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, keep_default_na=False)


def _row(record: Any) -> Row:
    cues = []
    for text in record.cues.split():  # as in A:4-8
        name, span = text.split(":")
        start, stop = map(int, span.split("-"))
        cues.append(Stimulus(name, start, stop - start))
    during = frozenset(record.during)
    return Row(record.context, tuple(cues), record.us, record.steps, record.variable, during)


def _groups(trials: pd.DataFrame) -> dict[str, Group]:
    blocks: dict[str, list[Block]] = {}
    for (group, _), block in trials.groupby(["group", "block"], sort=False):
        rows = tuple(map(_row, block.itertuples()))
        blocks.setdefault(str(group), []).append(Block(rows, int(block["repeats"].iloc[0])))
    return {group: Group(tuple(blocks[group])) for group in blocks}


def _side(text: str, cells: pd.DataFrame) -> Array:
    """The cells' weights in a sum of means, each written as group/variable/sessions."""
    weights = np.zeros(len(cells))
    for term in text.split():
        group, variable, *span = term.split("/")
        chosen = (cells["group"] == group) & (cells["variable"] == variable)
        if span:
            ends = span[0].split("-")
            chosen &= cells["session"].between(int(ends[0]), int(ends[-1]))
        weights += chosen.to_numpy() / chosen.sum()
    return weights


@cache
def experiments(track: str) -> tuple[Experiment, ...]:
    """The 30 experiments, on one of the `TRACKS`."""
    trials = _table("trials")
    trials = trials[trials["track"].isin(["both", track])]
    data = _table("data")
    directions = _table("directions")
    found = []
    for about in _table("experiments").to_dict("records"):
        name = about["experiment"]
        cells = data[data["experiment"] == name]
        sides = directions.loc[directions["experiment"] == name, ["higher", "lower"]].to_numpy()
        experiment = Experiment(
            name=name,
            track=track,
            citation=about["citation"],
            units=about["units"],
            is_suppression=about["measure"] == "suppression",
            is_ratio=about["score"] == "ratio",
            groups=_groups(trials[trials["experiment"] == name]),
            cells=[Cell(*cell) for cell in cells[list(Cell._fields)].to_numpy()],
            data=cells[track].to_numpy(float),
            directions=np.array([_side(high, cells) - _side(low, cells) for high, low in sides]),
        )
        found.append(experiment)
    return tuple(found)
