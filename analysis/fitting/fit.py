"""`fit`: a study's parameters from real responses, and learners compared on them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.answers import Data
from cuelab.analysis.data.formats import DataSource
from cuelab.analysis.data.reader import read_data
from cuelab.analysis.data.reading import Reading
from cuelab.analysis.fitting import checks, estimates
from cuelab.analysis.fitting.estimators import chance_level, criteria, free_in, solve, solve_each
from cuelab.analysis.fitting.free import (
    SPREAD,
    Free,
    Request,
    as_list,
    parse_free,
    values_of,
    with_estimates,
)
from cuelab.analysis.fitting.likelihood import MANY_REPLICATES
from cuelab.analysis.fitting.posterior import ENOUGH, ENOUGH_IF_SAMPLED, sample_posterior
from cuelab.analysis.fitting.results import Fit
from cuelab.analysis.fitting.sample import Sample
from cuelab.analysis.fitting.uncertainty import DRAWS, Uncertainty
from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output.summary import merged_remarks
from cuelab.analysis.theories.compare import Learners, under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load
from cuelab.environments.study import Study
from cuelab.learners.streams import Seed
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, whole_number

TIE = 0.01  # in a subject's log likelihood: learners this close share the subject
FEW_DRAWS = 50  # an effective sample below this gives rough intervals


class Fitted(NamedTuple):
    """All that is found about one learner, in forms that a checkpoint can hold."""

    tables: dict[str, dict[str, list[Any]]]  # by name, and then by column
    score: dict[str, float]
    by_person: list[float]  # the log likelihoods on which learners are compared
    values: list[float]
    uncertainty: dict[str, Any]
    notes: list[str]


def _fit_one(
    study: Study, data: Data, free: list[Free], per_subject: bool, resamples: int, seed: int
) -> Fitted:
    """Fit one learner. Subject by subject, the population still comes from a hierarchical fit."""
    sample = Sample.of(data.answers, study)
    people = len(sample.people)
    rng = np.random.default_rng([seed, 1])
    population = shown = solve(study, sample, free, seed)
    own = [each for each in free if not each.is_spread]
    if per_subject:
        shown = solve_each(study, sample, own, seed, np.arange(people))

    posterior = None
    notes = []
    if resamples and free and not per_subject:
        groups = pd.factorize(sample.people["group"])[0]
        enough = ENOUGH_IF_SAMPLED if shown.model.likelihood.sampled else ENOUGH
        posterior = sample_posterior(shown.surface, shown.peaks, groups, resamples, rng, enough)
        if posterior.effective_size < FEW_DRAWS:
            notes.append(
                "The intervals are rough, because the likelihood was hard to explore. "
                "Free fewer parameters, or narrow their ranges."
            )

    model = checks.expected(shown, rng)
    tables = {
        "means": checks.mean_table(data, shown, posterior, model, rng),
        "contrasts": checks.contrast_table(data, sample.given.index, model),
        "differences": estimates.difference_table(population, posterior),
        "population": estimates.population_table(population, posterior),
        "subjects": estimates.subject_table(population, posterior, rng),
    }
    held_out = np.nan
    if per_subject:
        tables["table"] = estimates.separate_table(shown)
        heights = shown.peaks.heights.max(axis=0)
        total, by_person, count = heights.sum(), heights - len(own), len(own) * people
    else:
        tables["table"] = estimates.parameter_table(shown, posterior)
        by_person = shown.held_out() if people > 1 else np.array([shown.log_likelihood - len(free)])
        total, count = shown.log_likelihood, len(free)
        held_out = by_person.sum() if people > 1 else np.nan

    scores = {**criteria(float(total), count, sample.responses), "held_out": float(held_out)}
    if not shown.model.likelihood.has_noise:
        scores = dict.fromkeys(scores, np.nan)
    score = {
        "parameters": count,
        "noise_aside": sum(each.shapes_means for each in own) * (people if per_subject else 1),
        "means": len(tables["means"]),
        "r_squared": checks.r_squared(tables["means"]),
        **scores,
    }
    values = values_of(free, population.peaks.best)
    uncertainty = {}
    if posterior is not None:
        draws = np.array([values_of(free, each) for each in posterior.sample(DRAWS)])
        uncertainty = Uncertainty([each.name for each in free], np.array(values), draws).to_table()
    columns = {name: table.to_dict("list") for name, table in tables.items()}
    return Fitted(columns, score, by_person.tolist(), values, uncertainty, notes)  # type: ignore[arg-type]


def _as_tested(study: Study, sample: Sample) -> tuple[Study, list[str]]:
    """`study` with the sample's sizes, and with each test given once if the sample's were.

    Otherwise lasting differences, which were fitted as noise, would average out and inflate power.
    """

    def once(phase: Phase) -> Phase:
        if phase.training_trials:
            return phase
        probes = dict.fromkeys(attrs.evolve(trial, count=1) for trial in phase.trials)
        return attrs.evolve(phase, trials=probes, repeat=1)

    study = attrs.evolve(study, subjects=study.subjects | sample.sizes)
    groups = {name: Protocol(map(once, group.phases)) for name, group in study.groups.items()}
    if sample.repeats_tests or sample.choices or groups == study.groups:
        return study, []
    note = "The data have one answer to each test, so the fitted study has one too."
    return attrs.evolve(study, groups=groups), [note]


def _with_spreads(study: Study, free: list[Free]) -> list[Free]:
    """`free`, and a spread for each of them that is not noise."""
    if any(each.is_spread or each.group for each in free):
        raise InputError(
            "one subject has no spread and no second group. Leave out --per-subject: a free spread "
            "gives each subject's estimate too."
        )
    if not free:
        raise InputError("nothing is free, so there is nothing to fit for each subject.")
    spreads = [parse_free(SPREAD + each.path, study) for each in free if each.shapes_means]
    return [*free, *spreads]


def _best_for(fits: Sequence[Fitted]) -> list[float]:
    """For how many subjects each learner is best."""
    scores = np.array([each.by_person for each in fits])
    best = scores > scores.max(axis=0) - TIE
    return list((best / best.sum(axis=0)).sum(axis=1))


def _stacked(fits: Mapping[str, Fitted], name: str) -> pd.DataFrame:
    tables = {learner: pd.DataFrame(each.tables[name]) for learner, each in fits.items()}
    filled = {learner: table for learner, table in tables.items() if len(table)}
    stacked = pd.concat(filled or tables, names=["learner", None])
    return stacked.reset_index(level=0).reset_index(drop=True)


def fit(
    study: Source,
    data: DataSource | Data | None = None,
    free: Sequence[str] = (),
    *,
    fix: Sequence[str] = (),
    by_group: Sequence[str] = (),
    learners: Learners = (),
    columns: Mapping[str, str] | None = None,
    reading: Reading | None = None,
    per_subject: bool = False,
    bootstrap: int = 1000,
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
        A table of responses, or a file or folder that holds them. By default, the study's own.
    free
        The parameters to fit, such as ``"learner.alpha"``. By default they are the learner's and
        the task's usual ones. ``"spread.learner.alpha"`` makes the fit hierarchical. Response
        noise is fitted too, unless it is in `fix`.
    fix
        Parameters to keep as the study has them.
    by_group
        Parameters that have a value of their own in each group.
    learners
        Names of learners, or learners by name, to fit and compare. By default, the study's own.
    columns
        The data's own names for the columns, such as ``{"subject": "id"}``.
    reading
        Any other choices about how to read the data.
    per_subject
        Whether to fit each subject alone.
    bootstrap
        How many resamples of the subjects check the 95% intervals. With 0 there are no intervals.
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

    Examples
    --------
    >>> study = load("spicer2021", {"learner.kind": "rescorla-wagner"})
    >>> free = ["learner.alpha", "learner.start", "task.slope", "task.midpoint"]
    >>> round(fit(study, "spicer2021", free, bootstrap=0, rng=1).study.learner.start, 1)
    0.4
    """
    study = load(study)
    resamples = whole_number("bootstrap", bootstrap, 0, 10_000)
    if not isinstance(data, Data):
        data = read_data(data, study, Reading(columns=columns or {}).over(reading))
    study = attrs.evolve(
        study, spread={} if per_subject else study.spread, data=data.reading.to_table(), fit={}
    )
    sample = Sample.of(data.answers, study)
    request = Request(as_list(free), as_list(fix), as_list(by_group), alone=per_subject)
    studies = under_each(load(study, sample.changes), learners)
    request.check(studies.values(), sample)
    spaces = {}
    for name in studies:
        spaces[name] = free_in(studies[name], sample, request, rivals=len(studies) > 1)
        if per_subject:
            spaces[name] = _with_spreads(studies[name], spaces[name])

    contents = hashlib.sha256(pd.util.hash_pandas_object(data.answers).to_numpy().data).hexdigest()
    with Job(
        "fit",
        study,
        (studies, request, resamples, contents),
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        calls = [(studies[n], data, spaces[n], per_subject, resamples, job.seed) for n in studies]
        found = job.map("fit", _fit_one, calls)
        fits = {name: Fitted(*each) for name, each in zip(studies, found, strict=True)}
        first = next(iter(studies))
        chance = chance_level(studies[first], sample, spaces[first], job.seed)

    fitted, remarks = {}, {}
    for name, each in fits.items():
        estimated = with_estimates(studies[name], spaces[name], each.values)
        estimated, tested = _as_tested(estimated, sample)
        fitted[name] = attrs.evolve(estimated, seed=job.seed, fit=each.uncertainty)
        large = attrs.evolve(estimated, subjects=MANY_REPLICATES)
        freedom = request.remarks(spaces[name], rivals=len(fits) > 1)
        remarks[name] = [*tested, *freedom, *each.notes, *checks.remarks_on(large, job.seed)]

    scores = pd.DataFrame([{"learner": name, **each.score} for name, each in fits.items()])
    scores["chance"] = np.where(scores["AIC"].isna(), np.nan, chance)
    scores["best_for"] = np.nan if scores["AIC"].isna().any() else _best_for(list(fits.values()))
    tables = {name: _stacked(fits, name) for name in fits[first].tables}
    return Fit(
        **tables,
        seed=job.seed,
        scores=scores,
        studies=fitted,
        data=data,
        notes=[*sample.notes, *merged_remarks(remarks)],
        checkpoint=checkpoint,
    )
