"""What the real-time theories share: features have weights, and their sum is a value V(t)."""

from typing import ClassVar, TypeVar

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import Number, number, option
from cuelab.learners.realtime import representations
from cuelab.learners.realtime.representations import Activity
from cuelab.learners.realtime.ticks import Features
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


@attrs.frozen(kw_only=True)
class RealTime(Learner):
    """A theory of V(t) = w · f(t), the discounted outcome that is still to come at time t.

    Parameters
    ----------
    gamma : float
        What an outcome keeps of its value for each second that it lies ahead.
    representation : {"serial-compound", "microstimuli", "presence"}
        How a cue becomes the features f(t).
    step : float
        The seconds in a tick. Every time in the design must be a whole number of ticks.
    microstimuli, width, memory : int, float, float
        How many microstimuli a cue has, how broad each is, and what the memory of the cue's
        onset keeps each second.
    """

    notices: ClassVar[frozenset[str]] = frozenset({"timeline", "intensity", "exposure"})

    gamma: Number = number(
        0.98, 0, 1, usual=(0.8, 1), about="What an outcome keeps of its value for each second."
    )
    representation: str = option(
        "serial-compound", "microstimuli", "presence", about="How a cue is spread over time."
    )
    step: float = number(1.0, 1e-3, 3600, usual=(0.1, 2), shared=True, about="Seconds in a tick.")
    microstimuli: int = number(
        6, 1, 50, whole=True, shared=True, about="How many microstimuli a cue has."
    )
    width: float = number(0.08, 1e-3, 1, shared=True, about="How broad a microstimulus is.")
    memory: float = number(
        0.985, 0, 1, usual=(0.5, 1), shared=True, about="What a cue's memory keeps each second."
    )

    def represent(self, on: int, remembered: int) -> Activity:
        """The features of a cue that is `on` for some ticks, and can be `remembered` for more."""
        if self.representation == "presence":
            return representations.presence(on)
        if self.representation == "serial-compound":
            return representations.serial_compound(on)
        decay = self.memory**self.step
        return representations.microstimuli(remembered, self.microstimuli, self.width, decay)

    def features(self, layout: Layout) -> Features:
        """The features of the cues in `layout`, tick by tick."""
        return Features(layout, self.sees, self.represent, self.step, joined=False)

    @property
    def predicts_weights(self) -> bool:
        return False

    def main_settings(self) -> dict[str, object]:
        settings = super().main_settings()
        if self.representation != "microstimuli":
            del settings["microstimuli"], settings["width"], settings["memory"]
        return settings


Theory = TypeVar("Theory", bound=RealTime)


class Values(Belief[Theory]):
    """Weights as `[subject, outcome, feature]`, and the course of the latest trial."""

    minds_learns = True

    def begin(self) -> None:
        self.features = self.learner.features(self.layout)
        outcomes = len(self.layout.outcomes)
        self.weight = np.zeros((self.subjects, outcomes, len(self.features)))
        ticks = self.features.ticks
        longest = (ticks.last - ticks.first)[self.layout.trained].max(initial=0)
        self.times = (np.arange(longest + 1) * self.learner.step).round(9).tolist()
        self.value = np.zeros((self.subjects, outcomes, len(self.times)))
        self.error = np.zeros(self.value.shape)
        self.adopt(self.learner)

    def each(self, value: Number) -> Array:
        """A parameter's `value` for each subject."""
        return np.full(self.subjects, value, float)

    def predict(self, trial: Presentation) -> Array:
        """The mean of V(t) while the last cue is on."""
        own = self.features.own[trial.display]
        weight = self.weight[np.arange(self.subjects)[:, None], :, own]
        level = self.features.measured[trial.display]
        return np.asarray(np.einsum("sfo,sf->so", weight, level))

    def observe(self, trial: Presentation) -> None:
        """Time passes and nothing comes, which these theories cannot tell from an omission."""
        self.learn(trial)

    def state(self) -> State:
        by_cue = np.add.reduceat(
            self.weight * self.features.typical, self.features.first_of_cue, axis=-1
        )
        return {
            "weight": Variable(by_cue, ["outcome", "cue"]),
            "value": Variable(self.value, ["outcome", "time"], {"time": self.times}),
            "error": Variable(self.error, ["outcome", "time"], {"time": self.times}),
        }
