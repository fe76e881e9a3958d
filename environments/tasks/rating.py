"""Ratings, as in the allergy task."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.environments.tasks.task import Task
from cuelab.learners.parameters import Interval, Number, interval, number, option, shaped
from cuelab.learners.streams import Array


@attrs.frozen(kw_only=True)
class Rating(Task):
    """A judgment on a scale, as in the allergy task.

    With x the prediction's place in `range`, from 0 to 1, the rating's place on the `scale` is x,
    clipped, or 1 / (1 + exp(−`slope` (x − `midpoint`))).

    Parameters
    ----------
    scale : (float, float), optional
        Its ends: 0 to 100, or −100 to 100 if the design can make an inhibitor.
    range : (float, float), optional
        The predictions that are laid on it: 0 to 1, or −1 to 1 if it or an outcome goes below 0.
    mapping : {"linear", "logistic"}
        The shape of the curve.
    slope, midpoint : float
        Of a logistic curve.
    noise_sd, bias_sd : float
        As for every `Task`.

    Examples
    --------
    >>> Rating(scale=[1, 9]).expect(np.array([0.5, 2.0])).tolist()
    [5.0, 9.0]
    """

    measure: ClassVar[str] = "rating"

    scale: Interval | None = interval(about="The ends of the rating scale.")
    range: Interval | None = interval(about="The predictions that are laid on the scale.")
    mapping: str = option("linear", "logistic", about="The shape of the curve.")
    slope: Number = number(
        10.0, 0, usual=(0.5, 100), fitted=True, about="How steep a logistic curve is."
    )
    midpoint: Number = number(
        0.5, usual=(-0.5, 1.5), fitted=True, about="Where a logistic curve is half way."
    )

    @property
    def limits(self) -> Interval:
        return self.scale or (0.0, 100.0)

    @property
    def unclipped(self) -> Interval:
        if self.mapping == "linear":
            return self.range or (0, 1)
        return super().unclipped

    @property
    def _measured(self) -> str:
        low, high = self.limits
        text = f"a rating on a {self.mapping} scale from {low:g} to {high:g}"
        if self.mapping == "logistic":
            text += f" (slope {self.slope:.3g}, midpoint {self.midpoint:.3g})"
        return text

    def _suit(self, unit: float, *, negative: bool, inhibitor: bool) -> dict[str, Interval]:
        scale = self.limits
        if inhibitor and self.scale is None and self.range is None:
            scale = (-100.0, 100.0)
        low, high = self.range or (-unit if negative or scale[0] < 0 else 0, unit)
        return {"scale": scale, "range": (low / unit, high / unit)}

    def expect(self, prediction: Array) -> Array:
        low, high = self.range or (0, 1)
        x = (prediction - low) / (high - low)
        if self.mapping == "logistic":
            x = 0.5 + 0.5 * np.tanh(shaped(self.slope, x) * (x - shaped(self.midpoint, x)) / 2)
        bottom, top = self.limits
        return np.asarray(bottom + (top - bottom) * np.clip(x, 0, 1))
