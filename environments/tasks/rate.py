"""Responses a minute, such as entries into a food magazine."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.environments.tasks.task import Task
from cuelab.learners.parameters import Interval, Number, number, option, shaped
from cuelab.learners.streams import Array, Stream


@attrs.frozen(kw_only=True)
class Rate(Task):
    """Responses a minute: `baseline` + `gain` × prediction, and never below 0.

    They are counted for as long as the last cue is on, and the count is Poisson.

    Parameters
    ----------
    baseline : float
        The rate when nothing is expected.
    gain : float
        What expecting a standard outcome adds to it.
    score : {"cue", "elevation"}
        The rate during the cue, or that less the rate in the context alone just before.
    counts : {"poisson", "expected"}
        Whether counts are drawn, or are just what the rate leads one to expect.
    noise_sd, bias_sd : float
        As for every `Task`.

    Examples
    --------
    >>> Rate(baseline=2, gain=20).expect(np.array([0.0, 0.5])).tolist()
    [2.0, 12.0]
    """

    measure: ClassVar[str] = "responses a minute"
    uses_context: ClassVar[bool] = True

    baseline: Number = number(
        2.0, 0, usual=(0.1, 60), fitted=True, about="The rate when nothing is expected."
    )
    gain: Number = number(
        20.0, 0, usual=(1, 200), fitted=True, about="What a standard outcome adds to it."
    )
    score: str = option("cue", "elevation", about="The cue's rate, or that less the pre-cue rate.")
    counts: str = option("poisson", "expected", about="Whether counts are drawn at random.")

    @property
    def limits(self) -> Interval:
        return (0.0 if self.score == "cue" else -np.inf), np.inf

    @property
    def chance(self) -> str:
        return "Poisson counts of responses" if self.counts == "poisson" else ""

    @property
    def _measured(self) -> str:
        score = "during the cue" if self.score == "cue" else "above the rate before the cue"
        counts = "Poisson counts" if self.counts == "poisson" else "expected counts"
        return (
            f"responses a minute {score}, from {counts} with a baseline of {self.baseline:.3g} "
            f"and a gain of {self.gain:.3g}"
        )

    def _rate(self, prediction: Array) -> Array:
        rate = shaped(self.baseline, prediction) + shaped(self.gain, prediction) * prediction
        return np.asarray(np.maximum(rate, 0))

    def _rate_before(self, prediction: Array) -> Array:
        """What the score takes off."""
        if self.score == "cue":
            return np.zeros(prediction.shape)
        return self._rate(np.broadcast_to(self._situation.before, prediction.shape))

    def expect(self, prediction: Array) -> Array:
        return np.asarray(self._rate(prediction) - self._rate_before(prediction))

    def respond(self, prediction: Array, noise: Stream) -> Array:
        if self.counts == "expected":
            return super().respond(prediction, noise)
        minutes = self._situation.seconds / 60
        count = noise.child("during").poisson(self._rate(prediction) * minutes)
        if self.score == "elevation":
            count -= noise.child("before").poisson(self._rate_before(prediction) * minutes)
        return self._blur(count / minutes, noise)

    def is_discrete(self, response: Array) -> bool:
        if self.counts != "poisson" or self.score != "cue":
            return False
        count = response * self._situation.seconds / 60
        return not (np.abs(count - np.rint(count)) > 1e-6).any()

    def changes_for(self, response: Array) -> dict[str, object]:
        """Rates that are not whole counts in the cue's time have some other noise."""
        if self.counts == "poisson" and not self.is_discrete(response):
            return {"counts": "expected"}
        return {}

    def needed_for(self, response: Array) -> list[str]:
        return [] if self.is_discrete(response) else ["noise_sd"]

    def log_probability(self, response: Array, prediction: Array) -> Array:
        """With no added noise, whole counts are Poisson."""
        from scipy.special import gammaln

        if np.any(self.noise_sd) or not self.is_discrete(response):
            return super().log_probability(response, prediction)
        minutes = self._situation.seconds / 60
        count = np.rint(response * minutes)
        mean = np.maximum(self._rate(prediction) * minutes, 1e-9)
        each = count * np.log(mean) - mean - gammaln(count + 1)
        return np.asarray(each.sum(axis=-1, where=~np.isnan(response)))

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        """A Poisson count's variance is its mean."""
        mean, variance = self._blurred_moments(prediction)
        if self.counts == "poisson":
            rates = self._rate(prediction) + self._rate_before(prediction)
            variance = variance + rates * 60 / self._situation.seconds
        return mean, variance
