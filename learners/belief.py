"""The two halves of a theory: a `Learner` holds parameters, and its `Belief`s hold the state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import attrs
import numpy as np

from cuelab.learners.parts import Part, number, option
from cuelab.learners.bayesian.policies import Evidence
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Layout, Trace, Trials
from cuelab.protocols.errors import InputError


class Belief(ABC):
    """What a batch of subjects believes about the cues' weights. Arrays start with the subject."""

    quantities: ClassVar[tuple[str, ...]] = ("mean", "sd")

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.offered = np.ones((1, len(layout.outcomes)), bool)

    @abstractmethod
    def predict(self, compound: Array) -> Array:
        """The expected outcomes, `[subject, outcome]`, of each subject's compound."""

    @abstractmethod
    def learn(self, compound: Array, value: Array, teaches: Array) -> tuple[Array, Array] | None:
        """One trial, for the subjects that it `teaches`. May return evidence and sample size."""

    @abstractmethod
    def describe(self) -> Array:
        """The `quantities` of every weight, as `[subject, quantity, outcome, cue]`."""

    def particles(self, subject: int) -> Array:
        """One subject's particles, as `[outcome, cue, particle]`."""
        raise InputError("only the Bayesian learner has particles, and not on a grid.")

    def follow(self, trials: Trials, *, record: bool = False) -> Trace:
        """The trial loop: measure, then learn, then record."""
        trace = Trace.blank(trials, len(self.layout.cues), record * len(self.quantities))
        measured = trials.measured.sum(axis=0)
        teaches = trials.teaches.sum(axis=0)
        for t, compound in enumerate(trials.compound.T):
            if measured[t]:
                trace.prediction[:, t] = self.predict(compound)
                if (trials.context[:, t] >= 0).any():
                    trace.before[:, t] = self.predict(np.maximum(trials.context[:, t], 0))
            self.offered = trials.offered[:, t]
            if teaches[t] and (
                step := self.learn(compound, trials.value[:, t], trials.teaches[:, t])
            ):
                trace.log_evidence[:, t], trace.sample_size[:, t] = step
            if record:
                trace.state[:, t] = self.describe()
        return trace


class Cost(NamedTuple):
    """Roughly what one subject takes, to size blocks of work and refuse impossible jobs."""

    memory: float  # bytes
    work: float  # nanoseconds a trial


@attrs.frozen(kw_only=True)
class Learner(Part, ABC):
    """A theory of learning. It sees outcomes divided by `outcome_unit`.

    With `configural`, each compound also presents a cue of its own, named like `A&B`.
    """

    outcome_unit: float = number(1.0, 1e-6)
    configural: bool = option(False, True)

    @property
    def candidates(self) -> tuple[str, ...]:
        """The name of each belief that a subject holds."""
        return (self.kind,)

    @abstractmethod
    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        """New beliefs, one for each candidate, for the subjects that `stream` has keys for."""

    def sees(self, cues: Sequence[str]) -> tuple[str, ...]:
        """The cues that this learner takes from a compound."""
        configural = self.configural and len(cues) > 1
        return (*cues, "&".join(sorted(cues))) if configural else tuple(cues)

    def for_species(self, species: str) -> Self:
        """This learner, with the species' values for whatever the user left unset."""
        return self

    def varying(self, name: str) -> Self:
        """This learner, ready for subjects to differ in the parameter `name`."""
        return self

    @property
    def stochastic(self) -> bool:
        """Whether the theory itself makes subjects differ, as few particles do."""
        return False

    @property
    def described(self) -> str:
        """What a summary calls this learner."""
        return f"{self.kind} learner"

    def counts(self, phase: str, role: str) -> bool:
        """Whether a phase's trials are evidence for choosing between the candidates."""
        return False

    @property
    def rule_odds(self) -> Array:
        """The prior probability of each candidate."""
        return np.full(len(self.candidates), 1 / len(self.candidates))

    @property
    def needs_threshold(self) -> bool:
        """Whether single cues alone would favour a candidate, which must then be taken off."""
        return False

    def weigh(self, evidence: Evidence) -> Array:
        """The share of each candidate in a subject's answer."""
        return evidence.probability

    def cost(self, layout: Layout) -> Cost:
        return Cost(64.0 * len(layout.cues) * len(layout.outcomes), 100.0 * len(layout.outcomes))

    @property
    def reach(self) -> float:
        """The largest outcome, in standard units, that the parameters suit."""
        return 3.0

    def check_outcome(self, value: float) -> None:
        """Refuse an outcome that this learner cannot make sense of."""
        if abs(value) > self.reach * self.outcome_unit:
            raise InputError(
                f"an outcome of {value:g} is off the model's scale, where a standard outcome is "
                f"{self.outcome_unit:g} and the limit is {self.reach * self.outcome_unit:g}. Say "
                f"how large a standard outcome is, as in learner.outcome_unit={abs(value):g}."
            )
