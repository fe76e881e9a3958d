"""An environment that delivers what real subjects met."""

from collections.abc import Sequence

import attrs

from cuelab.environments.schedule import Schedule
from cuelab.environments.visit import Visit
from cuelab.learners.streams import Array, Stream


@attrs.frozen(eq=False)
class Replay:
    """Recorded trials of a `schedule`'s types, in phases of these `lengths`.

    It draws no responses, and no criterion ends a phase, because all that has already happened.
    """

    schedule: Schedule
    kind: Array  # [subject, trial]: the trial's type, or NO_TRIAL where a subject had fewer
    value: Array  # [subject, trial, outcome]: what came, in the design's units
    lengths: Sequence[int]

    def of_subjects(self, rows: Array) -> "Replay":
        """The trials of the subjects in some `rows`, which may repeat."""
        return attrs.evolve(self, kind=self.kind[rows], value=self.value[rows])

    def visit(self, stream: Stream) -> Visit:
        """The recorded trials, for the subjects that `stream` has keys for."""
        return Visit(self.schedule, stream, self.kind, self.value, self.lengths)
