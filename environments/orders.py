"""The order of a phase's trials."""

import math
from typing import NamedTuple

import numpy as np

from cuelab.learners.streams import Array
from cuelab.protocols.design import Phase


class Arrangement(NamedTuple):
    """A phase's trials in sequence, before any shuffling. Arrays are `[trial]`."""

    type: Array  # its place in the phase's list
    number: Array  # how many of its type stand before it
    session: Array  # from 1. With no sessions, each repeat counts as one
    shuffle: Array | None  # trials with the same number here are shuffled together


def arrange(phase: Phase, order: str) -> Arrangement:
    """Lay out one session in this `order`, and then as many more as the phase has."""
    first = _one_session(phase, order)
    if phase.rounds == 1:
        return first
    earlier = np.repeat(np.arange(phase.rounds), len(first.type))
    kind = np.tile(first.type, phase.rounds)
    in_a_session = np.bincount(first.type)
    number = np.tile(first.number, phase.rounds) + earlier * in_a_session[kind]
    shuffle = first.shuffle
    if shuffle is not None:
        shuffle = np.tile(shuffle, phase.rounds) + earlier * (shuffle.max() + 1)
    return Arrangement(kind, number, earlier + 1, shuffle)


def _one_session(phase: Phase, order: str) -> Arrangement:
    counts = np.array([trial.count for trial in phase.trials])
    totals = counts * phase.repeat
    kind = np.repeat(np.arange(len(counts)), totals)
    number = np.arange(len(kind)) - np.repeat(totals.cumsum() - totals, totals)
    repeat = number // counts[kind]
    if order in ("shuffled", "blocks"):
        blocks = _blocks(phase) if order == "blocks" else 1
        return Arrangement(kind, number, repeat + 1, number * blocks // totals[kind])
    rank = repeat if order == "listed" else number / totals[kind]
    sequence = np.argsort(rank, kind="stable")
    return Arrangement(kind[sequence], number[sequence], repeat[sequence] + 1, None)


def _blocks(phase: Phase) -> int:
    """A block is the list as typed if that repeats, and otherwise the smallest with every type."""
    if phase.repeat > 1:
        return phase.repeat
    taught = [trial.count for trial in phase.trials if not trial.is_probe]
    return math.gcd(*taught or (trial.count for trial in phase.trials))
