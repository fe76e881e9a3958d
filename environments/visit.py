"""A visit: one batch of subjects going through an environment, from first trial to last."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.environments.schedule import Schedule
from cuelab.environments.tasks import Situation, Task
from cuelab.learners.state import Trace
from cuelab.learners.streams import Array, Stream, keys_of
from cuelab.learners.trials import Trials
from cuelab.protocols.design import Phase, Treatment

FEW = 5000  # trials, over all subjects: looking them up is quicker than looking for a short cut
NO_TRIAL = -1  # in place of a type, where a subject has fewer trials than others


class Delivery(NamedTuple):
    """Trials that can be given at once, because no response among them decides another."""

    columns: slice
    treatment: Treatment
    criterion: Phase | None = None  # the phase, if this is one block on the way to its criterion
    phase_end: int = 0


def by_type(values: Array, kind: Array) -> Array:
    """`values[kind]`, at no cost where every type has the same."""
    if kind.size > FEW and (values == values[0]).all():
        return np.broadcast_to(values[0], (*kind.shape, *values.shape[1:]))
    return values.take(kind, axis=0)


def situated(task: Task, schedule: Schedule, kind: Array, before: Array) -> Task:
    """`task` on trials of the types `kind`, on which the context alone predicts `before`."""
    seconds = by_type(schedule.seconds, kind)[..., None]
    return task.situated(Situation(before, by_type(schedule.offered, kind), seconds))


def respond(
    task: Task,
    schedule: Schedule,
    stream: Stream,
    occasion: Array,
    prediction: Array,
    before: Array,
) -> Array:
    """The responses to predictions, `[subject, trial, outcome]`, that were made on `occasion`s."""
    kind = schedule.type.take(occasion)
    outcomes = keys_of(schedule.outcomes)
    if np.any(task.bias_sd):
        bias = stream.child("bias").across(schedule.cue_keys[kind]).across(outcomes)
        prediction = prediction + np.reshape(task.bias_sd, (-1, 1, 1)) * bias.normal()
    noise = stream.child("responses").across(schedule.keys[occasion]).across(outcomes)
    return situated(task, schedule, kind, before).respond(prediction, noise)


class Visit:
    """Delivers trials to a batch of subjects, and notes what they do.

    Arrays start `[subject, trial]`. `kind` is each trial's type, and `value` the outcomes in the
    design's units. `lengths` has each phase's number of trials. Only a visit whose trials are the
    schedule's own `occasion`s draws responses, and stops a phase at its criterion.
    """

    def __init__(
        self,
        schedule: Schedule,
        stream: Stream,
        kind: Array,
        value: Array,
        lengths: Sequence[int],
        occasion: Array | None = None,
    ) -> None:
        self.schedule = schedule
        self.stream = stream
        self.kind = kind
        self.value = value
        self.lengths = lengths
        self.occasion = occasion
        self.happened = kind != NO_TRIAL
        # Most trials are never measured, and with the trial outermost their memory is never used.
        subjects, trials, outcomes = value.shape
        answers = np.zeros((3, trials, subjects, outcomes)).swapaxes(1, 2)
        self.prediction, self.before, self.response = answers  # the first two in standard units
        self.reached = {
            phase.name: np.zeros(len(kind), bool) for phase in schedule.criterion_phases
        }
        self._delays = schedule.delays(lengths)
        self._stages = []
        for stage, length in zip(schedule.stages, lengths, strict=True):
            self._stages += [stage] * length

    def deliveries(self) -> Iterator[Delivery]:
        """An open-loop protocol is one delivery. A criterion has one for each block."""
        deliveries: list[Delivery] = []
        start = 0
        for phase, length in zip(self.schedule.protocol.phases, self.lengths, strict=True):
            end = start + length
            last = deliveries[-1] if deliveries else None
            if phase.until is not None and self.occasion is not None:
                block = length // phase.rounds
                for first in range(start, end, block):
                    columns = slice(first, first + block)
                    deliveries.append(Delivery(columns, phase.treatment, phase, end))
            elif last and last.criterion is None and last.treatment == phase.treatment:
                deliveries[-1] = last._replace(columns=slice(last.columns.start, end))
            elif length:
                deliveries.append(Delivery(slice(start, end), phase.treatment))
            start = end
        return iter(deliveries)

    def trials(self, columns: slice, measured: Array, unit: float, *, baseline: bool) -> Trials:
        """The trials in some `columns`, with outcomes in standard `unit`s.

        Those that are `measured` ask for a prediction, and with `baseline` the context's too.
        """
        schedule = self.schedule
        kind = self.kind[:, columns]
        happened = self.happened[:, columns]
        value = self.value[:, columns]
        pause = by_type(schedule.iti * schedule.trains, kind)
        if schedule.iti.any() or self._delays.any():
            pause = pause * happened + self._delays[columns]
        return Trials(
            display=schedule.display.take(kind),
            value=value if unit == 1 else value / unit,
            teaches=schedule.teaches.take(kind) & happened,
            observes=by_type(schedule.observes, kind) & happened,
            measured=measured & happened,
            baseline=by_type(np.where(baseline, schedule.context, -1), kind),
            offered=by_type(schedule.offered, kind),
            pause=pause,
            stages=self._stages[columns],
            watched=np.zeros(kind.shape[1], bool),
        )

    def with_intervals(self, trials: Trials, columns: slice) -> tuple[Trials, Array | slice]:
        """`trials`, each after as many trials of the context alone as fit in its interval.

        Also returns where the original trials now stand.
        """
        if not self.schedule.cue_lengths.any():
            return trials, slice(None)
        kind = self.kind[:, columns]
        extra = self.schedule.cue_lengths.take(kind) * self.happened[:, columns]
        widths = extra.max(axis=0) + 1
        source = np.repeat(np.arange(len(trials)), widths)
        original = widths.cumsum() - 1
        wait = original[source] - np.arange(len(source))  # how long before its trial each comes
        is_trial = wait == 0
        in_interval = ~is_trial & (wait <= extra[:, source])

        longer = trials.columns(source)
        context = self.schedule.context.take(kind)[:, source]
        longer = attrs.evolve(
            longer,
            display=np.where(in_interval, context, longer.display),
            value=longer.value * is_trial[:, None],
            teaches=(longer.teaches & is_trial) | in_interval,
            observes=longer.observes & is_trial,
            measured=longer.measured & is_trial,
            pause=longer.pause * (wait == widths[source] - 1),
            watched=longer.watched & is_trial,
        )
        return longer, original

    def note(self, columns: slice, trials: Trials, trace: Trace, task: Task) -> None:
        """Keep the predictions in a `trace` of `trials`, and the responses that they lead to."""
        asked = np.flatnonzero(trials.measured.any(axis=0))
        if not len(asked):
            return
        at = asked + columns.start
        prediction = trace.prediction[:, asked]
        before = np.zeros(prediction.shape)
        if task.uses_context:
            before = trace.before[:, asked] * (trials.baseline[:, asked, None] >= 0)
        self.prediction[:, at] = prediction
        self.before[:, at] = before
        if self.occasion is not None:
            occasion = self.occasion[:, at]
            given = (task, self.schedule, self.stream, occasion, prediction, before)
            self.response[:, at] = respond(*given)

    def judge(self, delivery: Delivery, task: Task) -> None:
        """After a block, let off those who got enough of it right."""
        phase, block = delivery.criterion, delivery.columns
        if phase is None or phase.until is None:
            return
        kind = self.kind[:, block]
        judged = self.schedule.teaches.take(kind)
        task = situated(task, self.schedule, kind, self.before[:, block])
        right = task.is_correct(self.response[:, block], self.value[:, block]) & judged
        passed = right.sum(axis=1) >= phase.until * judged.sum(axis=1) - 1e-9
        self.reached[phase.name] |= passed & self.happened[:, block.start]
        self.happened[self.reached[phase.name], block.stop : delivery.phase_end] = False
