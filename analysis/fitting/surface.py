"""A log likelihood as the estimators see it, and its slopes.

Every free parameter is scaled to run from 0 to 1 over its range. A *set* is one value for each.
"""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.learners.streams import Array

IMPOSSIBLE = -1e12  # the log likelihood of a term for which the learner makes no prediction


def run_starts(numbers: Array) -> Array:
    """Where each run of equal `numbers` starts."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))


class Slopes(NamedTuple):
    """Each independent term of a log likelihood at some sets, and its gradient."""

    terms: Array  # [set, ..., term]
    gradients: Array  # [set, ..., parameter, term]

    @property
    def information(self) -> Array:
        """`[set, ..., parameter, parameter]`: Fisher's, as the gradients' outer product."""
        return np.asarray(self.gradients @ self.gradients.swapaxes(-1, -2))


@attrs.frozen(eq=False)
class Surface:
    """A log likelihood, as a sum of independent terms that each belong to one subject.

    Parameters
    ----------
    terms : callable
        Takes `[set, ..., parameter]` and gives `[set, ..., term]`.
    subject : array
        `[term]`: whose it is. Subjects are numbered from 0, and their terms lie together.
    steps : array
        `[parameter]`: the distance over which its slope is measured.
    """

    terms: Callable[[Array], Array]
    subject: Array
    steps: Array

    def by_subject(self, terms: Array) -> Array:
        """Sum `terms[..., term]` into `[..., subject]`."""
        return np.asarray(np.add.reduceat(terms, run_starts(self.subject), axis=-1))

    def __call__(self, sets: Array) -> Array:
        """`[set, subject]`: the log likelihood of each subject's responses under `sets`."""
        return self.by_subject(self.terms(sets))

    def of_each(self, copies: list[Array]) -> Array:
        """The terms of several `copies` of some sets, which run as one batch."""
        terms = self.terms(np.concatenate(copies))
        return terms.reshape(len(copies), -1, *terms.shape[1:])

    def slopes(self, sets: Array) -> Slopes:
        """The terms at `sets`, and their gradients by a step towards the middle of each range."""
        steps = np.where(sets > 0.5, -self.steps, self.steps)
        stepped = [sets + steps * axis for axis in np.eye(len(self.steps))]
        terms = self.of_each([sets, *stepped])
        rises = np.moveaxis(terms[1:] - terms[0], 0, -2)
        rises[np.abs(rises) > -IMPOSSIBLE / 2] = 0
        return Slopes(terms[0], rises / steps[..., None])
