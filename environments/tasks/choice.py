"""Choices between outcomes, and answers of yes or no."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.environments.tasks.task import Task
from cuelab.learners.parameters import Interval, Number, number, option, shaped
from cuelab.learners.streams import Array, Stream


@attrs.frozen(kw_only=True)
class Choice(Task):
    """The subject names an outcome, and the response is 1 for that one and 0 for the others.

    P(outcome) ∝ exp(prediction / `temperature`) under softmax, and ∝ the prediction, from 0 up,
    under Luce's rule. With one outcome on offer, its prediction is the chance of saying yes.

    Parameters
    ----------
    mapping : {"softmax", "luce"}
        The choice rule.
    temperature : float
        Of softmax. A higher one makes choices more even.
    bias_sd : float
        As for every `Task`. A choice has no other noise, so `noise_sd` is 0.
    """

    measure: ClassVar[str] = "choice proportion"

    noise_sd: Number = number(0.0, 0, 0)
    mapping: str = option("softmax", "luce", about="The choice rule.")
    temperature: Number = number(0.25, 1e-6, usual=(0.02, 5), about="More makes choices even.")

    @property
    def limits(self) -> Interval:
        return 0.0, 1.0

    def expect(self, prediction: Array) -> Array:
        offered = self._situation.offered
        if offered is None:
            offered = np.ones(prediction.shape[-1], bool)
        if self.mapping == "luce":
            odds = (np.maximum(prediction, 0) + 1e-12) * offered
        else:
            strength = np.where(offered, prediction, -np.inf)
            below_best = strength - strength.max(axis=-1, keepdims=True)
            odds = np.exp(below_best / shaped(self.temperature, prediction))
        yes_or_no = offered.sum(axis=-1, keepdims=True) == 1
        chance = odds / odds.sum(axis=-1, keepdims=True)
        return np.asarray(np.where(yes_or_no, np.clip(prediction, 0, 1) * offered, chance))

    @property
    def chance(self) -> str:
        return "chance in their choices"

    def is_correct(self, response: Array, value: Array) -> Array:
        """A choice is right if that outcome came, and so is saying no when none did."""
        named_one_that_came = ((response > 0) & (value != 0)).any(axis=-1)
        return np.asarray(named_one_that_came | ~(response.any(axis=-1) | value.any(axis=-1)))

    def respond(self, prediction: Array, noise: Stream) -> Array:
        reached = self.expect(prediction).cumsum(axis=-1) > noise.uniform()[..., :1]
        return np.asarray(np.diff(reached.astype(float), axis=-1, prepend=0))

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        chance = self.expect(prediction)
        return chance, chance * (1 - chance)
