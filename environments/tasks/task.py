"""Tasks: how a prediction becomes something that an experimenter can measure."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import attrs
import numpy as np

from cuelab.learners.parts import Interval, Number, Part, interval, number, option, shaped
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.errors import InputError


@attrs.frozen(kw_only=True)
class Task(Part, ABC):
    """A response mapping. Subclass this and write `expect` to make your own.

    Predictions are `[subject, trial, outcome]`, in standard units. `noise_sd` is new on every
    trial, in units of the response. `bias_sd` is a subject's lasting error about each cue or
    compound, in units of the prediction: it is what repeated tests cannot average away.
    """

    measure: ClassVar[str] = "response"
    noise_sd: Number = number(0.0, 0)
    bias_sd: Number = number(0.0, 0, usual=(0, 1))
    uses_context: ClassVar[bool] = False  # whether the response depends on `before`
    _before: Number = attrs.field(default=0.0, repr=False, eq=False)
    _offered: Array | None = attrs.field(default=None, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        low, high = self.limits
        if np.ndim(self.noise_sd) == 0 and self.noise_sd > high - low:
            raise InputError(
                f"noise_sd is {self.noise_sd:g}, and the whole {self.measure} runs only from "
                f"{low:g} to {high:g}. Give it in those units, such as {(high - low) / 5:g}."
            )

    @property
    def limits(self) -> Interval:
        """The lowest and highest possible response."""
        return -np.inf, np.inf

    @property
    def unclipped(self) -> Interval:
        """The predictions that the response still tells apart."""
        return -np.inf, np.inf

    @abstractmethod
    def expect(self, prediction: Array) -> Array:
        """The response with no noise."""

    @property
    def variability(self) -> tuple[str, ...]:
        """What in this task makes subjects' responses differ."""
        sources = []
        if np.any(self.noise_sd):
            sources.append("response noise")
        if np.any(self.bias_sd):
            sources.append("lasting response biases")
        if type(self).respond not in (Task.respond, Suppression.respond, Choice.respond):
            sources.append("the task's own noise")
        return tuple(sources)

    def suited(self, unit: float, *, negative: bool, inhibitor: bool) -> Self:
        """This task, for a design with this standard outcome.

        The design may have `negative` outcomes, and may be able to make an `inhibitor`.
        """
        return self

    def situated(self, before: Array, offered: Array) -> Self:
        """This task, given what the context alone predicts and which answers are on offer."""
        return attrs.evolve(self, before=before, offered=offered)

    def respond(self, prediction: Array, noise: Stream) -> Array:
        """Responses. `noise` has one key for each prediction."""
        return self._blur(self.expect(prediction), noise)

    def _blur(self, response: Array, noise: Stream) -> Array:
        if np.any(self.noise_sd):
            response = response + shaped(self.noise_sd, response) * noise.normal()
        return np.asarray(np.clip(response, *self.limits))

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        """The mean and variance of `respond`: here those of a normal clipped to the limits."""
        if type(self).respond is not Task.respond:
            return self._sampled_moments(prediction)
        return self._blurred_moments(prediction)

    def _blurred_moments(self, prediction: Array) -> tuple[Array, Array]:
        from scipy.special import ndtr

        centre = self.expect(prediction)
        sd = np.maximum(shaped(self.noise_sd, centre), 1e-12)
        ends = [np.clip((limit - centre) / sd, -9, 9) for limit in self.limits]
        (low, high), (below, above) = ends, (ndtr(ends[0]), ndtr(-ends[1]))
        at_low, at_high = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) for end in ends)
        mean = low * below + high * above + at_low - at_high
        square = 1 + (low**2 - 1) * below + (high**2 - 1) * above + low * at_low - high * at_high
        return np.clip(centre + sd * mean, *self.limits), sd**2 * np.maximum(square - mean**2, 0)

    def _sampled_moments(self, prediction: Array, draws: int = 32) -> tuple[Array, Array]:
        keys = Stream.of_subjects(0, "moments", np.arange(draws * prediction[0].size)).keys
        noises = keys.reshape(draws, 1, *prediction.shape[1:])
        sample = [
            self.respond(prediction, Stream(np.broadcast_to(n, prediction.shape))) for n in noises
        ]
        return np.mean(sample, axis=0), np.var(sample, axis=0, ddof=1)


@attrs.frozen(kw_only=True)
class Rating(Task):
    """The allergy task. With x the prediction's place in `range`, from 0 to 1, the rating's place
    on the `scale` is x, clipped, or 1 / (1 + exp(−`slope` (x − `midpoint`))).
    """

    measure: ClassVar[str] = "rating"
    scale: Interval | None = interval()
    range: Interval | None = interval()
    mapping: str = option("linear", "logistic")
    slope: Number = number(10.0, 0, usual=(0.5, 100))
    midpoint: Number = number(0.5, usual=(-0.5, 1.5))

    @property
    def limits(self) -> Interval:
        return self.scale or (0.0, 100.0)

    @property
    def unclipped(self) -> Interval:
        return self.range or (0, 1) if self.mapping == "linear" else super().unclipped

    def suited(self, unit: float, *, negative: bool, inhibitor: bool) -> Self:
        scale = self.limits
        if inhibitor and self.scale is None and self.range is None:
            scale = (-100.0, 100.0)
        low, high = self.range or (-unit if negative or scale[0] < 0 else 0, unit)
        return attrs.evolve(self, scale=scale, range=(low / unit, high / unit))

    def expect(self, prediction: Array) -> Array:
        low, high = self.range or (0, 1)
        x = (prediction - low) / (high - low)
        if self.mapping == "logistic":
            x = 0.5 + 0.5 * np.tanh(shaped(self.slope, x) * (x - shaped(self.midpoint, x)) / 2)
        bottom, top = self.limits
        return np.asarray(bottom + (top - bottom) * np.clip(x, 0, 1))


@attrs.frozen(kw_only=True)
class Suppression(Task):
    """The Pavlovian chamber. A rat presses N (1 − c) times before the cue, where c is what the
    context predicts, and N (1 − w) times during it. Neither count is below 0. Kamin's suppression
    ratio is (1 − w) / ((1 − w) + (1 − c)), which is Eq. 3.15 where c is 0.

    With a `baseline` N, both counts are Poisson. A rat that never presses scores 0.5.
    """

    measure: ClassVar[str] = "suppression ratio"
    uses_context: ClassVar[bool] = True
    baseline: Number | None = number(None, 1e-3, usual=(2, 200))

    @property
    def variability(self) -> tuple[str, ...]:
        presses = () if self.baseline is None else ("Poisson lever presses",)
        return (*super().variability, *presses)

    @property
    def limits(self) -> Interval:
        return 0.0, 1.0

    @property
    def unclipped(self) -> Interval:
        return -np.inf, 1.0

    def expect(self, prediction: Array) -> Array:
        return _ratio(_pressing(prediction), _pressing(self._before))

    def respond(self, prediction: Array, noise: Stream) -> Array:
        if self.baseline is None:
            return super().respond(prediction, noise)
        baseline = shaped(self.baseline, prediction)
        before = noise.child("before").poisson(baseline * _pressing(self._before))
        during = noise.child("during").poisson(baseline * _pressing(prediction))
        return self._blur(_ratio(during, before), noise)

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        """Given the total n, presses during the cue are binomial: the variance is p (1 − p) / n."""
        mean, variance = self._blurred_moments(prediction)
        if self.baseline is None:
            return mean, variance
        ratio = self.expect(prediction)
        pressing = _pressing(prediction) + _pressing(self._before)
        total = np.maximum(shaped(self.baseline, ratio) * pressing, 1e-9)
        silent, large = np.exp(-total), total > 100
        modest = np.minimum(total, 100)
        inverse = np.where(large, 1 / np.maximum(total - 1, 1), _inverse_count(modest))
        variance = (1 - silent) * (variance + silent * (mean - 0.5) ** 2) + ratio * (
            1 - ratio
        ) * inverse
        return mean + silent * (0.5 - mean), variance


def _pressing(fear: Number) -> Array:
    """The rate of pressing, as a share of the rate with nothing to fear."""
    return np.asarray(np.maximum(1 - fear, 0))


def _ratio(during: Array, before: Array) -> Array:
    presses = during + before
    return np.where(presses > 0, during / np.maximum(presses, 1e-300), 0.5)


def _inverse_count(rate: Array) -> Array:
    """E[1 / n; n > 0] for a Poisson count n."""
    from scipy.special import expi

    return np.asarray(np.exp(-rate) * (expi(rate) - np.euler_gamma - np.log(rate)))


@attrs.frozen(kw_only=True)
class Choice(Task):
    """The subject names an outcome, and the response is 1 for that one and 0 for the others.

    P(outcome) ∝ exp(prediction / `temperature`) under softmax, and ∝ the prediction, from 0 up,
    under Luce's rule. With one outcome, its prediction is the chance of saying yes.
    """

    measure: ClassVar[str] = "choice proportion"
    noise_sd: Number = number(0.0, 0, 0)
    mapping: str = option("softmax", "luce")
    temperature: Number = number(0.25, 1e-6, usual=(0.02, 5))

    @property
    def limits(self) -> Interval:
        return 0.0, 1.0

    def expect(self, prediction: Array) -> Array:
        offered = np.ones(prediction.shape[-1], bool) if self._offered is None else self._offered
        if self.mapping == "luce":
            odds = (np.maximum(prediction, 0) + 1e-12) * offered
        else:
            strength = np.where(offered, prediction, -np.inf)
            below_best = strength - strength.max(axis=-1, keepdims=True)
            odds = np.exp(below_best / shaped(self.temperature, prediction))
        yes_or_no = offered.sum(axis=-1, keepdims=True) == 1
        chance = odds / odds.sum(axis=-1, keepdims=True)
        return np.where(yes_or_no, np.clip(prediction, 0, 1) * offered, chance)

    @property
    def variability(self) -> tuple[str, ...]:
        return (*super().variability, "chance in their choices")

    def respond(self, prediction: Array, noise: Stream) -> Array:
        reached = self.expect(prediction).cumsum(axis=-1) > noise.uniform()[..., :1]
        return np.asarray(np.diff(reached.astype(float), axis=-1, prepend=0))

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        chance = self.expect(prediction)
        return chance, chance * (1 - chance)
