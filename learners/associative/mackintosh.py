"""Mackintosh (1975)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.strengths import Associative, Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.streams import Array


@attrs.frozen(kw_only=True)
class Mackintosh(Associative):
    """Attention goes to a cue that predicts the outcome better than the others do together.

    ΔV = α β (λ − V), and Δα = θ (|λ − (ΣV − V)| − |λ − V|), with α kept in [0.1, 1].
    With several outcomes, Δα is summed over those on offer.

    Parameters
    ----------
    alpha : float or dict
        A cue's attention at the start.
    theta : float
        How fast attention changes.
    beta, beta_off, start
        As for `RescorlaWagner`.
    """

    source: ClassVar[str] = "Mackintosh (1975)"

    alpha: ByCue = number(
        0.5, 0, 1, by_cue=True, fitted=True, initial=True, about="A cue's attention at the start."
    )
    beta: Number = number(0.3, 0, 1, about="The learning rate.")
    theta: Number = number(0.2, 0, 1, fitted=True, about="How fast attention changes.")

    def change(self, step: Step) -> Array:
        beta = self.rate(step.outcome != 0)
        own_error = step.outcome - step.strength
        return np.asarray(step.alpha * beta * own_error)

    def attend(self, step: Step) -> Array:
        own = step.strength * step.present
        others_error = np.abs(step.error + own)
        own_error = np.abs(step.outcome - own)
        advantage = step.over_outcomes(others_error - own_error)
        return np.asarray(np.clip(step.alpha + shaped(self.theta, advantage) * advantage, 0.1, 1))
