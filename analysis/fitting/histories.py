"""The trials that one group's real subjects met, and where their answers fall among them.

A phase comes from the data if they give its order, and from the design if not. Simulated subjects
are *replicates* of a history, and differ in whatever the data leave unknown.
"""

from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.environments.replay import Replay
from cuelab.environments.schedule import Schedule
from cuelab.environments.visit import NO_TRIAL
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.errors import InputError


class Recorded(NamedTuple):
    """One subject's trials in one phase."""

    kind: Array  # [trial]
    value: Array  # [trial, outcome]


def _phases_of_types(schedule: Schedule) -> Array:
    sizes = [len(phase.trials) for phase in schedule.protocol.phases]
    return np.repeat(np.arange(len(sizes)), sizes)


def _questions_of_types(schedule: Schedule) -> Array:
    """Types are one *question* if a subject cannot tell them apart before the outcome comes."""
    keys = zip(_phases_of_types(schedule), schedule.cue_keys, schedule.trains, strict=True)
    numbers: dict[tuple[int, int, bool], int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def located(answers: pd.DataFrame, schedule: Schedule) -> pd.DataFrame:
    """One group's `answers`, each with its phase, its question, and which presentations it is of.

    It is of `span` presentations of the question from the `first`, counted from 0. Probes alone
    change nothing, so in a phase of probes every answer is of the first.
    """
    kind = answers["type"].to_numpy()
    questions = _questions_of_types(schedule)
    table = answers.assign(phase=_phases_of_types(schedule)[kind], question=questions[kind])
    numbered = table["trial"].notna().to_numpy()
    averaged = table["averaged"].to_numpy(bool)
    session = np.where(numbered, 0, table["session"].fillna(0)).astype(int)

    counts = np.zeros((questions.max() + 1, schedule.session.max() + 1), int)
    np.add.at(counts, (questions[schedule.type], schedule.session), 1)
    earlier = counts.cumsum(axis=1) - counts
    counts[:, 0] = counts.sum(axis=1)  # no session means the whole phase
    at = (questions[kind], session)

    listed = table.groupby(["subject", "question", "outcome", session]).cumcount().to_numpy()
    first = earlier[at] + np.where(averaged, 0, listed)
    if numbered.any():
        rank = table.groupby(["subject", "question"])["trial"].rank(method="dense")
        first = np.where(numbered, rank.fillna(0) - 1, first).astype(int)
    alike = table.groupby(["subject", "question", "outcome"])
    learning = schedule.taught[table["phase"]] > 0
    return table.assign(
        learning=learning,
        first=np.where(learning, first, 0),
        span=np.where(learning & averaged, counts[at], 1),
        trials=np.where(averaged, counts[at], 1),
        repeat=np.where(learning, 0, alike.cumcount()),
        compound=schedule.cue_keys[kind],
    )


def _recorded(answers: pd.DataFrame, schedule: Schedule) -> dict[int, dict[int, Recorded]]:
    """The phases whose order the `answers` give, by person and then phase."""
    rows = answers[answers["trial"].notna()]
    trial, kind, outcome = (rows[name].to_numpy(int) for name in ("trial", "type", "outcome"))
    came = rows["value"].to_numpy(float)
    found: dict[int, dict[int, Recorded]] = {}
    person, phase = rows["person"].tolist(), rows["phase"].tolist()
    for indices in rows.groupby(["person", "phase"]).indices.values():
        own = np.asarray(indices)
        kinds = np.zeros(trial[own].max(), int)
        kinds[trial[own] - 1] = kind[own]
        value = schedule.value[kinds]
        known = own[~np.isnan(came[own])]
        value[trial[known] - 1, outcome[known]] = came[known]
        found.setdefault(person[own[0]], {})[phase[own[0]]] = Recorded(kinds, value)
    return found


@attrs.frozen(eq=False)
class Histories:
    """The different histories of a group's subjects.

    A *point* is one presentation of a question in one history, for which a prediction is wanted.
    A *measure* is the points that an answer is of: just one, unless the answer is a mean.

    Attributes
    ----------
    answers : pandas.DataFrame
        The `located` answers that have a response, each with its `measure`.
    recorded : list of dict
        For each history, the phases that come from the data.
    cluster : array
        `[history]`: the cluster of the people who had it.
    history, question, presentation, kind : array
        `[point]`.
    starts : array
        `[measure]`: its first point. The others follow that one.
    """

    schedule: Schedule
    answers: pd.DataFrame
    recorded: list[dict[int, Recorded]]
    cluster: Array
    history: Array
    question: Array
    presentation: Array
    kind: Array
    starts: Array

    @classmethod
    def of(cls, answers: pd.DataFrame, schedule: Schedule, cluster: Array) -> "Histories":
        """From `answers`. People of one `cluster[person]` who met the same trials share one."""
        by_person = _recorded(answers, schedule)
        numbers: dict[object, int] = {}
        history_of = np.zeros(answers["person"].max() + 1, int)
        recorded: list[dict[int, Recorded]] = []
        people = []
        for person in answers["person"].unique():
            own = by_person.get(person, {})
            met = tuple((at, own[at].kind.tobytes(), own[at].value.tobytes()) for at in own)
            history_of[person] = numbers.setdefault((cluster[person], met), len(numbers))
            if len(numbers) > len(recorded):
                recorded.append(own)
                people.append(person)

        given = answers[answers["response"].notna()]
        given = given.assign(history=history_of[given["person"]])
        measure = given.groupby(["history", "question", "first", "span"]).ngroup().to_numpy()
        measures = given.iloc[np.unique(measure, return_index=True)[1]]
        span = measures["span"].to_numpy()
        starts = span.cumsum() - span

        def by_point(column: str) -> Array:
            return np.repeat(measures[column].to_numpy(), span)

        return cls(
            schedule=schedule,
            answers=given.assign(measure=measure),
            recorded=recorded,
            cluster=cluster[people],
            history=by_point("history"),
            question=by_point("question"),
            presentation=by_point("first") + np.arange(span.sum()) - np.repeat(starts, span),
            kind=by_point("type"),
            starts=starts,
        )

    def __len__(self) -> int:
        return len(self.recorded)

    @property
    def are_complete(self) -> bool:
        """Whether the data give every training trial."""
        training = set(np.flatnonzero(self.schedule.taught))
        return all(training <= own.keys() for own in self.recorded)

    def over_measures(self, values: Array) -> Array:
        """The mean of `values[set, point, outcome]` over the points of each measure."""
        if len(self.starts) == len(self.history):
            return values
        span = np.diff(self.starts, append=len(self.history))
        return np.asarray(np.add.reduceat(values, self.starts, axis=1) / span[:, None])

    def replay(self, stream: Stream) -> Replay:
        """The trials of the subjects in `stream`, who are each history's replicates in turn."""
        schedule = self.schedule
        replicates = len(stream.keys) // len(self)
        occasion = schedule.occasions(stream)
        ends = schedule.lengths.cumsum()[:-1]
        kinds = np.split(schedule.type[occasion], ends, axis=1)
        values = np.split(schedule.values(stream, occasion), ends, axis=1)
        for phase, (kind, value) in enumerate(zip(kinds, values, strict=True)):
            if not schedule.taught[phase]:
                probes = np.flatnonzero(_phases_of_types(schedule) == phase)
                kinds[phase] = np.tile(probes, (len(kind), 1))
                values[phase] = value[:, : len(probes)]
                continue
            designed = kind.shape[1]
            lengths = [len(own[phase].kind) if phase in own else designed for own in self.recorded]
            kinds[phase] = np.full((len(kind), max(lengths)), NO_TRIAL)
            values[phase] = np.zeros((*kinds[phase].shape, value.shape[2]))
            for history, own in enumerate(self.recorded):
                rows = slice(history * replicates, (history + 1) * replicates)
                met = own.get(phase) or Recorded(kind[rows], value[rows])
                kinds[phase][rows, : lengths[history]] = met.kind
                values[phase][rows, : lengths[history]] = met.value
        lengths = [kind.shape[1] for kind in kinds]
        return Replay(schedule, np.hstack(kinds), np.hstack(values), lengths)

    def trials_of_points(self, replay: Replay) -> Array:
        """`[replicate, point]`: where each point is in the flattened trials of a `replay`."""
        questions = _questions_of_types(self.schedule)
        count = questions.max() + 2  # the last is for the padding
        asked = np.where(replay.kind == NO_TRIAL, count - 1, questions[replay.kind])
        keys = (np.arange(len(asked))[:, None] * count + asked).ravel()
        order = keys.argsort(kind="stable")

        replicates = len(asked) // len(self)
        rows = self.history * replicates + np.arange(replicates)[:, None]
        wanted = rows * count + self.question
        at = np.searchsorted(keys[order], wanted) + self.presentation
        if (at >= np.searchsorted(keys[order], wanted, side="right")).any():
            raise InputError("the data have more trials than the design. Correct its counts.")
        return np.asarray(order[at])
