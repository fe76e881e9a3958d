"""Keyed random numbers.

A draw is a hash of what it is for (seed, group, subject, purpose, cue, occasion), and never the
next in a sequence. So it cannot depend on threads, on the cohort's size or on any other draw.
"""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from cuelab.protocols.errors import whole_number

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.Generator | None

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MAX_SEED = 2**63 - 1


def mix(z: Any) -> Any:
    """SplitMix64's output function: `mix(key + i * GOLDEN)` is draw i of the stream `key`."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@lru_cache(maxsize=2**14)
def key_of(name: str) -> int:
    """A 64-bit hash of a name that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little")


def keys_of(names: Iterable[str]) -> Array:
    return np.array([key_of(name) for name in names], np.uint64)


def seed_of(rng: Seed) -> int:
    """The seed to record for a run: the one given, one drawn from a generator, or a new one."""
    if rng is None:
        return secrets.randbelow(10**9)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(MAX_SEED))
    return whole_number("the seed", rng, 0, MAX_SEED)


@attrs.frozen(eq=False)
class Stream:
    """Random numbers that repeat: an array of keys, each good for one draw.

    Parameters
    ----------
    keys : array
        One for each draw. The first axis is the subject.

    Examples
    --------
    >>> stream = Stream.of_subjects(1, "main", np.arange(4))
    >>> stream.child("weights").over(["A", "B"], 3).normal().shape
    (4, 2, 3)
    """

    keys: Array

    @classmethod
    def of_subjects(cls, seed: int, group: str, numbers: Array) -> "Stream":
        """The stream of the subjects with these `numbers`, in a `group` of a run with a `seed`."""
        start = np.uint64(key_of(f"{seed} {group}"))
        return cls(mix(start + numbers.astype(np.uint64) * GOLDEN))

    def child(self, purpose: str) -> "Stream":
        """New keys, for a draw with another `purpose`."""
        return Stream(mix(self.keys + np.uint64(key_of(purpose))))

    def across(self, keys: Array) -> "Stream":
        """One more axis, with a draw for each of `keys`."""
        return Stream(mix(self.keys[..., None] + keys))

    def over(self, *axes: Sequence[str] | int) -> "Stream":
        """More `axes`, each a list of names or a length, with a draw for every combination."""
        stream = self
        for axis in axes:
            if isinstance(axis, int | np.integer):
                stream = stream.across(np.arange(1, axis + 1, dtype=np.uint64) * GOLDEN)
            else:
                stream = stream.across(keys_of(axis))
        return stream

    def uniform(self) -> Array:
        """Draws strictly between 0 and 1."""
        return np.asarray(((self.keys >> np.uint64(12)) + 0.5) * 2.0**-52)

    def normal(self) -> Array:
        """Standard normal draws, by Box and Muller's transform."""
        radius = np.sqrt(-2 * np.log(self.uniform()))
        return np.asarray(radius * np.cos(2 * np.pi * self.child("angle").uniform()))

    def poisson(self, rate: Array) -> Array:
        """Poisson counts: the first count whose cumulative probability reaches a uniform draw."""
        from scipy.special import ndtri, pdtr

        chance = self.uniform()
        z = ndtri(chance)
        count = np.maximum(np.floor(rate + np.sqrt(rate) * z + (z**2 - 1) / 6), 0)  # a close guess
        while (short := pdtr(count, rate) < chance).any():
            count += short
        while (past := (count > 0) & (pdtr(np.maximum(count - 1, 0), rate) >= chance)).any():
            count -= past
        return np.asarray(count)
