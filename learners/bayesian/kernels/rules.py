"""The built-in rules and their likelihoods, with the hidden noise integrated out."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from cuelab.learners.bayesian.kernels.maths import add_noise, child, copy, exp, fill, log, uniform
from cuelab.learners.bayesian.kernels.scratch import BEST, MASS, RESULT, SPARE, TOP, TOTAL, Scratch
from cuelab.learners.bayesian.model import LAPSE, LOGIC, MAX, SUM
from cuelab.learners.jit import inline, int64, kernel, stage
from cuelab.learners.streams import Array

CHUNK = 1024  # points that an array from Python is cut into, to stay in the cache


@inline
def _sharpness(temperature: float) -> Any:
    return f32(1 / max(temperature, 1e-12))


@stage
def combine(
    rule: int, temperature: float, weights: Array, cues: Array, size: int, rows: Array
) -> None:
    """RESULT = the rule of `weights[cues]`, for the first `size` particles."""
    result, top, total = rows[RESULT], rows[TOP], rows[TOTAL]
    if rule == LOGIC:
        for i in range(size):
            top[i] = total[i] = 1
        for cue in cues:
            for i in range(size):
                top[i] *= f32(1) - max(weights[cue, i], f32(0))
                total[i] *= f32(1) + min(weights[cue, i], f32(0))
        for i in range(size):
            result[i] = (f32(1) - top[i]) * total[i]
    elif rule == SUM or len(cues) == 1:
        copy(weights[cues[0]], result[:size])
        for cue in cues[1:]:
            for i in range(size):
                result[i] += weights[cue, i]
    else:
        sharpness = _sharpness(temperature)
        for i in range(size):
            top[i], total[i], result[i] = weights[cues[0], i], 0, 0
        for cue in cues[1:]:
            for i in range(size):
                top[i] = max(top[i], weights[cue, i])
        for cue in cues:
            for i in range(size):
                share = exp((weights[cue, i] - top[i]) * sharpness)
                total[i] += share
                result[i] += share * weights[cue, i]
        for i in range(size):
            result[i] /= total[i]


@inline
def _accumulate(rows: Array, size: int, log_weight: Any, precision: Any) -> None:
    """Add a Gaussian of the errors in RESULT to a log-sum-exp, whose value is BEST + log MASS."""
    error, best, mass = rows[RESULT], rows[BEST], rows[MASS]
    for i in range(size):
        term = log_weight - precision * error[i] * error[i]
        ratio = exp(-abs(term - best[i]))
        mass[i] = mass[i] * ratio + f32(1) if term > best[i] else mass[i] + ratio
        best[i] = max(best[i], term)


@stage
def _over_difference(
    first: Array,
    second: Array,
    outcome: Any,
    precision: Any,
    hidden_sd: float,
    sharpness: Any,
    nodes: int,
    key: Any,
    rows: Array,
) -> None:
    """Two cues: F = mean(R) + (d/2) tanh(d / 2T), integrated over d = R₁ − R₂.

    The trapezoid rule, with its nodes shifted at random so that it has no bias.
    """
    error, odds, step = rows[RESULT], rows[TOP], 3 / np.sqrt(nodes)
    shift = uniform(key, 0) - nodes / 2
    for node in range(nodes):
        z = (node + shift) * step
        offset = f32(np.sqrt(2) * hidden_sd * z)
        log_weight = log(f32(step / np.sqrt(2 * np.pi))) - f32(z * z / 2)
        for i in range(len(first)):  # short loops overlap better than one long one
            odds[i] = exp(-abs(first[i] - second[i] + offset) * sharpness)
        for i in range(len(first)):
            lead = abs(first[i] - second[i] + offset) * (f32(1) - odds[i]) / (f32(1) + odds[i])
            error[i] = outcome - f32(0.5) * (first[i] + second[i] + lead)
        _accumulate(rows, len(first), log_weight, precision)


@stage
def _over_differences(
    temperature: float,
    weights: Array,
    cues: Array,
    size: int,
    outcome: Any,
    precision: Any,
    hidden_sd: float,
    draws: int,
    key: Any,
    scratch: Scratch,
) -> None:
    """More cues: an unbiased average over draws of the hidden noise, each less its own mean."""
    rows, effects, k = scratch.rows, scratch.effects, len(cues)
    result, common = rows[RESULT], rows[SPARE]
    log_weight = -log(f32(draws))
    for draw in range(draws):
        fill(common[:size], f32(0))
        for slot in range(k):
            effect, weight = effects[slot, :size], weights[cues[slot]]
            copy(weight, effect)
            add_noise(effect, f32(hidden_sd), child(key, draw * k + slot), scratch.bits)
            for i in range(size):
                common[i] += (effect[i] - weight[i]) * f32(1 / k)
        combine(int64(MAX), temperature, effects, scratch.slots[:k], size, rows)
        for i in range(size):
            result[i] = outcome - result[i] + common[i]
        _accumulate(rows, size, log_weight, precision)


@stage
def weigh(
    rule: int,
    temperature: float,
    hidden_sd: float,
    outcome_sd: float,
    weights: Array,
    cues: Array,
    size: int,
    outcome: Any,
    nodes: int,
    key: Any,
    scratch: Scratch,
) -> None:
    """RESULT = log P(outcome | weights[cues]).

    The max rules have F(R + c) = F(R) + c. So, given the differences between the k hidden
    effects, the outcome is Gaussian with variance outcome_sd² + hidden_sd²/k.
    """
    rows, k = scratch.rows, len(cues)
    result, best, mass = rows[RESULT], rows[BEST], rows[MASS]
    variance = outcome_sd**2 + hidden_sd**2 * (1 / k if rule == MAX else k)
    precision = f32(0.5 / variance)
    constant = f32(-0.5) * log(f32(2 * np.pi * variance))
    if rule == MAX and k > 1 and hidden_sd > 0:
        for i in range(size):
            best[i], mass[i] = -1e37, 0
        if k == 2:
            first, second = weights[cues[0], :size], weights[cues[1]]
            sharpness = _sharpness(temperature)
            _over_difference(
                first, second, outcome, precision, hidden_sd, sharpness, nodes, key, rows
            )
        else:
            _over_differences(
                temperature,
                weights,
                cues,
                size,
                outcome,
                precision,
                hidden_sd,
                nodes // 2,
                key,
                scratch,
            )
        for i in range(size):
            result[i] = constant + best[i] + log(mass[i])
        return
    combine(rule, temperature, weights, cues, size, rows)
    if rule == LOGIC:
        for i in range(size):
            chance = result[i] if outcome > 0 else f32(1) - result[i]
            result[i] = log(f32(LAPSE) + f32(1 - 2 * LAPSE) * max(chance, f32(0)))
    else:
        for i in range(size):
            result[i] = constant - precision * (outcome - result[i]) ** 2


@kernel
def _predict(rule: int, settings: Array, weights: Array, scratch: Scratch, out: Array) -> None:
    for chunk in range(len(weights)):
        combine(rule, settings[chunk, 0], weights[chunk], scratch.slots, out.shape[1], scratch.rows)
        copy(scratch.rows[RESULT], out[chunk])


@kernel
def _weigh(rule: int, settings: Array, weights: Array, scratch: Scratch, out: Array) -> None:
    nodes = 64 if len(scratch.slots) == 2 else 1024  # a grid has no particles to average over
    for chunk in range(len(weights)):
        temperature, outcome, hidden_sd, outcome_sd = settings[chunk]
        weigh(
            rule,
            temperature,
            hidden_sd,
            outcome_sd,
            weights[chunk],
            scratch.slots,
            out.shape[1],
            f32(outcome),
            nodes,
            child(np.uint64(0), chunk),
            scratch,
        )
        copy(scratch.rows[RESULT], out[chunk])


def _in_chunks(function: Any, rule: int, weights: Array, *settings: Any) -> Array:
    """Run a kernel on `weights[cue, ...]`. A setting may vary along all but the last axis."""
    k, shape = len(weights), weights.shape[1:]
    length = shape[-1] if any(np.ndim(value) for value in settings) else int(np.prod(shape))
    width = min(CHUNK, length + length % 2)
    chunks = -(-length // width)
    points = np.zeros((k, weights[0].size // length, chunks * width), f32)
    points[..., :length] = weights.reshape(k, -1, length)
    points = np.ascontiguousarray(points.reshape(k, -1, width).swapaxes(0, 1))
    by_row = [np.broadcast_to(value, shape).reshape(-1, length)[:, 0] for value in settings]
    table = np.repeat(np.column_stack(by_row).astype(float), chunks, axis=0)
    out = np.empty((len(points), width), f32)
    function(rule, table, points, Scratch.of(width, k), out)
    return out.reshape(-1, chunks * width)[:, :length].reshape(shape).astype(float)


def predict(rule: int, temperature: Any, weights: Array) -> Array:
    return _in_chunks(_predict, rule, weights, temperature)


def log_likelihood(rule: int, temperature: Any, weights: Array, *outcome_and_sds: Any) -> Array:
    return _in_chunks(_weigh, rule, weights, temperature, *outcome_and_sds)
