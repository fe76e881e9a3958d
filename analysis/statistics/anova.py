"""The F test of one effect in a mixed analysis of variance, on many cohorts at once."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuelab.analysis.statistics.significance import SAME, helmert
from cuelab.learners.streams import Array


class FTest(NamedTuple):
    """One effect's statistics. The df and p have Greenhouse and Geisser's correction."""

    F: Array
    df1: Array
    df2: Array
    p: Array
    partial_eta_squared: Array
    epsilon: Array
    p_uncorrected: Array


def effects_of(factors: Sequence[str]) -> list[tuple[str, ...]]:
    """No effect at all, then the main effects of some `factors`, then their interactions."""
    effects: list[tuple[str, ...]] = []
    for order in range(len(factors) + 1):
        effects += itertools.combinations(factors, order)
    return effects


def contrasts_of(effect: Sequence[str], levels: Mapping[str, int]) -> Array:
    """`[contrast, combination of levels]`: an `effect`, as orthonormal contrasts.

    `levels` counts those of each factor, and the last factor varies fastest. A factor that is
    not in the effect is averaged over with equal weights, which is what makes the test type III.
    """
    contrasts: Array = np.ones((1, 1))
    for factor, count in levels.items():
        if factor in effect:
            contrasts = np.kron(contrasts, helmert(count))
        else:
            contrasts = np.kron(contrasts, np.full((1, count), count**-0.5))
    return contrasts


def f_test(samples: Sequence[Array], between: Array) -> FTest:
    """Test one effect. Where subjects do not differ at all, the statistics are NaN or infinite.

    With M the samples' means, n their sizes, C `between`, and E the sums of squares and products
    of k scores about those means:

        SS effect = trace((CM)ᵀ (C diag(1/n) Cᵀ)⁻¹ CM),   SS error = trace(E),
        ε = trace(E)² / (k · trace(E²)).

    Parameters
    ----------
    samples : list of array
        `[..., subject, score]` for each combination of the levels between subjects. The scores
        are the effect's orthonormal contrasts within a subject.
    between : array
        `[contrast, sample]`: the effect's contrasts between subjects.
    """
    from scipy.special import fdtrc

    sizes = np.array([sample.shape[-2] for sample in samples])
    scores = samples[0].shape[-1]
    means = [sample.mean(axis=-2, keepdims=True) for sample in samples]
    estimates = between @ np.concatenate(means, axis=-2)
    precision = np.linalg.inv(between / sizes @ between.T)
    explained = (estimates * (precision @ estimates)).sum(axis=(-2, -1))

    residuals = np.concatenate([s - m for s, m in zip(samples, means, strict=True)], axis=-2)
    if scores > sizes.sum():  # the smaller product has the same traces
        residuals = residuals.swapaxes(-2, -1)
    products = residuals.swapaxes(-2, -1) @ residuals
    error = np.trace(products, axis1=-2, axis2=-1)

    rounding = SAME**2 * sizes.sum() * scores
    explained = np.where(explained > rounding, explained, 0)
    df1 = len(between) * scores
    df2 = (sizes.sum() - len(sizes)) * scores
    with np.errstate(divide="ignore", invalid="ignore"):
        epsilon = error**2 / (scores * np.square(products).sum(axis=(-2, -1)))
        epsilon = np.where((error > rounding) & (scores > 1), epsilon, 1.0)
        error = np.where(error > rounding, error, 0)
        f = (explained / df1) / (error / df2)
        eta_squared = explained / (explained + error)
    p = fdtrc(epsilon * df1, epsilon * df2, f)
    return FTest(f, epsilon * df1, epsilon * df2, p, eta_squared, epsilon, fdtrc(df1, df2, f))
