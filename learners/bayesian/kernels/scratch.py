"""Working memory for the kernels, which allocate none of their own."""

import math
from typing import NamedTuple

import numpy as np

from cuelab.learners.jit import inline
from cuelab.learners.streams import Array

LANES = 16  # float32 numbers in the widest vector


def _padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


padded = inline(_padded)


def aligned(*shape: int, dtype: type) -> Array:
    """An empty array whose last axis is padded, so that each row starts on a cache line."""
    shape = (*shape[:-1], _padded(shape[-1]))
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class Scratch(NamedTuple):
    rows: Array  # [6, particle], float32
    effects: Array  # [slot, particle], float32: one row for each cue of a compound
    bits: Array  # [particle], uint64
    marks: Array  # [LANES + particle + 1], uint32, starting with LANES zeros
    ancestors: Array  # [particle], uint32
    slots: Array  # 0, 1, 2, …: the rows of `effects`
    exact: Array  # [3, length], float64: for the Kalman filter

    @classmethod
    def of(cls, particles: int, slots: int, length: int = 0) -> "Scratch":
        rows = aligned(6 + slots, particles, dtype=np.float32)
        rows[:] = 0
        bits = aligned(particles + 1, dtype=np.uint64)
        marks, ancestors = aligned(2, len(bits) + LANES, dtype=np.uint32)
        marks[:] = 0
        return cls(
            rows[:6], rows[6:], bits, marks, ancestors, np.arange(slots), np.zeros((3, length))
        )


# The rows of `Scratch.rows`. RESULT carries a stage's answer to the next stage.
RESULT, TOP, TOTAL, BEST, MASS, SPARE = range(6)
