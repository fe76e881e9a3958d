"""What every task shares."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import attrs
import numpy as np

from cuelab.learners.parameters import Interval, Number, number, shaped
from cuelab.learners.parts import Part
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.errors import InputError
from cuelab.protocols.timing import USUAL_CUE


class Situation(NamedTuple):
    """What a response depends on besides the prediction. Each broadcasts against it."""

    before: Number = 0.0  # what the context alone predicts
    offered: Array | None = None  # the answers on offer, if not all are
    seconds: Number = USUAL_CUE  # for how long the subject responds


@attrs.frozen(kw_only=True)
class Task(Part, ABC):
    """A response mapping. Subclass this and write `expect` to make your own.

    Predictions are `[subject, trial, outcome]`, and 1 is a standard outcome.

    Parameters
    ----------
    noise_sd : float
        Noise that is new on every trial, in units of the response.
    bias_sd : float
        A subject's lasting error about each cue or compound, in units of the prediction. It is
        what repeated tests cannot average away.

    Attributes
    ----------
    measure : str
        What tables and figures call the response.

    Examples
    --------
    >>> import cuelab
    >>> class Squared(cuelab.Task):
    ...     def expect(self, prediction):
    ...         return prediction**2
    >>> cuelab.check_task(Squared())
    """

    measure: ClassVar[str] = "response"
    uses_context: ClassVar[bool] = False  # whether the response depends on `Situation.before`

    noise_sd: Number = number(0.0, 0, about="Noise that is new on every trial.")
    bias_sd: Number = number(
        0.0, 0, usual=(0, 1), about="A subject's lasting error about each cue, in outcomes."
    )
    _situation: Situation = attrs.field(default=Situation(), repr=False, eq=False)
    _is_suited: bool = attrs.field(default=False, repr=False, eq=False)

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
        """The response to each `prediction`, with no noise."""

    @property
    def chance(self) -> str:
        """What makes responses differ besides `noise_sd` and `bias_sd`, if anything does."""
        return "" if type(self).respond is Task.respond else "the task's own noise"

    @property
    def variability(self) -> tuple[str, ...]:
        """All that makes subjects' responses differ in this task."""
        sources = []
        if np.any(self.noise_sd):
            sources.append("response noise")
        if np.any(self.bias_sd):
            sources.append("lasting response biases")
        if self.chance:
            sources.append(self.chance)
        return tuple(sources)

    @property
    def described(self) -> str:
        """What follows "Predictions were measured as" in a methods paragraph."""
        clauses = [self._measured]
        if self.noise_sd:
            clauses.append(f"with response noise of SD {self.noise_sd:.3g}")
        if self.bias_sd:
            clauses.append(f"with a lasting bias of SD {self.bias_sd:.3g} for each subject and cue")
        return ", ".join(clauses)

    @property
    def _measured(self) -> str:
        return f"a {self.measure}"

    def suited(self, unit: float, *, negative: bool, inhibitor: bool) -> Self:
        """This task, with anything that it leaves to the design filled in.

        The design has a standard outcome of size `unit`. It may have `negative` outcomes, and may
        be able to make an `inhibitor`. A task that is suited already stays as it is.
        """
        if self._is_suited:
            return self
        changes = self._suit(unit, negative=negative, inhibitor=inhibitor)
        return attrs.evolve(self, is_suited=True, **changes)  # type: ignore[arg-type]

    def _suit(self, unit: float, *, negative: bool, inhibitor: bool) -> dict[str, Interval]:
        return {}

    def situated(self, situation: Situation) -> Self:
        """This task, on trials with this `situation`."""
        return attrs.evolve(self, situation=situation)

    def is_correct(self, response: Array, value: Array) -> Array:
        """`[subject, trial]`: whether each `response` was right about the `value` that came.

        It is right if it lies on the outcome's side of the midpoint, between the responses to no
        outcome and to a standard one. With several outcomes, all that are on offer must be right.
        """
        plain = self.situated(self._situation._replace(before=0.0))
        none = plain.expect(np.zeros(value.shape))
        standard = plain.expect(np.where(value < 0, -1.0, 1.0))
        midpoint, towards_outcome = (none + standard) / 2, standard - none
        answer = (response - midpoint) * towards_outcome
        outcome = (plain.expect(value) - midpoint) * towards_outcome
        right = np.where(outcome > 0, answer > 0, answer < 0)
        if self._situation.offered is not None:
            right |= ~self._situation.offered
        return np.asarray(right.all(axis=-1))

    def respond(self, prediction: Array, noise: Stream) -> Array:
        """Responses. `noise` has one key for each `prediction`."""
        return self._blur(self.expect(prediction), noise)

    def _blur(self, response: Array, noise: Stream) -> Array:
        if np.any(self.noise_sd):
            response = response + shaped(self.noise_sd, response) * noise.normal()
        return np.asarray(np.clip(response, *self.limits))

    def log_probability(self, response: Array, prediction: Array) -> Array:
        """`[subject, trial]`: the log probability of each `response`, given the `prediction`.

        A response is normal about its expected value, and censored at the limits: one at a limit
        has all of the probability beyond it. An outcome whose response is NaN was not asked about.
        """
        from scipy.special import log_ndtr

        if self.chance:
            centre, variance = self.moments(prediction)
            sd = np.sqrt(variance + 1e-24)
        else:
            centre = self.expect(prediction)
            sd = np.maximum(shaped(self.noise_sd, centre), 1e-12)
        error = (response - centre) / sd
        each = -(error**2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
        low, high = self.limits
        for beyond, sign in ((response <= low, 1), (response >= high, -1)):
            censored = np.broadcast_to(beyond, error.shape)
            each[censored] = log_ndtr(sign * error[censored])
        return np.asarray(each.sum(axis=-1, where=~np.isnan(response)))

    def is_discrete(self, response: Array) -> bool:
        """Whether `log_probability` takes each `response` for one choice or a whole count."""
        return False

    def changes_for(self, response: Array) -> dict[str, object]:
        """The settings that a fit must change, because a real `response` rules them out."""
        return {}

    def needed_for(self, response: Array) -> list[str]:
        """The parameters that a fit must free, if each `response` is to be possible."""
        return ["noise_sd"]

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
