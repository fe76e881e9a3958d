"""A batch: some of a group's subjects, who run together."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from cuelab.environments.driver import Driver
from cuelab.environments.individuals import Individuals
from cuelab.environments.schedule import Schedule
from cuelab.environments.study import Study
from cuelab.environments.threads import on_threads
from cuelab.environments.visit import Visit
from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.state import State
from cuelab.learners.streams import Array, Stream

# What a run looks at: "responses" to tests, "trials" of training, or after each of those the
# "weights" or any other variable of the learner's state. "models" is responses with every rule.
Detail = str

OF_TESTS = ("responses", "models")
AT_END_OF_PHASE = ("log_evidence", "evidence", "counted", "threshold", "probability", "share")


class Arrays(NamedTuple):
    """What some subjects did. Every array starts with the subject."""

    position: Array  # [subject, measure]: the trial's place among the subject's own, from 0
    occasion: Array  # [subject, measure]: which of the schedule's single trials it is
    type: Array  # [subject, measure]: its place in `Schedule.types`
    session: Array  # [subject, measure]
    happened: Array  # [subject, measure]: false after the subject met a criterion
    value: Array  # [subject, measure, outcome], in the design's units
    prediction: Array  # [subject, measure, outcome], in the design's units
    before: Array  # the same for the context alone, in standard units
    response: Array  # [subject, measure, outcome]
    least_sample: Array  # [subject]: the least effective sample size on any trial
    reached: Array  # [subject, criterion phase]: whether the criterion was met
    blocks: Array  # [subject, criterion phase]: how many blocks were given
    state: State  # [subject, measure, ...], or for "responses", [subject, phase, ...]

    def by_rule(self, name: str, phases: int) -> Array:
        """`[subject, phase, rule]`. A learner with one hypothesis is sure of it."""
        if name in self.state and self.state[name].axes == ("rule",):
            return self.state[name].values
        return np.full((len(self.type), phases, 1), float(name in ("probability", "share")))


@attrs.frozen(eq=False, slots=False)
class Batch:
    """The subjects of one `group` of a `study` that have these `numbers`, from 1."""

    study: Study
    group: str
    numbers: Array
    stream: Stream
    layout: Layout

    @classmethod
    def of(cls, study: Study, group: str, seed: int, subjects: range) -> "Batch":
        """`subjects` count from 0."""
        numbers = 1 + np.arange(subjects.start, subjects.stop)
        stream = Stream.of_subjects(seed, group, numbers)
        first = study.individuals(group, Stream(stream.keys[:1]), numbers[:1])
        schedule = study.environment(group).schedule
        layout = first.learner().layout(schedule.displays, schedule.outcomes)
        return cls(study, group, numbers, stream, layout)

    def __len__(self) -> int:
        return len(self.numbers)

    def cut(self, part: slice) -> "Batch":
        """Some of these subjects."""
        stream = Stream(self.stream.keys[part])
        return Batch(self.study, self.group, self.numbers[part], stream, self.layout)

    @property
    def schedule(self) -> Schedule:
        return self.study.environment(self.group).schedule

    @cached_property
    def individuals(self) -> Individuals:
        return self.study.individuals(self.group, self.stream, self.numbers)

    @cached_property
    def drops_rules(self) -> bool:
        """Whether no phase is evidence, so that only some candidate rules can shape an answer."""
        learner = self.study.learner
        if len(learner.candidates) == 1 or any(map(learner.counts, self.schedule.stages)):
            return False
        paths = [*self.study.spread, *self.individuals.stated]
        paths += [path for phase in self.schedule.protocol.phases for path, _ in phase.treatment]
        inner = tuple(f"learner.{path}." for path in learner.inner_parts())
        varies_a_rule = any(path.startswith(inner) for path in paths)
        return not varies_a_rule and self.study.lean_learner is not learner

    @cached_property
    def _lean_individuals(self) -> Individuals:
        return attrs.evolve(self.individuals, usual=self.study.lean_learner)

    def individuals_for(self, detail: Detail) -> Individuals:
        """Answers need only the rules that a policy will use."""
        if detail in ("responses", "trials") and self.drops_rules:
            return self._lean_individuals
        return self.individuals

    def new_belief(self, detail: Detail = "models", rerun: str = "") -> Belief[Any]:
        """A belief for a run that looks at `detail`. A `rerun` has other random particles."""
        stream = self.stream.child(rerun) if rerun else self.stream
        learner = self.individuals_for(detail).learner()
        return learner.new_belief(self.layout, stream.child("inference"))

    @cached_property
    def first_state(self) -> State:
        """One subject's state before any trial, which shows what variables there are."""
        belief = self.cut(slice(1)).new_belief()
        return belief.variables([*belief.state(), "weight"])


def variables_for(detail: Detail) -> tuple[str, ...]:
    """The variables of the state that a `detail` records."""
    usual: Mapping[str, tuple[str, ...]] = {
        "responses": AT_END_OF_PHASE,
        "models": AT_END_OF_PHASE,
        "trials": (),
        "weights": ("weight", "sd"),
    }
    return usual.get(detail, (detail,))


def _driver(batch: Batch, detail: Detail, belief: Belief[Any]) -> tuple[Driver, Array]:
    """What runs a `batch`, and `[subject, trial]`, the trials that a table of `detail` holds."""
    schedule = batch.schedule
    visit = batch.study.environment(batch.group).visit(batch.stream)
    of_tests = detail in OF_TESTS
    wanted = (schedule.tests if of_tests else schedule.trains).take(visit.kind)
    measured = wanted & (of_tests or detail == "trials")
    watched = np.full(len(schedule), not of_tests)
    watched[schedule.lengths.cumsum() - 1] = True
    individuals = batch.individuals_for(detail)
    record = variables_for(detail) if individuals is batch.individuals else ()
    task = batch.study.suited_task
    return Driver(visit, belief, individuals, task, measured, record, watched), wanted


def run_batch(batch: Batch, detail: Detail, rerun: str = "", threads: int = 1) -> Arrays:
    """A `rerun` meets the same trials with the same parameters, and other random particles."""
    belief = batch.new_belief(detail, rerun)
    belief.map = partial(on_threads, threads=threads)
    driver, wanted = _driver(batch, detail, belief)
    state = driver.run()
    pick = _Picker(wanted)
    if detail not in OF_TESTS:
        state = {name: each.with_values(pick(each.values)) for name, each in state.items()}
    return _arrays(batch, driver.visit, pick, belief, state)


def run_in_stretches(subject: Batch, detail: Detail, trials: int) -> Iterator[Arrays]:
    """The state of a batch of one `subject`, so many `trials` at a time."""
    belief = subject.new_belief(detail)
    driver, wanted = _driver(subject, detail, belief)
    for columns, state in driver.steps(trials):
        now = np.zeros_like(wanted)
        now[:, columns] = wanted[:, columns]
        kept = {}
        for name, variable in state.items():
            kept[name] = variable.with_values(variable.values[:, wanted[0, columns]])
        yield _arrays(subject, driver.visit, _Picker(now), belief, kept)


def _arrays(
    batch: Batch, visit: Visit, pick: "_Picker", belief: Belief[Any], state: State
) -> Arrays:
    schedule = batch.schedule
    assert visit.occasion is not None
    occasion = pick(visit.occasion)
    position = pick.columns
    if visit.reached:  # a subject who met a criterion has had fewer trials
        position = pick(visit.happened.cumsum(axis=1) - 1)
    session = schedule.session.take(occasion)
    if any(shuffle.mixes_sessions for shuffle in schedule.shuffles):
        session = pick(schedule.sessions(visit.occasion))
    reached, blocks = _criteria(visit)
    return Arrays(
        position=position,
        occasion=occasion,
        type=schedule.type.take(occasion),
        session=session,
        happened=pick(visit.happened),
        value=pick(visit.value),
        prediction=pick(visit.prediction) * batch.study.learner.outcome_unit,
        before=pick(visit.before),
        response=pick(visit.response),
        least_sample=belief.least_sample,
        reached=reached,
        blocks=blocks,
        state=state,
    )


class _Picker:
    """Takes the `wanted` trials, of which every subject has as many, from `[subject, trial, …]`."""

    def __init__(self, wanted: Array) -> None:
        subjects, trials = wanted.shape
        self.flat = np.flatnonzero(wanted)
        self.columns = (self.flat % trials).reshape(subjects, len(self.flat) // subjects)
        self.are_first = bool((self.columns[:, -1:] < self.columns.shape[1]).all())

    def __call__(self, array: Array) -> Array:
        if self.are_first:  # which needs no copy
            return array[:, : self.columns.shape[1]]
        if not array.flags.c_contiguous:
            return np.asarray(array[np.arange(len(array))[:, None], self.columns])
        rest = array.shape[2:]
        picked = array.reshape(array.shape[0] * array.shape[1], *rest).take(self.flat, axis=0)
        return picked.reshape(*self.columns.shape, *rest)


def _criteria(visit: Visit) -> tuple[Array, Array]:
    """Who met each criterion, and after how many blocks they stopped."""
    shape = (len(visit.kind), len(visit.reached))
    reached = np.zeros(shape, bool)
    blocks = np.zeros(shape, int)
    names = list(visit.reached)
    for delivery in visit.deliveries() if names else ():
        if delivery.criterion is not None:
            column = names.index(delivery.criterion.name)
            reached[:, column] = visit.reached[delivery.criterion.name]
            blocks[:, column] += visit.happened[:, delivery.columns.start]
    return reached, blocks
