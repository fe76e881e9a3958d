"""The likelihood of real responses, given the moments that a model predicts for them.

A subject's mean of n responses to one trial is Gaussian about the model's mean, with variance
B + W / n, and the responses are Gaussian about that with variance W. B (between subjects) and W
(within) are the model's own, pooled over trials, so mean responses are fitted by least squares
and the noise parameters by the variances. Choices are Bernoulli.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cuelab.learners.streams import Array


class Moments(NamedTuple):
    """Each is `[parameter set, cell]`, where a cell is one outcome of one point."""

    mean: Array
    between: Array
    within: Array


class Fitness(NamedTuple):
    """The deviance of each parameter set, and what Fisher's scoring needs. All are `[set, …]`."""

    deviance: Array  # −2 log likelihood
    quantities: Array  # the means and log variances that it depends on
    score: Array  # its derivative in each of them
    information: Array  # its expected second derivative


class Likelihood:
    """`units` has a row for each subject and cell: subject, cell, n, mean and squares about it."""

    def __init__(self, units: pd.DataFrame, floor: float, times: Array | None = None) -> None:
        """In a bootstrap sample, each subject counts `times[subject]` times."""
        subject, cell, n, mean, squares = (
            units[name].to_numpy() for name in ("subject", "cell", "n", "mean", "squares")
        )
        weight = np.ones(len(units)) if times is None else times[subject].astype(float)
        cell, n, mean, squares, weight = (
            column[weight > 0] for column in (cell, n, mean, squares, weight)
        )
        # Units with the same cell and n have the same distribution, so they form one stratum.
        _, first, stratum = np.unique(
            cell * (n.max() + 1) + n, return_index=True, return_inverse=True
        )
        self.cell: Array = cell[first]
        self.n, self.floor = n[first], floor
        self.count = np.bincount(stratum, weight)
        self.mean = np.bincount(stratum, weight * mean) / self.count
        self.scatter = np.bincount(stratum, weight * (mean - self.mean[stratum]) ** 2)
        self.repeats = self.count * (self.n - 1)
        self.squares = float(weight @ squares)
        self.pools = (self.n[:, None] == np.unique(self.n)).astype(float)  # [stratum, distinct n]

    def __call__(self, moments: Moments) -> Fitness:
        mean, between, within = (values[:, self.cell] for values in moments)
        sizes = self.count @ self.pools
        variance = ((between + within / self.n) * self.count) @ self.pools / sizes + self.floor
        error = mean - self.mean
        squares = (self.scatter + self.count * error**2) @ self.pools
        precision = self.count / (variance @ self.pools.T)
        if repeats := self.repeats.sum():
            variance = np.column_stack([variance, within @ self.repeats / repeats + self.floor])
            squares = np.column_stack([squares, np.full(len(mean), self.squares)])
            sizes = np.append(sizes, repeats)
        deviance = (sizes * np.log(2 * np.pi * variance) + squares / variance).sum(axis=1)
        return Fitness(
            deviance + self.count @ np.log(self.n),
            np.hstack([mean, np.log(variance)]),
            np.hstack([2 * precision * error, sizes - squares / variance]),
            np.hstack([2 * precision, np.broadcast_to(sizes, variance.shape)]),
        )


class ChoiceLikelihood(Likelihood):
    """Where each choice fills a row for every outcome, each row counts for its `share`."""

    def __init__(self, units: pd.DataFrame, share: float, times: Array | None = None) -> None:
        super().__init__(units, 0, times)
        self.share = share

    def __call__(self, moments: Moments) -> Fitness:
        chance = np.clip(moments.mean[:, self.cell], 1e-4, 1 - 1e-4)
        trials = 2 * self.share * self.count * self.n
        deviance = -(self.mean * np.log(chance) + (1 - self.mean) * np.log1p(-chance)) @ trials
        information = trials / (chance * (1 - chance))
        return Fitness(deviance, chance, information * (chance - self.mean), information)
