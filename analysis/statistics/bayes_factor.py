"""The default (JZS) Bayes factor for a mean, or for a difference between groups."""

from collections.abc import Sequence

import numpy as np

from cuelab.analysis.statistics.significance import helmert
from cuelab.learners.streams import Array

SCALE = np.sqrt(0.5)  # of the Cauchy prior on d, as in JASP and R's BayesFactor
LOG_G = np.linspace(-12, 60, 1441)  # the integrand is smooth in log g, and nil outside these


def default_bayes_factor(scores: Sequence[Array]) -> float:
    """The evidence for an effect over none, BF₁₀.

    Each standardised effect has a normal prior of variance g, and g an inverse χ² prior, which
    together make a Cauchy. With λ the eigenvalues of XᵀX, and z = Xᵀy along its eigenvectors,

        BF₁₀ = ∫ ∏(1 + gλ)^(−1/2) · (1 − Σ z² / (λ + 1/g) / yᵀy)^(−df/2) · p(g) dg.

    Parameters
    ----------
    scores : list of array
        One sample, whose mean is compared with 0, or one from each group. Groups are taken to
        have one variance.

    Examples
    --------
    >>> round(default_bayes_factor([np.array([1.5, 2.9, 0.4, 6.1])]), 2)
    1.36
    """
    y = np.concatenate(scores)
    if len(scores) == 1:
        design = np.ones((len(y), 1))
        df, scale = len(y), SCALE
    else:
        design = np.repeat(helmert(len(scores)).T, [len(each) for each in scores], axis=0)
        design = design - design.mean(axis=0)
        y = y - y.mean()
        df, scale = len(y) - 1, SCALE / np.sqrt(2)  # a difference of two is √2 of these effects

    values, vectors = np.linalg.eigh(design.T @ design)
    along = vectors.T @ design.T @ y
    residual = y - design @ vectors @ (along / values)
    g = np.exp(LOG_G)
    growth = 1 + np.outer(g, values)
    # This is 1 − Σ …, as a sum of positive parts, which stays exact for very large effects.
    unexplained = (residual @ residual + (along**2 / values / growth).sum(axis=1)) / (y @ y)
    log_likelihood = -np.log(growth).sum(axis=1) / 2 - df / 2 * np.log(unexplained)
    log_prior = np.log(scale / np.sqrt(2 * np.pi)) - LOG_G / 2 - scale**2 / (2 * g)  # of log g
    log_integral = np.logaddexp.reduce(log_likelihood + log_prior) + np.log(LOG_G[1] - LOG_G[0])
    with np.errstate(over="ignore"):
        return float(np.exp(log_integral))
