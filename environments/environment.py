"""An environment gives subjects a protocol's trials and measures what they do."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from cuelab.environments.study import Study
from cuelab.environments.tasks import Task
from cuelab.learners.streams import GOLDEN, Array, Stream, keys_of, mix
from cuelab.learners.trials import Layout, Trials
from cuelab.protocols.design import Phase
from cuelab.protocols.roles import outcomes_on_offer, roles


class Shuffle(NamedTuple):
    """A stretch of trials that each subject meets in an order of their own, block by block."""

    where: slice
    block: Array


def _arrange(phase: Phase, order: str) -> tuple[Array, Array, Array | None]:
    """A phase's trials in sequence: the type of each, its number in its type, and its block."""
    counts = np.array([trial.count for trial in phase.trials])
    totals = counts * phase.repeat
    kind = np.repeat(np.arange(len(counts)), totals)
    number = np.arange(len(kind)) - np.repeat(totals.cumsum() - totals, totals)
    if order == "listed":
        rank = number // counts[kind]
    elif order == "alternating":
        rank = number / totals[kind]
    else:
        taught = [trial.count for trial in phase.trials if not trial.is_probe] or counts.tolist()
        blocks = (
            1 if order == "shuffled" else phase.repeat if phase.repeat > 1 else math.gcd(*taught)
        )
        return kind, number, (number * blocks // totals[kind]).astype(np.uint64)
    sequence = np.argsort(rank, kind="stable")
    return kind[sequence], number[sequence], None


class Environment:
    """One group's protocol as arrays.

    Every single trial is an *occasion*, with a key of its own for its place in a shuffle, its
    chance outcome and its response noise. So adding trials leaves the others' draws as they were.
    """

    def __init__(self, study: Study, group: str) -> None:
        self.study, self.group, self.protocol = study, group, study.protocols[group]
        self.types = self.protocol.trials
        role = roles(self.protocol)
        self.phases = [(p.name, role[p.name], len(p)) for p in self.protocol.phases]
        self.taught = np.array([phase.training_trials for phase in self.protocol.phases])
        shown = [(tuple(sorted(p.present(trial))), not trial.is_probe) for p, trial in self.types]
        asks = study.task.uses_context
        alone = [((p.context,), False) if asks and p.context else None for p, _ in self.types]
        index = {c: i for i, c in enumerate(dict.fromkeys([*shown, *filter(None, alone)]))}
        seen = (study.learner.sees(cues) for cues, _ in index)
        self.layout = Layout.of(seen, (trained for _, trained in index), study.outcomes)

        # By trial type.
        self.compound = np.array([index[compound] for compound in shown])
        self.teaches = np.array([trained for _, trained in shown])
        self.context = np.array([index[compound] if compound else -1 for compound in alone])
        self.tests = np.array([t.is_probe or p is self.protocol.measure for p, t in self.types])
        offer = outcomes_on_offer(self.protocol, study.outcomes)
        self.offered = np.array(
            [[o in offer[p.name] for o in study.outcomes] for p, _ in self.types]
        )
        self.probability = np.array([trial.probability for _, trial in self.types])
        self.value = (
            np.array(
                [
                    [
                        (trial.value or 0.0) * (trial.outcome in (None, name))
                        for name in study.outcomes
                    ]
                    for _, trial in self.types
                ]
            )
            / study.learner.outcome_unit
        )
        self.cue_keys = keys_of("|".join(cues) for cues, _ in shown)

        # By occasion.
        names = [
            f"{'|'.join(cues)}|{trial.sign}"
            for (cues, _), (_, trial) in zip(shown, self.types, strict=True)
        ]
        self.type, self.keys, self.shuffles = self._occasions(names)

    def _occasions(self, names: list[str]) -> tuple[Array, Array, list[Shuffle]]:
        earlier: Counter[str] = Counter()
        offsets = []
        for name, (phase, trial) in zip(names, self.types, strict=True):
            offsets.append(earlier[name])
            earlier[name] += trial.count * phase.repeat
        kinds, numbers, shuffles, first, start = [], [], [], 0, 0
        for phase in self.protocol.phases:
            kind, number, block = _arrange(phase, phase.order or self.study.order)
            kinds.append(kind + first)
            numbers.append(number)
            if block is not None:
                shuffles.append(Shuffle(slice(start, start + len(kind)), block))
            first, start = first + len(phase.trials), start + len(kind)
        kind = np.concatenate(kinds)
        number = (np.concatenate(numbers) + np.array(offsets)[kind]).astype(np.uint64)
        return kind, mix(keys_of(names)[kind] + number * GOLDEN), shuffles

    def schedule(self, stream: Stream) -> Array:
        """`[subject, trial]`: the occasions in the order in which each subject meets them."""
        occasion = np.tile(np.arange(len(self.type)), (len(stream.keys), 1))
        stream = stream.child("schedule")
        for where, block in self.shuffles:
            rank = stream.across(self.keys[where]).keys >> np.uint64(20) | block << np.uint64(44)
            occasion[:, where] = rank.argsort(axis=1) + where.start
        return occasion

    def deliver(self, stream: Stream, occasion: Array, *, measure_training: bool = False) -> Trials:
        """The trials on those occasions, with chance outcomes drawn."""
        kind = self.type.take(occasion)
        value, teaches = self.value.take(kind, axis=0), self.teaches.take(kind)
        if (self.probability < 1).any():
            chance = stream.child("outcomes").across(self.keys[occasion]).uniform()
            value *= (chance < self.probability[kind])[..., None]
        measured = teaches if measure_training else self.tests.take(kind)
        compound, context = self.compound.take(kind), self.context.take(kind)
        return Trials(compound, value, teaches, measured, context, self.offered.take(kind, axis=0))

    def respond(
        self, task: Task, stream: Stream, occasion: Array, prediction: Array, before: Array
    ) -> Array:
        """The responses to predictions, `[subject, trial, outcome]`, made on those occasions."""
        outcomes = keys_of(self.layout.outcomes)
        if np.any(task.bias_sd):
            bias = stream.child("bias").across(self.cue_keys[self.type[occasion]]).across(outcomes)
            prediction = prediction + np.reshape(task.bias_sd, (-1, 1, 1)) * bias.normal()
        noise = stream.child("responses").across(self.keys[occasion]).across(outcomes)
        return task.situated(before, self.offered[self.type[occasion]]).respond(prediction, noise)
