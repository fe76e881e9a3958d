"""The one loop that takes subjects through a visit: cohorts, fits and a lone subject alike."""

from collections.abc import Collection, Iterator
from typing import Protocol

import attrs
import numpy as np

from cuelab.environments.individuals import Individuals
from cuelab.environments.tasks import Task
from cuelab.environments.visit import Visit
from cuelab.learners.learner import Learner
from cuelab.learners.state import State, Trace
from cuelab.learners.streams import Array
from cuelab.learners.trials import Trials


class Mind(Protocol):
    """What the driver needs of a belief."""

    def adopt(self, learner: Learner) -> None: ...
    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace: ...


@attrs.frozen(eq=False)
class Driver:
    """Gives a `visit`'s trials to a `belief`, and turns its predictions into responses."""

    visit: Visit
    belief: Mind
    individuals: Individuals
    task: Task
    measured: Array  # [subject, trial]: where a prediction is wanted
    record: Collection[str] = ()  # the variables of the state that are wanted
    watched: Array | None = None  # [trial]: after which trials they are

    def run(self) -> State:
        """Go through the whole visit. Returns the state, as `[subject, watched trial, ...]`."""
        states = [state for _, state in self.steps() if state]
        if len(states) == 1:
            return states[0]
        joined = {}
        for name, variable in states[0].items() if states else ():
            values = np.concatenate([state[name].values for state in states], axis=1)
            joined[name] = variable.with_values(values)
        return joined

    def steps(self, longest: int | None = None) -> Iterator[tuple[slice, State]]:
        """Go through the visit, stopping after every `longest` trials or fewer."""
        for delivery in self.visit.deliveries():
            learner = self.individuals.learner(delivery.treatment)
            task = self.individuals.task(self.task, delivery.treatment)
            start, stop = delivery.columns.start, delivery.columns.stop
            for first in range(start, stop, longest or stop):
                columns = slice(first, min(stop, first + (longest or stop)))
                self.belief.adopt(learner)  # a user may have taught it by hand since the last step
                state = self._give(columns, learner, task, judged=delivery.criterion is not None)
                if columns.stop == stop:
                    self.visit.judge(delivery, task)
                yield columns, state

    def _give(self, columns: slice, learner: Learner, task: Task, *, judged: bool) -> State:
        measured = self.measured[:, columns] | judged
        trials = self.visit.trials(
            columns, measured, learner.outcome_unit, baseline=task.uses_context
        )
        if self.watched is not None:
            trials = attrs.evolve(trials, watched=self.watched[columns])

        given = trials
        original: Array | slice = slice(None)
        if "timeline" not in learner.notices:
            given, original = self.visit.with_intervals(trials, columns)
        trace = self.belief.follow(given, self.record)
        trace = trace._replace(
            prediction=trace.prediction[:, original], before=trace.before[:, original]
        )
        self.visit.note(columns, trials, trace, task)
        return trace.state
