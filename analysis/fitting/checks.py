"""A fitted model beside its data: each cell's mean, and each contrast."""

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.answers import Data
from cuelab.analysis.fitting.estimators import Solution
from cuelab.analysis.fitting.posterior import Posterior
from cuelab.analysis.fitting.predictions import as_run
from cuelab.analysis.fitting.scoring import Moments
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.cells import present
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.environments.study import Study
from cuelab.learners.streams import Array

CELL = ["group", "phase", "cues", "outcome", "occurrence"]
SETS = 64  # behind a predictive band, or a population's mean response
COHORTS = 2000  # drawn for a band


def _moments(solution: Solution, sets: Array, rng: np.random.Generator) -> Moments:
    """What `sets` expect of each answer, from new subjects if subjects differ."""
    model = solution.model
    deviates = None
    if model.spreads:
        people = len(model.likelihood.sample.people)
        half = rng.standard_normal((len(sets) // 2, people, len(model.spreads)))
        deviates = np.concatenate([half, -half])
    return model.likelihood.moments(model.values(sets, deviates), len(sets))


def expected(solution: Solution, rng: np.random.Generator) -> Array:
    """`[answer]`: the fitted model's mean response."""
    copies = SETS if solution.model.spreads else 1
    sets = np.repeat(solution.peaks.best[None], copies, axis=0)
    return np.asarray(np.nanmean(_moments(solution, sets, rng).mean, axis=0))


def _band(answers: pd.DataFrame, moments: Moments, rng: np.random.Generator) -> Array:
    """`[low or high, cell]`: where the means of 95% of new samples of the same size would lie."""
    own = answers.groupby(["cell", "person"])["cell"].transform("size").to_numpy()
    people = answers.groupby("cell")["person"].transform("nunique").to_numpy()
    share = 1 / (own * people)
    variance = moments.between * own + moments.within / answers["trials"].to_numpy()
    variance = variance / answers["n"].to_numpy()
    cell = answers["cell"].to_numpy()
    means = np.array([np.bincount(cell, share * row) for row in moments.mean])
    errors = np.sqrt([np.bincount(cell, share**2 * row) for row in variance])
    drawn = np.resize(np.flatnonzero(~np.isnan(means).any(axis=1)), COHORTS)
    cohorts = means[drawn] + errors[drawn] * rng.standard_normal((COHORTS, 1))
    return np.quantile(cohorts, [0.025, 0.975], axis=0)


def mean_table(
    data: Data,
    solution: Solution,
    posterior: Posterior | None,
    model: Array,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The data's mean in each cell, beside the mean of the `model` and its predictive band.

    A training trial has a cell for each occurrence. A phase of probes has occurrence 0.
    """
    likelihood = solution.model.likelihood
    given = likelihood.sample.given
    names = data.labelled().loc[given.index, ["phase", "cues", "outcome", "order"]]
    occurrence = (given["first"] + (given["span"] + 1) // 2).where(given["learning"], 0)
    answers = given.assign(**names, occurrence=occurrence, model=model)
    answers["order"] = answers.groupby(["group", "phase", "cues"])["order"].transform("min")
    answers["cell"] = answers.groupby(["order", "outcome", "occurrence"]).ngroup()

    by_cell = answers.groupby("cell")
    of_people = answers.groupby(["cell", "person"])[["response", "model"]].mean().groupby("cell")
    table = by_cell[CELL].first()
    table["n"] = by_cell["n"].max() if data.is_group_means else of_people.size()
    table["data"] = of_people["response"].mean()
    table["se"] = by_cell["se"].first() if data.is_group_means else of_people["response"].sem()
    table["model"] = of_people["model"].mean()

    best = solution.peaks.best[None]
    if posterior is not None:
        sets = posterior.sample(SETS)
    else:
        sets = np.repeat(best, SETS if solution.model.spreads else 1, axis=0)
    band = _band(answers, _moments(solution, sets, rng), rng)
    table["low"], table["high"] = np.clip(band, *likelihood.study.suited_task.limits)
    return table.reset_index(drop=True)


def r_squared(means: pd.DataFrame) -> float:
    """The share of the variance between the data's `means` that the model explains."""
    total = ((means["data"] - means["data"].mean()) ** 2).sum()
    missed = ((means["data"] - means["model"]) ** 2).sum()
    return float(1 - missed / total) if total else np.nan


def _verdict(data: float, low: float, high: float, model: float) -> str:
    """Where the data have no interval, a model within a factor of two agrees with them."""
    if np.isnan(low):
        low, high = sorted([data / 2, data * 2])
    if low <= model <= high:
        return "agrees"
    return "reverses" if data * model < 0 and abs(model) > abs(data) / 100 else "misses"


def contrast_table(data: Data, answered: pd.Index, model: Array) -> pd.DataFrame:
    """Each of the study's contrasts in the data and in the `model`, whose rows are `answered`."""
    fitted = data.answers.assign(response=pd.Series(model, answered))
    in_data, in_model = data.cell_means(), attrs.evolve(data, answers=fitted).cell_means()
    rows = []
    for text in data.study.contrasts:
        contrast = Contrast.parse(text, data.study)
        real = [present(scores) for scores in contrast.scores(in_data)]
        if not all(map(len, real)):  # the data lack one of its cells
            continue
        test = contrast.test(real)
        ideal = contrast.test(contrast.scores(in_model))
        low, high = (np.nan, np.nan) if data.is_group_means else (test.low, test.high)
        verdict = _verdict(test.estimate, low, high, ideal.estimate)
        rows.append((contrast.text, test.estimate, low, high, ideal.estimate, verdict))
    return pd.DataFrame(rows, columns=["contrast", "data", "low", "high", "model", "verdict"])


def remarks_on(study: Study, seed: int) -> list[str]:
    """What a run of `study` would remark on. Rules that no policy uses are not run."""
    remarks = diagnostics.design_remarks(study)
    if as_run(study).learner.sampled:
        remarks += diagnostics.remarks(as_run(study), seed)
    return list(dict.fromkeys(remarks))
