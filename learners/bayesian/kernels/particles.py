"""The particle filter of Rojas (2010, §4.3.2): drift, weigh by P(outcome | weights), resample."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from cuelab.learners.bayesian.kernels.cloud import (
    HIDDEN,
    NEXT,
    Cloud,
    Clouds,
    assemble,
    cloud_of,
    key_of,
    merge,
    rule_mean,
    sum_of_means,
    trial_loop,
    update,
)
from cuelab.learners.bayesian.kernels.maths import add_noise, child, copy, fill, uniform
from cuelab.learners.bayesian.kernels.rules import weigh
from cuelab.learners.bayesian.kernels.scratch import BEST, RESULT, Scratch
from cuelab.learners.bayesian.model import MAX, SUM, UNBOUNDED, Answers, Lessons, Model
from cuelab.learners.jit import inline, int64, kernel, stage
from cuelab.learners.streams import Array

NODES = 6  # of the integral over hidden noise. It is unbiased, and particles average what is left


@stage
def _reflect(row: Array, low: Any, high: Any) -> None:
    width = high - low
    for i in range(len(row)):
        turns = (row[i] - low) / (f32(2) * width)
        row[i] = min(low + f32(2) * width * abs(turns - np.rint(turns)), high)


@inline
def _settle(cloud: Cloud, model: Model, cue: int) -> None:
    """After a cue's particles have moved: keep them in bounds, and move its key on."""
    if model.high[cue] < UNBOUNDED:
        _reflect(cloud.points[cue, : cloud.size], f32(model.low[cue]), f32(model.high[cue]))
    cloud.keys[cue] = child(cloud.keys[cue], NEXT)


@kernel
def draw_prior(clouds: Clouds, model: Model, scratch: Scratch) -> None:
    """Particles come in mirrored pairs, so that an unseen cue has just its prior's mean."""
    subjects, outcomes, cues = clouds.keys.shape
    for s in range(subjects):
        for o in range(outcomes):
            cloud = cloud_of(clouds, model, s, o)
            pairs = cloud.number // 2
            for cue in range(cues):
                row = cloud.points[cue, : cloud.size]
                centre = model.prior_mean[s, cue]
                if model.uniform:
                    centre = (model.high[cue] + model.low[cue]) / 2
                    width = model.high[cue] - model.low[cue]
                    for i in range(len(row)):
                        row[i] = centre + width * (uniform(cloud.keys[cue], i) - 0.5)
                else:
                    fill(row, f32(centre))
                    add_noise(row, f32(model.prior_sd[s, cue]), cloud.keys[cue], scratch.bits)
                mirror = row[pairs : 2 * pairs]
                for i in range(pairs):
                    mirror[i] = f32(2 * centre) - row[i]
                _settle(cloud, model, cue)


@inline
def _drift(cloud: Cloud, model: Model, subject: int, cues: Array, scratch: Scratch) -> None:
    if len(cues) > 1:
        merge(cloud, cues, scratch)
    for i in range(len(cloud.keys) if model.drifts_all else len(cues)):
        cue = i if model.drifts_all else cues[i]
        sd = f32(model.drift_sd[subject, cue])
        add_noise(cloud.points[cue, : cloud.size], sd, cloud.keys[cue], scratch.bits)
        _settle(cloud, model, cue)


@inline
def _learn(
    cloud: Cloud, model: Model, s: int, cues: Array, units: Array, value: float, scratch: Scratch
) -> tuple[float, float]:
    _drift(cloud, model, s, cues, scratch)
    weigh(
        model.rule,
        model.temperature[s],
        model.hidden_sd[s],
        model.outcome_sd[s],
        cloud.points,
        units,
        cloud.size,
        f32(value),
        int64(NODES),
        child(key_of(cloud, cues), HIDDEN),
        scratch,
    )
    return update(cloud, cues, model.resampling, scratch)


@inline
def _predict(cloud: Cloud, model: Model, s: int, cues: Array, scratch: Scratch) -> float:
    if model.rule == SUM or (model.rule == MAX and len(cues) == 1):
        return sum_of_means(cloud, cues)
    assemble(cloud, cues, scratch)
    return rule_mean(cloud, model, s, len(cues), scratch)


@kernel
def follow(clouds: Clouds, model: Model, trials: Lessons, trace: Answers, scratch: Scratch) -> None:
    trial_loop(_predict, _learn, clouds, model, trials, trace, scratch)


# The same stages one at a time, for a rule in NumPy to run between them.


@kernel
def drift_each(
    clouds: Clouds, model: Model, subjects: Array, cues: Array, scratch: Scratch
) -> None:
    for s in subjects:
        for o in range(clouds.keys.shape[1]):
            _drift(cloud_of(clouds, model, s, o), model, s, cues, scratch)


@kernel
def update_each(
    clouds: Clouds,
    model: Model,
    subjects: Array,
    cues: Array,
    log_likelihood: Array,
    scratch: Scratch,
    out: Array,
) -> None:
    for i, s in enumerate(subjects):
        for o in range(clouds.keys.shape[1]):
            cloud = cloud_of(clouds, model, s, o)
            copy(log_likelihood[i, o], scratch.rows[RESULT, : cloud.number])
            out[0, s, o], out[1, s, o] = update(cloud, cues, model.resampling, scratch)


@kernel
def assemble_each(
    clouds: Clouds, model: Model, subjects: Array, cues: Array, scratch: Scratch, out: Array
) -> None:
    """`out[cue, subject, outcome, particle]` gets the sample, and its last row the importance."""
    for i, s in enumerate(subjects):
        for o in range(clouds.keys.shape[1]):
            cloud = cloud_of(clouds, model, s, o)
            assemble(cloud, cues, scratch)
            for slot in range(len(cues)):
                copy(scratch.effects[slot], out[slot, i, o, : cloud.number])
            copy(scratch.rows[BEST], out[len(cues), i, o, : cloud.number])
