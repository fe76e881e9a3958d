"""Van Hamme and Wasserman (1994)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.rescorla_wagner import RescorlaWagner
from cuelab.learners.associative.strengths import Step, Strengths
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Learner
from cuelab.learners.parameters import Number, number, shaped
from cuelab.learners.trials import Presentation


class RevaluedStrengths(Strengths):
    """Strengths that also change for absent cues which a present cue brings to mind."""

    learner: "VanHammeWasserman"

    def begin(self) -> None:
        super().begin()
        layout = self.layout
        every = np.arange(len(layout.displays))
        self.intensity = np.pad(layout.by_cue(every), ((0, 0), (0, 1)))  # [display, cue]
        self.holds = (self.intensity > 0).astype(np.float32)
        self.compounds = np.flatnonzero((layout.sizes > 1) & layout.trained)
        self.partners = self.holds[self.compounds]
        self.seen = np.zeros((self.subjects, len(self.compounds)), bool)

    def learn(self, trial: Presentation) -> None:
        present = self.holds[trial.display]
        reminded_of = (present @ self.partners.T) * self.seen
        expected = reminded_of @ self.partners > 0

        absent_ratio = shaped(self.learner.absent_ratio, self.strength)
        intensity = self.intensity[trial.display, None]
        activity = np.where(intensity, intensity, -absent_ratio * expected[:, None])
        total = self.predict(trial)[..., None]
        outcome, offered = trial.outcome[..., None], trial.offered[..., None]
        step = Step(self.strength, self.alpha * activity, intensity, outcome, total, offered)
        self.strength += self.pace(trial) * self.learner.change(step)
        self.observe(trial)

    def observe(self, trial: Presentation) -> None:
        self.seen |= trial.learns[:, None] & (trial.display[:, None] == self.compounds)


@attrs.frozen(kw_only=True)
class VanHammeWasserman(RescorlaWagner):
    """Rescorla-Wagner, and ΔV = −`absent_ratio` α β (λ − ΣV) for a cue that is expected and absent.

    A cue is expected once it has been met in a compound with one that is present.

    Parameters
    ----------
    absent_ratio : float
        How much an absent cue changes, against a present one.
    alpha, beta, beta_off, start
        As for `RescorlaWagner`.
    """

    belief = RevaluedStrengths
    notices: ClassVar[frozenset[str]] = RescorlaWagner.notices | {"exposure"}
    source: ClassVar[str] = "Van Hamme and Wasserman (1994)"

    absent_ratio: Number = number(
        0.5, 0, 1, fitted=True, about="How much an absent cue changes, against a present one."
    )

    def cost(self, layout: Layout) -> Cost:
        return Learner.cost(self, layout)  # every cue can change on every trial
