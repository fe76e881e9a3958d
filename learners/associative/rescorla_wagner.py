"""Rescorla and Wagner (1972)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.strengths import Associative, Step
from cuelab.learners.learner import Runaway
from cuelab.learners.streams import Array


@attrs.frozen(kw_only=True)
class RescorlaWagner(Associative):
    """All cues that are present learn from one shared error: ΔV = α β (λ − ΣV).

    Parameters
    ----------
    alpha : float or dict
        A cue's salience.
    beta, beta_off : float
        The learning rate, and the rate when the outcome is absent, if that differs.
    start : float or dict
        A cue's strength before any trial.

    Examples
    --------
    >>> import cuelab
    >>> cuelab.Subject(cuelab.RescorlaWagner(alpha=1, beta=0.5)).learn("2A+").probe("A")
    0.75
    """

    source: ClassVar[str] = "Rescorla and Wagner (1972)"

    def change(self, step: Step) -> Array:
        beta = self.rate(step.outcome != 0)
        return np.asarray(step.alpha * (beta * step.error))

    def check_rates(self, alpha: Array, intensity: Array) -> None:
        """A trial multiplies the error by 1 − β Σα, so it shrinks only if β Σα is below 2."""
        beta = self.beta if self.beta_off is None else np.maximum(self.beta, self.beta_off)
        gain = (beta * (alpha @ intensity**2)).max()
        if gain >= 2:
            raise Runaway(
                f"{self.kind} cannot converge on a compound of {len(intensity)} cues: beta times "
                f"the sum of their alphas is {gain:.3g}, and from 2 each trial overshoots by as "
                "much as it corrects, without limit. Lower learner.alpha or learner.beta."
            )
