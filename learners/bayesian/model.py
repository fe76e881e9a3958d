"""The generative model under one rule, as the arrays that every inference method reads."""

from typing import NamedTuple

from cuelab.learners.streams import Array

RESAMPLING = ("systematic", "multinomial", "stratified", "residual")
UNBOUNDED = 1e30  # compiled arithmetic assumes that no number is infinite


class Model(NamedTuple):
    rule: int  # a code from `rules`, or -1 for a user's rule
    slots: int
    drifts_all: bool
    uniform: bool
    resampling: int  # a place in RESAMPLING
    particles: Array  # [subject]
    ess_threshold: Array  # [subject]
    hidden_sd: Array  # [subject]
    outcome_sd: Array  # [subject]
    temperature: Array  # [subject]
    prior_mean: Array  # [subject, cue]
    prior_sd: Array  # [subject, cue]
    drift_sd: Array  # [subject, cue]
    low: Array  # [cue]; ∓UNBOUNDED where there are no bounds
    high: Array  # [cue]
