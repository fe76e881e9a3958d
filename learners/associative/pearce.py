"""The configural model of Pearce (1987, 1994)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.patterns import Patterns, most_patterns
from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Learner
from cuelab.learners.parameters import Number, number, shaped
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


class ConfiguralUnits(Belief["Pearce"]):
    """A unit for each pattern that is trained, with strengths `[subject, pattern, outcome]`."""

    minds_learns = True

    def begin(self) -> None:
        self.patterns = Patterns(self.layout, self.learner.kind)
        self.units = _unit_length(self.patterns.intensity, axis=0)  # [cue, pattern]
        self.inputs = _unit_length(self.layout.intensity, axis=1)  # [display, slot]
        self.strength = np.zeros((self.subjects, len(self.patterns), len(self.layout.outcomes)))

    def predict(self, trial: Presentation) -> Array:
        cues = self.layout.members[trial.display]
        cosine = self.inputs[trial.display, None] @ self.units[cues]  # [subject, 1, pattern]
        similarity = cosine ** shaped(self.learner.specificity, cosine)
        return np.asarray((similarity @ self.strength)[:, 0])

    def learn(self, trial: Presentation) -> None:
        error = trial.outcome - self.predict(trial)
        beta = shaped(self.learner.beta, error)
        if self.learner.beta_off is not None:
            beta = np.where(trial.outcome != 0, beta, shaped(self.learner.beta_off, error))
        own_unit = np.arange(self.subjects), self.patterns.of_display[trial.display]
        self.strength[own_unit] += beta * error * trial.learns[:, None]

    def state(self) -> State:
        labels = {"pattern": self.patterns.names}
        return {"strength": Variable(self.strength, ["pattern", "outcome"], labels)}


def _unit_length(vectors: Array, axis: int) -> Array:
    length = np.linalg.norm(vectors, axis=axis, keepdims=True)
    return np.asarray(vectors / np.where(length > 0, length, 1))


@attrs.frozen(kw_only=True)
class Pearce(Learner):
    """A whole pattern of cues gains strength, and lends it to patterns that are like it.

    A pattern p predicts V(p) = Σ_q s(p, q) E_q, where s(p, q) = (p·q / |p| |q|)^d.
    Only the trial's own pattern learns: ΔE_p = β (λ − V(p)).

    Parameters
    ----------
    beta, beta_off : float
        The learning rate, and the rate when the outcome is absent, if that differs.
    specificity : float
        d. The higher it is, the less one pattern generalises to another.

    Examples
    --------
    >>> import cuelab
    >>> rat = cuelab.Subject("pearce").learn("50A+")
    >>> round(rat.probe("A"), 2), round(rat.probe("AB"), 2)
    (1.0, 0.5)
    """

    belief = ConfiguralUnits
    source: ClassVar[str] = "Pearce (1994)"

    beta: Number = number(0.2, 0, 1, fitted=True, about="The learning rate.")
    beta_off: Number | None = number(None, 0, 1, about="The rate when the outcome is absent.")
    specificity: Number = number(
        2.0, 1, 100, usual=(1, 10), fitted=True, about="More makes patterns generalise less."
    )

    def cost(self, layout: Layout) -> Cost:
        size = most_patterns(layout) * (int(layout.sizes.max()) + len(layout.outcomes))
        return Cost(16.0 * size, 300.0 + 4 * size)
