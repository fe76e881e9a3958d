"""The sometimes-competing retrieval model of Stout and Miller (2007)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.links import Linking, Links
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost
from cuelab.learners.parameters import Number, number, shaped
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation


class ComparedLinks(Links["Comparator"]):
    """Links that are learned without competition, and a switch `[subject, i, k, j]` for each way
    from i to j through a comparator k."""

    def begin(self) -> None:
        super().begin()
        stimuli = self.link.shape[1]
        self.distinct = 1 - np.eye(stimuli)
        self.switch = np.full((self.subjects, stimuli, stimuli, stimuli), -1.0)

    def _paths(self) -> Array:
        """`[subject, i, k, j]`: V_ik V_kj, and 0 for a path that comes back to i."""
        return np.asarray(self.link[..., None] * self.link[:, None] * self.distinct[:, None])

    def _responses(self) -> Array:
        """`[subject, cue, outcome]`: r, after the comparators have had comparators of their own."""
        cues, outcomes = self.cues, self.outcomes
        weight = shaped(self.learner.gamma, self.switch) * self.switch
        indirect = weight * self._paths()
        compared = self.link - indirect.sum(axis=2)

        to_comparator = compared[:, cues, :, None]
        # A cue is not a comparator of its own comparator, so its part is given back.
        through_cue = indirect[:, :, cues, outcomes].swapaxes(1, 2)
        from_comparator = compared[:, None, :, outcomes] + through_cue
        comparison = weight[:, cues, :, outcomes] * to_comparator * from_comparator
        return np.asarray(self.link[:, cues, outcomes] - comparison.sum(axis=2))

    def predict(self, trial: Presentation) -> Array:
        return np.asarray((self._responses() * (trial.cues > 0)[..., None]).sum(axis=1))

    def associate(self, trial: Presentation, targets: slice) -> None:
        self._move_switches(trial.learns, targets)
        intensity = self.intensities(trial) * trial.learns[:, None]
        salience = np.minimum(self.alpha * intensity, 1)
        asymptote = np.ones(intensity.shape)
        asymptote[:, self.outcomes] = trial.outcome

        acquisition = salience[:, None] * (asymptote[:, None] - self.link)
        extinction = -shaped(self.learner.omega, self.link) * self.link
        change = salience[..., None] * np.where(intensity[:, None] > 0, acquisition, extinction)
        self.link[..., targets] += (change * self.distinct)[..., targets]

    def _move_switches(self, learns: Array, targets: slice) -> None:
        pace = shaped(self.learner.tau, self.alpha) * self.alpha
        rate = np.minimum(pace[..., None, None] * self._paths(), 1)
        rate = np.where(self.link[:, :, None] == 0, rate, 1) * shaped(learns, rate)
        self.switch[..., targets] += (rate * (1 - self.switch))[..., targets]

    def state(self) -> State:
        switch = self.switch[:, self.cues, self.cues, self.outcomes]
        labels = {"comparator": self.layout.cues}
        return super().state() | {
            "weight": Variable(self._responses().swapaxes(1, 2), ["outcome", "cue"]),
            "switch": Variable(switch, ["cue", "comparator", "outcome"], labels),
        }


@attrs.frozen(kw_only=True)
class Comparator(Linking):
    """Cues do not compete in learning. At test, each is compared with those that it recalls.

    For a present i, ΔV_ij = α_i α_j (λ_j − V_ij) if j is present, and −α_i ω V_ij if not.
    The prediction is the sum, over the cues shown, of

        r_ij = V_ij − γ Σ_k O_ikj c_ik c_kj, where c_ij = V_ij − γ Σ_k O_ikj V_ik V_kj

    A switch O starts at −1, where k adds to the response to i, and moves to 1, where it competes.
    ΔO_ikj = τ α_i V_ik V_kj (1 − O_ikj) while V_ij is 0, and then O_ikj is 1.

    Parameters
    ----------
    alpha : float or dict
        A cue's salience.
    alpha_outcome : float
        The salience of a standard outcome.
    omega : float
        The rate at which a link to an absent stimulus weakens.
    gamma : float
        The weight of the comparison.
    tau : float
        How fast a switch moves from facilitation to competition.

    Examples
    --------
    >>> import cuelab
    >>> rat = cuelab.Subject("comparator").learn("10AB+")
    >>> round(rat.probe("A"), 2), round(rat.learn("10B-").probe("A"), 2)
    (0.71, 0.77)
    """

    belief = ComparedLinks
    most_stimuli: ClassVar[int] = 100
    source: ClassVar[str] = "Stout and Miller (2007)"

    omega: Number = number(0.2, 0, 1, about="How fast a link to an absent stimulus weakens.")
    gamma: Number = number(1.0, 0, 1, fitted=True, about="The weight of the comparison.")
    tau: Number = number(0.2, 0, 1, about="How fast facilitation gives way to competition.")

    def cost(self, layout: Layout) -> Cost:
        switches = (len(layout.cues) + len(layout.outcomes)) ** 3
        return Cost(40.0 * switches, 800.0 + 6 * switches)
