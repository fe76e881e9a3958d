"""Rules: how the weights of the cues that are present combine into an outcome."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.bayesian.model import LAPSE, LOGIC, MAX, SUM
from cuelab.learners.parameters import Interval, Number, interval, number
from cuelab.learners.parts import Part
from cuelab.learners.streams import Array
from cuelab.protocols.errors import clean_name


class Rule(Part, ABC):
    """How causes combine. Subclass this and write `predict` to make your own.

    Attributes
    ----------
    binary : bool
        Whether the outcome is 0 or 1, and `predict` gives its probability.
    support : (float, float), optional
        The interval in which the weights must stay.

    Examples
    --------
    >>> import cuelab
    >>> class WeakestLink(cuelab.Rule):
    ...     def predict(self, weights):
    ...         return weights.min(axis=0)
    >>> cuelab.Bayesian(rules=["linear-sum", WeakestLink()]).candidates
    ('linear-sum', 'weakest-link')
    """

    binary: ClassVar[bool] = False
    support: ClassVar[Interval | None] = None
    name: str | None = None
    bounds: Interval | Mapping[str, Interval] | None = None

    @abstractmethod
    def predict(self, weights: Array) -> Array:
        """The outcome that `weights[cue, ...]` give, with no noise."""

    def log_likelihood(
        self, weights: Array, outcome: Number, hidden_sd: Number, outcome_sd: Number
    ) -> Array:
        """log P(outcome | weights).

        This default is Bernoulli for a binary rule. Otherwise it is Gaussian, with the mean and
        variance that hidden noise gives when each cue's effect moves by ± `hidden_sd` in turn,
        which is exact for a linear rule.
        """
        centre = self.predict(weights)
        if self.binary:
            chance = np.clip(np.where(outcome, centre, 1 - centre), 0, 1)
            return np.asarray(np.log(LAPSE + (1 - 2 * LAPSE) * chance))
        mean = centre
        variance = np.square(outcome_sd)
        for cue in range(len(weights)):
            only_this_cue = np.zeros([len(weights)] + [1] * centre.ndim)
            only_this_cue[cue] = 1
            up = self.predict(weights + hidden_sd * only_this_cue)
            down = self.predict(weights - hidden_sd * only_this_cue)
            mean = mean + (up + down) / 2 - centre
            variance = variance + ((up - down) / 2) ** 2
        return np.asarray(-0.5 * ((outcome - mean) ** 2 / variance + np.log(2 * np.pi * variance)))


@attrs.frozen(kw_only=True)
class CompiledRule(Rule):
    """A built-in rule, whose arithmetic is in `kernels.rules`."""

    name: str | None = attrs.field(default=None, converter=attrs.converters.optional(clean_name))
    bounds: Interval | Mapping[str, Interval] | None = interval(by_cue=True)

    @property
    @abstractmethod
    def form(self) -> tuple[int, Number]:
        """The kernels' code for this rule, and its temperature."""

    def predict(self, weights: Array) -> Array:
        from cuelab.learners.bayesian.kernels import rules

        return rules.predict(*self.form, np.asarray(weights))

    def log_likelihood(
        self, weights: Array, outcome: Number, hidden_sd: Number, outcome_sd: Number
    ) -> Array:
        from cuelab.learners.bayesian.kernels import rules

        noise = (hidden_sd, outcome_sd)
        return rules.log_likelihood(*self.form, np.asarray(weights), outcome, *noise)


@attrs.frozen(kw_only=True)
class LinearSum(CompiledRule):
    """O = Σ R, where each cue's hidden effect R is its weight plus noise (Eq. 3.2).

    Parameters
    ----------
    name : str, optional
        What tables call it, if two candidates are of one kind.
    bounds : (float, float) or dict, optional
        Where its weights reflect, for all cues or by cue.
    """

    @property
    def form(self) -> tuple[int, Number]:
        return SUM, 0.0


@attrs.frozen(kw_only=True)
class Max(CompiledRule):
    """O = max R (Eq. 3.4).

    Parameters
    ----------
    name : str, optional
        What tables call it, if two candidates are of one kind.
    bounds : (float, float) or dict, optional
        Where its weights reflect, for all cues or by cue.
    """

    @property
    def form(self) -> tuple[int, Number]:
        return MAX, 0.0


@attrs.frozen(kw_only=True)
class NoisyMax(CompiledRule):
    """O = Σ R softmax(R / T) (Eq. 3.6).

    Parameters
    ----------
    name : str, optional
        What tables call it, if two candidates are of one kind.
    bounds : (float, float) or dict, optional
        Where its weights reflect, for all cues or by cue.
    temperature : float, optional
        T. By default, the learner's.
    """

    temperature: Number | None = number(None, 0)

    @property
    def form(self) -> tuple[int, Number]:
        if self.temperature is None:
            return MAX, 0.4
        return MAX, self.temperature


@attrs.frozen(kw_only=True)
class NoisyLogic(CompiledRule):
    """P(O) = (1 − Π(1 − w⁺)) Π(1 − w⁻): positive weights cause, negative ones prevent (§4.4).

    Parameters
    ----------
    name : str, optional
        What tables call it, if two candidates are of one kind.
    bounds : (float, float) or dict, optional
        Where its weights reflect, for all cues or by cue.
    """

    binary: ClassVar[bool] = True
    support: ClassVar[Interval] = (-1.0, 1.0)

    @property
    def form(self) -> tuple[int, Number]:
        return LOGIC, 0.0


@attrs.frozen(kw_only=True)
class NoisyOr(NoisyLogic):
    """P(O) = 1 − Π(1 − w): noisy-logic with no preventive causes (§3.6.1).

    Parameters
    ----------
    name : str, optional
        What tables call it, if two candidates are of one kind.
    bounds : (float, float) or dict, optional
        Where its weights reflect, for all cues or by cue.
    """

    support: ClassVar[Interval] = (0.0, 1.0)
