"""The generative model under one rule, and its trials, as the arrays that inference reads."""

from typing import NamedTuple

from cuelab.learners.streams import Array

SUM, MAX, LOGIC = range(3)  # the built-in rules
LAPSE = 1e-6  # so that no trial is impossible under a binary rule
RESAMPLING = ("systematic", "multinomial", "stratified", "residual")
UNBOUNDED = 1e30  # compiled arithmetic assumes that no number is infinite


class Lessons(NamedTuple):
    """What a kernel needs of `Trials`."""

    compound: Array
    value: Array
    teaches: Array
    measured: Array
    context: Array


class Answers(NamedTuple):
    """What a kernel fills in. Arrays start `[subject, trial]`."""

    prediction: Array
    before: Array
    log_evidence: Array
    least_sample: Array  # [subject]: the effective sample size on the worst trial so far
    moments: Array  # [..., mean or SD, outcome, cue] after each trial; empty if not wanted


class Model(NamedTuple):
    rule: int  # SUM, MAX, LOGIC, or -1 for a user's rule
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
