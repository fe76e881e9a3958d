"""What the theories of attention that PALMS has too have in common."""

import math

import attrs
import numpy as np

from cuelab.learners.associative.strengths import Associative, AttentiveStrengths, Step
from cuelab.learners.parameters import ByCue, for_cue, option
from cuelab.learners.streams import Array


class AttentionBelief(AttentiveStrengths):
    """Strengths and alphas, beside which a theory may keep other numbers for each cue."""

    def table(self, value: ByCue) -> Array:
        """A parameter's `value`, laid out like the alphas."""
        table = np.zeros(self.alpha.shape)
        table[..., :-1] = self.by_cue(value)[:, None]
        return table

    def fill(self, table: Array, value: ByCue, new_cues: list[int]) -> None:
        """Give `new_cues` their `value` in a `table`."""
        for column in new_cues:
            table[..., column] = for_cue(value, self.layout.cues[column])

    def emphasis_on_gains(self, step: Step, share: Array) -> Array:
        """`share`, without the trial's emphasis where strength is lost. It multiplies only beta."""
        if self.plain:
            return share
        return np.where(step.error >= 0, share, step.present * (share > 0))


@attrs.frozen(kw_only=True)
class AttentionTheory(Associative):
    """A theory in which errors move attention, so that the scale of the outcome matters.

    Parameters
    ----------
    as_palms : bool
        Whether to follow PALMS where it differs, which includes taking outcomes of any size.
    """

    grows = True

    as_palms: bool = option(False, True, about="Follow the PALMS simulator where it differs.")

    @property
    def reach(self) -> float:
        return math.inf if self.as_palms else super().reach
