"""Virtual twins: simulated subjects who meet the trials that the real ones met.

Real subjects whose histories are alike, or unknown, share a set of twins. A phase is taken from
the file if the file has its training trials and their order, and from the design if not.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.fitting.data import Answer
from cuelab.environments.replay import Replay
from cuelab.environments.schedule import Schedule
from cuelab.environments.study import Study
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.errors import InputError

FEWEST = 4  # twins in a set, where they can differ


class Step(NamedTuple):
    type: int
    value: tuple[float, ...]


History = tuple[tuple[Step, ...] | None, ...]  # by phase; None where the design stands in


@attrs.frozen(eq=False)
class Twins:
    """One group's twins. A *point* is a trial of one set that real subjects answered."""

    group: str
    stream: Stream
    replay: Replay
    measured: Array
    twin: Array  # [point, replicate]: who answers it
    position: Array  # [point, replicate]: on which of their trials
    answers: pd.DataFrame  # subject, phase, cues, occurrence, outcome, point, response
    own_orders: int  # real subjects with any phase taken from the file


class _Builder:
    def __init__(self, schedule: Schedule, answers: list[Answer]) -> None:
        self.schedule, phases = schedule, schedule.protocol.phases
        self.phase = np.repeat(np.arange(len(phases)), [len(phase.trials) for phase in phases])
        shown = [(phase.pattern(trial), trial.is_probe) for phase, trial in schedule.types]
        first = {key: index for index, key in enumerate(shown)}
        alike = np.array([first[key] for key in shown])
        # A slot is what the data can tell apart: a phase, and a compound that is trained or probed.
        self.slot = self.phase * len(schedule.types) + alike
        ordered = {self.slot[a.type] for a in answers if not np.isnan(a.trial)}
        self.from_file = [
            bool(taught) and set(self.slot[(self.phase == index) & schedule.teaches]) <= ordered
            for index, taught in enumerate(schedule.taught)
        ]

    def _value(self, rows: list[Answer]) -> tuple[float, ...]:
        schedule = self.schedule
        alike = self.slot == self.slot[rows[0].type]
        value = schedule.value[rows[0].type].copy()
        varies = (schedule.value[alike] != value).any()
        if varies or (schedule.probability[alike] < 1).any():
            value[:] = np.nan
        for row in rows:
            if schedule.teaches[row.type] and not np.isnan(row.value):
                value[row.outcome] = row.value
        if np.isnan(value).any():
            raise InputError(
                f"row {rows[0].row}: this cue's outcome varies, so the data must say "
                "which came. Add a column 'value', or leave the file's order unused with "
                "--columns trial="
            )
        return tuple(value)

    def history(self, answers: list[Answer]) -> tuple[History, list[tuple[Answer, int]]]:
        """A subject's history, and its answers, each with the occurrence of its slot that it is."""
        phases: list[tuple[Step, ...] | None] = []
        numbered = []
        for index, from_file in enumerate(self.from_file):
            rows = [a for a in answers if self.phase[a.type] == index]
            timed = not any(np.isnan(a.trial) for a in rows)
            rows = sorted(rows, key=lambda a: a.trial) if timed else rows
            own = from_file and any(self.schedule.teaches[a.type] for a in rows)
            phases.append(self._steps(rows) if own else None)
            seen: Counter[tuple[int, int]] = Counter()
            for row in rows:
                key = (self.slot[row.type], row.outcome)
                numbered.append((row, seen[key]))
                seen[key] += bool(self.schedule.taught[index])  # probes alone change nothing
        return tuple(phases), numbered

    def _steps(self, rows: list[Answer]) -> tuple[Step, ...]:
        trials: dict[float, list[Answer]] = {}
        for row in rows:
            others = trials.setdefault(row.trial, [])
            clashes = any(o.outcome == row.outcome or o.type != row.type for o in others)
            if clashes or np.isnan(row.trial):
                raise InputError(
                    f"row {row.row}: the trial's number is missing, or subject "
                    f"{row.subject} has it twice in this phase. Number each phase's trials right "
                    "through, or leave the file's order unused with --columns trial="
                )
            others.append(row)
        return tuple(Step(same[0].type, self._value(same)) for same in trials.values())

    def sequences(self, histories: list[History], stream: Stream) -> tuple[Array, Array, list[int]]:
        """Each twin's trial types (-1 pads a phase) and outcomes, and the phases' lengths."""
        schedule = self.schedule
        replicates = len(stream.keys) // len(histories)
        occasion = schedule.occasions(stream)
        usual = schedule.type[occasion]
        delivered = schedule.values(stream, occasion)
        types, values, start = [], [], 0
        for index, length in enumerate(schedule.lengths):
            kind = usual[:, start : start + length]
            value = delivered[:, start : start + length]
            start += length
            if not schedule.taught[index]:
                kind = np.tile(np.flatnonzero(self.phase == index), (len(kind), 1))
                value = value[:, : kind.shape[1]]
            spare = max(0, max(len(history[index] or ()) for history in histories) - kind.shape[1])
            kind = np.pad(kind, ((0, 0), (0, spare)), constant_values=-1)
            value = np.pad(value, ((0, 0), (0, spare), (0, 0)))
            for number, history in enumerate(histories):
                if steps := history[index]:
                    rows = slice(number * replicates, (number + 1) * replicates)
                    kind[rows] = -1
                    kind[rows, : len(steps)], value[rows, : len(steps)] = zip(*steps, strict=True)
            types.append(kind)
            values.append(value)
        return np.hstack(types), np.hstack(values), [kind.shape[1] for kind in types]


class _Point(NamedTuple):
    history: int
    slot: int
    occurrence: int


def _positions(slots: Array, point: _Point, row: int) -> Array:
    """The trial on which each of a set's twins meets a point."""
    places = np.nonzero(slots == point.slot)[1].reshape(len(slots), -1)
    if point.occurrence >= places.shape[1]:
        raise InputError(
            f"row {row}: this subject has more of these trials than the design. Correct the "
            "design's count, or give every training trial with its number in 'trial'."
        )
    return places[:, point.occurrence]


def _described(schedule: Schedule, answer: Answer, occurrence: int) -> dict[str, Any]:
    phase, trial = schedule.types[answer.type]
    among_training = trial.is_probe and phase.training_trials
    return {
        "subject": answer.subject,
        "phase": phase.name,
        "cues": phase.label(trial) + ("?" if among_training else ""),
        "occurrence": occurrence + 1 if phase.training_trials else 0,
        "outcome": answer.outcome,
        "response": answer.response,
    }


def make_twins(
    study: Study,
    group: str,
    subjects: Mapping[str, list[Answer]],
    seed: int,
    count: int,
    *,
    vary: bool,
) -> Twins:
    """About `count` twins for a group. `vary` says whether twins with one history can differ."""
    schedule = study.environment(group).schedule
    builder = _Builder(schedule, [answer for answers in subjects.values() for answer in answers])
    histories: dict[History, int] = {}
    points: dict[_Point, tuple[int, int]] = {}  # its number, and the first row that has it
    records, own_orders = [], 0
    for answers in subjects.values():
        history, numbered = builder.history(answers)
        number = histories.setdefault(history, len(histories))
        own_orders += any(history)
        for answer, occurrence in numbered:
            if not np.isnan(answer.response):
                point = _Point(number, builder.slot[answer.type], occurrence)
                index, _ = points.setdefault(point, (len(points), answer.row))
                records.append(_described(schedule, answer, occurrence) | {"point": index})

    taught = np.flatnonzero(schedule.taught)
    known = all(history[phase] for history in histories for phase in taught)
    replicates = 1 if known and not vary else max(FEWEST, -(-count // len(histories)))
    stream = Stream.of_subjects(seed, group, 1 + np.arange(replicates * len(histories)))
    kind, value, lengths = builder.sequences(list(histories), stream)
    slots = np.where(kind < 0, -1, builder.slot[kind])
    twin = np.array([point.history * replicates + np.arange(replicates) for point in points])
    position = np.array(
        [_positions(slots[twin[i]], point, row) for point, (i, row) in points.items()]
    )
    measured = np.zeros(kind.shape, bool)
    measured[twin, position] = True
    replay = Replay(schedule, kind, value, lengths)
    return Twins(group, stream, replay, measured, twin, position, pd.DataFrame(records), own_orders)
