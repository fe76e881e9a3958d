"""Takes a learner through a group's trials, and gives its response at each step."""

from functools import cache

import attrs
import numpy as np

from cuelab.analysis.benchmark.experiments import Group
from cuelab.environments.driver import Driver
from cuelab.environments.environment import Environment
from cuelab.environments.individuals import Individuals
from cuelab.environments.tasks import Suppression
from cuelab.learners.belief import Belief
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


def prepare(environment: Environment, learner: Learner, stream: Stream) -> Driver:
    """What takes the subjects in `stream` through `environment`, and measures every trial."""
    schedule = environment.schedule
    for size in np.unique(schedule.value):
        learner.check_outcome(size)
    learner.check_design([schedule.protocol])
    layout = learner.layout(schedule.displays, schedule.outcomes)
    belief = learner.new_belief(layout, stream.child("inference"))
    individuals = Individuals(learner, stream, 1 + np.arange(len(stream.keys)))
    visit = environment.visit(stream)
    # A suppression task also asks what the context alone predicts.
    return Driver(visit, belief, individuals, Suppression(), np.ones(visit.kind.shape, bool))


def responses(group: Group, learner: Learner, stream: Stream) -> Array:
    """`[subject, measured trial, step]`, for the subjects in `stream`.

    A learner whose state has a "value" by outcome and time responds with that. Any other responds
    with its prediction for the trial while a cue is on, and for the context alone on blank steps.
    """
    timing = WITH_TIME if "timeline" in learner.notices else WITHOUT_TIME
    driver = prepare(_environment(group, timing), learner, stream)
    driver = attrs.evolve(driver, measured=driver.measured & group.measured)
    assert isinstance(driver.belief, Belief)
    value = driver.belief.state().get("value")
    if value is not None and value.axes == ("outcome", "time"):
        state = attrs.evolve(driver, record=["value"], watched=group.measured).run()
        times = np.asarray(value.labels_of(1, driver.belief.layout))
        seconds = np.arange(group.steps.cs.shape[1])
        return state["value"].values[:, :, 0, times.searchsorted(seconds, "right") - 1]
    driver.run()
    before = driver.visit.before[:, group.measured]
    return np.where(group.steps.blank, before, driver.visit.prediction[:, group.measured])
