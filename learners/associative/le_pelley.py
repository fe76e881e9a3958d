"""Le Pelley's (2004) hybrid of Mackintosh's attention and Pearce and Hall's."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.mackintosh_extended import BoundedStrengths, MackintoshExtended
from cuelab.learners.associative.strengths import Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array

LEAST_HALL_ATTENTION = 0.5


class HybridStrengths(BoundedStrengths):
    """Each cue has a second attention, which multiplies all that it learns."""

    learner: "LePelley"

    def begin(self) -> None:
        super().begin()
        self.alpha_hall = self.table(self.learner.alpha_hall)

    def admit(self, new_cues: list[int]) -> bool:
        self.fill(self.alpha_hall, self.learner.alpha_hall, new_cues)
        return super().admit(new_cues)

    def update(self, step: Step, at: Array, share: Array) -> None:
        learner = self.learner
        share = self.emphasis_on_gains(step, share)
        alpha_hall = self.alpha_hall.take(at)
        self.strength.put(at, step.strength + share * alpha_hall * learner.change(step))
        self.alpha.put(at, np.where(share, learner.attend(step), step.alpha))
        self.alpha_hall.put(at, np.where(share, learner.attend_hall(step, alpha_hall), alpha_hall))

    def state(self) -> State:
        alpha_hall = Variable(self.alpha_hall[..., :-1], ["outcome", "cue"])
        return super().state() | {"alpha_hall": alpha_hall}


@attrs.frozen(kw_only=True)
class LePelley(MackintoshExtended):
    """A cue learns fast if it has predicted better than others, and if its outcome is a surprise.

    It is `MackintoshExtended`, with ΔV multiplied by a second attention α_H. After each trial
    α_H ← γ |e| + (1 − γ) α_H, kept in [0.5, 1]. With several outcomes, |e| is summed over those
    on offer.

    Parameters
    ----------
    alpha, alpha_hall : float or dict
        A cue's two attentions at the start: Mackintosh's, and Pearce and Hall's.
    gamma : float
        How fast `alpha_hall` changes.
    beta, beta_off, beta_unreinforced, theta_excitatory, theta_inhibitory, start
        As for `MackintoshExtended`.
    as_palms : bool
        Whether, as in PALMS, α_H follows e with its sign, and outcomes may have any size.
    """

    belief = HybridStrengths
    source: ClassVar[str] = "Le Pelley (2004)"

    alpha_hall: ByCue = number(
        0.9, 0, 1, by_cue=True, initial=True, about="A cue's Pearce-Hall attention at the start."
    )
    gamma: Number = number(0.15, 0, 1, about="How fast the Pearce-Hall attention changes.")

    def attend_hall(self, step: Step, alpha_hall: Array) -> Array:
        """The present cues' `alpha_hall` after a `step`."""
        gamma = shaped(self.gamma, alpha_hall)
        surprise = step.over_outcomes(step.error if self.as_palms else np.abs(step.error))
        alpha_hall = gamma * surprise + (1 - gamma) * alpha_hall
        return np.asarray(alpha_hall.clip(LEAST_HALL_ATTENTION, 1))
