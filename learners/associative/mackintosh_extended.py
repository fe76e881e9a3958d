"""Mackintosh's theory, as Le Pelley (2004) extended it."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.attention import AttentionBelief, AttentionTheory
from cuelab.learners.associative.strengths import Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError

LEAST_ATTENTION = 0.05


class BoundedStrengths(AttentionBelief):
    """Strengths that lie between −1 and 1, and the attention that each cue gets."""

    def update(self, step: Step, at: Array, share: Array) -> None:
        super().update(step, at, self.emphasis_on_gains(step, share))


@attrs.frozen(kw_only=True)
class MackintoshExtended(AttentionTheory):
    """Mackintosh's attention, with one error e = λ − ΣV that all cues share.

    With O = ΣV − V for the other cues, and α kept in [0.05, 1]:

    - if e > 0, ΔV = α β (1 − V) e, and Δα = θ_E (|λ − O| − |λ − V|);
    - if e < 0, ΔV = α β_off (1 + V) e, and Δα = θ_I (|e − O| − |e − V|).

    With several outcomes, Δα is summed over those on offer.

    Parameters
    ----------
    alpha : float or dict
        A cue's attention at the start.
    beta, beta_off : float
        The rates at which a cue gains strength, and loses it.
    beta_unreinforced : float, optional
        The rate of a gain on a trial with no outcome, as an inhibitor makes, if it is not `beta`.
    theta_excitatory, theta_inhibitory : float
        How fast attention changes when the outcome is more than was expected, and less.
    start : float or dict
        A cue's strength before any trial.
    as_palms : bool
        Whether outcomes may have any size, as in PALMS.
    """

    source: ClassVar[str] = "Le Pelley (2004), after Mackintosh (1975)"

    alpha: ByCue = number(
        0.9, 0, 1, by_cue=True, fitted=True, initial=True, about="A cue's attention at the start."
    )
    beta: Number = number(0.3, 0, 1, about="The rate at which a cue gains strength.")
    beta_off: Number | None = number(0.1, 0, 1, about="The rate at which it loses strength.")
    beta_unreinforced: Number | None = number(
        None, 0, 1, about="The rate of a gain on a trial with no outcome, if it is not beta."
    )
    theta_excitatory: Number = number(
        0.3, 0, 1, fitted=True, about="How fast attention changes after too much of the outcome."
    )
    theta_inhibitory: Number = number(
        0.1, 0, 1, about="How fast attention changes after too little of the outcome."
    )

    @property
    def belief(self) -> type[BoundedStrengths]:
        return BoundedStrengths

    def change(self, step: Step) -> Array:
        error = step.error
        gains = error > 0
        beta = self.rate(gains)
        if self.beta_unreinforced is not None:
            unreinforced = gains & (step.outcome == 0)
            beta = np.where(unreinforced, shaped(self.beta_unreinforced, beta), beta)
        room = 1 - np.sign(error) * step.strength
        return np.asarray(step.alpha * room * (beta * error))

    def attend(self, step: Step) -> Array:
        error = step.error
        excitatory = shaped(self.theta_excitatory, error) * (error > 0)
        inhibitory = shaped(self.theta_inhibitory, error) * (error < 0)
        target = np.where(error > 0, step.outcome, error)
        own = step.strength * step.present
        others = step.total - own
        advantage = np.abs(target - others) - np.abs(target - own)
        alpha = step.alpha + step.over_outcomes((excitatory + inhibitory) * advantage)
        return np.asarray(alpha.clip(LEAST_ATTENTION, 1))

    def check_outcome(self, value: float) -> None:
        if value < 0:
            raise InputError(
                f"{self.kind} has no outcomes below 0, and would take one for an omission. Give "
                "the opposite outcome a name, as in A>(reward) / B>(shock), or use "
                "learner.kind=pearce-kaye-hall."
            )
        super().check_outcome(value)
