"""What a learner predicts on one group's histories, under many sets of parameters at once."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.analysis.fitting.histories import Histories
from cuelab.environments.driver import Driver
from cuelab.environments.limits import check_memory
from cuelab.environments.study import Study
from cuelab.environments.threads import cores, on_threads, stop_if_cancelled
from cuelab.learners.learner import Runaway
from cuelab.learners.streams import Array, Stream

BYTES_AT_ONCE = 1.6e7

# By path, each parameter's value as `[set, history]`, or as `[set, 1]` if all share it.
Values = Mapping[str, Array]


class Predictions(NamedTuple):
    """Over a history's replicates, as `[set, point, outcome]`. NaN if learning ran away."""

    mean: Array
    sd: Array
    before: Array  # the mean for the context alone


class Predictor:
    """Runs `replicates` of each of a `group`'s `histories`. All sets share random numbers."""

    def __init__(
        self, study: Study, group: str, histories: Histories, replicates: int, seed: int
    ) -> None:
        self.study = study
        self.group = group
        self.histories = histories
        self.replicates = replicates
        self.numbers = 1 + np.arange(replicates * len(histories))
        # These are not the subjects whom `simulate` gives with the same seed.
        self.stream = Stream.of_subjects(seed, group, self.numbers).child("replicate")
        self.replay = histories.replay(self.stream)
        self.trials = histories.trials_of_points(self.replay)
        self.measured = np.zeros(self.replay.kind.shape, bool)
        self.measured.flat[self.trials] = True

        learner = study.individuals(group, self.stream, self.numbers).learner()
        schedule = histories.schedule
        self.layout = learner.layout(schedule.displays, schedule.outcomes)
        memory = check_memory(learner.cost(self.layout)) + 100 * self.replay.value[0].size
        self.at_once = max(1, int(BYTES_AT_ONCE / memory))

    def _run(self, rows: Array, values: Mapping[str, Array]) -> tuple[Array, Array]:
        """`[row, trial, outcome]`: predictions for the cues, and for the context alone.

        The `rows` of the replay each have `values` of their own.
        """
        stream = Stream(self.stream.keys[rows])
        visit = self.replay.of_subjects(rows).visit(stream)
        individuals = self.study.individuals(self.group, stream, self.numbers[rows], values)
        try:
            belief = individuals.learner().new_belief(self.layout, stream.child("inference"))
            Driver(visit, belief, individuals, self.study.suited_task, self.measured[rows]).run()
        except Runaway:
            if any((value != value[0]).any() for value in values.values()):
                return self._in_parts(rows, values, parts=2, threads=1)  # to find which ran away
            visit.prediction[:] = np.nan
        return visit.prediction, visit.before

    def _in_parts(
        self, rows: Array, values: Mapping[str, Array], parts: int, threads: int
    ) -> tuple[Array, Array]:
        """The same, for some of the `rows` at a time."""

        def run(part: Array) -> tuple[Array, Array]:
            return self._run(rows[part], {path: values[path][part] for path in values})

        if parts == 1:
            stop_if_cancelled()
            return self._run(rows, values)
        answers = on_threads(run, np.array_split(np.arange(len(rows)), parts), threads)
        prediction, before = zip(*answers, strict=True)
        return np.concatenate(prediction), np.concatenate(before)

    def __call__(self, values: Values, sets: int) -> Predictions:
        """The predictions under some `sets` of the learner's `values`."""
        # Sets that differ only in the task share one run of the learner.
        table = np.hstack([np.zeros((sets, 1)), *values.values()])
        firsts: dict[bytes, int] = {}
        same = [firsts.setdefault(row.tobytes(), index) for index, row in enumerate(table)]
        distinct, source = np.unique(same, return_inverse=True)

        by_row = {}
        for path, value in values.items():
            by_row[path] = np.repeat(value[distinct], len(self.numbers) // value.shape[1])
        rows = np.tile(self.numbers - 1, len(distinct))
        both = self._in_parts(rows, by_row, math.ceil(len(rows) / self.at_once), cores())
        shape = (len(distinct), self.replay.kind.size, -1)
        prediction = both[0].reshape(shape).take(self.trials, axis=1)
        mean = prediction.mean(axis=1) if self.replicates > 1 else prediction[:, 0]
        sd = before = np.broadcast_to(0.0, (sets, *mean.shape[1:]))
        if self.replicates > 1:
            sd = prediction.std(axis=1, ddof=1)[source]
        if self.study.task.uses_context:
            before = both[1].reshape(shape).take(self.trials, axis=1).mean(axis=1)[source]
        return Predictions(mean[source], sd, before)


def as_run(study: Study) -> Study:
    """`study` with no spread, since a fit gives subjects their values, and no needless rules."""
    learner = study.learner if study.evidence_phases else study.learner.without_evidence()
    return attrs.evolve(study, learner=learner, spread={})
