"""A cloud of weighted points in clusters: what the particle and mixture Kalman filters share.

Cues that have never met are independent, so each cluster of cues is resampled on its own.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from cuelab.learners.bayesian.kernels.maths import child, copy, exp, fill, largest, log, sound
from cuelab.learners.bayesian.kernels.resampling import choose_ancestors, gather, permutation
from cuelab.learners.bayesian.kernels.rules import combine
from cuelab.learners.bayesian.kernels.scratch import BEST, RESULT, Scratch, padded
from cuelab.learners.bayesian.model import Answers, Lessons, Model
from cuelab.learners.jit import inline, stage, template
from cuelab.learners.streams import Array

# What a cue's or a trial's random numbers are for.
NEXT, PAIRING, RESAMPLING, HIDDEN, PROBE = range(1, 6)
FLOOR = f32(2.0**-60)


class Clouds(NamedTuple):
    """Every subject's cloud for every outcome. Arrays start `[subject, outcome]`."""

    points: Array  # [..., cue, particle], with a last cue of zeros that pads trials to `slots`
    importance: Array  # [..., cluster, particle], with mean 1; empty if always resampled
    links: Array  # [..., 2, cue]: the cue's cluster, and the next cue in it, in a ring
    keys: Array  # [..., cue]: moves on whenever the cue drifts
    covariance: Array  # [..., cue, column]: of the Kalman filters; empty for particles
    column: Array  # [cue]: its column in `covariance`
    members: Array  # [compound, slot]
    sizes: Array  # [compound]


class Cloud(NamedTuple):
    """One subject's cloud for one outcome."""

    points: Array
    importance: Array
    cluster: Array
    following: Array
    keys: Array
    covariance: Array
    column: Array
    number: int  # of particles
    size: int  # of a padded row
    threshold: float


@inline
def cloud_of(clouds: Clouds, model: Model, subject: int, outcome: int) -> Cloud:
    at, number = (subject, outcome), model.particles[subject]
    return Cloud(
        clouds.points[at],
        clouds.importance[at],
        clouds.links[at][0],
        clouds.links[at][1],
        clouds.keys[at],
        clouds.covariance[at],
        clouds.column,
        number,
        padded(number),
        model.ess_threshold[subject],
    )


@inline
def key_of(cloud: Cloud, cues: Array) -> Any:
    """The key of a trial, which depends on nothing but its own cues' histories."""
    key = np.uint64(0)
    for cue in cues:
        key += cloud.keys[cue]
    return key


@stage
def _reorder(points: Array, following: Array, first: int, order: Array, spare: Array) -> None:
    """Reorder the particles of the cluster that holds the cue `first`."""
    cue, moved = first, spare.view(points.dtype)
    while True:
        gather(points[cue], order, moved)
        copy(moved, points[cue, : len(order)])
        cue = following[cue]
        if cue == first:
            break


@stage
def _multiply(importance: Array, other: Array, order: Array) -> None:
    """The importance of paired particles is the product, scaled back to a mean of 1."""
    total = 0.0
    for i in range(len(order)):
        importance[i] = max(importance[i], FLOOR) * max(other[order[i]], FLOOR)
        total += importance[i]
    for i in range(len(order)):
        importance[i] *= len(order) / total


@stage
def merge(cloud: Cloud, cues: Array, scratch: Scratch) -> None:
    """Join the clusters of cues that meet for the first time, pairing their particles."""
    cluster = cloud.cluster
    following = cloud.following
    order = scratch.ancestors[: cloud.number]
    first = cues[0]
    for cue in cues[1:]:
        if cluster[cue] != cluster[first]:
            permutation(child(cloud.keys[cue], PAIRING), order)
            _reorder(cloud.points, following, cue, order, scratch.bits)
            if cloud.threshold < 1:
                _multiply(cloud.importance[cluster[first]], cloud.importance[cluster[cue]], order)
            member = cue
            while cluster[member] != cluster[first]:
                cluster[member] = cluster[first]
                member = following[member]
            following[first], following[cue] = following[cue], following[first]


@stage
def assemble(cloud: Cloud, cues: Array, scratch: Scratch) -> None:
    """Copy a joint sample of `cues` into `effects`, and its importance into BEST."""
    importance = scratch.rows[BEST]
    order = scratch.ancestors[: cloud.number]
    fill(importance[: cloud.number], f32(1))
    for slot in range(len(cues)):
        leader = 0
        while cloud.cluster[cues[leader]] != cloud.cluster[cues[slot]]:
            leader += 1
        permutation(child(cloud.keys[cues[leader]], PAIRING), order)
        gather(cloud.points[cues[slot]], order, scratch.effects[slot])
        if cloud.threshold < 1 and leader == slot:
            _multiply(importance, cloud.importance[cloud.cluster[cues[slot]]], order)


@inline
def rule_mean(cloud: Cloud, model: Model, subject: int, cues: int, scratch: Scratch) -> float:
    """The mean of the rule over a sample from `assemble`."""
    rows, total = scratch.rows, 0.0
    temperature = model.temperature[subject]
    combine(model.rule, temperature, scratch.effects, scratch.slots[:cues], cloud.number, rows)
    for i in range(cloud.number):
        total += rows[RESULT, i] * rows[BEST, i]
    return total / cloud.number


@stage
def _sums(row: Array, importance: Array) -> tuple[float, float]:
    total, squares = 0.0, 0.0
    if len(importance):
        for i in range(len(row)):
            total += np.float64(row[i]) * importance[i]
            squares += np.float64(row[i]) ** 2 * importance[i]
    else:
        for i in range(len(row)):
            total += row[i]
            squares += np.float64(row[i]) ** 2
    return total, squares


@inline
def moments(cloud: Cloud, cue: int) -> tuple[float, float]:
    """The mean and variance of a cue's points."""
    importance = cloud.importance[cloud.cluster[cue], : cloud.number * (cloud.threshold < 1)]
    total, squares = _sums(cloud.points[cue, : cloud.number], importance)
    mean = total / cloud.number
    return mean, max(squares / cloud.number - mean**2, 0.0)


@inline
def sum_of_means(cloud: Cloud, cues: Array) -> float:
    total = 0.0
    for cue in cues:
        total += moments(cloud, cue)[0]
    return total


@stage
def _exponentiate(row: Array) -> tuple[float, float, float]:
    """Log weights become weights, relative to the top one. Returns it, Σw and Σw²."""
    top, total, squares = largest(row), 0.0, f32(0)
    for i in range(len(row)):
        row[i] = sound(exp(row[i] - top))
    for i in range(len(row)):
        total += row[i]
        squares += row[i] * row[i]
    return np.float64(top), total, np.float64(squares)


@inline
def update(cloud: Cloud, cues: Array, scheme: int, scratch: Scratch) -> tuple[float, float]:
    """Weigh a cluster by the log likelihoods in RESULT, and resample it if that is due.

    Returns log P(outcome | the past) = log mean likelihood, and the effective sample size.
    """
    number, cluster = cloud.number, cloud.cluster[cues[0]]
    weights = scratch.rows[RESULT, :number]
    if cloud.threshold < 1:
        for i in range(number):
            weights[i] += log(max(cloud.importance[cluster, i], FLOOR))
    fill(scratch.rows[RESULT, number : cloud.size], f32(-1e36))  # whole vectors are faster
    top, total, squares = _exponentiate(scratch.rows[RESULT, : cloud.size])
    sample_size = total**2 / squares
    if cloud.threshold < 1 and sample_size >= cloud.threshold * number:
        for i in range(number):
            cloud.importance[cluster, i] = weights[i] * (number / total)
    else:
        key = child(key_of(cloud, cues), RESAMPLING)
        choose_ancestors(
            scheme, weights, total, key, scratch.bits, scratch.marks, scratch.ancestors
        )
        _reorder(cloud.points, cloud.following, cues[0], scratch.ancestors[:number], scratch.bits)
        if cloud.threshold < 1:
            fill(cloud.importance[cluster], f32(1))
    return top + log(total / number), sample_size


@inline
def describe(cloud: Cloud, cue: int, outcome: int, state: Array) -> None:
    """Write a cue's mean and SD into `state[quantity, outcome, cue]`."""
    mean, variance = moments(cloud, cue)
    if cloud.covariance.size:
        variance += max(cloud.covariance[cue, cloud.column[cue]], 0.0)
    state[0, outcome, cue], state[1, outcome, cue] = mean, np.sqrt(variance)


@template
def trial_loop(
    predict: Any,
    learn: Any,
    clouds: Clouds,
    model: Model,
    trials: Lessons,
    trace: Answers,
    scratch: Scratch,
) -> None:
    """`Belief.follow` with the subject outermost, so that its cloud stays in the cache."""
    subjects, count, outcomes = trials.value.shape
    for s in range(subjects):
        for o in range(outcomes):
            cloud = cloud_of(clouds, model, s, o)
            for t in range(count):
                compound, teaches = trials.compound[s, t], trials.teaches[s, t]
                cues = clouds.members[compound, : clouds.sizes[compound]]
                context = trials.context[s, t]
                for question in range(trials.measured[s, t] * (1 + (context >= 0))):
                    asked = context if question else compound
                    answers = trace.before if question else trace.prediction
                    shown = clouds.members[asked, : clouds.sizes[asked]]
                    answers[s, t, o] = predict(cloud, model, s, shown, scratch)
                if teaches:
                    units = clouds.members[compound, : max(len(cues), model.slots)]
                    value = trials.value[s, t, o]
                    evidence, sample_size = learn(cloud, model, s, cues, units, value, scratch)
                    trace.log_evidence[s, t] += evidence
                    if sample_size > 0:
                        trace.least_sample[s] = min(trace.least_sample[s], sample_size)
                for cue in range(len(cloud.keys) if trace.moments.size else 0):
                    touched = model.drifts_all or cloud.cluster[cue] == cloud.cluster[cues[0]]
                    if t == 0 or (teaches and touched):
                        describe(cloud, cue, o, trace.moments[s, t])
                    else:
                        for quantity in range(2):
                            trace.moments[s, t, quantity, o, cue] = trace.moments[
                                s, t - 1, quantity, o, cue
                            ]
