"""Conditioned suppression of lever pressing."""

from typing import ClassVar

import attrs
import numpy as np

from cuelab.environments.tasks.task import Task
from cuelab.learners.parameters import Interval, Number, number, shaped
from cuelab.learners.streams import Array, Stream


@attrs.frozen(kw_only=True)
class Suppression(Task):
    """Kamin's suppression ratio, as in a Pavlovian chamber.

    A rat presses N (1 − c) times before the cue, where c is what the context predicts, and
    N (1 − w) times during it. Neither count is below 0. The ratio is
    (1 − w) / ((1 − w) + (1 − c)), which is Eq. 3.15 of Rojas (2010) where c is 0. A rat that
    never presses scores 0.5.

    Parameters
    ----------
    baseline : float, optional
        N. With it, both counts are Poisson. Without it, the ratio is the expected one.
    noise_sd, bias_sd : float
        As for every `Task`.
    """

    measure: ClassVar[str] = "suppression ratio"
    uses_context: ClassVar[bool] = True

    baseline: Number | None = number(
        None, 1e-3, usual=(2, 200), about="Mean lever presses with nothing to fear."
    )

    @property
    def chance(self) -> str:
        return "" if self.baseline is None else "Poisson lever presses"

    @property
    def limits(self) -> Interval:
        return 0.0, 1.0

    @property
    def unclipped(self) -> Interval:
        return -np.inf, 1.0

    @property
    def _measured(self) -> str:
        if self.baseline is None:
            return "a suppression ratio"
        return f"a suppression ratio from Poisson lever presses at a baseline of {self.baseline:g}"

    def expect(self, prediction: Array) -> Array:
        return _ratio(_pressing(prediction), _pressing(self._situation.before))

    def respond(self, prediction: Array, noise: Stream) -> Array:
        if self.baseline is None:
            return super().respond(prediction, noise)
        baseline = shaped(self.baseline, prediction)
        before = noise.child("before").poisson(baseline * _pressing(self._situation.before))
        during = noise.child("during").poisson(baseline * _pressing(prediction))
        return self._blur(_ratio(during, before), noise)

    def moments(self, prediction: Array) -> tuple[Array, Array]:
        """Given the total n, presses during the cue are binomial: the variance is p (1 − p) / n."""
        mean, variance = self._blurred_moments(prediction)
        if self.baseline is None:
            return mean, variance
        ratio = self.expect(prediction)
        pressing = _pressing(prediction) + _pressing(self._situation.before)
        total = np.maximum(shaped(self.baseline, ratio) * pressing, 1e-9)
        inverse = _inverse_count(np.minimum(total, 100))
        inverse = np.where(total > 100, 1 / np.maximum(total - 1, 1), inverse)
        binomial = ratio * (1 - ratio) * inverse
        silent = np.exp(-total)  # the chance of no press at all, which scores 0.5
        variance = (1 - silent) * (variance + silent * (mean - 0.5) ** 2) + binomial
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
