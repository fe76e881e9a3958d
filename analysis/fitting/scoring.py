"""Fisher's scoring in scipy's trust region, for parameters that lie between 0 and 1."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import optimize

from cuelab.analysis.fitting.likelihood import Fitness
from cuelab.environments.threads import stop_if_cancelled
from cuelab.learners.streams import Array

CLOSE = 0.01  # in deviance: a step that gains less ends the search
HOPELESS = 1e30  # the deviance of values that give no prediction


def _expand(
    fitness: Callable[[Array], Fitness], x: Array, steps: Array
) -> tuple[float, Array, Array]:
    """The deviance at the place (1 + sin x) / 2, with its gradient and expected curvature in x.

    The place and one step along each axis run as a single batch.
    """
    stop_if_cancelled()
    place = (1 + np.sin(x)) / 2
    steps = np.where(place > 0.5, -steps, steps)
    found = fitness(np.vstack([place, place + np.diag(steps)]))
    if np.isnan(found.deviance).any():
        return HOPELESS, np.zeros(len(x)), np.eye(len(x))
    slopes = (found.quantities[1:] - found.quantities[0]) / steps[:, None]
    gradient, turned = slopes @ found.score[0], slopes * np.cos(x)[:, None] / 2
    bend = np.diag(np.abs(gradient * np.sin(x)) / 2 + 1e-6)  # of the sine itself
    return (
        float(found.deviance[0]),
        gradient * np.cos(x) / 2,
        (turned * found.information[0]) @ turned.T + bend,
    )


def descend(
    fitness: Callable[[Array], Fitness], start: Array, steps: Array, most: int
) -> tuple[Array, float]:
    """The nearest optimum to `start`, and its deviance. Slopes are measured over `steps`."""
    expand = lru_cache(2)(lambda *x: _expand(fitness, np.array(x), steps))
    seen = [np.inf] * 4

    def stop_if_settled(intermediate_result: Any) -> None:
        seen.append(intermediate_result.fun)
        if 0 < seen[-2] - seen[-1] < CLOSE or seen[-5] - seen[-1] < CLOSE:
            raise StopIteration

    options = {"maxiter": most, "gtol": CLOSE, "initial_trust_radius": 0.3, "max_trust_radius": 1}
    minimize: Any = optimize.minimize  # its stubs lack a callback that takes the result
    found = minimize(
        lambda x: expand(*x)[:2],
        np.arcsin(2 * np.clip(start, 1e-3, 1 - 1e-3) - 1),
        jac=True,
        hess=lambda x: expand(*x)[2],
        method="trust-exact",
        callback=stop_if_settled,
        options=options,
    )
    return (1 + np.sin(found.x)) / 2, float(found.fun)
