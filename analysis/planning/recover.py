"""`recover`: would this experiment tell us the true parameters, and the true learner?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.reader import read_data
from cuelab.analysis.fitting.checks import remarks_on
from cuelab.analysis.fitting.estimators import criteria, free_in, solve, solve_each
from cuelab.analysis.fitting.free import (
    NOISE,
    Free,
    Request,
    as_list,
    parse_free,
    values_of,
    with_estimates,
)
from cuelab.analysis.fitting.sample import Sample
from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Heading, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.analysis.planning import variability
from cuelab.analysis.result import Result, simulate
from cuelab.analysis.theories.compare import Learners, under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load
from cuelab.environments.study import Study
from cuelab.learners.learner import Runaway
from cuelab.learners.streams import Array, Seed, key_of, seed_of
from cuelab.protocols.errors import InputError, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TIE = 0.05  # in BIC: learners that are the same on a design share the win
EXPERIMENTS_AT_ONCE = 10
RESPONSES_AT_ONCE = 10_000

Run = tuple[str, int]  # the true learner, and the experiment's number


def _sample(study: Study, cohorts: list[pd.DataFrame]) -> tuple[Sample, Array]:
    """The responses of some `cohorts` as a fit takes them, and the cohort of each person."""
    table = pd.concat(cohorts, keys=range(len(cohorts)), names=["cohort"]).reset_index("cohort")
    table["subject"] = table.pop("cohort").astype(str) + " " + table.pop("id").astype(str)
    stated = attrs.evolve(study, task=study.suited_task)  # so that the scale is not in doubt
    sample = Sample.of(read_data(table, stated).answers, study)
    return sample, np.array([int(name.split()[0]) for name in sample.people["subject"]])


def _drawn(study: Study, free: list[Free], rng: np.random.Generator) -> Result:
    """A cohort of a `study` whose `free` parameters, noise aside, are drawn over their ranges."""
    drawn = [each for each in free if each.path not in NOISE]
    for _ in range(100):
        true = with_estimates(study, drawn, values_of(drawn, rng.random(len(drawn))))
        with suppress(Runaway):
            return simulate(true, rng=rng, threads=1)
    raise InputError("the strengths run away over this range. Narrow it: learner.alpha=0:0.3.")


def _experiments(
    studies: dict[str, Study], spaces: dict[str, list[Free]], runs: list[Run], seed: int
) -> list[dict[str, Any]]:
    """Run a cohort for each of the `runs`, and fit every learner to it on other random numbers."""
    cohorts = []
    for truth, number in runs:
        rng = np.random.default_rng([seed, key_of(truth), number])
        cohorts.append(_drawn(studies[truth], spaces[truth], rng))
    sample, cohort = _sample(cohorts[0].study, [each.responses for each in cohorts])

    found: list[dict[str, Any]] = [{"estimates": [], "BIC": {}} for _ in runs]
    for name, free in spaces.items():
        if len(runs) == 1:
            peaks = solve(studies[name], sample, free, seed_of(rng)).peaks
        else:
            peaks = solve_each(studies[name], sample, free, seed_of(rng), cohort).peaks
        heights = np.atleast_1d(peaks.heights.max(axis=0))
        for index, best in enumerate(np.atleast_2d(peaks.best)):
            scores = criteria(heights[index], len(free), sample.responses // len(runs))
            found[index]["BIC"][name] = scores["BIC"]
            if name == runs[index][0]:
                for each, value in zip(free, values_of(free, best), strict=True):
                    true = parse_free(each.path, cohorts[index].study).start
                    found[index]["estimates"].append((each.path, true, value))
    return found


def _at_once(studies: dict[str, Study], spaces: dict[str, list[Free]], responses: int) -> int:
    """How many experiments to fit together, which saves most of the time of small ones."""
    for name, study in studies.items():
        differ = any(each.is_spread or each.whole for each in spaces[name])
        if differ or study.spread or study.learner.stochastic:
            return 1
    return int(np.clip(RESPONSES_AT_ONCE // responses, 1, EXPERIMENTS_AT_ONCE))


def _accuracy(pairs: pd.DataFrame) -> "pd.Series[float]":
    true, found = pairs["true"], pairs["estimate"]
    varied = true.nunique() > 1 and found.nunique() > 1
    correlation = true.corr(found, method="spearman") if varied else np.nan
    rmse = ((found - true) ** 2).mean() ** 0.5
    return pd.Series({"rank correlation": correlation, "bias": (found - true).mean(), "RMSE": rmse})


@attrs.frozen(slots=False, eq=False, repr=False)
class Recovery(Findings):
    """How well simulated experiments gave back what went into them.

    Attributes
    ----------
    table
        The true and the estimated value of each parameter in each experiment.
    confusion
        For each true learner, the share of experiments in which each learner had the best BIC.
    remarks
        Which phases counted as evidence, and the Monte Carlo check.
    """

    stem: ClassVar[str] = "recover"
    extras: ClassVar[tuple[str, ...]] = ("recover-confusion.csv",)
    confusion: pd.DataFrame
    remarks: list[str]

    def extra_contents(self) -> list[Content | None]:
        return [self.confusion.reset_index() if len(self.confusion) > 1 else None]

    def summary(self) -> Document:
        """The accuracy of each estimate, and how often each learner won."""
        pairs = self.table.groupby(["learner", "parameter"], sort=False)[["true", "estimate"]]
        elements = summary.title("Parameter recovery")
        if len(self.table):
            elements.append(table_of(pairs.apply(_accuracy).reset_index()))
        if len(self.confusion) > 1:
            elements += [
                Heading("Model recovery: how often each learner had the best BIC"),
                table_of(self.confusion.reset_index()),
            ]
        return Document(*elements, "", *self.remarks, summary.provenance(self.seed))

    def plot(self) -> "Figure":
        """Estimates against true values, and the confusion between learners."""
        from cuelab.analysis.plots.fits import recovery_figure

        return recovery_figure(self.table, self.confusion)


def recover(
    study: Source,
    free: Sequence[str] = (),
    *,
    learners: Learners = (),
    experiments: int = 20,
    rng: Seed = None,
    scheduler: Scheduler = None,
    checkpoint: CheckpointFolder = None,
    progress: Progress | None = None,
) -> Recovery:
    """Simulate experiments with known parameters and learners, and see whether fits find them.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    free
        The parameters to draw over their ranges and then fit, such as ``"learner.alpha=0:0.5"``.
    learners
        Names of learners, or learners by name. By default there is only the study's own.
    experiments
        How many experiments to run under each learner.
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
    Recovery
        True against estimated parameters, and true against winning learners.
    """
    study = load(study)
    count = whole_number("experiments", experiments, 2, 4000)
    variability.in_study(study)
    studies = under_each(study, learners)
    request = Request(as_list(free))
    first = simulate(next(iter(studies.values())), rng=0)
    like, _ = _sample(first.study, [first.responses])  # which shows what such data can tell
    request.check(studies.values(), like)
    spaces = {}
    for name, each in studies.items():
        spaces[name] = free_in(each, like, request, rivals=len(studies) > 1)
    runs = [(name, number) for name in studies for number in range(1, count + 1)]
    with Job(
        "recover",
        study,
        (studies, free, count),
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        step = _at_once(studies, spaces, like.responses)
        calls = [
            (studies, spaces, runs[at : at + step], job.seed) for at in range(0, len(runs), step)
        ]
        done = [each for some in job.map("experiments", _experiments, calls) for each in some]
        remarks = {name: remarks_on(each, job.seed) for name, each in studies.items()}
    rows = []
    confusion = pd.DataFrame(0.0, pd.Index(list(studies), name="true learner"), list(studies))
    for (name, number), cell in zip(runs, done, strict=True):
        rows += [(name, number, *values) for values in cell["estimates"]]
        scores = pd.Series(cell["BIC"])
        best = scores < scores.min() + TIE
        confusion.loc[name] += best / best.sum()
    table = pd.DataFrame(rows, columns=["learner", "experiment", "parameter", "true", "estimate"])
    return Recovery(
        table, job.seed, confusion / count, summary.merged_remarks(remarks), checkpoint=checkpoint
    )
