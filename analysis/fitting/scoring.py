"""Two ways to score one group's answers, given the predictions.

A subject's predictions for a compound all stray from the mean by one normal deviate, which stands
for a lasting bias and for any history that the data leave unknown. It is averaged over *nodes*.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cuelab.analysis.fitting.histories import Histories
from cuelab.analysis.fitting.surface import run_starts
from cuelab.environments.tasks import Task
from cuelab.learners.streams import Array


class Nodes(NamedTuple):
    """Values of a standard normal deviate for each outcome, and their weights."""

    deviates: Array  # [node, outcome]
    weights: Array  # [node]

    @classmethod
    def of(cls, count: int, outcomes: int) -> "Nodes":
        """Gauss and Hermite's, or an even grid if there are many.

        With several outcomes they are quantiles, in another order for each.
        """
        if outcomes == 1 and count > 20:
            grid = np.linspace(-4.5, 4.5, count)
            density = np.exp(-(grid**2) / 2)
            return cls(grid[:, None], density / density.sum())
        if outcomes == 1 or count == 1:
            deviates, weights = np.polynomial.hermite_e.hermegauss(count)
            return cls(deviates[:, None], weights / weights.sum())
        quantiles = ndtri((np.arange(count) + 0.5) / count)
        orders = np.random.default_rng(0).permuted(np.tile(quantiles, (outcomes, 1)), axis=1)
        mirrored = np.vstack([orders.T, -orders.T])
        return cls(mirrored / quantiles.std(), np.full(2 * count, 0.5 / count))


class Moments(NamedTuple):
    """The mean of a response, and its variance between subjects and within one."""

    mean: Array
    between: Array
    within: Array

    @classmethod
    def of(cls, task: Task, prediction: Array, nodes: Nodes, histories: Histories) -> "Moments":
        """As `[set, measure, outcome]`, from `prediction[set and point, node, outcome]`."""
        at_node, variance = task.moments(prediction)
        mean = np.einsum("pno,n->po", at_node, nodes.weights)
        between = np.einsum("pno,n->po", (at_node - mean[:, None]) ** 2, nodes.weights)
        within = np.einsum("pno,n->po", variance, nodes.weights)
        shape = (-1, len(histories.history), prediction.shape[-1])
        each = (mean, between, within)
        return cls(*(histories.over_measures(moment.reshape(shape)) for moment in each))


class Scoring(ABC):
    """Turns predictions into the independent terms of a log likelihood.

    Attributes
    ----------
    points : array
        The points for which it wants predictions.
    person : array
        `[term]`: whose it is.
    """

    points: Array
    person: Array

    @abstractmethod
    def terms(self, task: Task, prediction: Array) -> Array:
        """`[set, term]`, from `prediction[set and point, node, outcome]`."""


class ExactScoring(Scoring):
    """Each trial has the probability that the task gives its response."""

    def __init__(self, histories: Histories, nodes: Nodes) -> None:
        answers = histories.answers
        by_trial = answers.groupby(["person", "compound", "measure", "repeat"])
        trial = by_trial.ngroup().to_numpy()
        trials = answers.iloc[np.unique(trial, return_index=True)[1]]
        response = np.full((len(trials), len(histories.schedule.outcomes)), np.nan)
        response[trial, answers["outcome"]] = answers["response"]

        # Many subjects give the same response at the same point, and it is scored once.
        keys = np.column_stack([trials["measure"], np.nan_to_num(response, nan=np.inf)])
        _, distinct, self.source = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self.response = response[distinct, None]
        self.points = trials["measure"].to_numpy()[distinct]
        self.weights = nodes.weights
        self.person = trials["person"].to_numpy()
        self.compounds = run_starts(trials.groupby(["person", "compound"]).ngroup().to_numpy())
        if len(self.weights) > 1:
            self.person = self.person[self.compounds]

    def terms(self, task: Task, prediction: Array) -> Array:
        sets = len(prediction) // len(self.points)
        each = task.log_probability(np.tile(self.response, (sets, 1, 1)), prediction)
        each = each.reshape(sets, len(self.points), -1).take(self.source, axis=1)
        if len(self.weights) == 1:
            return each[..., 0]
        together = np.add.reduceat(each, self.compounds, axis=1)
        top = together.max(axis=-1)
        return np.asarray(top + np.log(np.exp(together - top[..., None]) @ self.weights))


class NormalScoring(Scoring):
    """A mixed model about the task's mean responses, with an intercept for each subject and cue.

    A subject's n responses to a compound have the covariance B + W I. B and W are the model's own
    variances between and within subjects, pooled over the subject's trials. So the means are
    fitted by least squares, which a few subjects at a scale's far end cannot lead astray.

    With a `scatter`, W is that and B is 0: plain least squares, for a model that has no noise.
    """

    def __init__(self, histories: Histories, nodes: Nodes, scatter: float | None) -> None:
        answers = histories.answers
        self.histories = histories
        self.nodes = nodes
        self.scatter = scatter
        self.points = np.arange(len(histories.history))
        self.floor = 1e-8 * (np.ptp(answers["response"]) or 1) ** 2
        self.of_groups = bool((answers["n"] > 1).any())

        # Answers of one measure are alike, so their count, mean and squares say everything.
        alike = answers.groupby(["person", "compound", "outcome", "measure"]).ngroup().to_numpy()
        rows = answers.iloc[np.unique(alike, return_index=True)[1]]
        n, se = answers["n"].to_numpy(float), answers["se"].to_numpy(float)
        weight = n if self.of_groups else answers["trials"].to_numpy(float)
        known = np.where(np.isnan(se), 1, n)  # an SE tells of all n responses
        response = answers["response"].to_numpy(float)
        self.weight = np.bincount(alike, weight)
        self.mean = np.bincount(alike, weight * response) / self.weight
        squares = weight * (response - self.mean[alike]) ** 2 + np.nan_to_num(se**2 * n * (n - 1))

        self.trials = rows["trials"].to_numpy()
        self.at = (rows["measure"] * len(histories.schedule.outcomes) + rows["outcome"]).to_numpy()
        term = rows.groupby(["person", "compound", "outcome"]).ngroup().to_numpy()
        self.firsts = run_starts(term)
        self.person = rows["person"].to_numpy()[self.firsts]
        self.people = run_starts(rows["person"].to_numpy())
        self.squares = np.bincount(term[alike], squares)
        self.responses = np.bincount(term[alike], known)
        self.log_weights = np.bincount(term[alike], np.log(weight / known))

    def _pooled(self, variance: Array) -> Array:
        """`[set, term]`: the mean of `variance[set, row]` over the term's subject."""
        total = np.add.reduceat(variance * self.weight, self.people, axis=1)
        mean = total / np.add.reduceat(self.weight, self.people)
        return np.asarray(mean[:, np.unique(self.person, return_inverse=True)[1]])

    def terms(self, task: Task, prediction: Array) -> Array:
        moments = Moments.of(task, prediction, self.nodes, self.histories)
        mean, between, within = (each.reshape(len(each), -1)[:, self.at] for each in moments)
        if self.scatter is not None:
            between, within = np.zeros(1), np.full(1, self.scatter + self.floor)
        elif self.of_groups:
            between, within = np.zeros(1), self._pooled(between + within / self.trials) + self.floor
        else:
            between, within = self._pooled(between), self._pooled(within) + self.floor

        error = self.mean - mean
        n = np.add.reduceat(self.weight, self.firsts)
        of_mean = np.add.reduceat(self.weight * error, self.firsts, axis=1) ** 2 / n
        squares = np.add.reduceat(self.weight * error**2, self.firsts, axis=1) + self.squares
        of_sum = within + n * between
        deviance = (squares - of_mean) / within + of_mean / of_sum
        deviance += self.responses * np.log(2 * np.pi * within) + np.log(of_sum / within)
        return np.asarray((self.log_weights - deviance) / 2)
