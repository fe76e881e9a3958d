"""What HeiDI and the comparator share: each stimulus, cue or outcome, is linked to each other."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import ByCue, Number, number
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation
from cuelab.protocols.errors import InputError
from cuelab.protocols.timing import Display


@attrs.frozen(kw_only=True)
class Linking(Learner):
    """A theory in which an outcome is one more stimulus, and all stimuli become linked.

    Parameters
    ----------
    alpha : float or dict
        A cue's salience.
    alpha_outcome : float
        The salience of a standard outcome.
    """

    notices: ClassVar[frozenset[str]] = frozenset({"intensity", "exposure"})
    most_stimuli: ClassVar[int]

    alpha: ByCue = number(
        0.4, 0, 1, usual=(0.01, 0.7), by_cue=True, fitted=True, about="A cue's salience."
    )
    alpha_outcome: Number = number(
        0.4, 0, 1, usual=(0.01, 0.7), fitted=True, about="The salience of a standard outcome."
    )

    @property
    def predicts_weights(self) -> bool:
        return False

    def check_outcome(self, value: float) -> None:
        if value < 0:
            raise InputError(
                f"{self.kind} has no outcomes below 0, such as {value:g}: a stimulus is present "
                "or absent. Give the opposite outcome a name of its own, or use rescorla-wagner."
            )
        super().check_outcome(value)

    def layout(
        self, displays: Sequence[Display], outcomes: Sequence[str], *, roomy: bool = False
    ) -> Layout:
        layout = super().layout(displays, outcomes, roomy=roomy)
        stimuli = len(layout.column) + len(outcomes)
        if stimuli > self.most_stimuli:
            raise InputError(
                f"{self.kind} links every stimulus to every other, and has room for "
                f"{self.most_stimuli:,} cues and outcomes. This design has {stimuli:,}. "
                "Use fewer, or use rescorla-wagner."
            )
        return layout


Theory = TypeVar("Theory", bound=Linking)


class Links(Belief[Theory]):
    """Links as `[subject, source, target]`. The stimuli are the cues, and then the outcomes."""

    minds_learns = True

    def begin(self) -> None:
        cues = len(self.layout.cues)
        stimuli = cues + len(self.layout.outcomes)
        self.cues = slice(cues)
        self.outcomes = slice(cues, None)
        self.link = np.zeros((self.subjects, stimuli, stimuli))
        self.alpha = np.empty((self.subjects, stimuli))
        self.adopt(self.learner)

    def adopt(self, learner: Theory) -> None:
        self.learner = learner
        self.alpha[:, self.cues] = self.by_cue(learner.alpha)
        self.alpha[:, self.outcomes].T[:] = learner.alpha_outcome

    def intensities(self, trial: Presentation) -> Array:
        """`[subject, stimulus]`: how intense each stimulus is, and 0 if it is absent."""
        return np.concatenate([trial.cues, trial.outcome], axis=1)

    @abstractmethod
    def associate(self, trial: Presentation, targets: slice) -> None:
        """Change the links to `targets`, for the subjects who learn from `trial`."""

    def learn(self, trial: Presentation) -> None:
        self.associate(trial, slice(None))

    def observe(self, trial: Presentation) -> None:
        """The outcome is not known to be absent, so only the links to cues change."""
        self.associate(trial, self.cues)

    def state(self) -> State:
        names = [*self.layout.cues, *self.layout.outcomes]
        labels = {"source": names, "target": names}
        return {"link": Variable(self.link, ["source", "target"], labels)}
