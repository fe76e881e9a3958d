"""How sure a fit is: the posterior under a flat prior over each parameter's range.

It is found by adaptive importance sampling. The proposal is a mixture of normals, each shaped by
the information where it stands, so that together they follow a curved ridge.
"""

from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import ndtri, stdtrit

from cuelab.analysis.fitting.search import Peaks, climb, scattered
from cuelab.analysis.fitting.surface import Surface
from cuelab.environments.threads import stop_if_cancelled
from cuelab.learners.streams import Array

KERNELS = 12  # normals added in each round
DRAWS = 24  # from each of them
ENOUGH = 300  # the effective sample size at which sampling stops
ENOUGH_IF_SAMPLED = 120  # the same, where the likelihood is itself a slow Monte Carlo estimate
MOST_ROUNDS = 16
EXPLORERS = 24  # climbs that look for the far ends of a ridge
WIDE = 0.12  # a parameter's SD, as a share of its range, that suggests a ridge
FLAT = 12.0  # the precision of a flat prior from 0 to 1
LEVEL = 0.95


class Interval(NamedTuple):
    """The ends of 95% intervals, one for each of some quantities."""

    low: Array
    high: Array


@attrs.frozen(eq=False)
class Posterior:
    """Weighted sets, and how they would shift if the subjects were resampled.

    Parameters
    ----------
    sets : array
        `[draw, parameter]`.
    weights : array
        `[draw]`, which sum to 1.
    shifts : array
        `[draw, resample]`: the change in its log weight, for each resample of the subjects.
    """

    sets: Array
    weights: Array
    shifts: Array

    @property
    def effective_size(self) -> float:
        """How many independent draws these are worth."""
        return _effective_size(self.weights)

    def quantiles(self, values: Array, levels: list[float]) -> Array:
        """`[level, quantity]`: the quantiles at `levels` of `values[draw, quantity]`."""
        return np.quantile(values, levels, axis=0, weights=self.weights, method="inverted_cdf")

    def interval(self, values: Array) -> Interval:
        """The central intervals of `values[draw, quantity]`.

        An interval is widened if resampling the subjects moves the quantity's mean by more than
        its posterior SD, as it does when they differ in ways that the model lacks. To first order
        the mean moves by its covariance with the change in log weight, so nothing is refitted.
        """
        low, middle, high = self.quantiles(values, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])
        centred = values - self.weights @ values
        variance = self.weights @ centred**2
        moves = (self.weights * centred.T) @ self.shifts
        ratio = (moves**2).mean(axis=1) / np.maximum(variance, 1e-300)
        widening = np.sqrt(np.maximum(ratio, 1))
        return Interval(middle - widening * (middle - low), middle + widening * (high - middle))

    @property
    def correlations(self) -> Array:
        """`[parameter, parameter]`: of their ranks, since a ridge may be curved."""
        order = self.sets.argsort(axis=0)
        ranks = np.take_along_axis(self.weights[order].cumsum(axis=0), order.argsort(axis=0), 0)
        covariance = _covariance(ranks, self.weights)
        sd = np.sqrt(np.diag(covariance))
        return np.asarray(covariance / np.outer(sd, sd))

    def sample(self, count: int) -> Array:
        """`count` sets of equal weight."""
        return np.asarray(self.sets[_systematic(self.weights, count)])


def _effective_size(weights: Array) -> float:
    return float(1 / (weights @ weights))


def _systematic(weights: Array, count: int) -> Array:
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)


def _covariance(sets: Array, weights: Array) -> Array:
    centred = sets - weights @ sets
    return np.asarray((weights * centred.T) @ centred + 1e-14 * np.eye(sets.shape[1]))


def _normalised(log_weights: Array, least: float) -> Array:
    """Weights that sum to 1, flattened until their effective size is at `least` this."""
    for power in 0.7 ** np.arange(80):
        weights = np.exp(power * (log_weights - log_weights.max()))
        weights /= weights.sum()
        if _effective_size(weights) >= least:
            break
    return np.asarray(weights)


class _Mixture:
    """Normals of equal weight. Each has a centre, and a Cholesky factor of its precision."""

    def __init__(self, parameters: int) -> None:
        self.centres = np.empty((0, parameters))
        self.factors = np.empty((0, parameters, parameters))

    def add(self, centres: Array, precisions: Array, rng: np.random.Generator) -> Array:
        """Add some normals, and return those draws from them that lie within the ranges."""
        least = 1e-12 * np.trace(precisions, axis1=1, axis2=2)[:, None, None]
        factors = np.linalg.cholesky(precisions + least * np.eye(centres.shape[1]))
        self.centres = np.concatenate([self.centres, centres])
        self.factors = np.concatenate([self.factors, factors])
        normal = rng.standard_normal((len(centres), DRAWS // 2, centres.shape[1]))
        mirrored = np.concatenate([normal, -normal], axis=1)
        draws = np.concatenate(centres[:, None] + mirrored @ np.linalg.inv(factors))
        return np.asarray(draws[((draws >= 0) & (draws <= 1)).all(axis=1)])

    def log_density(self, sets: Array) -> Array:
        """Up to a constant."""
        standard = (sets - self.centres[:, None]) @ self.factors
        heights = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        each = heights[:, None] - np.einsum("ksp,ksp->ks", standard, standard) / 2
        top = each.max(axis=0)
        return np.asarray(top + np.log(np.exp(each - top).sum(axis=0)))


def design_effect(surface: Surface, best: Array) -> float:
    """How many terms it takes to be worth one, because a subject's terms err together.

    It is the mean ratio, at the `best` set, of the gradient's variance between subjects to what
    independent terms would give. It is at least 1.
    """
    gradients = surface.slopes(best[None]).gradients[0]
    gradients -= gradients.mean(axis=1, keepdims=True)
    of_subjects = surface.by_subject(gradients)
    information = gradients @ gradients.T
    inverse = np.linalg.pinv(information + FLAT * np.eye(len(best)), hermitian=True)
    independent = np.trace(inverse @ information)
    together = np.trace(inverse @ of_subjects @ of_subjects.T)
    return float(together / independent) if together > independent > 0 else 1.0


def _along_ridges(
    surface: Surface, peaks: Peaks, discount: float, rng: np.random.Generator
) -> Array:
    """Sets nearly as likely as the best of some `peaks`, from all along any ridge through it.

    Sampling alone creeps along a thin, curved ridge, and would stop before it came to the end.
    """
    parameters = len(peaks.best)
    precision = surface.slopes(peaks.best[None]).information[0] / discount + FLAT * np.eye(
        parameters
    )
    sd = np.sqrt(np.diag(np.linalg.pinv(precision, hermitian=True)))
    trades = sd * np.sqrt(np.diag(precision)) > 3  # it is far less sure than if others were known
    if (sd[trades] > WIDE).any():
        starts = np.where(trades | (sd > WIDE), scattered(EXPLORERS, parameters, rng), peaks.best)
        found = climb(surface, starts, close=0.5, most=12)
        peaks = Peaks(np.vstack([peaks.sets, found.sets]), np.append(peaks.heights, found.heights))
    return np.asarray(peaks.sets[peaks.heights > peaks.heights.max() - discount * (3 + parameters)])


def _resampled(groups: Array, resamples: int, rng: np.random.Generator) -> Array:
    """`[subject, resample]`: how much more or less each subject counts in a bootstrap sample.

    The changes are enlarged for a small sample, as Student's t enlarges a normal interval.
    """
    changes = np.zeros((len(groups), resamples))
    for group in np.unique(groups):
        size = int((groups == group).sum())
        counts = rng.multinomial(size, np.full(size, 1 / size), resamples).T
        changes[groups == group] = (counts - 1) * np.sqrt(size / max(size - 1, 1))
    freedom = max(len(groups) - len(np.unique(groups)), 1)
    return np.asarray(changes * stdtrit(freedom, (1 + LEVEL) / 2) / ndtri((1 + LEVEL) / 2))


def sample_posterior(
    surface: Surface,
    peaks: Peaks,
    groups: Array,
    resamples: int,
    rng: np.random.Generator,
    enough: int = ENOUGH,
) -> Posterior:
    """Draw from the posterior, with the log likelihood divided by the design effect.

    Parameters
    ----------
    surface : Surface
        The log likelihood.
    peaks : Peaks
        Where a search ended. Sampling starts from those near the best.
    groups : array
        `[subject]`: its group, within which it is resampled.
    resamples : int
        How many bootstrap samples of the subjects may widen the intervals.
    rng : numpy.random.Generator
        The random numbers.
    enough : int
        The effective sample size at which to stop.
    """
    parameters = peaks.sets.shape[1]
    discount = design_effect(surface, peaks.best)
    likely = _along_ridges(surface, peaks, discount, rng)
    centres = np.resize(likely, (max(KERNELS, len(likely)), parameters))
    precision = FLAT * np.eye(parameters)

    mixture = _Mixture(parameters)
    sets = np.empty((0, parameters))
    log_likelihood = np.empty((0, len(groups)))
    for done in range(MOST_ROUNDS):
        stop_if_cancelled()
        information = surface.slopes(centres).information / discount
        draws = mixture.add(centres, information / 2 + precision, rng)
        sets = np.concatenate([sets, draws])
        log_likelihood = np.concatenate([log_likelihood, surface(draws) / discount])
        log_weights = log_likelihood.sum(axis=1) - mixture.log_density(sets)
        weights = _normalised(log_weights, 3 * parameters + 3)
        if done and _effective_size(weights) >= enough:
            break
        # New normals go where the weights are high, which is where the mixture is too thin.
        centres = sets[_systematic(_normalised(2 * log_weights, KERNELS), KERNELS)]
        precision = np.linalg.inv(_covariance(sets, weights))

    kept = weights > 1e-9
    log_likelihood = log_likelihood[kept] - weights[kept] @ log_likelihood[kept]
    shifts = log_likelihood @ _resampled(groups, resamples, rng)
    return Posterior(sets[kept], weights[kept] / weights[kept].sum(), shifts)
