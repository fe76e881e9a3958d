"""What a belief reports: named variables, and what it did over a run of trials."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.learners.trials import Trials


def _names(axes: Sequence[str]) -> tuple[str, ...]:
    return (axes,) if isinstance(axes, str) else tuple(axes)


@attrs.frozen(eq=False)
class Variable:
    """Part of a belief's state, with a name for each axis. Tables and plots are built from these.

    Parameters
    ----------
    values : array
        The first axis is the subject.
    axes : list of str
        The names of the other axes. "cue" and "outcome" are labelled from the design, and any
        other is numbered from 1.
    labels : dict, optional
        Labels for an axis, by its name, in place of those.

    Examples
    --------
    >>> Variable(np.zeros((24, 3, 8)), ["cue", "unit"]).columns
    ('cue', 'unit')
    """

    values: Array
    axes: tuple[str, ...] = attrs.field(default=(), converter=_names)
    labels: Mapping[str, Sequence[str] | Sequence[float]] = attrs.field(factory=dict)

    @property
    def columns(self) -> tuple[str, ...]:
        """A table's name for each axis. Where two have one name, the second is `to_` that."""
        names: list[str] = []
        for axis in self.axes:
            names.append(f"to_{axis}" if axis in names else axis)
        return tuple(names)

    def labels_of(self, index: int, layout: Layout) -> Sequence[str] | Sequence[float]:
        """The labels along one of `axes`, by its `index`."""
        axis = self.axes[index]
        usual = {"cue": layout.cues, "outcome": layout.outcomes}
        length = self.values.shape[index - len(self.axes)]
        return self.labels.get(axis, usual.get(axis, range(1, length + 1)))

    def with_values(self, values: Array) -> "Variable":
        """The same axes over other values, which may have more axes in front."""
        return Variable(values, self.axes, self.labels)


State = dict[str, Variable]


class Trace(NamedTuple):
    """What a belief did over a run of trials. Arrays start `[subject, trial]`."""

    prediction: Array  # [..., outcome]; 0 where none was wanted
    before: Array  # the same for the context alone
    log_evidence: Array  # log P(outcomes | all earlier trials), if the belief says
    state: State  # `[subject, watched trial, ...]`, for the variables that were asked for

    @classmethod
    def blank(cls, trials: Trials) -> "Trace":
        """Zeros, for a belief to fill in."""
        shape = trials.value.shape
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape[:2]), {})
