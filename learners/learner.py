"""A learner is a theory's parameters. It starts a belief, which holds what is learned."""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import attrs

from cuelab import learners
from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.parameters import number, option
from cuelab.learners.parts import Part
from cuelab.learners.streams import Stream
from cuelab.learners.trials import Stage
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError
from cuelab.protocols.timing import Display
from cuelab.protocols.trial import Trial

RUNAWAY = 1e3  # standard outcomes: a weight past this has run away


class Runaway(InputError):
    """A learner's parameters make it diverge. A fit steers round such values, and a run stops."""


class Cost(NamedTuple):
    """Roughly what one subject takes, to size pieces of work and refuse impossible jobs."""

    memory: float  # bytes
    work: float  # nanoseconds a trial
    overhead: float = 20_000  # the same, for a whole batch however small: NumPy's fixed cost


@cache
def _import_every_family() -> None:
    """Defining a learner's class names it, so a new theory needs nothing but its own file."""
    for family in pkgutil.iter_modules(learners.__path__, f"{learners.__name__}."):
        if family.ispkg:
            path = importlib.import_module(family.name).__path__
            for module in pkgutil.iter_modules(path, f"{family.name}."):
                if not module.name.endswith("kernels"):  # Numba is slow to import
                    importlib.import_module(module.name)


@attrs.frozen(kw_only=True)
class Learner(Part, ABC):
    """A theory of learning. Subclass this, declare its parameters, and name its `belief`.

    Parameters
    ----------
    outcome_unit : float
        The size of a standard outcome. The learner sees outcomes divided by this.
    configural : bool
        Whether each compound also presents a cue of its own, named like `A&B`.

    Attributes
    ----------
    belief : type
        Its subclass of `Belief`.
    notices : set of str
        What it takes from a design beyond cues and outcomes: any of "timeline" (time within a
        trial), "delay", "intensity", "exposure" (trials with no outcome) and "emphasis".
        A summary says when a design states anything else.
    needs_design : bool
        Whether a cue matters before it is first shown, so that adding one anywhere, even in a
        probe, can change any number.
    source : str
        Whom a methods paragraph cites for it.
    tuned_on : str
        Any data that its defaults were tuned on, which a table of scores must then mention.
    """

    notices: ClassVar[frozenset[str]] = frozenset({"intensity"})
    needs_design: ClassVar[bool] = False
    source: ClassVar[str] = ""
    tuned_on: ClassVar[str] = ""

    outcome_unit: float = number(1.0, 1e-6, shared=True, about="The size of a standard outcome.")
    configural: bool = option(False, True, about="Each compound also presents a cue of its own.")

    @property
    @abstractmethod
    def belief(self) -> type[Belief[Any]]:
        """The class that holds what its subjects learn."""

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every learner's class, by name."""
        _import_every_family()
        return super().kinds()

    @classmethod
    def tuning_remarks(cls, name: str) -> list[str]:
        """What a table of scores must say of this learner, which it calls `name`."""
        return [f"{name} was tuned on {cls.tuned_on}, which flatters it."] if cls.tuned_on else []

    def new_belief(self, layout: Layout, stream: Stream) -> Belief[Any]:
        """A new belief over `layout`, for the subjects that `stream` has keys for."""
        return self.belief(self, layout, stream)

    # What it takes from a design.

    def sees(self, display: Display) -> dict[str, float]:
        """The cues that it takes from `display`, with their intensities."""
        cues = display.intensities
        if self.configural and len(cues) > 1:
            cues["&".join(sorted(cues))] = 1.0
        return cues

    def layout(
        self, displays: Sequence[Display], outcomes: Sequence[str], *, roomy: bool = False
    ) -> Layout:
        """The layout of `displays` and `outcomes`, followed by a probe of each cue alone."""
        alone = {}
        if self.predicts_weights:
            for display in displays:
                for cue in self.sees(display):
                    alone[cue] = Display(Trial.probe([cue]), None, display.timing)
        return Layout([*displays, *alone.values()], outcomes, self.sees, roomy=roomy)

    @property
    def predicts_weights(self) -> bool:
        """Whether a cue's weight may have to be found by asking what it predicts alone."""
        return True

    @property
    def grows(self) -> bool:
        """Whether its belief can `admit` new cues, and is unmoved by spare ones."""
        return False

    @property
    def reach(self) -> float:
        """The largest outcome, in standard units, that the parameters suit."""
        return 3.0

    def check_outcome(self, value: float) -> None:
        """Refuse an outcome of size `value`, if this learner cannot make sense of it."""
        if abs(value) > self.reach * self.outcome_unit:
            raise InputError(
                f"an outcome of {value:g} is off the model's scale, where a standard outcome is "
                f"{self.outcome_unit:g} and the limit is {self.reach * self.outcome_unit:g}. Say "
                f"how large a standard outcome is, as in learner.outcome_unit={abs(value):g}."
            )

    def check_design(self, protocols: Iterable[Protocol]) -> None:
        """Refuse the `protocols` of a study's groups, if this learner cannot take them."""

    def cost(self, layout: Layout) -> Cost:
        """Roughly what one subject takes on `layout`."""
        size = len(layout.cues) * len(layout.outcomes)
        return Cost(64.0 * size, 100.0 + 10 * size)

    # Its parameters.

    def for_species(self, species: str, *, old: str | None = None) -> Self:
        """This learner, with the `species`' values for whatever the user left unset.

        Values that are just the presets of an `old` species count as unset.
        """
        return self

    def varying(self, path: str) -> Self:
        """This learner, ready for subjects to differ in the parameter at `path`."""
        return self

    # What it says of itself.

    @property
    def stochastic(self) -> bool:
        """Whether the theory itself makes subjects differ, as few particles do."""
        return False

    @property
    def sampled(self) -> bool:
        """Whether it draws random numbers, be it as a theory or as an approximation."""
        return self.stochastic

    @property
    def described(self) -> str:
        """What a summary calls this learner."""
        return f"{self.kind} learner"

    def main_settings(self) -> dict[str, Any]:
        """The parameters that a methods paragraph should state."""
        settings = self.settings()
        del settings["kind"], settings["outcome_unit"]
        return settings

    # For a learner that weighs several hypotheses.

    @property
    def candidates(self) -> tuple[str, ...]:
        """The names of its hypotheses, which label the axis "rule"."""
        return (self.kind,)

    def counts(self, stage: Stage) -> bool:
        """Whether the trials of a `stage` are evidence between the candidates."""
        return False

    def without_evidence(self) -> Self:
        """A learner that gives the same answers with less work, where no phase is evidence."""
        return self
