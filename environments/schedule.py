"""A protocol as arrays, for any number of subjects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuelab.environments.orders import arrange
from cuelab.learners.streams import GOLDEN, Array, Stream, keys_of, mix
from cuelab.learners.trials import Stage
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.roles import outcomes_on_offer, roles
from cuelab.protocols.timing import DAY, Display, Timing
from cuelab.protocols.trial import Trial


class Shuffle(NamedTuple):
    """A stretch of trials that each subject meets in an order of their own, block by block."""

    where: slice
    block: Array
    mixes_sessions: bool  # as a shuffled phase does with its repeats


class Schedule:
    """One group's protocol as arrays: first by type of trial, and then by single trial.

    Every single trial is an *occasion*, with a key of its own for its position in a shuffle, its
    chance outcome and its response noise. So adding trials leaves the others' draws as they were.
    `earlier` counts the trials of each type that a subject has had before this protocol.
    """

    def __init__(
        self,
        protocol: Protocol,
        order: str,
        timing: Timing,
        outcomes: Sequence[str],
        earlier: Mapping[str, int] | None = None,
    ) -> None:
        self.protocol = protocol
        self.outcomes = tuple(outcomes)
        self.types = protocol.trials
        self.stages = [Stage(name, role) for name, role in roles(protocol).items()]
        self.lengths = np.array([len(phase) for phase in protocol.phases])
        self.taught = np.array([phase.training_trials for phase in protocol.phases])
        self.type_keys = [trial.key(phase.context) for phase, trial in self.types]
        self._lay_out_displays(timing)
        self._lay_out_types()
        self._lay_out_occasions(order, earlier or {})

    def _lay_out_displays(self, usual: Timing) -> None:
        """Types that look the same share a display, and a context alone has one too."""
        rows: dict[tuple[str, str | None, Timing], int] = {}
        self.displays: list[Display] = []

        def row_of(display: Display) -> int:
            key = (display.trial.key(), display.context, display.timing)
            if key not in rows:
                rows[key] = len(rows)
                self.displays.append(display)
            return rows[key]

        shown = self.protocol.displays(usual)
        self.display = np.zeros(len(shown), int)
        self.cue_lengths = np.zeros(len(shown), int)
        self.iti = np.zeros(len(shown))
        self.seconds = np.zeros(len(shown))
        for index, display in enumerate(shown):
            self.display[index] = row_of(display)
            self.cue_lengths[index] = display.cue_lengths_in_iti
            self.iti[index] = display.timing.iti or 0.0
            self.seconds[index] = display.response_seconds

        self.context = np.full(len(shown), -1)
        for index, display in enumerate(shown):
            if display.context is None:
                continue
            alone = Trial.probe([])
            if self.cue_lengths[index]:
                alone = Trial([], 0)  # it goes unreinforced in the interval
            self.context[index] = row_of(Display(alone, display.context, display.timing))

    def _lay_out_types(self) -> None:
        measure = self.protocol.measure
        offered_in = {}
        for name, on_offer in outcomes_on_offer(self.protocol, self.outcomes).items():
            offered_in[name] = np.array([outcome in on_offer for outcome in self.outcomes])
        types = len(self.types)
        self.teaches = np.zeros(types, bool)
        self.observes = np.zeros(types, bool)
        self.tests = np.zeros(types, bool)
        self.probability = np.zeros(types)
        self.value = np.zeros((types, len(self.outcomes)))
        self.offered = np.zeros(self.value.shape, bool)
        for index, (phase, trial) in enumerate(self.types):
            self.teaches[index] = trial.kind == "feedback"
            self.observes[index] = trial.kind == "exposure"
            self.tests[index] = trial.is_probe or phase is measure
            self.probability[index] = trial.probability
            self.offered[index] = offered_in[phase.name]
            for outcome in trial.outcomes:
                self.value[index, self.outcomes.index(outcome.name)] += outcome.size
        self.trains = self.teaches | self.observes
        cues_alone = [key.rpartition("|")[0] for key in self.type_keys]  # without the sign
        self.cue_keys = keys_of(cues_alone)

    def _lay_out_occasions(self, usual_order: str, earlier: Mapping[str, int]) -> None:
        so_far: Counter[str] = Counter()
        offsets = []
        for key, (phase, trial) in zip(self.type_keys, self.types, strict=True):
            offsets.append(earlier.get(key, 0) + so_far[key])
            so_far[key] += trial.count * phase.repeat * phase.rounds

        types, numbers, sessions = [], [], []
        self.shuffles = []
        first_type = start = 0
        for phase in self.protocol.phases:
            order = phase.order or usual_order
            arranged = arrange(phase, order)
            types.append(arranged.type + first_type)
            numbers.append(arranged.number)
            sessions.append(arranged.session)
            end = start + len(arranged.type)
            if arranged.shuffle is not None:
                mixes = order == "shuffled" and phase.repeat > 1 and phase.rounds == 1
                block = arranged.shuffle.astype(np.uint64)
                self.shuffles.append(Shuffle(slice(start, end), block, mixes))
            first_type += len(phase.trials)
            start = end

        self.type = np.concatenate(types)
        self.session = np.concatenate(sessions)
        number = np.concatenate(numbers) + np.array(offsets)[self.type]
        key_of_type = keys_of(self.type_keys)[self.type]
        self.keys = mix(key_of_type + number.astype(np.uint64) * GOLDEN)

    def __len__(self) -> int:
        return len(self.type)

    @property
    def criterion_phases(self) -> list[Phase]:
        """The phases that go on until a criterion is met."""
        return [phase for phase in self.protocol.phases if phase.until is not None]

    def delays(self, lengths: Sequence[int]) -> Array:
        """`[trial]`: the seconds between phases of these `lengths`, at each one's first trial."""
        seconds = np.zeros(sum(lengths))
        start = 0
        for phase, length in zip(self.protocol.phases, lengths, strict=True):
            seconds[start : start + 1] += phase.delay * DAY
            start += length
        return seconds

    def occasions(self, stream: Stream) -> Array:
        """`[subject, trial]`: the occasions in the order in which each subject meets them."""
        occasion = np.tile(np.arange(len(self)), (len(stream.keys), 1))
        stream = stream.child("schedule")
        for where, block, _ in self.shuffles:
            # The block is in the high bits, so sorting shuffles trials only within a block.
            lot = stream.across(self.keys[where]).keys >> np.uint64(20)
            rank = (block << np.uint64(44)) | lot
            occasion[:, where] = rank.argsort(axis=1) + where.start
        return occasion

    def sessions(self, occasion: Array) -> Array:
        """`[subject, trial]`: the session of each of a subject's trials.

        Where repeats are shuffled together, a trial type's first presentations count as the first.
        """
        session = self.session.take(occasion)
        for where, _, mixes_sessions in self.shuffles:
            if mixes_sessions:
                by_type = self.type.take(occasion[:, where]).argsort(axis=1, kind="stable")
                np.put_along_axis(session[:, where], by_type, self.session[where], axis=1)
        return session

    def values(self, stream: Stream, occasion: Array) -> Array:
        """`[subject, trial, outcome]`: what comes on those occasions, with chance drawn."""
        types = self.type.take(occasion)
        value = self.value.take(types, axis=0)
        if (self.probability < 1).any():
            chance = stream.child("outcomes").across(self.keys[occasion]).uniform()
            value *= (chance < self.probability[types])[..., None]
        return value
