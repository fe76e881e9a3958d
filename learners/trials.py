"""Trials as arrays: the form in which beliefs take them."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.protocols.timing import Display


class Stage(NamedTuple):
    """All that a learner is told about a phase."""

    name: str = "training"
    role: str = "training"


@attrs.frozen(eq=False, kw_only=True)
class Trials:
    """A run of trials for a batch of subjects. Arrays start `[subject, trial]`."""

    display: Array  # which of the layout's displays is shown
    value: Array  # [..., outcome]: how much of each comes, in standard units
    teaches: Array  # whether the subject is told the outcome, and learns
    observes: Array  # whether the subject meets the cues with no outcome at all
    measured: Array  # whether a prediction is wanted, before any feedback
    baseline: Array  # the display of the context alone, if its prediction is wanted too, or -1
    offered: Array  # [..., outcome]: the answers on offer
    pause: Array  # the seconds that pass before the trial
    stages: Sequence[Stage]  # [trial]
    watched: Array  # [trial]: whether the belief's state is wanted after it

    @classmethod
    def one(cls, trial: "Presentation", *, teaches: bool) -> "Trials":
        """A single trial, which either teaches or is only measured."""
        shape = (len(trial.display), 1)
        return cls(
            display=trial.display[:, None],
            value=trial.outcome[:, None],
            teaches=trial.learns[:, None] & teaches,
            observes=np.zeros(shape, bool),
            measured=np.full(shape, not teaches),
            baseline=np.full(shape, -1),
            offered=trial.offered[:, None],
            pause=np.zeros(shape),
            stages=[Stage()],
            watched=np.zeros(1, bool),
        )

    @classmethod
    def joined(cls, runs: Sequence["Trials"]) -> "Trials":
        """Runs of trials, one after another."""
        arrays = {}
        for name in _BY_SUBJECT:
            arrays[name] = np.concatenate([getattr(run, name) for run in runs], axis=1)
        stages = [stage for run in runs for stage in run.stages]
        return cls(**arrays, stages=stages, watched=np.concatenate([run.watched for run in runs]))

    def columns(self, chosen: Array) -> "Trials":
        """The `chosen` trials, of every subject."""
        arrays = {name: getattr(self, name)[:, chosen] for name in _BY_SUBJECT}
        stages = [self.stages[column] for column in chosen]
        return Trials(**arrays, stages=stages, watched=self.watched[chosen])

    def in_rows(self, rows: Array) -> "Trials":
        """The same trials for another layout, in which the displays have these `rows`."""
        baseline = np.where(self.baseline < 0, -1, rows[self.baseline])
        return attrs.evolve(self, display=rows[self.display], baseline=baseline)

    @property
    def changes_anything(self) -> bool:
        """Whether a belief could be any different after these trials."""
        return bool(self.teaches.any() or self.observes.any() or self.pause.any())

    def __len__(self) -> int:
        return len(self.stages)


_BY_SUBJECT = [name for name in attrs.fields_dict(Trials) if name not in ("stages", "watched")]


class Presentation:
    """One trial, as a batch of subjects meets it. Each subject may be shown something else.

    Parameters
    ----------
    layout : Layout
        The cues and displays of the design.
    display : array
        `[subject]`: which of the layout's displays is shown.
    outcome : array
        `[subject, outcome]`: how much of each outcome comes, where 1 is a standard one.
        It is 0 until the subject has made its prediction.
    offered : array
        `[subject, outcome]`: whether each outcome is among the answers on offer.
    learns : array
        `[subject]`: who learns from the trial. The others are put back as they were.
    """

    __slots__ = ("display", "layout", "learns", "offered", "outcome")

    def __init__(
        self, layout: Layout, display: Array, outcome: Array, offered: Array, learns: Array
    ) -> None:
        self.layout = layout
        self.display = display
        self.outcome = outcome
        self.offered = offered
        self.learns = learns

    @property
    def cues(self) -> Array:
        """`[subject, cue]`: 1 for a cue that is present, or its intensity, and 0 for the others."""
        return self.layout.by_cue(self.display)

    @property
    def context(self) -> Array:
        """`[subject, cue]`: whether a cue is the context, which is among `cues` too."""
        column = self.layout.contexts[self.display]
        return np.asarray(column[:, None] == np.arange(len(self.layout.cues)))

    @property
    def displays(self) -> list[Display]:
        """What each subject is shown, with its `timeline`."""
        return [self.layout.displays[row] for row in self.display]
