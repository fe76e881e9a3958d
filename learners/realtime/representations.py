"""How a cue that lasts some time becomes features, tick by tick."""

from typing import NamedTuple

import numpy as np

from cuelab.learners.streams import Array


class Activity(NamedTuple):
    """Feature `feature[i]` has the value `level[i]` in tick `tick[i]`. Elsewhere it is 0."""

    tick: Array
    feature: Array
    level: Array


def presence(ticks: int) -> Activity:
    """One feature, which is 1 for the `ticks` that the cue is on."""
    return Activity(np.arange(ticks), np.zeros(ticks, int), np.ones(ticks))


def serial_compound(ticks: int) -> Activity:
    """A feature for each of the `ticks` that the cue is on, counted from its onset."""
    return Activity(np.arange(ticks), np.arange(ticks), np.ones(ticks))


def microstimuli(ticks: int, count: int, width: float, decay: float) -> Activity:
    """Features that peak one after another, as a memory y of the cue's onset fades from 1.

    Feature m of `count` is y exp(−(y − m / count)² / (2 `width`²)) / √(2π), and y is multiplied
    by `decay` in each of the `ticks`.
    """
    tick, feature = np.indices((ticks, count)).reshape(2, -1)
    memory = decay**tick
    centre = (feature + 1) / count
    level = memory * np.exp(-((memory - centre) ** 2) / (2 * width**2)) / np.sqrt(2 * np.pi)
    return Activity(tick, feature, level)
