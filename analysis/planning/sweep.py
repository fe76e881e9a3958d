"""`sweep`: a study at every point of a grid of parameters, learners and trial counts."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Element, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.result import simulate
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.contrasts import PREDICTED, Contrast, one_contrast
from cuelab.analysis.statistics.significance import SAME
from cuelab.analysis.theories.compare import under
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load
from cuelab.environments.settings import parse_value
from cuelab.environments.study import Study
from cuelab.learners.streams import Seed
from cuelab.protocols.errors import InputError, listing, place, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Grid = Mapping[str, Sequence[Any] | str]

MAX_POINTS = 100_000
ALPHA = 0.05
BEYOND_ERROR = 0.003  # the p of three standard errors
CHECKED = 4  # corners of the grid that get the Monte Carlo check


def parse_values(text: str) -> list[Any]:
    """`0.1,0.3`, or `0:1:5` for five evenly spaced values, or `2:8` for whole numbers.

    >>> parse_values("0:1:5"), parse_values("2:4")
    ([0, 0.25, 0.5, 0.75, 1], [2, 3, 4])
    """
    if ":" not in text:
        listed = parse_value(f"[{text}]")
        if isinstance(listed, list):
            return listed
        return [parse_value(word) for word in text.split(",")]
    numbers = [parse_value(word) for word in text.split(":")]
    if len(numbers) == 2 and all(isinstance(end, int) for end in numbers):
        numbers.append(numbers[1] - numbers[0] + 1)
    if len(numbers) != 3 or not all(
        isinstance(n, int | float) and math.isfinite(n) for n in numbers
    ):
        raise InputError(
            f"write '{text}' as a list (0.1,0.3), as low:high:count, or as whole numbers low:high."
        )
    low, high, count = numbers
    values: list[Any] = []
    for exact in np.linspace(low, high, whole_number("the number of values", count, 1, MAX_POINTS)):
        value = float(f"{exact:.12g}")
        values.append(int(value) if value.is_integer() else value)
    return values


def read_grid(grid: Grid) -> dict[str, list[Any]]:
    """The distinct values of each setting in `grid`, which may be given as text."""
    axes = {}
    for path, values in grid.items():
        with place(path):
            listed = parse_values(values) if isinstance(values, str) else list(values)
            listed = [value.item() if isinstance(value, np.generic) else value for value in listed]
            axes[path] = list({repr(value): value for value in listed}.values())
            whole_number("the number of values", len(axes[path]), 1, MAX_POINTS)
    return axes


def _at(study: Study, point: Mapping[str, Any]) -> Study:
    settings = dict(point)
    if "learner" in settings:
        study = under(study, str(settings.pop("learner")))
    return load(study, settings)


def _named(point: Mapping[str, Any]) -> str:
    return listing(f"{path}={value}" for path, value in point.items())


def _rows_at(
    study: Study, point: dict[str, Any], contrast: str | None, seed: int
) -> list[dict[Any, Any]]:
    """The table's rows for one point of the grid."""
    with place(_named(point)):
        study = attrs.evolve(_at(study, point), contrasts=(), figure={})
        result = simulate(study, rng=point.get("seed", seed), threads=1)
        if contrast is None:
            return result.means.to_dict("records")
        parsed = Contrast.parse(contrast, study)
    means = result.means_in(parsed.cells)
    test = parsed.test(parsed.scores(means))
    # With no stated variability the test only keeps simulation error from passing for an effect.
    level = ALPHA if study.variability else BEYOND_ERROR
    holds = test.estimate > SAME and (math.isnan(test.p) or test.p < level)
    return [parsed.row(means) | {"holds": holds}]


def _remarks(study: Study, axes: Mapping[str, list[Any]], seed: int) -> list[str]:
    """The remarks on a few corners of the grid, among them the first point and the last."""
    ends = [values[:1] + values[1:][-1:] for values in axes.values()]
    corners = list(itertools.product(*ends))
    remarks = {}
    for index in np.unique(np.linspace(0, len(corners) - 1, CHECKED).round().astype(int)):
        point = dict(zip(axes, corners[index], strict=True))
        remarks[_named(point)] = diagnostics.remarks(_at(study, point), point.get("seed", seed))
    return summary.merged_remarks(remarks)


@attrs.frozen(slots=False, eq=False, repr=False)
class Sweep(Findings):
    """A study at every point of a grid.

    Attributes
    ----------
    table
        The contrast at each point or, with no contrast, the mean responses.
    varied
        The settings that make the grid.
    contrast
        The contrast, if there is one.
    measure
        What the task measures.
    remarks
        Which phases counted as evidence, and the Monte Carlo check at the grid's corners.
    """

    stem: ClassVar[str] = "sweep"
    varied: list[str]
    contrast: str | None
    measure: str
    remarks: list[str]

    @property
    def share(self) -> float:
        """The share of the grid in which the contrast holds."""
        if self.contrast is None:
            return np.nan
        return float(self.table["holds"].mean())

    def _contrast_at_each_point(self) -> list[Element]:
        table = self.table
        predicted = table["test"] == PREDICTED
        if predicted.all():
            shown = table[[*self.varied, "estimate", "holds"]]
            shown = shown.rename(columns={"estimate": PREDICTED})
        else:
            shown = table[[*self.varied, "estimate", "low", "high", "effect_size", "holds"]]
        elements: list[Element] = [
            table_of(shown),
            "",
            f"{self.contrast} holds at {table['holds'].sum()} of {len(table)} points "
            f"({self.share:.0%}).",
        ]
        if not predicted.all():
            elements.append(f"A tested contrast holds if it is positive with p < {ALPHA}.")
            elements += summary.sources(table.loc[~predicted, "variability"])
        if predicted.any():
            rule = "A predicted difference holds if it is positive beyond the simulation's error."
            elements += [rule, summary.UNTESTED]
        return elements

    def summary(self) -> Document:
        """The table, and the share of points at which the contrast holds."""
        elements = summary.title(f"Sweep of {self.contrast or self.measure}")
        if self.contrast:
            elements += self._contrast_at_each_point()
        else:
            where = ["group", "phase", "session", "cues", "outcome"]
            means = self.table.filter([*self.varied, *where, "mean", "se"])
            if means["outcome"].nunique() == 1:
                means = means.drop(columns="outcome")
            elements += [table_of(means), ""]
        return Document(*elements, *self.remarks, summary.provenance(self.seed))

    def plot(self) -> "Figure":
        """Lines along the first numeric setting, and heat maps if there is a second."""
        from cuelab.analysis.plots.grids import swept_contrast, swept_means

        if self.contrast:
            return swept_contrast(self.table, self.varied, self.contrast, self.measure)
        return swept_means(self.table, self.varied, self.measure)


def sweep(
    study: Source,
    grid: Grid,
    contrast: str | None = None,
    *,
    rng: Seed = None,
    scheduler: Scheduler = None,
    checkpoint: CheckpointFolder = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run a study at every point of a grid. All points use the same random numbers.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    grid
        The values of each setting, such as ``learner.drift_sd``, ``trials.compound`` or
        ``learner`` itself. Values are a list, or text such as ``"0:1:5"``.
    contrast
        The contrast to follow. By default it is the study's first, or else the means are given.
    rng
        A seed or a NumPy generator. By default it is the study's seed, or else a new one.
    scheduler
        A Dask scheduler's address, or a client. By default the work runs on the local cores.
    checkpoint
        A folder in which finished work is kept, so that the same call resumes after a kill.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Sweep
        The contrast or the means at each point.
    """
    study, axes = load(study), read_grid(grid)
    if not axes:
        raise InputError(
            "there is nothing to vary. Add a setting, as in --vary learner.drift_sd=0.1,0.3."
        )
    whole_number(
        "the number of points in the grid", math.prod(map(len, axes.values())), 1, MAX_POINTS
    )
    text = one_contrast(study, contrast).text if contrast or study.contrasts else None
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    for path, values in axes.items():  # most mistakes show at the ends of an axis
        for value in (values[0], values[-1]):
            _at(study, points[0] | {path: value})
    with Job(
        "sweep",
        study,
        (axes, text),
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        done = job.map("point", _rows_at, [(study, point, text, job.seed) for point in points])
        remarks = _remarks(study, axes, job.seed)
    rows = []
    for point, found in zip(points, done, strict=True):
        where = {path: v if isinstance(v, int | float) else str(v) for path, v in point.items()}
        rows += [where | row for row in found]
    return Sweep(
        pd.DataFrame(rows),
        job.seed,
        list(axes),
        text,
        study.task.measure,
        remarks,
        checkpoint=checkpoint,
    )
