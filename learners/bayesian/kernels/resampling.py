"""Resampling: choose each new particle's ancestor in proportion to its importance."""

from typing import Any

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from cuelab.learners.bayesian.kernels.maths import copy, fill, log, mix, uniform
from cuelab.learners.bayesian.kernels.scratch import LANES, padded
from cuelab.learners.bayesian.model import RESAMPLING
from cuelab.learners.jit import int64, stage
from cuelab.learners.streams import GOLDEN, Array

SYSTEMATIC, STRATIFIED, RESIDUAL = map(RESAMPLING.index, ("systematic", "stratified", "residual"))
POINT = u64(32)  # expected offspring are fixed-point numbers with this many bits of fraction
ONE = 2.0**32
FRACTION = u64(2**32 - 1)


@stage
def _scatter(offspring: Array, keep: Any, key: Any, spacings: Array, starts: Array) -> None:
    """Give each particle the whole offspring that `keep` masks, and draw the rest independently.

    Running sums of exponential spacings are the sorted draws, so one pass places them all.
    """
    count, kept = len(offspring), u64(0)
    for i in range(count):
        kept += (offspring[i] & keep) >> POINT
    draws = count - int64(kept)
    span = -np.float64(log(uniform(key, draws)))
    for j in range(draws):
        spacings[j] = -log(uniform(key, j))
        span += spacings[j]
    scale, reach, drawn, end = draws * ONE / span, 0.0, 0, 0
    point = spacings[0] * scale
    for i in range(count - 1):
        reach += offspring[i] & ~keep
        while drawn < draws and point < reach:
            drawn, end = drawn + 1, end + 1
            point += spacings[min(drawn, draws - 1)] * scale
        end += int64((offspring[i] & keep) >> POINT)
        starts[end] = i + 1


@stage
def _running_maximum(marks: Array, work: Array, out: Array) -> None:
    """Of `marks[LANES:]`, after LANES zeros. Windows of 4, then of 16, let both loops vectorise."""
    size = padded(len(out))
    for i in range(size + 12):
        work[i] = max(marks[i + 1], marks[i + 2], marks[i + 3], marks[i + 4])
    for i in range(size):
        marks[i + LANES] = max(work[i], work[i + 4], work[i + 8], work[i + 12], marks[i])
    copy(marks[LANES:], out)


@stage
def choose_ancestors(
    scheme: int, importance: Array, total: float, key: Any, bits: Array, marks: Array, out: Array
) -> None:
    """Mark where each particle's offspring start. The running maximum is then the ancestor."""
    count = len(importance)
    offspring, starts, scale = bits[:count], marks[LANES:], count * ONE / total
    for i in range(count):
        offspring[i] = int64(importance[i] * scale)
    fill(starts[: padded(count)], u32(0))
    if scheme == SYSTEMATIC:
        reach = mix(key) >> POINT
        for i in range(count - 1):
            reach += offspring[i]
            starts[reach >> POINT] = i + 1
    elif scheme == STRATIFIED:
        reach = u64(0)
        for i in range(count - 1):
            reach += offspring[i]
            starts[(reach + (mix(key + (reach >> POINT) * GOLDEN) >> POINT)) >> POINT] = i + 1
    else:  # residual or multinomial
        keep = ~FRACTION if scheme == RESIDUAL else u64(0)
        _scatter(offspring, keep, key, out.view(np.float32), starts)
    _running_maximum(marks, bits.view(u32), out[:count])


@stage
def gather(row: Array, order: Array, out: Array) -> None:
    for i in range(len(order)):
        out[i] = row[order[i]]


@stage
def permutation(key: Any, out: Array) -> None:
    """A keyed permutation i → a i + b (mod n), which parts neighbours: they are often twins."""
    count = len(out)
    stride = int64(uniform(key, 0) * count)
    while np.gcd(stride, count) != 1:
        stride += 1
    at = int64(uniform(key, 1) * count)
    for i in range(count):
        out[i] = at
        at = at + stride if at + stride < count else at + stride - count
