"""HeiDI: Honey, Dwyer and Iliescu (2020), with the chains of Honey and Dwyer (2022)."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.associative.links import Linking, Links
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Runaway
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation

TINY = 1e-300  # makes 0 / 0 come to 0


class ReciprocalLinks(Links["Heidi"]):
    """Links that compete for each target, as strengths do under Rescorla-Wagner."""

    def predict(self, trial: Presentation) -> Array:
        present = self.intensities(trial) > 0
        subject, source = np.nonzero(present)
        links = self.link[subject, source]
        forward = self._total(links, subject)  # [subject, target]
        to_outcome = self.link[:, :, self.outcomes]  # [subject, stimulus, outcome]
        from_outcome = self.link[:, self.outcomes].swapaxes(1, 2)

        backward = (from_outcome * present[..., None]).sum(axis=1)
        combined = forward[:, self.outcomes] * (1 + backward)

        retrieved = self._total(np.abs(links), subject)
        gap = np.abs(retrieved - self.alpha)
        similarity = retrieved * self.alpha / ((retrieved + gap) * (self.alpha + gap) + TINY)
        first_step = similarity * forward * ~present
        second_step = to_outcome * (1 + from_outcome)
        chained = (first_step[..., None] * second_step).sum(axis=1)
        return np.asarray(combined + chained)

    def associate(self, trial: Presentation, targets: slice) -> None:
        intensity = self.intensities(trial) * trial.learns[:, None]
        salience = self.alpha * intensity
        _check_converges(salience)
        subject, source = np.nonzero(intensity)
        error = salience - self._total(self.link[subject, source], subject)
        change = salience[subject, source, None] * error[subject]
        self.link[subject, source, targets] += change[:, targets]
        self.link[subject, source, source] = 0

    def _total(self, links: Array, subject: Array) -> Array:
        """`[subject, target]`: the sum of some rows of `links`, each of which is a `subject`'s."""
        total = np.zeros(self.alpha.shape)
        np.add.at(total, subject, links)
        return total

    def state(self) -> State:
        direct = self.link[:, self.cues, self.outcomes].swapaxes(1, 2)
        return super().state() | {"weight": Variable(direct, ["outcome", "cue"])}

    def admit(self, new_cues: list[int]) -> bool:
        self.adopt(self.learner)
        return len(self.layout.column) + len(self.layout.outcomes) <= self.learner.most_stimuli


def _check_converges(salience: Array) -> None:
    """A trial multiplies an error by 1 − Σα, so beyond 2 the error grows."""
    total = salience.sum(axis=1).max()
    if total > 2 + 1e-9:
        raise Runaway(
            f"heidi cannot converge on this design: the saliences on one trial sum to {total:.3g}, "
            "and above 2 each trial overshoots by more than it corrects. Lower learner.alpha or "
            "learner.alpha_outcome, or use comparator."
        )


@attrs.frozen(kw_only=True)
class Heidi(Linking):
    """Stimuli form reciprocal links, and a cue also reaches the outcome through absent stimuli.

    For each present i and every other j, ΔV_ij = α_i (α_j − Σ_m V_mj), where m runs over the
    present stimuli and the α of an absent one is 0. The prediction of an outcome o has two parts:

        combined = Σ_m V_mo (1 + Σ_m V_om)
        chained = Σ_n S_n Σ_m V_mn V_no (1 + V_on), over the absent stimuli n

    S_n says how like n its memory is. With a = Σ_m |V_mn| and d = |a − α_n|, it is
    a / (a + d) × α_n / (α_n + d).

    Parameters
    ----------
    alpha : float or dict
        A cue's salience: how fast it learns, and how strong the links to it can become.
    alpha_outcome : float
        The same for a standard outcome.

    Examples
    --------
    >>> import cuelab
    >>> round(cuelab.Subject("heidi").learn("10AB~").learn("10A+").probe("B"), 2)
    0.22
    """

    belief = ReciprocalLinks
    grows = True
    most_stimuli: ClassVar[int] = 1000
    source: ClassVar[str] = "Honey and Dwyer (2022)"

    def cost(self, layout: Layout) -> Cost:
        stimuli = len(layout.cues) + len(layout.outcomes)
        rows = int(layout.sizes.max()) + len(layout.outcomes)
        return Cost(8.0 * stimuli * (stimuli + 8 * rows), 200.0 + 25 * rows * stimuli)
