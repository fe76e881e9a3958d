"""What `LatentCause` hands to its compiled filter."""

from typing import NamedTuple

from cuelab.learners.streams import Array


class Tallies(NamedTuple):
    """Each particle is one way to sort the trials so far. Arrays start `[subject, particle]`."""

    causes: Array  # how many it has used
    latest: Array  # the cause of the latest trial
    trials: Array  # [..., cause]: how many trials each has had
    cue: Array  # [..., cause, cue]: on how many of those a cue was on
    told: Array  # [..., cause, outcome]: on how many an outcome was on offer
    came: Array  # [..., cause, outcome]: on how many it came


class Assumptions(NamedTuple):
    """The learner's parameters, each as `[subject]`."""

    concentration: Array
    stickiness: Array
    prior_on: Array
    prior_off: Array
    particles: Array
