"""Pooled, hierarchical and per-subject fits: three estimators over one likelihood."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

from cuelab.analysis.fitting.free import BIAS_SD, NOISE_SD, SPREAD, Free, Request
from cuelab.analysis.fitting.hierarchy import Hierarchy
from cuelab.analysis.fitting.likelihood import LEVEL, Likelihood, ValuesByGroup
from cuelab.analysis.fitting.sample import Sample
from cuelab.analysis.fitting.search import Peaks, climb, scattered, search
from cuelab.analysis.fitting.surface import IMPOSSIBLE, Surface
from cuelab.environments.spread import Spread
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError

SCOUTS = 24  # for each free parameter: sets tried all over the ranges
FOLDS = 5
CENTRINGS = 10


@attrs.frozen(eq=False)
class Model:
    """A `likelihood`, its `free` parameters, and the `spreads` of those that vary by subject."""

    likelihood: Likelihood
    free: Sequence[Free]
    spreads: dict[str, Spread] = attrs.field(factory=dict)

    def values(self, sets: Array, deviates: Array | None = None) -> ValuesByGroup:
        """The values in `sets[set, parameter]`, or in `sets[set, cluster, parameter]`.

        With `deviates[set, person, spread]`, each person has values of their own.
        """
        study = self.likelihood.study
        if sets.ndim == 2:
            sets = sets[:, None]
        by_group = {}
        for group in self.likelihood.groups:
            treated = study.treatments.get(group, {})
            values = {}
            for index, each in enumerate(self.free):
                if each.group == group or not (each.group or each.path in treated):
                    values[each.path] = each.value(sets[..., index])
            for index, (path, spread) in enumerate(self.spreads.items()):
                assert deviates is not None
                parameter = study.parameter(path)
                centre = values.get(path, np.asarray(treated.get(path, parameter.value)))
                own = attrs.evolve(spread, sd=values.pop(SPREAD + path, spread.sd))
                quantile = ndtr(np.clip(deviates[..., index], -7, 7))
                values[path] = own.draw(centre, parameter.limits, quantile)
            by_group[group] = values
        return by_group

    def terms(self, sets: Array, deviates: Array | None = None) -> Array:
        """`[set, term]`: the terms of the log likelihood, for `sets` and any `deviates`."""
        return self.likelihood.terms(self.values(sets, deviates), len(sets))

    @property
    def steps(self) -> Array:
        """`[parameter]`. Particles make the surface rough, so its slopes need a longer step."""
        steps = np.full(len(self.free), 1e-4)
        for index, each in enumerate(self.free):
            if each.whole:
                steps[index] = 0.1
            elif self.likelihood.sampled and "learner." in each.path:
                steps[index] = 0.03
        return steps

    @property
    def pooled(self) -> Surface:
        """The log likelihood, where all subjects have the same values."""
        return Surface(self.terms, self.likelihood.person, self.steps)


@attrs.frozen(eq=False)
class Solution:
    """A `model`'s `surface` and its `peaks`, and its `hierarchy` if subjects differ."""

    model: Model
    surface: Surface
    peaks: Peaks
    hierarchy: Hierarchy | None = None

    @property
    def log_likelihood(self) -> float:
        """At the best values."""
        return float(self.peaks.heights.max())

    def held_out(self) -> Array:
        """`[person]`: the log likelihood of each, under values that were fitted to other folds."""
        people = self.surface.subject[-1] + 1
        fold = np.arange(people) % FOLDS  # people lie group by group, so the folds are balanced
        folds = np.arange(min(people, FOLDS))
        starts = np.tile(self.peaks.best, (len(folds), 1))
        included = fold[self.surface.subject] != folds[:, None]
        refitted = climb(self.surface, starts, included=included, close=0.05, most=10)
        return np.asarray(self.surface(refitted.sets)[fold, np.arange(people)])


def _scouts(model: Model, rng: np.random.Generator) -> Array:
    """The study's own values, and then sets all over the ranges. Unstated noise is a likely one."""
    scouts = scattered(SCOUTS * len(model.free) + 1, len(model.free), rng)
    likely = {
        NOISE_SD: model.likelihood.precision.scatter**0.5 / 2,
        BIAS_SD: 0.1,
        "task.lapse": 0.1,
    }
    for index, each in enumerate(model.free):
        scouts[0, index] = each.scaled(each.start)
        if each.path in likely:
            scouts[int(each.start > 0) :, index] = each.scaled(likely[each.path])
    return scouts


def _starts(free: Sequence[Free]) -> int:
    """How many climbs to make. False peaks multiply with the parameters that shape the means."""
    return min(2 + sum(each.shapes_means for each in free) ** 2, 24)


def _effective(study: Study, sample: Sample, free: Sequence[Free]) -> list[Free]:
    """Those of the `free` parameters that move any response. One that was asked for must."""
    means = [each for each in free if not each.is_spread]
    for each in free:
        path = each.path.removeprefix(SPREAD)
        if all(other.path != path for other in means):
            low, high = study.parameter(path).limits.usual
            means.append(Free(path, low, high, low))
    likelihood = Likelihood(study, sample, means, seed=0)
    known = [each for each in means if likelihood.uses(each.path)]
    rng = np.random.default_rng(0)
    sets = 0.05 + 0.9 * scattered(8, len(known), rng)
    sets = np.vstack([sets, sets / 4, [each.scaled(each.start) for each in known]])
    terms, gradients = Surface(
        Model(likelihood, known).terms, likelihood.person, np.full(len(known), 0.2)
    ).slopes(sets)
    if (terms == IMPOSSIBLE).any(axis=1).all():
        return list(free)  # the search may yet find values that do not run away
    moves = (np.abs(gradients) > 1e-9 * (1 + np.abs(terms[:, None]))).any(axis=(0, 2))
    moving = {(each.path, each.group) for each, does in zip(known, moves, strict=True) if does}

    kept = []
    for each in free:
        path = each.path.removeprefix(SPREAD)
        if (path, each.group) in moving or (each.is_spread and path in dict(moving)):
            kept.append(each)
        elif each.asked:
            raise InputError(
                f"{each.name} has no effect on these responses, with this design, learner and "
                "task, so it cannot be fitted. Leave it out."
            )
    return kept


def free_in(study: Study, sample: Sample, request: Request, *, rivals: bool) -> list[Free]:
    """The parameters of `study` that a `request` frees, and that a `sample` can tell about."""
    noise = sample.noise(lasting=not request.explains_differences)
    free = request.resolve(study, noise, list(sample.answers), rivals=rivals)
    return _effective(study, sample, free)


def criteria(log_likelihood: float, parameters: int, responses: int) -> dict[str, float]:
    """The `log_likelihood`, with AIC and BIC for these counts of `parameters` and `responses`."""
    return {
        "log_likelihood": log_likelihood,
        "AIC": -2 * log_likelihood + 2 * parameters,
        "BIC": -2 * log_likelihood + parameters * float(np.log(responses)),
    }


def _pooled(study: Study, sample: Sample, free: Sequence[Free], seed: int) -> Solution:
    """One set of values for all subjects."""
    model = Model(Likelihood(study, sample, free, seed), free)
    peaks = search(model.pooled, _scouts(model, np.random.default_rng(seed)), _starts(free))
    if peaks.heights.max() <= IMPOSSIBLE:
        raise InputError("learning runs away at every value tried. Lower the learning rates.")

    likely = peaks.sets[peaks.heights > peaks.heights.max() - 5]
    precision = model.likelihood.needed(model.values(likely), len(likely))
    model = Model(Likelihood(study, sample, free, seed, precision=precision), free)
    best = climb(model.pooled, peaks.best[None])
    heights = np.append(best.heights, model.pooled(peaks.sets).sum(axis=1))
    return Solution(model, model.pooled, Peaks(np.vstack([best.sets, peaks.sets]), heights))


def _hierarchical(pooled: Solution, free: Sequence[Free]) -> Solution:
    """A population's means and SDs, found by climbing from the `pooled` fit."""
    old = pooled.model.likelihood
    spreads = dict(old.study.spread)
    found = dict(zip(pooled.model.free, pooled.peaks.best, strict=True))
    start = []
    for each in free:
        if each.is_spread:
            spreads.setdefault(each.path.removeprefix(SPREAD), Spread(sd=0))
            start.append(each.scaled(_likely_sd(each, found)))
        else:
            start.append(found[each])

    people = len(old.sample.people)
    likelihood = Likelihood(
        old.study, old.sample, free, old.seed, cluster=np.arange(people), precision=old.precision
    )
    model = Model(likelihood, free, spreads)

    def given(sets: Array, deviates: Array) -> Array:
        return model.pooled.by_subject(model.terms(sets, deviates))

    hierarchy = Hierarchy(given, people, len(spreads))
    surface = Surface(hierarchy, np.arange(people), model.steps)
    peaks = Peaks(np.array([start]), np.full(1, -np.inf))
    for _ in range(CENTRINGS):
        hierarchy.centre(peaks.best)
        before = surface(peaks.sets).sum()
        peaks = climb(surface, peaks.sets, close=0.01, most=5)
        if peaks.heights[0] - before < 0.05:
            break
    return Solution(model, surface, peaks, hierarchy)


def _likely_sd(spread: Free, found: dict[Free, Array]) -> float:
    """Where a `spread` starts: on a log scale, in proportion to the mean that was `found`."""
    for each, scaled in found.items():
        if SPREAD + each.path == spread.path and each.low > 0:
            return float(each.value(scaled)) / 4
    return max(spread.start, spread.high / 10)


def solve(study: Study, sample: Sample, free: Sequence[Free], seed: int) -> Solution:
    """Find the most likely values of a `study`'s `free` parameters, for a `sample`.

    The fit is hierarchical if the study has a spread, or one is free, and pooled otherwise.
    """
    pooled = _pooled(study, sample, [each for each in free if not each.is_spread], seed)
    if study.spread or any(each.is_spread for each in free):
        return _hierarchical(pooled, free)
    return pooled


def _separate(model: Model) -> Surface:
    """Each cluster's own terms, as `[set, cluster, term]`, for `[set, cluster, parameter]`."""
    cluster = model.likelihood.cluster[model.likelihood.person]
    rank = pd.Series(cluster).groupby(cluster).cumcount().to_numpy()

    def terms(sets: Array) -> Array:
        padded = np.zeros((len(sets), cluster.max() + 1, rank.max() + 1))
        padded[:, cluster, rank] = model.terms(sets)
        return padded

    return attrs.evolve(model.pooled, terms=terms)


def solve_each(
    study: Study, sample: Sample, free: Sequence[Free], seed: int, cluster: Array
) -> Solution:
    """Fit each `cluster[person]` of a `sample` alone: each subject, say, or each experiment.

    The peaks are `[start, cluster, parameter]`, for the `free` parameters of the `study`.
    """
    model = Model(Likelihood(study, sample, free, seed, cluster=cluster), free)
    scouts = _scouts(model, np.random.default_rng(seed))
    scouts = np.repeat(scouts[:, None], cluster.max() + 1, axis=1)
    best = search(_separate(model), scouts, 2 + _starts(free) // 3).best[None]

    precision = model.likelihood.needed(model.values(best), 1)
    likelihood = Likelihood(study, sample, free, seed, cluster=cluster, precision=precision)
    model = Model(likelihood, free)
    return Solution(model, _separate(model), climb(_separate(model), best))


def chance_level(study: Study, sample: Sample, free: Sequence[Free], seed: int) -> float:
    """The log likelihood of a subject who tells no cues apart and learns nothing.

    It has one prediction for every trial, and the task's `free` parameters.
    """
    of_task = {each.path: each._replace(group="") for each in free if each.path.startswith("task.")}
    free = [Free(LEVEL, -2, 2, 0.5), *of_task.values()]
    model = Model(Likelihood(study, sample, free, seed), free)
    scouts = _scouts(model, np.random.default_rng(seed))[:SCOUTS]
    return float(climb(model.pooled, search(model.pooled, scouts, 2).best[None]).heights[0])
