"""The right test for one, two or more samples, on many cohorts at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuelab.learners.streams import Array

SAME = 1e-9  # scores that differ by less than this do not differ


class Sample(NamedTuple):
    """What a test needs to know of some subjects' scores. Each array may cover many cohorts."""

    size: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, scores: Array) -> "Sample":
        """Describe `scores[..., subject]`. One subject has a variance of 0."""
        size = scores.shape[-1]
        variance = scores.var(axis=-1) * size / max(1, size - 1)
        return cls(np.asarray(size), scores.mean(axis=-1), variance)

    @classmethod
    def of_first(cls, scores: Array, sizes: Array) -> "Sample":
        """Describe the first subjects of `scores[cohort, subject]`, as `[cohort, size]`."""
        # Measured from the first subject, a unanimous cohort has a variance of exactly 0.
        first = scores[:, :1]
        departures = scores - first
        total = departures.cumsum(axis=1)[:, sizes - 1]
        squares = np.square(departures).cumsum(axis=1)[:, sizes - 1]
        variance = np.maximum(squares - total**2 / sizes, 0) / (sizes - 1)
        return cls(sizes, first + total / sizes, variance)


class Statistic(NamedTuple):
    """A value of t or F, its error degrees of freedom, and its p (two-sided, for t)."""

    value: Array
    df: Array
    p: Array


class Test(NamedTuple):
    """A contrast's statistics in one cohort. Those that cannot be given are NaN."""

    estimate: float
    low: float = np.nan
    high: float = np.nan
    effect_size: float = np.nan
    effect_measure: str = ""
    test: str = ""
    statistic: float = np.nan
    df: float = np.nan
    p: float = np.nan


def names_of_test(samples: int) -> tuple[str, str]:
    """The effect size and the test that suit this many samples."""
    if samples == 1:
        return "d_z", "paired t"
    if samples == 2:
        return "d", "Welch t"
    return "eta²", "ANOVA F"


def estimate_of(means: Sequence[Array]) -> Array:
    """One mean, the first of two less the second, or the range of more."""
    if len(means) == 1:
        return means[0]
    if len(means) == 2:
        return np.asarray(means[0] - means[1])
    return np.asarray(np.ptp(means, axis=0))


def _error_df(samples: Sequence[Sample]) -> Array:
    return np.asarray(sum(sample.size - 1 for sample in samples))


def pooled_sd(samples: Sequence[Sample]) -> Array:
    """The SD of subjects about their own group's mean."""
    squares = sum((sample.size - 1) * sample.variance for sample in samples)
    return np.asarray(np.sqrt(squares / np.maximum(_error_df(samples), 1)))


def _standard_error(samples: Sequence[Sample]) -> Array:
    return np.asarray(np.sqrt(sum(sample.variance / sample.size for sample in samples)))


def _t_test(samples: Sequence[Sample]) -> Statistic:
    """t = estimate / SE, on Welch and Satterthwaite's df, which for one sample is n − 1."""
    from scipy.special import stdtr

    error = _standard_error(samples)
    t = estimate_of([sample.mean for sample in samples]) / error
    df = error**4 / sum((each.variance / each.size) ** 2 / (each.size - 1) for each in samples)
    return Statistic(t, df, 2 * stdtr(df, -np.abs(t)))


def _anova(samples: Sequence[Sample]) -> Statistic:
    """F = the mean square between groups / the mean square within them."""
    from scipy.special import fdtrc

    subjects = sum(sample.size for sample in samples)
    grand_mean = sum(sample.size * sample.mean for sample in samples) / subjects
    between = sum(sample.size * (sample.mean - grand_mean) ** 2 for sample in samples)
    f = between / (len(samples) - 1) / pooled_sd(samples) ** 2
    df = _error_df(samples)
    return Statistic(f, df, fdtrc(len(samples) - 1, df, f))


def _statistic(samples: Sequence[Sample]) -> Statistic:
    return _anova(samples) if len(samples) > 2 else _t_test(samples)


def significant(samples: Sequence[Sample], alpha: float, *, one_sided: bool = False) -> Array:
    """Whether each cohort's test rejects the null hypothesis.

    A cohort that shows a difference unanimously has an infinite statistic, so it does.

    Parameters
    ----------
    samples
        One sample of differences, or a sample from each group.
    alpha
        The level of the test.
    one_sided
        Whether only a positive estimate counts.
    """
    estimate = estimate_of([sample.mean for sample in samples])
    with np.errstate(divide="ignore", invalid="ignore"):
        p = _statistic(samples).p
    unanimous = pooled_sd(samples) <= SAME
    p = np.where(unanimous, 0.0, p)
    if one_sided:
        p = np.where(estimate > 0, p / 2, 1 - p / 2)
    return np.asarray((p < alpha) & (np.abs(estimate) > SAME))


def test_samples(scores: Sequence[Array], confidence: float = 0.95) -> Test:
    """Test one cohort: by the paired t test for one sample, Welch's for two, and ANOVA for more.

    Where subjects do not differ, or a sample has only one, there is an estimate and no test.

    Parameters
    ----------
    scores
        Each sample's scores, one for each subject.
    confidence
        The level of the interval. An ANOVA has none.
    """
    samples = [Sample.of(each) for each in scores]
    estimate = float(estimate_of([sample.mean for sample in samples]))
    measure, name = names_of_test(len(samples))
    sd = float(pooled_sd(samples))
    if sd <= SAME or min(map(len, scores)) < 2:
        return Test(estimate, effect_measure=measure, test=name)

    from scipy.special import stdtrit

    statistic, df, p = map(float, _statistic(samples))
    if len(samples) > 2:
        explained = statistic * (len(samples) - 1)
        effect_size = explained / (explained + df)
        margin = np.nan
    else:
        effect_size = estimate / sd
        margin = float(stdtrit(df, (1 + confidence) / 2) * _standard_error(samples))
    low, high = estimate - margin, estimate + margin
    return Test(estimate, low, high, effect_size, measure, name, statistic, df, p)


def wilson_interval(hits: int, tries: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    z = 1.959963984540054
    centre = (hits + z**2 / 2) / (tries + z**2)
    margin = z * (hits * (tries - hits) / tries + z**2 / 4) ** 0.5 / (tries + z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def helmert(levels: int) -> Array:
    """`[contrast, level]`: each level against those before it, as orthonormal contrasts."""
    contrasts = np.tril(np.ones((levels - 1, levels)))
    contrasts[range(levels - 1), range(1, levels)] = -np.arange(1, levels)
    return np.asarray(contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True))
