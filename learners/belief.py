"""A belief holds all that a batch of subjects has learned."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.parameters import ByCue, cue_table
from cuelab.learners.state import State, Trace, Variable
from cuelab.learners.streams import GOLDEN, Array, Stream, mix
from cuelab.learners.trials import Presentation, Trials
from cuelab.protocols.errors import InputError

Theory = TypeVar("Theory")


class Belief(ABC, Generic[Theory]):
    """What a batch of subjects has learned. Subclass this to write a theory of your own.

    Write `begin`, `predict`, `learn` and `state`. Keep all state in array attributes whose first
    axis is the subject. Then a subject who is only being tested, while others are taught, is put
    back as it was.

    Parameters
    ----------
    learner : Learner
        The parameters. Read them as they are needed, since a phase may change them.
    layout : Layout
        The names of the `cues` and `outcomes`, in the order of their axes.
    stream : Stream
        Random numbers, with one key for each subject.

    Attributes
    ----------
    subjects : int
        How many subjects there are.

    Examples
    --------
    >>> import cuelab
    >>> class Tally(cuelab.Belief):
    ...     def begin(self):
    ...         self.total = np.zeros((self.subjects, len(self.layout.outcomes)))
    ...     def predict(self, trial):
    ...         return self.total
    ...     def learn(self, trial):
    ...         self.total += trial.outcome
    ...     def state(self):
    ...         return {"total": cuelab.Variable(self.total, ["outcome"])}
    >>> class Counter(cuelab.Learner):
    ...     belief = Tally
    >>> cuelab.Subject(Counter()).learn("3A+ / 2B-").probe("A")
    3.0
    """

    minds_learns: ClassVar[bool] = False  # whether `learn` itself spares those who do not learn

    def __init__(self, learner: Theory, layout: Layout, stream: Stream) -> None:
        self.learner = learner
        self.layout = layout
        self.stream = stream
        self.subjects = len(stream.keys)
        self.trials_met = np.zeros(self.subjects, np.uint64)
        self.least_sample = np.full(self.subjects, np.inf)  # effective size, if it has particles
        self.map: Callable[..., Iterable[Any]] = map  # may use spare threads
        self.begin()

    @abstractmethod
    def begin(self) -> None:
        """Make the arrays, as they are before any trial."""

    @abstractmethod
    def predict(self, trial: Presentation) -> Array:
        """The outcomes, `[subject, outcome]`, that `trial` leads to expect. Change nothing."""

    @abstractmethod
    def learn(self, trial: Presentation) -> Array | None:
        """Learn from `trial`. This may return the log probability that it gave the outcome."""

    @abstractmethod
    def state(self) -> State:
        """Its `Variable`s, by name.

        One named "weight", by outcome and cue, fills the table of weights. Without it, a cue's
        weight is what the cue predicts alone.
        """

    def observe(self, trial: Presentation) -> None:
        """Meet the cues of a `trial` that has no outcome at all. By default nothing changes."""

    def elapse(self, seconds: Array) -> None:
        """Let `seconds[subject]` pass before a trial. By default nothing changes."""

    def adopt(self, learner: Theory) -> None:
        """Go on with the parameters of another `learner`, and all that has been learned."""
        self.learner = learner

    def admit(self, new_cues: list[int]) -> bool:
        """Take in the layout's last display, whose `new_cues` have taken spare columns.

        Returns whether that worked. If not, a larger belief relives the trials so far.
        """
        return False

    def particles(self, rule: str | None = None) -> Array:
        """Draws from the first subject's posterior under `rule`, as `[outcome, cue, draw]`."""
        raise InputError("only the Bayesian learner has particles, and not on a grid.")

    def by_cue(self, value: ByCue) -> Array:
        """A parameter's `value`, which may be a table by cue, as `[subject, cue]`."""
        return cue_table(value, self.layout.cues, self.subjects)

    def noise(self, purpose: str) -> Stream:
        """Random numbers for some `purpose`, which are new on each trial that a subject learns."""
        return Stream(mix(self.stream.child(purpose).keys + self.trials_met * GOLDEN))

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        """Go through `trials`: wait, predict, learn, and `record` variables after watched ones."""
        trace = Trace.blank(trials)
        keeps_time = type(self).elapse is not Belief.elapse
        measured = _for_anyone(trials.measured)
        teaches = _for_anyone(trials.teaches)
        observes = _for_anyone(trials.observes)
        watched = (trials.watched & bool(record)).tolist()
        nothing = np.zeros(trials.value[:, 0].shape)
        recorder = _Recorder(trace.state, sum(watched))

        for t, display in enumerate(trials.display.T):
            offered = trials.offered[:, t]
            learns = trials.teaches[:, t]
            if keeps_time and trials.pause[:, t].any():
                self._for_some(trials.pause[:, t] > 0, self.elapse, trials.pause[:, t])
            if measured[t]:
                question = Presentation(self.layout, display, nothing, offered, learns)
                trace.prediction[:, t] = self.predict(question)
                if trials.baseline[:, t].max() >= 0:
                    question.display = np.maximum(trials.baseline[:, t], 0)
                    trace.before[:, t] = self.predict(question)
            if teaches[t]:
                lesson = Presentation(self.layout, display, trials.value[:, t], offered, learns)
                evidence = self._meet(self.learn, lesson)
                if evidence is not None:
                    trace.log_evidence[:, t] = np.where(learns, evidence, 0)
            if observes[t]:
                lesson = Presentation(self.layout, display, nothing, offered, trials.observes[:, t])
                self._meet(self.observe, lesson)
            if watched[t]:
                recorder.add(self.variables(record))
        return trace

    def _meet(self, method: Callable[[Presentation], Any], trial: Presentation) -> Array | None:
        if self.minds_learns:
            evidence: Array | None = method(trial)
        else:
            evidence = self._for_some(trial.learns, method, trial)
        self.trials_met += trial.learns
        return evidence

    def _for_some(self, chosen: Array, method: Callable[[Any], Any], argument: object) -> Any:
        """Call `method`, and then put the subjects who are not `chosen` back as they were."""
        if chosen.all():
            return method(argument)
        others = np.flatnonzero(~chosen)
        kept = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and value.shape[:1] == (self.subjects,):
                kept[name] = value[others]
        result = method(argument)
        for name, rows in kept.items():
            value = getattr(self, name)
            if not (value.flags.owndata and value.flags.writeable):  # it may be the trial's own
                value = value.copy()
                setattr(self, name, value)
            value[others] = rows
        return result

    def variables(self, names: Collection[str]) -> State:
        """Those of `names` that it has. Every belief has "weight"."""
        state = self.state()
        if "weight" in names and "weight" not in state:
            state["weight"] = Variable(self._each_cue_alone(), ["outcome", "cue"])
        return {name: state[name] for name in names if name in state}

    def _each_cue_alone(self) -> Array:
        layout = self.layout
        nothing = np.zeros((self.subjects, len(layout.outcomes)))
        nobody = np.zeros(self.subjects, bool)
        weights = np.zeros((*nothing.shape, len(layout.cues)))
        alone = {cues[0]: row for row, cues in enumerate(layout.compounds) if len(cues) == 1}
        for cue, row in alone.items():
            display = np.full(self.subjects, row)
            trial = Presentation(layout, display, nothing, nothing == 0, nobody)
            weights[..., cue] = self.predict(trial)
        return weights


def _for_anyone(mask: Array) -> list[bool]:
    """For each trial, whether `mask[subject, trial]` holds for any subject."""
    return list(np.atleast_1d(mask.any(axis=0)).tolist())


class _Recorder:
    """Copies variables, trial after trial, into arrays that start `[subject, trial]`."""

    def __init__(self, record: State, trials: int) -> None:
        self.record = record
        self.trials = trials
        self.done = 0

    def add(self, state: State) -> None:
        for name, variable in state.items():
            if name not in self.record:
                subjects, *shape = variable.values.shape
                room = np.empty((subjects, self.trials, *shape))
                self.record[name] = variable.with_values(room)
            self.record[name].values[:, self.done] = variable.values
        self.done += 1
