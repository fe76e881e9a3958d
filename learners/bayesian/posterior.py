"""The posterior over the cues' weights under one rule. Each inference method is a subclass."""

from abc import abstractmethod
from typing import NamedTuple

from cuelab.learners.bayesian.model import Model
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.belief import Belief
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array


class Hypothesis(NamedTuple):
    """One candidate rule, and the generative model under it."""

    rule: Rule
    model: Model
    bins: int | None  # for a grid


class Posterior(Belief[Hypothesis]):
    """A belief whose `learn` returns log P(outcomes | earlier trials, rule)."""

    minds_learns = True

    @abstractmethod
    def moments(self) -> Array:
        """`[subject, mean or SD, outcome, cue]`."""

    def admit_under(self, hypothesis: Hypothesis, columns: list[int]) -> None:
        """Give spare `columns` to new cues, whose model alone is the `hypothesis`."""
        raise NotImplementedError

    def state(self) -> State:
        return weight_and_sd(self.moments())


def weight_and_sd(moments: Array) -> State:
    """The variables in `moments[..., mean or SD, outcome, cue]`."""
    return {
        "weight": Variable(moments[..., 0, :, :], ["outcome", "cue"]),
        "sd": Variable(moments[..., 1, :, :], ["outcome", "cue"]),
    }
