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
    under Luce's rule. With one outcome on offer the answer is yes or no, and P(yes) is the
    prediction, or 1 / (1 + exp(−`slope` (prediction − ½))).

    Parameters
    ----------
    mapping : {"softmax", "luce"}
        The choice rule.
    temperature : float
        Of softmax. A higher one makes choices more even.
    slope : float, optional
        With it, P(yes) follows a logistic curve.
    bias : float
        Added to the prediction for yes, or for the first of two outcomes on offer.
    lapse : float
        The share of trials on which the subject guesses evenly among the answers.
    none : float, optional
        With it, "none of these" is an answer too, and this stands for its prediction.
    noise_sd, bias_sd : float
        As for every `Task`. A choice has no other noise, so `noise_sd` is 0.
    """

    measure: ClassVar[str] = "choice proportion"

    noise_sd: Number = number(0.0, 0, 0)
    mapping: str = option("softmax", "luce", about="The choice rule.")
    temperature: Number = number(
        0.25, 1e-6, usual=(0.02, 5), fitted=True, about="More makes choices even."
    )
    slope: Number | None = number(
        None, 0, usual=(0.5, 50), fitted=True, about="How steeply the chance of a yes rises."
    )
    bias: Number = number(
        0.0, usual=(-1, 1), fitted=True, about="A leaning to yes, or to the first of two outcomes."
    )
    lapse: Number = number(0.0, 0, 1, about="The share of trials on which the subject guesses.")
    none: Number | None = number(None, usual=(-1, 1), about="How strong the answer 'none' is.")

    @property
    def limits(self) -> Interval:
        return 0.0, 1.0

    @property
    def _measured(self) -> str:
        stated = []
        for name in ("slope", "bias", "lapse", "none"):
            value = getattr(self, name)
            if value != self.fields()[name].default:
                stated.append(f", {name} {value:.3g}")
        rule = f"softmax at a temperature of {self.temperature:.3g}"
        if self.mapping == "luce":
            rule = "Luce's rule"
        return f"a choice proportion (between outcomes by {rule}{''.join(stated)})"

    def _on_offer(self, like: Array) -> Array:
        offered = self._situation.offered
        return np.ones(like.shape[-1], bool) if offered is None else offered

    def expect(self, prediction: Array) -> Array:
        offered = self._on_offer(prediction)
        answers = offered.sum(axis=-1, keepdims=True)
        if np.any(self.bias):
            favoured = (offered.cumsum(axis=-1) == 1) & offered & (answers <= 2)
            prediction = prediction + shaped(self.bias, prediction) * favoured

        chance = self._yes(prediction) * offered
        if (answers > 1).any():
            chance = np.where(answers == 1, chance, self._among(prediction, offered))
        if np.any(self.lapse):
            guess = offered / (answers + ((answers == 1) | (self.none is not None)))
            chance = chance + shaped(self.lapse, chance) * (guess - chance)
        return np.asarray(chance)

    def _yes(self, prediction: Array) -> Array:
        if self.slope is None:
            return np.asarray(np.clip(prediction, 0, 1))
        return np.asarray(
            0.5 + 0.5 * np.tanh(shaped(self.slope, prediction) * (prediction - 0.5) / 2)
        )

    def _among(self, prediction: Array, offered: Array) -> Array:
        none = shaped(-np.inf if self.none is None else self.none, prediction)
        if self.mapping == "luce":
            odds = (np.maximum(prediction, 0) + 1e-12) * offered
            of_none = np.maximum(none, 0)
        else:
            strength = np.where(offered, prediction, -np.inf)
            best = np.maximum(strength.max(axis=-1, keepdims=True), none)
            temperature = shaped(self.temperature, prediction)
            odds = np.exp((strength - best) / temperature)
            of_none = np.exp((none - best) / temperature)
        return np.asarray(odds / (odds.sum(axis=-1, keepdims=True) + of_none))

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

    def is_discrete(self, response: Array) -> bool:
        whole = np.isin(response, (0, 1)) | np.isnan(response)
        return bool(whole.all() and np.nansum(response, axis=-1).max() <= 1)

    def needed_for(self, response: Array) -> list[str]:
        offered = self._on_offer(response)
        named = np.where(offered, response, 0).sum(axis=-1)
        said_none = (named < 0.98) & (offered.sum(axis=-1) > 1)  # proportions may be rounded
        return ["lapse", "none"] if said_none.any() else ["lapse"]

    def log_probability(self, response: Array, prediction: Array) -> Array:
        """The log probability of the outcome that was named, or that none asked about was."""
        chance = self.expect(prediction)
        named = (chance * (response == 1)).sum(axis=-1)
        unnamed = 1 - (chance * (response == 0)).sum(axis=-1)
        probability = np.where((response == 1).any(axis=-1), named, unnamed)
        return np.asarray(np.log(np.maximum(probability, 1e-9)))

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        chance = self.expect(prediction)
        return chance, chance * (1 - chance)
