"""MLAB, the model of the PALMS paper (Fixman, Abati, Jimenez, Lim and Mondragón)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.attention import AttentionBelief, AttentionTheory
from cuelab.learners.associative.strengths import Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.streams import Array

LEAST_ATTENTION = 0.05


class AttentionFirst(AttentionBelief):
    """Attention changes first, and the cue learns with its new attention."""

    learner: "MLAB"

    def begin(self) -> None:
        super().begin()
        self.first_alpha = self.alpha.copy()

    def admit(self, new_cues: list[int]) -> bool:
        self.fill(self.first_alpha, self.learner.alpha, new_cues)
        return super().admit(new_cues)

    def update(self, step: Step, at: Array, share: Array) -> None:
        alpha = self.learner.attention(step, self.first_alpha.take(at))
        self.alpha.put(at, np.where(share, alpha, step.alpha))
        change = self.learner.change(attrs.evolve(step, alpha=alpha))
        self.strength.put(at, step.strength + share * change)


@attrs.frozen(kw_only=True)
class MLAB(AttentionTheory):
    """Rescorla-Wagner, with an attention that fades with exposure and is restored by errors.

    With e = λ − ΣV, and α₀ the cue's attention at the start: first α ← (1 − d) α + α₀ V e if the
    outcome comes, and (1 − d) α − α₀ V e if not, kept in [0.05, 1]. Then ΔV = α β e.
    With several outcomes, the second term is summed over those on offer.

    Parameters
    ----------
    alpha : float or dict
        A cue's attention at the start.
    beta, beta_off : float
        The learning rate, and the rate when the outcome is absent.
    decay : float
        d: the share of its attention that a cue loses each time that it is shown.
    start : float or dict
        A cue's strength before any trial.
    as_palms : bool
        Whether outcomes may have any size, as in PALMS.
    """

    belief = AttentionFirst
    source: ClassVar[str] = "Fixman, Abati, Jimenez, Lim and Mondragón"

    alpha: ByCue = number(
        0.2, 0, 1, by_cue=True, fitted=True, initial=True, about="A cue's attention at the start."
    )
    beta_off: Number | None = number(0.4, 0, 1, about="The rate when the outcome is absent.")
    decay: Number = number(0.05, 0, 1, about="The share of attention that a cue loses on a trial.")

    def attention(self, step: Step, first_alpha: Array) -> Array:
        """The alpha with which the present cues learn on a `step`."""
        sign = np.where(step.outcome != 0, 1, -1)
        boost = step.over_outcomes(sign * step.error * step.strength * step.present)
        alpha = (1 - shaped(self.decay, boost)) * step.alpha + first_alpha * boost
        return np.asarray(alpha.clip(LEAST_ATTENTION, 1))

    def change(self, step: Step) -> Array:
        beta = self.rate(step.outcome != 0)
        return np.asarray(step.alpha * (beta * step.error))
