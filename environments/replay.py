"""An environment that delivers what real subjects met."""

from collections.abc import Sequence

import attrs
import numpy as np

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

    def visit(self, stream: Stream) -> Visit:
        """The trials of the subjects in `stream`: the recorded ones, one or more times over."""
        times = len(stream.keys) // len(self.kind)
        kind = np.tile(self.kind, (times, 1))
        value = np.tile(self.value, (times, 1, 1))
        return Visit(self.schedule, stream, kind, value, self.lengths)
