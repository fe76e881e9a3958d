"""From responses at each step to an experiment's cells, its score and its directions."""

from collections.abc import Mapping

import numpy as np

from cuelab.analysis.benchmark.experiments import Experiment, Steps
from cuelab.learners.streams import Array

LEAST_SHARE = 0.02  # of the largest cell: a smaller difference shows no direction
FLAT = 1e-12  # cells that vary by less have no correlation


def _ratio(top: Array, bottom: Array, otherwise: float) -> Array:
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom != 0))


def _total(responses: Array, chosen: Array) -> Array:
    return np.asarray(np.einsum("...ts,ts->...t", responses, chosen))


def _mean(responses: Array, chosen: Array) -> Array:
    """The mean over the `chosen` steps, or 0 if there are none."""
    return np.asarray(_total(responses, chosen) / np.maximum(chosen.sum(axis=-1), 1))


def trial_values(experiment: Experiment, steps: Steps, responses: Array) -> Array:
    """`[subject, trial]`: the experiment's measure of `responses[subject, trial, step]`."""
    if not experiment.is_suppression:
        return _mean(responses, steps.cs)
    if experiment.track == "original":
        largest = responses.max(axis=-1, keepdims=True, where=steps.within, initial=-np.inf)
        during = _total(largest - responses, steps.cs)
        before = _total(largest - responses, steps.blank)
        return _ratio(during, during + before, 0.0)
    during = 1 - _mean(responses.clip(0, 1), steps.cs)
    before = 1 - _mean(responses.clip(0, 1), steps.blank)
    return _ratio(during, during + before, 0.5)


def simulated_cells(experiment: Experiment, responses: Mapping[str, Array]) -> Array:
    """`[subject, cell]`, from each group's responses as `[subject, measured trial, step]`."""
    values = {}
    for name, group in experiment.groups.items():
        values[name] = trial_values(experiment, group.steps, responses[name])
    means = []
    for cell in experiment.cells:
        trials = np.flatnonzero(experiment.groups[cell.group].variables == cell.variable)
        means.append(values[cell.group][:, trials[cell.first - 1 : cell.last]].mean(axis=1))
    return np.stack(means, axis=-1)


def score(experiment: Experiment, cells: Array) -> Array:
    """How like the data `cells[..., cell]` are. The best score is 1."""
    data = experiment.data
    if not experiment.is_ratio:
        deviation = cells - cells.mean(axis=-1, keepdims=True)
        covariance = (deviation * (data - data.mean())).mean(axis=-1)
        sd = cells.std(axis=-1)
        return _ratio(covariance, sd * (sd > FLAT) * data.std(), 0.0)
    first, second = cells[..., 0], cells[..., 1]
    if experiment.track == "original":
        return _ratio(np.minimum(second, data[1]), np.maximum(second, data[1]), 0.0)
    ours, theirs = second * data[0], first * data[1]
    likeness = _ratio(np.minimum(ours, theirs), np.maximum(ours, theirs), 0.0)
    return np.where(cells.min(axis=-1) > 0, likeness, 0.0)


def weakest_direction(experiment: Experiment, cells: Array) -> Array:
    """The smallest of the published differences, in `cells[..., cell]`."""
    return np.asarray((cells @ experiment.directions.T).min(axis=-1))


def is_shown(experiment: Experiment, cells: Array, margin: float) -> Array:
    """Whether `cells[..., cell]` have every published direction, by more than `margin`."""
    least = np.maximum(margin, LEAST_SHARE * np.abs(cells).max(axis=-1))
    return np.asarray(weakest_direction(experiment, cells) > least)
