"""A hierarchical likelihood: each subject's own parameters are integrated out.

A subject stands at a standard normal deviate z in each parameter's distribution, and

    L(set) = ∫ L(responses | set, z) φ(z) dz.

The integral is by adaptive Gauss-Hermite quadrature, about each subject's most probable z.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from cuelab.analysis.fitting.surface import IMPOSSIBLE
from cuelab.learners.streams import Array

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
LONGEST_STEP = 1.5  # in z
WIDEST = 1.2  # the most SD of a subject's z, which before any data is 1
CENTRING_STEPS = 6


class Hierarchy:
    """The likelihood of a population's parameters.

    Parameters
    ----------
    given : callable
        Takes `sets[set, parameter]` and `deviates[set, subject, spread]`, and gives each subject's
        log likelihood as `[set, subject]`.
    subjects, spreads : int
        How many subjects there are, and in how many parameters they differ.

    Attributes
    ----------
    modes : array
        `[subject, spread]`: the most probable z, under the set that it was last centred on.
    axes : array
        `[subject, axis, spread]`: the principal axes of z's posterior there, each one SD long.
    """

    def __init__(self, given: Callable[[Array, Array], Array], subjects: int, spreads: int) -> None:
        self.given = given
        self.modes = np.zeros((subjects, spreads))
        self.axes = np.tile(np.eye(spreads), (subjects, 1, 1))

    def _log_joint(self, sets: Array, modes: Array, axes: Array, offsets: Array) -> Array:
        """`[offset, set, subject]`: log L + log φ, at `offsets[offset, axis]` from the modes."""
        deviates = modes + np.einsum("oa,nsaz->onsz", offsets, axes)
        every = self.given(np.tile(sets, (len(offsets), 1)), np.concatenate(deviates))
        return np.asarray(every.reshape(deviates.shape[:-1]) - (deviates**2).sum(axis=-1) / 2)

    def _newton(self, sets: Array) -> tuple[Array, Array]:
        """The modes and axes under each set, by one step of Newton's method from the last ones."""
        spreads = self.modes.shape[1]
        unit = np.eye(spreads)
        pairs = list(combinations(range(spreads), 2))
        offsets = np.array(
            [np.zeros(spreads), *unit, *-unit, *(unit[i] + unit[j] for i, j in pairs)]
        )
        axes = np.broadcast_to(self.axes, (len(sets), *self.axes.shape))
        heights = np.moveaxis(self._log_joint(sets, self.modes, axes, offsets), 0, -1)
        # A node at which the learner runs away must push the mode off, but not without limit.
        possible = heights > IMPOSSIBLE / 2
        lowest = np.where(possible, heights, heights.max(-1, keepdims=True)).min(-1, keepdims=True)
        heights = np.where(possible, heights, lowest - 10)
        rises = heights[..., 1:] - heights[..., :1]
        up, down, both = np.split(rises, [spreads, 2 * spreads], axis=-1)

        curvature = -(up + down)[..., None] * unit
        for pair, (i, j) in enumerate(pairs):
            curvature[..., i, j] = curvature[..., j, i] = up[..., i] + up[..., j] - both[..., pair]
        to_axes = np.linalg.inv(self.axes)
        gradient = to_axes @ (up - down)[..., None] / 2
        precisions, directions = np.linalg.eigh(to_axes @ curvature @ to_axes.swapaxes(-1, -2))
        sds = np.clip(precisions, WIDEST**-2, 1e10) ** -0.5
        columns = directions * sds[..., None, :]
        step = (columns @ columns.swapaxes(-1, -2) @ gradient)[..., 0]
        step /= np.maximum(np.linalg.norm(step, axis=-1, keepdims=True) / LONGEST_STEP, 1)
        return self.modes + step, columns.swapaxes(-1, -2)

    def centre(self, best: Array) -> None:
        """Find each subject's mode under the set `best`, which is where other sets start from."""
        for done in range(CENTRING_STEPS):
            modes, axes = self._newton(best[None])
            # Half steps cannot swing to and fro about a kink.
            self.modes += (modes[0] - self.modes) * (1 if done < 2 else 0.5)
            self.axes = axes[0]

    def sample(self, sets: Array, rng: np.random.Generator) -> Array:
        """`[set, subject, spread]`: a draw from the posterior of z under each of the `sets`."""
        distinct, source = np.unique(sets, axis=0, return_inverse=True)
        modes, axes = self._newton(distinct)
        normal = rng.standard_normal(modes[source].shape)
        return np.asarray(modes[source] + np.einsum("nsa,nsaz->nsz", normal, axes[source]))

    def __call__(self, sets: Array) -> Array:
        """`[set, subject]`: the log likelihood under `sets`.

        The integral is taken as the product of those along the axes, so that its cost grows only
        in step with their number.
        """
        modes, axes = self._newton(sets)
        spreads = self.modes.shape[1]
        outer = np.delete(NODES, len(NODES) // 2)
        offsets = np.vstack([np.zeros(spreads), np.kron(np.eye(spreads), outer[:, None])])
        heights = self._log_joint(sets, modes, axes, offsets)
        peak = heights[0]
        rises = heights[1:].reshape(spreads, len(outer), *peak.shape) - peak
        rises = np.insert(rises, len(NODES) // 2, 0, axis=1)
        log_weights = np.log(WEIGHTS / WEIGHTS.sum()) + NODES**2 / 2
        along = np.logaddexp.reduce(rises + log_weights[:, None, None], axis=1)
        # Had the mode been missed, every axis would count the same gain again.
        gains = rises.max(axis=1)
        total = peak + along.sum(axis=0) - gains.sum(axis=0) + gains.max(axis=0)
        return np.asarray(np.maximum(total + np.linalg.slogdet(axes)[1], IMPOSSIBLE))
