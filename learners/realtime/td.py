"""Temporal-difference learning (Sutton and Barto, 1990)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.learner import RUNAWAY, Cost, Runaway
from cuelab.learners.parameters import ByCue, Number, number
from cuelab.learners.realtime.values import RealTime, Values
from cuelab.learners.trials import Presentation


class TracedValues(Values["TD"]):
    """Values that learn through eligibility traces, which each trial starts afresh."""

    def adopt(self, learner: "TD") -> None:
        self.learner = learner
        self.alpha = np.ascontiguousarray(self.by_cue(learner.alpha)[:, self.features.cue])
        self.gamma = self.each(learner.gamma) ** learner.step
        self.decay = self.each(learner.trace_decay) ** learner.step
        self._check_rates()

    def _check_rates(self) -> None:
        """A tick multiplies the error by 1 − Σ α f², so it shrinks only if that sum is below 2."""
        ticks = self.features.ticks
        total = np.cumsum(np.r_[0, self.alpha.max(axis=0)[ticks.feature] * ticks.level**2])
        gain = np.diff(total[ticks.start])
        trained = np.repeat(self.layout.trained, ticks.last - ticks.first + 2)
        if gain[trained].max(initial=0) > 2 - 1e-9:
            raise Runaway(
                "td cannot converge on this design: the alphas of cues that are on together sum "
                f"to {gain[trained].max():.3g}, and from 2 each trial overshoots by as much as it "
                "corrects. Lower learner.alpha, or use kalman-td."
            )

    def learn(self, trial: Presentation) -> None:
        from cuelab.learners.realtime.kernels import td_trial

        features = self.features
        largest = td_trial(
            features.ticks,
            features.own,
            features.sizes,
            (trial.learns.copy(), trial.display.copy(), trial.outcome.copy()),
            (self.alpha, self.gamma, self.decay),
            (self.weight, self.value, self.error),
            np.empty(len(features)),
        )
        if largest > RUNAWAY:
            raise Runaway("the values of td grow without limit here. Lower learner.alpha.")


@attrs.frozen(kw_only=True)
class TD(RealTime):
    """Each moment's value learns to predict the next moment's outcome and value.

    In each tick, with V(t) = w · f(t), an outcome r and eligibility traces z:

        δ = r(t) + γ V(t) − V(t − 1)
        w ← w + α δ z
        z ← max(γ λ z, f(t))

    Parameters
    ----------
    alpha : float or dict
        α, a cue's learning rate.
    trace_decay : float
        λ, what an eligibility trace keeps each second, besides γ. With 0 there are no traces.
    gamma : float
        γ, what an outcome keeps of its value for each second that it lies ahead.
    representation : {"serial-compound", "microstimuli", "presence"}
        How a cue becomes the features f(t).
    step : float
        The seconds in a tick.
    microstimuli, width, memory : int, float, float
        How many microstimuli a cue has, how broad each is, and what the memory of the cue's
        onset keeps each second.

    Examples
    --------
    >>> import cuelab
    >>> subject = cuelab.Subject(TD()).learn("20A+").learn("4B>A-")
    >>> round(subject.probe("B"), 1)
    0.2
    """

    kind: ClassVar[str] = "td"
    source: ClassVar[str] = "Sutton and Barto (1990)"
    belief = TracedValues

    alpha: ByCue = number(0.2, 0, 1, by_cue=True, fitted=True, about="A cue's learning rate.")
    trace_decay: Number = number(0.9, 0, 1, about="What an eligibility trace keeps each second.")

    def cost(self, layout: Layout) -> Cost:
        features = self.features(layout)
        ticks = features.ticks
        length = ticks.last - ticks.first + 1
        outcomes = len(layout.outcomes)
        memory = 16.0 * outcomes * (len(features) + length.max())
        work = (length + ticks.wait) * (15 + 1.5 * features.sizes)
        return Cost(memory, 50 + outcomes * float(work.mean()))
