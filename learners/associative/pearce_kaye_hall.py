"""Pearce, Kaye and Hall (1982)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.strengths import Associative, AttentiveStrengths, Step
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


class OpponentStrengths(AttentiveStrengths):
    """Each outcome has an opposite, with strengths of its own, for the times that it is below 0."""

    @property
    def channels(self) -> int:
        return 2 * len(self.layout.outcomes)

    def begin(self) -> None:
        super().begin()
        self.own = slice(len(self.layout.outcomes))
        self.opposite = slice(len(self.layout.outcomes), None)
        self.strength[:, self.opposite] = 0

    def admit(self, new_cues: list[int]) -> bool:
        super().admit(new_cues)
        self.strength[:, self.opposite, new_cues] = 0
        return True

    def predict(self, trial: Presentation) -> Array:
        total = super().predict(trial)
        return np.asarray(total[:, self.own] - total[:, self.opposite])

    def learn(self, trial: Presentation) -> None:
        outcome = np.maximum(np.concatenate([trial.outcome, -trial.outcome], axis=1), 0)
        offered = np.concatenate([trial.offered, trial.offered], axis=1)
        super().learn(Presentation(self.layout, trial.display, outcome, offered, trial.learns))

    def state(self) -> State:
        weight = self.strength[:, self.own, :-1] - self.strength[:, self.opposite, :-1]
        return {
            "weight": Variable(weight, ["outcome", "cue"]),
            "alpha": Variable(self.alpha[:, self.own, :-1], ["outcome", "cue"]),
        }


@attrs.frozen(kw_only=True)
class PearceKayeHall(Associative):
    """Attention goes to a cue whose outcome was a surprise.

    With e = λ − ΣV: ΔV = α β λ if e > 0, and α β_off e if not. Then α ← γ |e| + (1 − γ) α ≤ 1.
    With several outcomes, |e| is summed over those on offer. An outcome below 0 is learned as one
    of the opposite kind, which subtracts from the prediction.

    Parameters
    ----------
    alpha : float or dict
        A cue's attention at the start.
    beta, beta_off : float
        The rates at which a cue gains strength, and loses it.
    gamma : float
        How fast attention changes.
    start : float or dict
        A cue's strength before any trial.
    """

    belief = OpponentStrengths
    grows = True
    source: ClassVar[str] = "Pearce, Kaye and Hall (1982)"

    alpha: ByCue = number(
        0.5, 0, 1, by_cue=True, fitted=True, initial=True, about="A cue's attention at the start."
    )
    beta: Number = number(0.2, 0, 1, about="The rate at which a cue gains strength.")
    beta_off: Number | None = number(0.1, 0, 1, about="The rate at which it loses strength.")
    gamma: Number = number(0.3, 0, 1, fitted=True, about="How fast attention changes.")

    def change(self, step: Step) -> Array:
        error = step.error
        underpredicted = error > 0
        lesson = np.where(underpredicted, step.outcome, error)
        return np.asarray(step.alpha * self.rate(underpredicted) * lesson)

    def attend(self, step: Step) -> Array:
        gamma = shaped(self.gamma, step.alpha)
        surprise = step.over_outcomes(np.abs(step.error))
        return np.asarray(np.minimum(gamma * surprise + (1 - gamma) * step.alpha, 1))
