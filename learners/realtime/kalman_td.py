"""Kalman temporal-difference learning (Gershman, 2015)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost
from cuelab.learners.parameters import Number, number, option
from cuelab.learners.realtime.ticks import Features
from cuelab.learners.realtime.values import RealTime, Values
from cuelab.learners.trials import Presentation
from cuelab.protocols.errors import InputError

MOST_FEATURES = 2_000  # their covariance takes 32 MB for each subject


class UncertainValues(Values["KalmanTD"]):
    """Weights with a covariance, which all outcomes share."""

    def begin(self) -> None:
        super().begin()
        prior = self.each(self.learner.prior_variance)
        self.covariance = prior[:, None, None] * np.eye(len(self.features))
        self.latest_tick = np.full(self.subjects, -1)

    def adopt(self, learner: "KalmanTD") -> None:
        self.learner = learner
        self.gamma = self.each(learner.gamma) ** learner.step
        self.drift = self.each(learner.drift_variance) * learner.step
        self.noise_variance = self.each(learner.noise_variance) * learner.step

    def learn(self, trial: Presentation) -> None:
        from cuelab.learners.realtime.kernels import kalman_td_trial

        kalman_td_trial(
            self.features.ticks,
            self.features.joined,
            (trial.learns.copy(), trial.display.copy(), trial.outcome.copy()),
            (self.gamma, self.drift, self.noise_variance),
            (self.weight, self.value, self.error),
            self.covariance,
            self.latest_tick,
            np.empty(len(self.features)),
        )


@attrs.frozen(kw_only=True)
class KalmanTD(RealTime):
    """A Kalman filter over the weights of temporal-difference learning.

    In each tick, with an outcome r, weights w and their covariance C:

        h = f(t − 1) − γ f(t)
        δ = r(t) − h · w
        C ← C + q I
        k = C h / (h · C h + s)
        w ← w + k δ
        C ← C − k (C h)ᵀ

    Parameters
    ----------
    prior_variance : float
        How uncertain each weight is at the start.
    drift_variance : float
        q, how much each weight is thought to change in a second.
    noise_variance : float
        s, the noise in a second's outcome.
    joined : bool
        Whether trials run together into one stream, as in Gershman's code. A cue's onset out of
        nothing is then evidence against its value, which about halves every prediction.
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
    >>> subject = cuelab.Subject(KalmanTD()).learn("10AB+")
    >>> subject.probe("B") > subject.learn("10A+").probe("B")
    True
    """

    kind: ClassVar[str] = "kalman-td"
    source: ClassVar[str] = "Gershman (2015)"
    belief = UncertainValues

    prior_variance: Number = number(
        1.0, 1e-6, 1e3, usual=(0.05, 5), initial=True, about="A weight's uncertainty at the start."
    )
    drift_variance: Number = number(
        0.01, 0, 1e3, usual=(0, 0.1), about="How much a weight is thought to change in a second."
    )
    noise_variance: Number = number(
        0.1, 1e-4, 1e3, usual=(0.01, 2), fitted=True, about="The noise in a second's outcome."
    )
    joined: bool = option(False, True, about="Trials run together, as in Gershman's code.")

    def features(self, layout: Layout) -> Features:
        features = Features(layout, self.sees, self.represent, self.step, joined=self.joined)
        if len(features) > MOST_FEATURES:
            raise InputError(
                f"kalman-td would have {len(features):,} features on this design, and the limit "
                f"is {MOST_FEATURES:,}. Raise learner.step, set learner.representation=presence, "
                "or use td."
            )
        return features

    def cost(self, layout: Layout) -> Cost:
        features = self.features(layout)
        ticks = features.ticks
        length = ticks.last - ticks.first + 1
        size = len(features)
        linked = size  # only the rows of the covariance that training links are ever rewritten
        if layout.cues and not self.joined:
            linked = size * max(map(len, layout.clusters)) // len(layout.cues)
        memory = 8.0 * size**2 + 16 * len(layout.outcomes) * (size + length.max())
        in_a_tick = 40 + size * (3 + len(layout.outcomes) + 0.2 * linked)
        return Cost(memory, float((length + ticks.wait).mean()) * in_a_tick)
