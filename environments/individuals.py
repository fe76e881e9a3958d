"""The parameters of a batch of subjects: their own, their group's, and a phase's."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import attrs
import numpy as np

from cuelab.environments.spread import Spread, find_parameter
from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import Number, for_cue
from cuelab.learners.parts import Part
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.design import Treatment

Counterbalance = Mapping[str, Sequence[str]]  # the stimuli that play each role, in turn
Owner = TypeVar("Owner", bound=Part)


def versions(counterbalance: Counterbalance, numbers: Array) -> Array:
    """Which column of the lists each subject takes, by the subjects' `numbers` from 1."""
    columns = max(map(len, counterbalance.values()), default=1)
    return np.asarray((numbers - 1) % columns)


@attrs.frozen(eq=False)
class Individuals:
    """Some subjects, each with the values that they drew.

    `stated` replaces the study's values by path, and "spread." before a path replaces its SD.
    """

    usual: Learner
    stream: Stream
    numbers: Array
    spread: Mapping[str, Spread] = attrs.field(factory=dict)
    stated: Mapping[str, Number] = attrs.field(factory=dict)
    counterbalance: Counterbalance = attrs.field(factory=dict)
    _learners: dict[Treatment, Learner] = attrs.field(factory=dict, init=False)

    def values(self, owner: str, part: Part, treatment: Treatment = ()) -> dict[str, Number]:
        """By path, what differs from the `part` that is the `owner`: "learner" or "task"."""
        stated = {**self.stated, **dict(treatment)}
        values = {path: stated[path] for path in stated if path.startswith(f"{owner}.")}
        for path, spread in self.spread.items():
            if path.startswith(f"{owner}."):
                parameter = find_parameter(path, {owner: part})
                whole = stated.get(path.removesuffix(".default"), parameter.value)
                centre = np.asarray(stated.get(path, whole))
                varied = attrs.evolve(spread, sd=stated.get(f"spread.{path}", spread.sd))
                uniform = self.stream.child(f"spread {path}").uniform()
                values[path] = varied.draw(centre, parameter.limits, uniform)
        return values

    def drawn(self, task: Task) -> dict[str, Array]:
        """What each subject drew, by path, in a study with this `task`."""
        values = self.values("learner", self.usual) | self.values("task", task)
        return {path: np.asarray(values[path]) for path in self.spread}

    def _own(self, owner: str, part: Owner, treatment: Treatment) -> Owner:
        values = self.values(owner, part, treatment)
        if not values:
            return part
        return part.changed({path.removeprefix(f"{owner}."): values[path] for path in values})

    def learner(self, treatment: Treatment = ()) -> Learner:
        """Their learner, during a phase with this `treatment`."""
        if treatment not in self._learners:
            learner = self._own("learner", self.usual, treatment)
            self._learners[treatment] = self._cast(learner) if self.counterbalance else learner
        return self._learners[treatment]

    def task(self, task: Task, treatment: Treatment = ()) -> Task:
        """Their own version of `task`, during a phase with this `treatment`."""
        return self._own("task", task, treatment)

    def _cast(self, learner: Learner) -> Learner:
        """Each role takes the parameters of the stimulus that plays it for each subject."""
        version = versions(self.counterbalance, self.numbers)
        changes = {}
        for parameter, table in learner.parameters():
            for role, stimuli in self.counterbalance.items():
                if isinstance(table, Mapping) and not table.keys().isdisjoint(stimuli):
                    choices = [table.get(name, for_cue(table, role)) for name in stimuli]
                    conditions = [version == column for column in range(len(stimuli))]
                    changes[f"{parameter.path}.{role}"] = np.select(conditions, choices)
        return learner.changed(changes)
