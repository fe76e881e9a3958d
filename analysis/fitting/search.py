"""The search for the most likely parameters.

Running a learner costs much the same for one set as for a hundred, so all starts climb together.
"""

from typing import NamedTuple

import numpy as np

from cuelab.analysis.fitting.surface import Surface
from cuelab.environments.threads import stop_if_cancelled
from cuelab.learners.streams import Array

CLOSE = 0.003  # in log likelihood: a step that gains less ends a climb
LONGEST_STEP = 0.3  # of a parameter's range
FAILURES = 2  # steps in a row that gain too little
HOPE = 15  # steps: a climb that would need more to catch up with the best is given up


class Attempt(NamedTuple):
    """One way to take a step. All are tried at once, and the best is kept."""

    learned: bool  # whether the curvature is the one learned on the way, or else the information
    firmness: float  # times the damping
    length: float
    momentum: float  # times the last step, which carries a climb along a curved ridge


ATTEMPTS = (
    Attempt(learned=True, firmness=0.1, length=1.0, momentum=0),
    Attempt(learned=True, firmness=3.0, length=0.5, momentum=0),
    Attempt(learned=False, firmness=1.0, length=1.5, momentum=1),
    Attempt(learned=False, firmness=10.0, length=0.7, momentum=0),
)


class Peaks(NamedTuple):
    """Where some climbs ended."""

    sets: Array  # [start, ..., parameter]
    heights: Array  # [start, ...]: the log likelihood

    @property
    def best(self) -> Array:
        """`[..., parameter]`: the highest of them."""
        highest = self.heights.argmax(axis=0)
        return np.asarray(np.take_along_axis(self.sets, highest[None, ..., None], axis=0)[0])


def scattered(count: int, parameters: int, rng: np.random.Generator) -> Array:
    """`count` sets that cover the range of each of some `parameters` evenly: a Latin hypercube."""
    strata = rng.permuted(np.tile(np.arange(count), (parameters, 1)), axis=1).T
    return np.asarray((strata + rng.random(strata.shape)) / count)


def _step(sets: Array, gradient: Array, curvature: Array, damping: Array) -> Array:
    """Levenberg and Marquardt's step. A parameter that presses against a bound stays there."""
    moves = ~((sets <= 0) & (gradient < 0) | (sets >= 1) & (gradient > 0))
    matrix = curvature * moves[..., None] * moves[..., None, :]
    least = 1e-12 * np.abs(np.trace(matrix, axis1=-2, axis2=-1))  # which keeps the matrix regular
    matrix += (damping + least)[..., None, None] * np.eye(sets.shape[-1])
    return np.linalg.solve(matrix, (gradient * moves)[..., None])[..., 0]


def _learned(curvature: Array, move: Array, fall: Array) -> Array:
    """The `curvature` after a `move` over which the gradient had this `fall`: damped BFGS."""
    move, fall = move[..., None], fall[..., None]
    expected = curvature @ move
    predicted = (move * expected).sum(axis=-2, keepdims=True) + 1e-30
    observed = (move * fall).sum(axis=-2, keepdims=True)
    # Where the surface bends the wrong way, the fall is trusted only in part.
    trust = 0.8 * predicted / np.maximum(predicted - observed, 0.8 * predicted)
    fall = trust * fall + (1 - trust) * expected
    observed = (move * fall).sum(axis=-2, keepdims=True) + 1e-30
    gained = fall * fall.swapaxes(-1, -2) / observed
    return np.asarray(curvature + gained - expected * expected.swapaxes(-1, -2) / predicted)


def climb(
    surface: Surface,
    starts: Array,
    *,
    included: Array | None = None,
    close: float = CLOSE,
    most: int = 60,
) -> Peaks:
    """Climb from each start to the nearest peak, by Fisher's scoring and a quasi-Newton method.

    Parameters
    ----------
    surface : Surface
        The log likelihood.
    starts : array
        `[start, ..., parameter]`.
    included : array, optional
        `[start, term]`: the terms that each climb counts. Without it the climbs count all terms,
        and compete: one that falls far behind is given up.
    close : float
        A gain in log likelihood that is too small to go on for.
    most : int
        The most steps.
    """
    sets = starts.copy()
    heights = np.zeros(sets.shape[:-1])
    damping = np.full(heights.shape, 10.0)
    failures = np.zeros(heights.shape, int)
    moves = np.zeros(sets.shape)
    gradients = np.zeros(sets.shape)
    curvatures = np.zeros((*sets.shape, sets.shape[-1]))
    going = np.arange(len(sets))
    for done in range(most):
        stop_if_cancelled()
        here = sets[going]
        counted = np.ones(1) if included is None else included[going]
        slopes = surface.slopes(here)
        slopes = slopes._replace(gradients=slopes.gradients * counted[..., None, :])
        gradient, information = slopes.gradients.sum(axis=-1), slopes.information
        known = curvatures[going] if done else information
        curvatures[going] = _learned(known, moves[going], gradients[going] - gradient)
        gradients[going] = gradient

        tried = []
        for attempt in ATTEMPTS:
            curvature = curvatures[going] if attempt.learned else information
            step = _step(here, gradient, curvature, attempt.firmness * damping[going])
            step = attempt.length * step + attempt.momentum * moves[going]
            excess = np.abs(step).max(axis=-1, keepdims=True, initial=LONGEST_STEP) / LONGEST_STEP
            tried.append(np.clip(here + step / excess, 0, 1))
        reached = Peaks(np.array(tried), (surface.of_each(tried) * counted).sum(axis=-1))

        before = (slopes.terms * counted).sum(axis=-1)
        gain = np.maximum(reached.heights.max(axis=0) - before, 0)
        sets[going] = np.where(gain[..., None] > 0, reached.best, here)
        moves[going] = sets[going] - here
        heights[going] = before + gain
        firmness = np.array([attempt.firmness for attempt in ATTEMPTS])
        change = np.where(gain > 0, np.sqrt(firmness[reached.heights.argmax(axis=0)]), 300)
        damping[going] = np.clip(damping[going] * change, 0.01, 1e12)

        behind = 0 if included is not None else heights.max(axis=0) - heights[going]
        failures[going] = np.where(gain < close + behind / HOPE, failures[going] + 1, 0)
        going = going[(failures[going] < FAILURES).reshape(len(going), -1).any(axis=1)]
        if not len(going):
            break
    return Peaks(sets, heights)


def search(surface: Surface, scouts: Array, starts: int) -> Peaks:
    """Climb from the first of the `scouts` and from the most likely others, `starts` in all.

    The climbs are rough, which leaves them spread along any ridge.
    """
    heights = surface.terms(scouts).sum(axis=-1)
    heights[0] = np.inf
    chosen = np.argsort(-heights, axis=0)[:starts]
    return climb(surface, np.take_along_axis(scouts, chosen[..., None], 0), close=0.05)
