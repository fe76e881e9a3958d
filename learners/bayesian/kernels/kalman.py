"""The Kalman filter, and a mixture of them for the max rules.

Each point of the cloud is one filter's mean, and all share one covariance. Linear-sum needs a
single filter. Under a max rule each filter samples the differences between the hidden effects,
given which the outcome is linear and Gaussian.
"""

import math

import numpy as np
from numpy import float32 as f32

from cuelab.learners.bayesian.kernels.cloud import (
    HIDDEN,
    NEXT,
    PROBE,
    Cloud,
    Clouds,
    assemble,
    key_of,
    merge,
    rule_mean,
    sum_of_means,
    trial_loop,
    update,
)
from cuelab.learners.bayesian.kernels.maths import add_noise, child, fill
from cuelab.learners.bayesian.kernels.rules import combine
from cuelab.learners.bayesian.kernels.scratch import RESULT, SPARE, Scratch
from cuelab.learners.bayesian.model import SUM, Answers, Lessons, Model
from cuelab.learners.jit import inline, int64, kernel, stage
from cuelab.learners.streams import Array

TINY = 1e-30
JITTER = 1e-12  # of the cues' own variance: keeps rounding from making P negative


@inline
def _loading(contrast: int, slot: int, scale: float) -> float:
    """Contrast 0 is `scale` times the sum. Contrast j is Helmert's: slot j against those before."""
    if contrast == 0:
        return scale
    weight = 1.0 if slot < contrast else -contrast if slot == contrast else 0.0
    return weight / math.sqrt(contrast * (contrast + 1))


@stage
def _project(
    cloud: Cloud, cues: Array, contrast: int, scale: float, gain: Array, expected: Array
) -> float:
    """For a contrast a: `gain` = P a, and `expected` = aᵀμ for each filter. Returns aᵀP a."""
    fill(expected, 0.0)
    cue = cues[0]
    while True:
        gain[cue] = 0.0
        for slot in range(len(cues)):
            gain[cue] += (
                _loading(contrast, slot, scale) * cloud.covariance[cue, cloud.column[cues[slot]]]
            )
        cue = cloud.following[cue]
        if cue == cues[0]:
            break
    variance = 0.0
    for slot in range(len(cues)):
        loading = _loading(contrast, slot, scale)
        row = cloud.points[cues[slot]]
        variance += loading * gain[cues[slot]]
        variance += JITTER * cloud.covariance[cues[slot], cloud.column[cues[slot]]]
        for i in range(len(expected)):
            expected[i] += loading * row[i]
    return max(variance, 0.0)


@stage
def _correct(cloud: Cloud, first: int, gain: Array, variance: float, surprise: Array) -> None:
    """μ += P a e / s and P −= P a aᵀP / s, over the cluster of `first`."""
    cue = first
    while True:  # no correlation exceeds 1, though rounding can say so when an SD is tiny
        most = math.sqrt(max(cloud.covariance[cue, cloud.column[cue]], 0.0) * variance)
        gain[cue] = min(max(gain[cue], -most), most)
        cue = cloud.following[cue]
        if cue == first:
            break
    while True:
        row, step, other = cloud.points[cue], gain[cue] / variance, first
        for i in range(len(surprise)):
            row[i] += step * surprise[i]
        while True:
            cloud.covariance[cue, cloud.column[other]] -= step * gain[other]
            other = cloud.following[other]
            if other == first:
                break
        cue = cloud.following[cue]
        if cue == first:
            break


@stage
def _sample_differences(
    cloud: Cloud, cues: Array, units: int, hidden_sd: float, scratch: Scratch
) -> None:
    """Draw the hidden effects less their mean into `effects`, and condition each filter on them."""
    count, key = cloud.number, child(key_of(cloud, cues), HIDDEN)
    gain, expected, surprise = scratch.exact[0], scratch.exact[1, :count], scratch.exact[2, :count]
    noise = scratch.rows[SPARE, : cloud.size]
    for slot in range(units):
        fill(scratch.effects[slot, :count], f32(0))
    for contrast in range(1, units):
        variance = _project(cloud, cues, contrast, 0.0, gain, expected) + hidden_sd**2 + TINY
        fill(noise, f32(0))
        add_noise(noise, f32(np.sqrt(variance)), child(key, contrast), scratch.bits)
        for i in range(count):
            surprise[i] = noise[i]
        for slot in range(contrast + 1):
            loading, effect = _loading(contrast, slot, 0.0), scratch.effects[slot]
            for i in range(count):
                effect[i] += loading * (expected[i] + surprise[i])
        _correct(cloud, cues[0], gain, variance, surprise)


@inline
def _learn(
    cloud: Cloud, model: Model, s: int, cues: Array, units: Array, value: float, scratch: Scratch
) -> tuple[float, float]:
    count, k, result = cloud.number, len(units), scratch.rows[RESULT]
    gain, surprise = scratch.exact[0], scratch.exact[1, :count]
    merge(cloud, cues, scratch)
    for i in range(len(cloud.keys) if model.drifts_all else len(cues)):
        cue = i if model.drifts_all else cues[i]
        cloud.covariance[cue, cloud.column[cue]] += model.drift_sd[s, cue] ** 2
        cloud.keys[cue] = child(cloud.keys[cue], NEXT)
    scale = 1.0
    if model.rule == SUM or k == 1:
        fill(result[:count], f32(0))
    else:
        scale = 1 / k
        _sample_differences(cloud, cues, k, model.hidden_sd[s], scratch)
        combine(
            model.rule,
            model.temperature[s],
            scratch.effects,
            scratch.slots[:k],
            count,
            scratch.rows,
        )
    variance = _project(cloud, cues, int64(0), scale, gain, surprise)
    variance += k * (scale * model.hidden_sd[s]) ** 2 + model.outcome_sd[s] ** 2
    constant = -0.5 * np.log(2 * np.pi * variance)
    for i in range(count):
        surprise[i] = value - result[i] - surprise[i]
        result[i] = constant - surprise[i] ** 2 * (0.5 / variance)
    _correct(cloud, cues[0], gain, variance, surprise)
    if model.rule == SUM:
        return constant - surprise[0] ** 2 * (0.5 / variance), 0.0
    return update(cloud, cues, model.resampling, scratch)


@stage
def _scatter(cloud: Cloud, cues: Array, scratch: Scratch) -> None:
    """Add N(0, P) to the means in `effects`, a column of P's Cholesky factor at a time."""
    k, key = len(cues), child(key_of(cloud, cues), PROBE)
    factor, noise = scratch.exact[0], scratch.rows[SPARE, : cloud.size]
    for j in range(k):
        fill(noise, f32(0))
        add_noise(noise, f32(1), child(key, j), scratch.bits)
        pivot = 0.0
        for slot in range(j, k):
            linked = cloud.cluster[cues[slot]] == cloud.cluster[cues[j]]
            rest = cloud.covariance[cues[slot], cloud.column[cues[j]]] if linked else 0.0
            for earlier in range(j):
                rest -= factor[slot * k + earlier] * factor[j * k + earlier]
            if slot == j:
                pivot = np.sqrt(max(rest, 0.0))
            loading = factor[slot * k + j] = rest / pivot if pivot > 1e-9 else 0.0
            for i in range(cloud.number):
                scratch.effects[slot, i] += f32(loading) * noise[i]


@inline
def _predict(cloud: Cloud, model: Model, s: int, cues: Array, scratch: Scratch) -> float:
    if model.rule == SUM or len(cues) == 1:
        return sum_of_means(cloud, cues)
    assemble(cloud, cues, scratch)
    _scatter(cloud, cues, scratch)
    return rule_mean(cloud, model, s, len(cues), scratch)


@kernel
def follow(clouds: Clouds, model: Model, trials: Lessons, trace: Answers, scratch: Scratch) -> None:
    trial_loop(_predict, _learn, clouds, model, trials, trace, scratch)
