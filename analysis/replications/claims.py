"""Claims, and verdicts computed from estimates and their Monte Carlo errors."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from matplotlib.axes import Axes

from cuelab.analysis.plots.curves import weights_of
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


@attrs.frozen
class Estimate:
    mean: float
    error: float

    @classmethod
    def of(cls, values: Array) -> "Estimate":
        return cls(float(values.mean()), float(np.nan_to_num(standard_error(values))))

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        """The difference between independent estimates."""
        other = other if isinstance(other, Estimate) else Estimate(other, 0)
        return Estimate(self.mean - other.mean, float(np.hypot(self.error, other.error)))

    def __neg__(self) -> "Estimate":
        return Estimate(-self.mean, self.error)

    def above(self, level: float = 0) -> bool | None:
        """True or false, or None if Monte Carlo error leaves it open."""
        gap = self.mean - level
        return None if abs(gap) < ERRORS * self.error else gap > 1e-9

    def near(self, level: float = 0, margin: float = SLIGHT) -> bool | None:
        return Estimate(margin - abs(self.mean - level), self.error).above()

    def __str__(self) -> str:
        digits = 2 if abs(self.mean) >= 1 else 3
        return f"{self.mean:z.{digits}f} ± {self.error:.{digits}f}"


def both(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


class Claim(NamedTuple):
    text: str
    figures: Mapping[str, Estimate]
    checks: Sequence[bool | None]
    reason: str = ""  # what limits the claim, shown unless it holds

    @property
    def verdict(self) -> str:
        if False in self.checks:
            return "holds in part" if True in self.checks else "fails"
        return "undecided" if None in self.checks else "holds"

    @property
    def ours(self) -> str:
        return "; ".join(f"{name} {estimate}" for name, estimate in self.figures.items())


@attrs.frozen
class Bench:
    """Runs designs with the sources' settings, under the default or the literal two-slot model."""

    seed: int
    slots: int

    def run(
        self, study: Source, runs: int = TESTED, order: str | None = None, **learner: Any
    ) -> Result:
        settings = {
            f"learner.{k}": v
            for k, v in {"particles": PARTICLES, "slots": self.slots, **learner}.items()
        }
        settings |= {"order": order} if order else {}
        return simulate(load(study, settings), rng=self.seed, subjects=runs)


def first_runs(result: Result) -> Result:
    """The first of a result's runs, as many as the sources drew."""
    return simulate(result.study, rng=result.seed, subjects=RUNS)


def answers(result: Result, group: str = "main", of: str = "prediction") -> dict[str, Array]:
    """A group's answer to each probe, run by run."""
    return {c.label: v for c, v in all_cell_means(result.groups, of).items() if c.group == group}


def curve(result: Result, group: int, cue: str) -> Array:
    """A cue's weight, `[run, trial]`."""
    return weights_of(result, group, cue)


def paired_bars(ax: Axes, names: Sequence[str], series: Mapping[str, Array]) -> None:
    """Two `series[name, run]` side by side: their means, and SDs if there are several runs."""
    for shift, shade, (label, runs) in zip((-0.18, 0.18), PALETTE, series.items(), strict=False):
        sds = runs.std(axis=1) if runs.shape[1] > 1 else None
        ax.bar(
            np.arange(len(names)) + shift,
            runs.mean(axis=1),
            0.36,
            yerr=sds,
            color=shade,
            capsize=3,
            label=label,
        )
    ax.set_xticks(range(len(names)), names)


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
