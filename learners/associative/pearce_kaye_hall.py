"""Pearce, Kaye and Hall (1982)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.attention import AttentionBelief, AttentionTheory
from cuelab.learners.associative.strengths import Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


class OpponentStrengths(AttentionBelief):
    """Once an outcome is below 0, each outcome gains an opposite with strengths of its own."""

    learner: "PearceKayeHall"

    def begin(self) -> None:
        super().begin()
        self.take_saliences()
        self.has_opposites = False
        self.own = slice(len(self.layout.outcomes))
        self.opposite = slice(len(self.layout.outcomes), None)

    def take_saliences(self) -> None:
        self.salience = self.table(self.learner.salience)

    def add_opposites(self) -> None:
        """They start at 0, and would have stayed there on all the trials so far."""
        self.strength = np.concatenate([self.strength, np.zeros(self.strength.shape)], axis=1)
        self.alpha = np.concatenate([self.alpha, self.alpha], axis=1)
        starts = np.arange(0, self.strength.size, self.strength.shape[-1])
        self.rows = starts.reshape(self.subjects, -1, 1)
        self.take_saliences()
        self.has_opposites = True

    def admit(self, new_cues: list[int]) -> bool:
        super().admit(new_cues)
        self.fill(self.salience, self.learner.salience, new_cues)
        self.strength[:, self.opposite, new_cues] = 0
        return True

    def net(self, values: Array) -> Array:
        """Each outcome's `values`, less its opposite's."""
        if not self.has_opposites:
            return values
        return np.asarray(values[:, self.own] - values[:, self.opposite])

    def predict(self, trial: Presentation) -> Array:
        return self.net(super().predict(trial))

    def learn(self, trial: Presentation) -> None:
        if not self.has_opposites and trial.outcome.min() < 0:
            self.add_opposites()
        if self.has_opposites:
            outcome = np.maximum(np.concatenate([trial.outcome, -trial.outcome], axis=1), 0)
            offered = np.concatenate([trial.offered, trial.offered], axis=1)
            trial = Presentation(self.layout, trial.display, outcome, offered, trial.learns)
        super().learn(trial)

    def update(self, step: Step, at: Array, share: Array) -> None:
        share = self.emphasis_on_gains(step, share)
        change = self.salience.take(at) * self.learner.change(step)
        self.strength.put(at, step.strength + share * change)
        self.alpha.put(at, np.where(share, self.learner.attend(step), step.alpha))

    def state(self) -> State:
        return {
            "weight": Variable(self.net(self.strength)[..., :-1], ["outcome", "cue"]),
            "alpha": Variable(self.alpha[:, self.own, :-1], ["outcome", "cue"]),
        }


@attrs.frozen(kw_only=True)
class PearceKayeHall(AttentionTheory):
    """Attention goes to a cue whose outcome was a surprise.

    With e = λ − ΣV and a salience S: ΔV = S α β λ if e > 0, and S α β_off e if not. Then
    α ← γ |e| + (1 − γ) α, up to 1. With several outcomes, |e| is summed over those on offer.
    An outcome below 0 is learned as one of the opposite kind, which subtracts from the prediction.

    Parameters
    ----------
    alpha : float or dict
        A cue's attention at the start.
    salience : float or dict
        A cue's salience, which never changes.
    beta, beta_off : float
        The rates at which a cue gains strength, and loses it.
    gamma : float
        How fast attention changes.
    start : float or dict
        A cue's strength before any trial.
    as_palms : bool
        Whether, as in PALMS, attention may pass 1, a cue still gains when e = 0, and outcomes
        may have any size.
    """

    belief = OpponentStrengths
    source: ClassVar[str] = "Pearce, Kaye and Hall (1982)"

    alpha: ByCue = number(
        0.5, 0, 1, by_cue=True, fitted=True, initial=True, about="A cue's attention at the start."
    )
    salience: ByCue = number(1.0, 0, 1, by_cue=True, about="A cue's salience, which is fixed.")
    beta: Number = number(0.2, 0, 1, about="The rate at which a cue gains strength.")
    beta_off: Number | None = number(0.1, 0, 1, about="The rate at which it loses strength.")
    gamma: Number = number(0.3, 0, 1, fitted=True, about="How fast attention changes.")

    def change(self, step: Step) -> Array:
        error = step.error
        gains = error >= 0 if self.as_palms else error > 0
        lesson = np.where(gains, step.outcome, error)
        return np.asarray(step.alpha * self.rate(gains) * lesson)

    def attend(self, step: Step) -> Array:
        gamma = shaped(self.gamma, step.alpha)
        surprise = step.over_outcomes(np.abs(step.error))
        alpha = gamma * surprise + (1 - gamma) * step.alpha
        return np.asarray(alpha if self.as_palms else np.minimum(alpha, 1))
