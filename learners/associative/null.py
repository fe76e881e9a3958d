"""The learner that learns nothing."""

import attrs

from cuelab.learners.belief import Belief
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import ByCue, number
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


class FixedStrengths(Belief["Null"]):
    """A compound predicts the sum of its cues' strengths, which never change."""

    minds_learns = True

    def begin(self) -> None:
        start = self.by_cue(self.learner.start)
        self.strength = start[:, None].repeat(len(self.layout.outcomes), axis=1)

    def predict(self, trial: Presentation) -> Array:
        prediction: Array = (self.strength * trial.cues[:, None]).sum(axis=-1)
        return prediction

    def learn(self, trial: Presentation) -> None:
        pass

    def state(self) -> State:
        return {"weight": Variable(self.strength, ["outcome", "cue"])}


@attrs.frozen(kw_only=True)
class Null(Learner):
    """Learns nothing. It is the baseline for tests and fits.

    Parameters
    ----------
    start : float or dict
        The strength that a cue keeps.
    """

    belief = FixedStrengths

    start: ByCue = number(
        0.0, usual=(-1, 1), by_cue=True, initial=True, about="The strength that a cue keeps."
    )
