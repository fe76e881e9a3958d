"""The order of a phase's trials."""

import math
from typing import NamedTuple

import numpy as np

from cuelab.learners.streams import Array
from cuelab.protocols.design import Phase


class Arrangement(NamedTuple):
    """A phase's trials in sequence, before any shuffling. Arrays are `[trial]`."""

    type: Array  # its position in the phase's list
    number: Array  # how many of its type stand before it
    session: Array  # from 1. With no sessions, each repeat counts as one
    shuffle: Array | None  # trials with the same number here are shuffled together


def arrange(phase: Phase, order: str) -> Arrangement:
    """Lay out one session in this `order`, and then as many more as the phase has."""
    first = _one_session(phase, order)
    if phase.rounds == 1:
        return first
    earlier = np.repeat(np.arange(phase.rounds), len(first.type))
    types = np.tile(first.type, phase.rounds)
    in_a_session = np.bincount(first.type)
    number = np.tile(first.number, phase.rounds) + earlier * in_a_session[types]
    shuffle = first.shuffle
    if shuffle is not None:
        shuffle = np.tile(shuffle, phase.rounds) + earlier * (shuffle.max() + 1)
    return Arrangement(types, number, earlier + 1, shuffle)


def _one_session(phase: Phase, order: str) -> Arrangement:
    counts = np.array([trial.count for trial in phase.trials])
    totals = counts * phase.repeat
    types = np.repeat(np.arange(len(counts)), totals)
    first_of_type = totals.cumsum() - totals
    number = np.arange(len(types)) - first_of_type[types]
    repeat = number // counts[types] + 1
    if order == "shuffled":
        return Arrangement(types, number, repeat, np.zeros_like(types))
    if order == "blocks":
        block = number * _blocks(phase) // totals[types]
        return Arrangement(types, number, repeat, block)

    if order == "listed":
        sequence = np.argsort(repeat, kind="stable")
    else:  # alternating: the types advance through their trials at the same pace
        sequence = np.argsort(number / totals[types], kind="stable")
    return Arrangement(types[sequence], number[sequence], repeat[sequence], None)


def _blocks(phase: Phase) -> int:
    """A block is the list as typed if that repeats, and otherwise the smallest with every type."""
    if phase.repeat > 1:
        return phase.repeat
    counts = [trial.count for trial in phase.trials if not trial.is_probe]
    if not counts:
        counts = [trial.count for trial in phase.trials]
    return math.gcd(*counts)
