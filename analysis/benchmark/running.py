"""Takes a learner through a group's trials, and gives its response at each step."""

from functools import cache

import numpy as np

from cuelab.analysis.benchmark.experiments import Group
from cuelab.environments.driver import Driver
from cuelab.environments.environment import Environment
from cuelab.environments.individuals import Individuals
from cuelab.environments.tasks import Suppression
from cuelab.environments.visit import Visit
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.timing import Timing

# A trial with no cue lasts 8 steps, and the usual one has 4 blank steps and then 4 of its cues.
# For a learner that ignores time, those blank steps are one trial of the context alone.
WITH_TIME = Timing(cue=8)
WITHOUT_TIME = Timing(cue=4, iti=4)


@cache
def _environment(group: Group, timing: Timing) -> Environment:
    return Environment(group.protocol, timing=timing)


def visited(environment: Environment, learner: Learner, measured: Array, stream: Stream) -> Visit:
    """The visit of the subjects in `stream`, with predictions on the `measured` trials."""
    schedule = environment.schedule
    for size in np.unique(schedule.value):
        learner.check_outcome(size)
    learner.check_design([schedule.protocol])
    layout = learner.layout(schedule.displays, schedule.outcomes)
    belief = learner.new_belief(layout, stream.child("inference"))
    individuals = Individuals(learner, stream, 1 + np.arange(len(stream.keys)))
    visit = environment.visit(stream)
    wanted = np.broadcast_to(measured, visit.kind.shape)
    Driver(visit, belief, individuals, Suppression(), wanted).run()
    return visit


def responses(group: Group, learner: Learner, stream: Stream) -> Array:
    """`[subject, measured trial, step]`, for the subjects in `stream`.

    The response is the prediction for the trial while a cue is on, and for the context alone on
    the blank steps.
    """
    timing = WITH_TIME if "timeline" in learner.notices else WITHOUT_TIME
    visit = visited(_environment(group, timing), learner, group.measured, stream)
    before = visit.before[:, group.measured]
    return np.where(group.steps.blank, before, visit.prediction[:, group.measured])
