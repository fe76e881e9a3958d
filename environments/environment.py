"""An environment gives subjects a protocol's trials, and sees what they do."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import attrs
import numpy as np

from cuelab.environments.driver import Driver
from cuelab.environments.participant import Participant
from cuelab.environments.schedule import Schedule
from cuelab.environments.tasks import Rating, Suppression, Task
from cuelab.environments.visit import Visit
from cuelab.learners.growing import GrowingBelief
from cuelab.learners.learner import Learner
from cuelab.learners.state import Trace
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Trials
from cuelab.protocols.design import Phase, Protocol, known_order
from cuelab.protocols.errors import InputError
from cuelab.protocols.notation import parse_protocol, parse_trials
from cuelab.protocols.roles import can_make_an_inhibitor, named_outcomes
from cuelab.protocols.timing import UNTIMED, Timing, read_timing
from cuelab.protocols.trial import Trial

ByOutcome = float | dict[str, float]


@attrs.frozen
class TrialRecord:
    """What happened on one trial.

    Parameters
    ----------
    phase, cues : str
        As in the tables, such as "training" and "AX".
    trial, session : int
        Both count from 1: trials over all phases, and sessions within one.
    prediction, response : float or dict
        From before any feedback. With several outcomes, each is a table by outcome.
    value : float, dict or None
        The outcome that then came, or None if the subject was not told.
    is_probe : bool
        Whether it was a test, which teaches nothing.
    """

    phase: str
    session: int
    trial: int
    cues: str
    prediction: ByOutcome
    response: ByOutcome
    value: ByOutcome | None
    is_probe: bool


def suited(task: Task, protocols: Collection[Protocol], unit: float) -> Task:
    """`task`, with whatever it leaves to a design of these `protocols` filled in.

    With none, the trials are not known in advance, and may yet make an inhibitor.
    """
    negative = False
    for protocol in protocols:
        for _, trial in protocol.trials:
            negative = negative or any(outcome.size < 0 for outcome in trial.outcomes)
    inhibitor = not protocols or any(map(can_make_an_inhibitor, protocols))
    return task.suited(unit, negative=negative, inhibitor=inhibitor)


class Environment:
    """A place where subjects are given trials, and respond.

    Parameters
    ----------
    protocol : Protocol or str, optional
        The trials, or their notation. With none, give trials one at a time with `present`.
    task : Task, str or dict, optional
        How a prediction becomes a response. By default, as for the subject's species.
    order : {"shuffled", "blocks", "alternating", "listed"}
        Of the trials in a phase that states none.
    timing : Timing or dict, optional
        For the phases that state none.
    outcomes : list of str, optional
        Named outcomes that subjects know of besides the protocol's.

    Examples
    --------
    >>> import cuelab
    >>> rat = cuelab.Subject("rescorla-wagner", species="rat", rng=1)
    >>> for step in Environment("2A+ | test: A?").run(rat):
    ...     print(step.phase, step.cues, round(step.response, 2))
    phase 1 A 0.5
    phase 1 A 0.46
    test A 0.42
    """

    usual_task: ClassVar[Task | None] = None

    def __init__(
        self,
        protocol: Protocol | str | None = None,
        task: Task | str | Mapping[str, object] | None = None,
        *,
        order: str = "shuffled",
        timing: Timing | Mapping[str, object] = UNTIMED,
        outcomes: Sequence[str] = (),
    ) -> None:
        if not isinstance(protocol, Protocol | str | None):
            raise InputError(
                'an environment takes a Protocol or its notation, such as "8A+ | A?". '
                "For one of a study's groups, use study.environment(group)."
            )
        self.protocol = parse_protocol(protocol) if isinstance(protocol, str) else protocol
        self.task = self._read_task(task)
        self.order = known_order(order)
        self.timing = read_timing(timing)
        self._protocols = [self.protocol] if self.protocol else []
        self.outcomes = named_outcomes(self._protocols, outcomes)

    def _read_task(self, task: object) -> Task | None:
        if isinstance(task, Mapping) and "kind" not in task:
            return (self.usual_task or Rating()).changed(task)
        return self.usual_task if task is None else Task.read(task)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.protocol or '')!r}, {self.task!r})"

    def _own_protocol(self) -> Protocol:
        if self.protocol is None:
            raise InputError("this environment has no protocol. Give it one, or use present().")
        return self.protocol

    @cached_property
    def schedule(self) -> Schedule:
        """The protocol as arrays, for subjects who have had no other."""
        return Schedule(self._own_protocol(), self.order, self.timing, self.outcomes)

    def visit(self, stream: Stream) -> Visit:
        """The trials of the subjects that `stream` has keys for."""
        return _visit(self.schedule, stream)

    def run(self, subject: Participant) -> Iterator[TrialRecord]:
        """Take a subject through the protocol, one trial at a time.

        Parameters
        ----------
        subject : Subject
            It can be probed and examined between trials.

        Returns
        -------
        iterator of TrialRecord
            One for each trial, once the subject has learned from it.
        """
        return _records(self.driver(subject, self._own_protocol()), subject)

    def present(
        self,
        subject: Participant,
        trial: Trial | str,
        *,
        phase: str = "training",
        context: str | None = None,
    ) -> TrialRecord:
        """Give a subject one trial of your choice.

        Parameters
        ----------
        subject : Subject
            Who meets it.
        trial : Trial or str
            Such as "A+", "AX+@50%" or "X?".
        phase : str
            If the protocol has a phase of this name, the trial is given as in that phase.
        context : str, optional
            In place of the phase's.

        Examples
        --------
        >>> import cuelab
        >>> person, clinic = cuelab.Subject(rng=1), cuelab.AllergyTask()
        >>> while clinic.present(person, "A+").response < 90:
        ...     pass
        >>> person.probe("A") > 0.9
        True
        """
        trials = parse_trials(trial) if isinstance(trial, str) else [trial]
        if len(trials) > 1 or not isinstance(trials[0], Trial) or trials[0].count > 1:
            raise InputError(f"present gives one trial, such as A+, and not '{trial}'.")
        protocol = Protocol([self._phase_like(phase, trials, context)])
        (record,) = _records(self.driver(subject, protocol), subject)
        return record

    def _phase_like(self, name: str, trials: list[Trial], context: str | None) -> Phase:
        for index, phase in enumerate(self.protocol.phases if self.protocol else ()):
            if phase.name == name:
                return Phase(
                    name,
                    trials,
                    context=context or phase.context,
                    role=self.schedule.stages[index].role,
                    outcomes=phase.outcomes,
                    timing=phase.timing,
                    treatment=phase.treatment,
                )
        return Phase(name, trials, context=context)

    def driver(self, subject: Participant, protocol: Protocol, *, measure: bool = True) -> Driver:
        """What takes `subject` through `protocol`. With `measure`, it responds on each trial."""
        if not isinstance(subject, Participant):
            raise InputError('give a subject, such as cuelab.Subject(species="rat").')
        outcomes = subject.expect_outcomes(protocol, self.outcomes)
        schedule = Schedule(protocol, self.order, self.timing, outcomes, subject.trials_had)
        mind = _Translated(subject.mind, subject.mind.meet(schedule.displays, outcomes))
        unit = subject.mind.learner.outcome_unit
        task = suited(self.task or subject.task, self._protocols, unit)
        visit = _visit(schedule, subject.individuals.stream)
        return Driver(visit, mind, subject.individuals, task, np.full(visit.kind.shape, measure))


class AllergyTask(Environment):
    """An `Environment` in which a person rates how likely each meal is to cause a reaction.

    Parameters
    ----------
    protocol : Protocol or str, optional
        The trials.
    task : dict or Task, optional
        Settings of the `Rating`, such as ``{"scale": [1, 9], "noise_sd": 1}``.
    order, timing, outcomes
        As for `Environment`.
    """

    usual_task = Rating()


class PavlovianChamber(Environment):
    """An `Environment` in which fear of a cue suppresses a rat's lever pressing.

    Parameters
    ----------
    protocol : Protocol or str, optional
        The trials.
    task : dict or Task, optional
        Settings of the `Suppression`, such as ``{"baseline": 30}``, or "rate" for food.
    order, timing, outcomes
        As for `Environment`.
    """

    usual_task = Suppression()


def _visit(schedule: Schedule, stream: Stream) -> Visit:
    occasion = schedule.occasions(stream)
    value = schedule.values(stream, occasion)
    kind = schedule.type.take(occasion)
    return Visit(schedule, stream, kind, value, schedule.lengths.tolist(), occasion)


@attrs.frozen
class _Translated:
    """A lone subject's belief, whose layout has the schedule's displays in these `rows`."""

    mind: GrowingBelief
    rows: Array

    def adopt(self, learner: Learner) -> None:
        self.mind.adopt(learner)

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        return self.mind.follow(trials.in_rows(self.rows), record)


def _records(driver: Driver, subject: Participant) -> Iterator[TrialRecord]:
    visit = driver.visit
    schedule = visit.schedule
    assert visit.occasion is not None
    sessions = schedule.sessions(visit.occasion)[0]
    unit = subject.mind.learner.outcome_unit
    number = subject.trials_had.total()

    def by_outcome(values: Array) -> ByOutcome:
        if len(values) == 1:
            return float(values[0])
        return dict(zip(schedule.outcomes, values.tolist(), strict=True))

    for columns, _ in driver.steps(longest=1):
        at = (0, columns.start)
        if visit.happened[at]:
            kind = visit.kind[at]
            phase, trial = schedule.types[kind]
            subject.trials_had[schedule.type_keys[kind]] += 1
            number += 1
            yield TrialRecord(
                phase=phase.name,
                session=int(sessions[columns.start]),
                trial=number,
                cues=phase.label(trial),
                prediction=by_outcome(visit.prediction[at] * unit),
                response=by_outcome(visit.response[at]),
                value=by_outcome(visit.value[at]) if schedule.teaches[kind] else None,
                is_probe=trial.is_probe,
            )
