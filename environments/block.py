"""A block: some of a group's subjects, who run together."""

from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cuelab.environments.environment import Environment
from cuelab.environments.study import Study
from cuelab.environments.threads import on_threads
from cuelab.learners.batch import Batch
from cuelab.learners.streams import Array, Stream

# What to measure: the probes, the training trials, or the weights after each training trial.
Detail: TypeAlias = Literal["responses", "trials", "weights"]


class Arrays(NamedTuple):
    """What a run of subjects did. Every array starts with the subject."""

    position: Array  # [subject, measure]: the trial's place in the subject's sequence, from 0
    type: Array  # [subject, measure]: its place in `Environment.types`
    value: Array  # [subject, measure, outcome], in the design's units
    prediction: Array  # [subject, measure, outcome], in the design's units
    before: Array  # the same for the context alone, in standard units
    response: Array  # [subject, measure, outcome]
    state: Array  # [subject, measure, rule, quantity, outcome, cue], in standard units
    log_evidence: Array  # [subject, phase, rule]: of all trials so far
    counted: Array  # [subject, phase, rule]: the log evidence that the policy sees
    probability: Array  # [subject, phase, rule]
    share: Array  # [subject, phase, rule]
    sample_size: Array  # [subject, rule]: the least effective sample size on any trial


class Block(NamedTuple):
    environment: Environment
    stream: Stream
    drawn: dict[str, Array]

    @classmethod
    def of(cls, study: Study, group: str, seed: int, subjects: range) -> "Block":
        """`subjects` count from 0, and are numbered from 1."""
        stream = Stream.of_subjects(seed, group, 1 + np.arange(subjects.start, subjects.stop))
        return cls(Environment(study, group), stream, study.draw(stream))

    def cut(self, part: slice) -> "Block":
        drawn = {path: values[part] for path, values in self.drawn.items()}
        return Block(self.environment, Stream(self.stream.keys[part]), drawn)


def run_block(block: Block, detail: Detail, twin: str = "", threads: int = 1) -> Arrays:
    """A `twin` meets the same trials with the same parameters, and other random particles."""
    environment, stream, drawn = block
    learner, task = environment.study.individuals(drawn)
    occasion = environment.schedule(stream)
    trials = environment.deliver(stream, occasion, measure_training=detail == "trials")
    batch = Batch(learner, environment.layout, stream.child(twin) if twin else stream)
    each = partial(on_threads, threads=threads)
    record = batch.follow(trials, environment.phases, record=detail == "weights", each=each)

    subjects, count = occasion.shape
    wanted = np.flatnonzero(trials.teaches if detail == "weights" else trials.measured)
    position = (wanted % count).reshape(subjects, len(wanted) // subjects)

    def pick(array: Array) -> Array:
        if (position[:, -1:] < position.shape[1]).all():  # the first trials, which need no copy
            return array[:, : position.shape[1]]
        picked = array.reshape(subjects * count, *array.shape[2:]).take(wanted, axis=0)
        return picked.reshape(*position.shape, *array.shape[2:])

    occasion, prediction = pick(occasion), pick(record.prediction)
    return Arrays(
        position=position,
        type=environment.type.take(occasion),
        value=pick(trials.value) * learner.outcome_unit,
        prediction=prediction * learner.outcome_unit,
        before=pick(record.before),
        response=environment.respond(task, stream, occasion, prediction, pick(record.before)),
        state=np.stack([pick(trace.state) for trace in record.traces], axis=2),
        log_evidence=record.log_evidence,
        counted=record.evidence.log_evidence,
        probability=record.evidence.probability,
        share=learner.weigh(record.evidence),
        sample_size=np.stack([trace.sample_size.min(axis=1) for trace in record.traces], axis=1),
    )
