"""`fit`: a study's parameters from real responses, and learners compared on them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.fitting.data import read_data
from cuelab.analysis.fitting.estimate import Estimate, criteria, estimate, resample
from cuelab.analysis.fitting.problem import MANY, MEAN_KEYS, Subjects
from cuelab.analysis.fitting.records import DataSource
from cuelab.analysis.fitting.space import NOISE, Free, choose_free, with_estimates
from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Element, Heading, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.theories.compare import Learners, under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load, to_toml
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice
from cuelab.learners.streams import Seed
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESAMPLES_A_CELL = 5
EDGE = 0.005  # of a parameter's range


@attrs.frozen(slots=False, eq=False, repr=False)
class Fit(Findings):
    """Learners fitted to data.

    Attributes
    ----------
    table
        The estimates.
    scores
        R², the log likelihood, AIC and BIC of each learner. With no noise the last three are NaN.
    means
        The data's means beside the model's.
    studies
        Each learner's study, with its estimates.
    notes
        How the data were read, and any remarks on the simulation.
    """

    stem: ClassVar[str] = "fit"
    extras: ClassVar[tuple[str, ...]] = ("study.toml", "fit-scores.csv", "fit-means.csv")
    scores: pd.DataFrame
    means: pd.DataFrame
    studies: dict[str, Study]
    notes: list[str]

    @property
    def study(self) -> Study:
        """The fitted study of the learner with the lowest AIC or, with no AIC, the highest R²."""
        badness = self.scores["AIC"]
        if badness.isna().any():
            badness = -self.scores["r_squared"].fillna(0)
        return list(self.studies.values())[badness.argmin()]

    def extra_contents(self) -> list[Content | None]:
        return [to_toml(self.study), self.scores, self.means]

    def _estimates(self) -> list[Element]:
        if self.table.empty:
            return ["Nothing was free."]
        if "subject" in self.table:
            by_parameter = self.table.groupby(["learner", "parameter"], sort=False)
            spread = by_parameter["estimate"].agg(mean="mean", SD="std")
            return [
                table_of(spread.assign(at_a_bound=by_parameter["at_bound"].sum()).reset_index())
            ]
        cautions = [
            f"{row['learner']} has {row['noise_aside']} free parameters, noise aside, for "
            f"{row['means']} means. A close fit then says little for the theory."
            for row in self.scores.to_dict("records")
            if row["noise_aside"] >= row["means"]
        ]
        return [table_of(self.table), *cautions]

    def summary(self) -> Document:
        """How the data were read, the estimates, and each learner's scores."""
        return Document(
            Heading(f"Fit: {self.study.name}"),
            "Simulated subjects, fitted to the data.",
            *self.notes,
            Heading("Estimates"),
            *self._estimates(),
            Heading("Scores (lower AIC and BIC are better)"),
            table_of(self.scores),
            "",
            summary.provenance(self.seed),
        )

    def plot(self) -> "Figure":
        """The data's means over the model's."""
        from cuelab.analysis.plots.fits import data_over_model

        return data_over_model(self.means, self.study.task.measure)


class Fitted(NamedTuple):
    """One learner's estimates: the group's one, or one for each subject."""

    name: str
    study: Study
    free: list[Free]
    found: list[Estimate]

    def rows(self, index: int = 0) -> pd.DataFrame:
        found = self.found[index]
        at_bound = [not EDGE < place < 1 - EDGE for place in found["places"][0]]
        values = {
            "parameter": list(found["values"]),
            "estimate": list(map(float, found["values"].values())),
        }
        return pd.DataFrame({"learner": self.name, **values, "at_bound": at_bound})

    def by_subject(self, subjects: Subjects) -> pd.DataFrame:
        parts = [
            self.rows(i).assign(group=group, subject=name)
            for i, (group, name) in enumerate(subjects)
        ]
        return pd.concat(parts)[
            ["learner", "group", "subject", "parameter", "estimate", "at_bound"]
        ]

    def with_intervals(self, subjects: Subjects, resamples: int, job: Job) -> pd.DataFrame:
        numbers = range(resamples if self.free else 0)
        start = (self.study, subjects, self.free, job.seed, self.found[0]["places"])
        cells = [
            (*start, numbers[at : at + RESAMPLES_A_CELL]) for at in numbers[::RESAMPLES_A_CELL]
        ]
        refits = [
            values for cell in job.map(f"bootstrap {self.name}", resample, cells) for values in cell
        ]
        table = self.rows()
        sample = pd.DataFrame(refits, columns=table["parameter"].tolist(), dtype=float)
        for column, name, level in ((3, "low", 0.025), (4, "high", 0.975)):
            table.insert(column, name, sample.quantile(level).to_numpy())
        return table

    def means(self) -> pd.DataFrame:
        cells = pd.concat(pd.DataFrame(each["means"]) for each in self.found).groupby(MEAN_KEYS)
        table = pd.DataFrame(cells["response"].agg(n="size", data="mean", se="sem"))
        return table.assign(model=cells["model"].mean(), learner=self.name).reset_index()

    def has_noise(self) -> bool:
        """Whether responses may stray from the model's. If not, real data have no likelihood."""
        for free in self.free:
            if free.path in NOISE or free.path.startswith("spread."):
                return True
        return bool(self.population().variability)

    def score(self) -> dict[str, Any]:
        means = self.means()
        total = ((means["data"] - means["data"].mean()) ** 2).sum()
        missed = ((means["data"] - means["model"]) ** 2).sum()
        shaping = [f for f in self.free if f.path not in NOISE and not f.path.startswith("spread.")]
        scores = criteria(self.found)
        if not self.has_noise():
            scores = dict.fromkeys(scores, np.nan)
        return {
            "learner": self.name,
            "parameters": len(self.free) * len(self.found),
            "noise_aside": len(shaping) * len(self.found),
            "means": len(means),
            "r_squared": 1 - missed / total if total else np.nan,
            **scores,
        }

    def population(self) -> Study:
        """The study with the group's estimates, or with the mean and spread of its subjects'."""
        values, settings = pd.DataFrame([each["values"] for each in self.found]), {}
        for free in self.free:
            mean = float(values[free.path].mean())
            settings[free.path] = round(mean) if free.whole else mean
            if len(values) > 1:
                settings[f"spread.{free.path}"] = float(values[free.path].std())
        return with_estimates(self.study, settings)


def _tested_once(study: Study) -> Study:
    """The study with each probe of its test phases given once."""

    def once(phase: Phase) -> Phase:
        probes = dict.fromkeys(attrs.evolve(trial, count=1) for trial in phase.trials)
        return phase if phase.training_trials else attrs.evolve(phase, trials=probes, repeat=1)

    groups = {name: Protocol(map(once, group.phases)) for name, group in study.groups.items()}
    return attrs.evolve(study, groups=groups)


def fit(
    study: Source,
    data: DataSource,
    free: Sequence[str] = (),
    *,
    fix: Sequence[str] = (),
    learners: Learners = (),
    columns: Mapping[str, str] | None = None,
    per_subject: bool = False,
    bootstrap: int = 100,
    rng: Seed = None,
    scheduler: Scheduler = None,
    checkpoint: CheckpointFolder = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit a study's parameters to real responses, by maximum likelihood.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    data
        A table of responses, long or wide, or a file that holds one.
    free
        The parameters to fit, such as ``"learner.alpha"``. By default they are the learner's
        usual ones. Response noise is fitted too, unless it is in `fix`.
    fix
        Parameters to keep as the study has them.
    learners
        Names of learners, or learners by name, to fit and compare. By default, the study's own.
    columns
        The data's own names for the columns, such as ``{"subject": "id"}``.
    per_subject
        Whether to fit each subject alone.
    bootstrap
        How many resamples of the subjects give a group fit's 95% intervals.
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
    Fit
        The estimates, the scores and the fitted study.
    """
    study, bootstrap = load(study), whole_number("bootstrap", bootstrap, 0, 10_000)
    read = read_data(data, study, columns)
    subjects, repeats, notes = read.by_subject(), read.repeats_tests(study), list(read.notes)
    sizes = Counter(group for group, _ in subjects)
    study = attrs.evolve(
        study, subjects=study.subjects | sizes, spread={} if per_subject else study.spread
    )
    if (
        not (repeats or per_subject or isinstance(study.task, Choice))
        and _tested_once(study) != study
    ):
        # Otherwise lasting differences, fitted as noise, would average out and inflate the power.
        study = _tested_once(study)
        notes.append("The data have one answer to each test, so the fitted study has one too.")

    studies = under_each(study, learners)
    spaces, held = choose_free(studies, free, fix, lasting=repeats and not per_subject)
    if per_subject and any(
        f.path.startswith("spread.") for space in spaces.values() for f in space
    ):
        raise InputError("one subject has no spread. Fit the group, or leave the spread out.")
    samples = [{who: answers} for who, answers in subjects.items()] if per_subject else [subjects]
    resamples = bootstrap if max(sizes.values()) > 1 else 0

    with Job(
        "fit",
        study,
        (studies, spaces, per_subject, resamples, read.answers),
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        cells = [
            (studies[name], sample, spaces[name], job.seed)
            for name in studies
            for sample in samples
        ]
        found = iter(job.map("fit", estimate, cells))
        fits = [
            Fitted(name, studies[name], spaces[name], [next(found) for _ in samples])
            for name in studies
        ]
        tables = [
            f.by_subject(subjects) if per_subject else f.with_intervals(subjects, resamples, job)
            for f in fits
        ]
        fitted = {each.name: attrs.evolve(each.population(), seed=job.seed) for each in fits}
        remarks = {}
        for name, each in fitted.items():
            remarks[name] = diagnostics.remarks(attrs.evolve(each, subjects=MANY), job.seed)

    if not all(each.has_noise() for each in fits):
        notes.append("A model with no noise has no likelihood, AIC or BIC, so compare by R².")
    if own := sum(each["own_orders"] for each in fits[0].found):
        notes.append(f"{own} subjects were modelled on their own order of training trials.")
    return Fit(
        table=pd.concat(tables, ignore_index=True),
        seed=job.seed,
        scores=pd.DataFrame([each.score() for each in fits]),
        means=pd.concat([each.means() for each in fits], ignore_index=True),
        studies=fitted,
        notes=[*notes, *held, *summary.merged_remarks(remarks)],
        checkpoint=checkpoint,
    )
