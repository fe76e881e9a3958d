"""Claims, and verdicts computed from estimates and their Monte Carlo errors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from matplotlib.axes import Axes

from cuelab.analysis.plots.style import PALETTE
from cuelab.analysis.result import Result, simulate
from cuelab.analysis.statistics.cells import all_cell_means, standard_error
from cuelab.environments.files import Source, load
from cuelab.learners.streams import Array

RUNS = 25  # what the sources' figures average over
TESTED = 400  # runs behind a verdict, of which a figure shows the first
PARTICLES = 4000
ERRORS = 3.3  # standard errors: a two-sided 0.001
BESIDE: dict[str, Any] = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}
SLIGHT = 0.05  # of an outcome: a smaller difference counts as none
BAR = 0.36  # the width of one


@attrs.frozen
class Estimate:
    """A mean over runs, and its Monte Carlo standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, values: Array) -> "Estimate":
        """From a value for each run. One run is an exact result, and has no error."""
        error = np.nan_to_num(standard_error(values))
        return cls(float(values.mean()), float(error))

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        """The difference between independent estimates."""
        if not isinstance(other, Estimate):
            other = Estimate(other, 0)
        return Estimate(self.mean - other.mean, float(np.hypot(self.error, other.error)))

    def __neg__(self) -> "Estimate":
        return Estimate(-self.mean, self.error)

    def above(self, level: float = 0) -> bool | None:
        """True or false, or None if Monte Carlo error leaves it open."""
        gap = self.mean - level
        if abs(gap) < ERRORS * self.error:
            return None
        return gap > 1e-9

    def near(self, level: float = 0, margin: float = SLIGHT) -> bool | None:
        """Whether it lies within a `margin` of the `level`, or None if that is left open."""
        room = margin - abs(self.mean - level)
        return Estimate(room, self.error).above()

    def __str__(self) -> str:
        digits = 3
        if abs(self.mean) >= 1:
            digits = 2
        return f"{self.mean:z.{digits}f} ± {self.error:.{digits}f}"


def both(first: bool | None, second: bool | None) -> bool | None:
    """Whether two checks pass, or None if neither fails and one is left open."""
    if False in (first, second):
        return False
    return first and second


class Claim(NamedTuple):
    """What a source says, with our estimates and the checks that decide it."""

    text: str
    estimates: Mapping[str, Estimate]
    checks: Sequence[bool | None]
    reason: str = ""  # what limits the claim, shown unless it holds

    @property
    def verdict(self) -> str:
        if False in self.checks and True in self.checks:
            return "holds in part"
        if False in self.checks:
            return "fails"
        if None in self.checks:
            return "undecided"
        return "holds"

    @property
    def ours(self) -> str:
        return "; ".join(f"{name} {estimate}" for name, estimate in self.estimates.items())


@attrs.frozen
class Bench:
    """Runs designs with the sources' settings, under the default or the literal two-slot model."""

    seed: int
    slots: int

    def run(
        self, study: Source, runs: int = TESTED, order: str | None = None, **learner: Any
    ) -> Result:
        """Simulate a `study`, with any other `order` of trials and settings of the `learner`."""
        settings: dict[str, object] = {"learner.particles": PARTICLES, "learner.slots": self.slots}
        for name, value in learner.items():
            settings[f"learner.{name}"] = value
        if order:
            settings["order"] = order
        return simulate(load(study, settings), rng=self.seed, subjects=runs)


def first_runs(result: Result) -> Result:
    """The first of a result's runs, as many as the sources drew."""
    return simulate(result.study, rng=result.seed, subjects=RUNS)


def answers(result: Result, group: str = "main", of: str = "prediction") -> dict[str, Array]:
    """A group's answer to each probe, run by run."""
    by_probe = {}
    for cell, runs in all_cell_means(result.groups, of).items():
        if cell.group == group:
            by_probe[cell.label] = runs
    return by_probe


def paired_bars(ax: Axes, names: Sequence[str], series: Mapping[str, Array]) -> None:
    """Two `series[name, run]` side by side: their means, and SDs if there are several runs."""
    positions = np.arange(len(names))
    for side, (label, runs) in enumerate(series.items()):
        sds = None
        if runs.shape[1] > 1:
            sds = runs.std(axis=1)
        ax.bar(
            positions + (side - 0.5) * BAR,
            runs.mean(axis=1),
            BAR,
            yerr=sds,
            color=PALETTE[side],
            capsize=3,
            label=label,
        )
    ax.set_xticks(positions, names)


Draw = Callable[[Bench, list[Axes]], list[Claim]]


@attrs.frozen
class Replication:
    """A figure. Use it as a decorator on the function that draws it and states its claims."""

    name: str
    title: str
    panels: int
    inference: str
    caption: str
    has_slots: bool = True  # False where two slots change nothing

    def __call__(self, draw: Draw) -> Draw:
        FIGURES[self.name] = self, draw
        return draw


FIGURES: dict[str, tuple[Replication, Draw]] = {}
