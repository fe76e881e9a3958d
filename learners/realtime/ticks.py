"""A design's trials, cut into ticks of time and laid out as features."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.realtime.representations import Activity, presence
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError
from cuelab.protocols.timing import Display, Timeline

MOST_TICKS = 100_000  # of a design's trial types together, without the intervals between trials

# The features of a cue, given the ticks for which it is on and the ticks until its memory ends.
Representation = Callable[[int, int], Activity]


class Ticks(NamedTuple):
    """Every tick of every display, one to a row. A display's rows are a trial from start to end.

    The row before a display's `first` is the interval between trials, and its `last` is the
    moment at which the trial ends.
    """

    first: Array  # [display]
    last: Array  # [display]
    wait: Array  # [display]: how many ticks the interval before it lasts
    start: Array  # [row + 1]: where a row's entries begin in `feature` and `level`
    feature: Array  # [entry]
    level: Array  # [entry]
    cued: Array  # [row]: whether any cue but the context is in mind
    share: Array  # [row, outcome]: the part of the trial's outcome that comes as the tick begins


class _Span(NamedTuple):
    """One showing of a cue, in ticks."""

    cue: str
    onset: int
    offset: int
    intensity: float


def _in_ticks(seconds: float | None, step: float) -> int:
    return round((seconds or 0) / step)


def _check_times(timelines: Sequence[Timeline], displays: Sequence[Display], step: float) -> None:
    """Refuse times that the clock would have to round, and more ticks than the limit."""
    times = {display.timing.iti or 0.0 for display in displays}
    for timeline in timelines:
        times.add(timeline.due)
        for stimulus in timeline.cues + timeline.outcomes:
            times |= {stimulus.onset or 0.0, stimulus.offset}
    for time in sorted(times):
        if not math.isclose(_in_ticks(time, step) * step, time):
            fitting = math.gcd(10**6, *(round(each * 10**6) for each in times)) / 10**6
            raise InputError(
                f"the design has a time of {time:g} s, which falls between this learner's ticks "
                f"of {step:g} s. Set learner.step={fitting:g}, round the design's times, or use "
                "a learner with no clock, such as rescorla-wagner."
            )
    total = sum(_in_ticks(timeline.length, step) for timeline in timelines)
    if total > MOST_TICKS:
        raise InputError(
            f"the trial types last {total:,} ticks of {step:g} s in all, and the limit is "
            f"{MOST_TICKS:,}. Raise learner.step, or use a learner with no clock, such as "
            "rescorla-wagner."
        )


def _spans(
    display: Display, timeline: Timeline, seen: Mapping[str, float], step: float
) -> list[_Span]:
    """When each cue is on. A configural cue is on while all its elements are."""
    spans = []
    for cue in timeline.cues:
        onset, offset = _in_ticks(cue.onset, step), _in_ticks(cue.offset, step)
        spans.append(_Span(cue.name, onset, offset, cue.size))
    for name in seen.keys() - display.intensities.keys():
        onset = max(span.onset for span in spans)
        offset = min(span.offset for span in spans)
        if onset < offset:
            spans.append(_Span(name, onset, offset, 1.0))
    return sorted(spans)


def _shares(timeline: Timeline, outcomes: Sequence[str], step: float) -> Array:
    """`[tick, outcome]`. An outcome that lasts is spread evenly, so its size is its total."""
    amount = np.zeros((_in_ticks(timeline.length, step) + 1, len(outcomes)))
    for outcome in timeline.outcomes:
        onset = _in_ticks(outcome.onset, step)
        ticks = max(1, _in_ticks(outcome.duration, step))
        if outcome.name in outcomes:
            amount[onset : onset + ticks, outcomes.index(outcome.name)] += outcome.size / ticks
    unscheduled = np.isclose(amount.sum(axis=0), 0, atol=1e-15)  # a real subject may yet get one
    amount[_in_ticks(timeline.due, step), unscheduled] += 1
    return np.asarray(amount / amount.sum(axis=0))


class Features:
    """The features of all the cues in a `layout`, and when each is active.

    Parameters
    ----------
    layout : Layout
        The design's cues and displays.
    sees : callable
        Gives the cues that the learner takes from a display.
    represent : callable
        Gives a cue's features. A context has no onset, so it is always one feature.
    step : float
        The seconds in a tick.
    joined : bool
        Whether features outlast the end of a trial, and the context is there before it.

    Attributes
    ----------
    ticks : Ticks
        The features and outcomes of each tick.
    cue : array
        `[feature]`: the column of the cue that it belongs to.
    own : array
        `[display, slot]`: the features that a display uses, in its first `sizes[display]` slots.
    measured : array
        `[display, slot]`: their mean level while the last cue is on.
    typical : array
        `[feature]`: its mean level while its cue is on, in the cue's longest showing.
    """

    def __init__(
        self,
        layout: Layout,
        sees: Callable[[Display], Mapping[str, float]],
        represent: Representation,
        step: float,
        *,
        joined: bool,
    ) -> None:
        self.layout = layout
        self.represent = represent
        self.step = step
        self.joined = joined
        self.contexts = {display.context for display in layout.displays}
        timelines = [display.timeline for display in layout.displays]
        _check_times(timelines, layout.displays, step)
        spans = []
        for display, timeline in zip(layout.displays, timelines, strict=True):
            spans.append(_spans(display, timeline, sees(display), step))
        self._number_features(spans)

        trials = list(map(self._trial, layout.displays, timelines, spans))
        self._lay_out_ticks(trials, timelines)
        self._lay_out_measures(trials, timelines)

    def __len__(self) -> int:
        return len(self.cue)

    def _of_cue(self, cue: str, on: int, remembered: int) -> Activity:
        return presence(on) if cue in self.contexts else self.represent(on, remembered)

    def _number_features(self, spans: list[list[_Span]]) -> None:
        longest = dict.fromkeys(self.layout.cues, 1)
        longest_trained: dict[str, int] = {}
        for trained, shown in zip(self.layout.trained, spans, strict=True):
            for cue, onset, offset, _ in shown:
                longest[cue] = max(longest[cue], offset - onset)
                if trained:
                    longest_trained[cue] = max(longest_trained.get(cue, 1), offset - onset)
        typical = []
        for cue, ticks in longest.items():
            count = self._of_cue(cue, ticks, ticks).feature.max() + 1
            on = longest_trained.get(cue, ticks)
            activity = self._of_cue(cue, on, on)
            typical.append(np.bincount(activity.feature, activity.level / on, count))
        counts = [len(levels) for levels in typical]
        self.typical = np.concatenate([np.zeros(0), *typical])
        self.cue = np.repeat(np.arange(len(counts)), counts)
        self.first_of_cue = np.searchsorted(self.cue, np.arange(len(counts)))

    def _trial(self, display: Display, timeline: Timeline, spans: list[_Span]) -> Activity:
        """All the features of one trial. Tick −1 is the interval before it."""
        end = _in_ticks(timeline.length, self.step) + self.joined
        parts = [presence(0)]

        def add(cue: str, onset: int, activity: Activity, intensity: float) -> None:
            feature = activity.feature + self.first_of_cue[self.layout.column[cue]]
            parts.append(Activity(activity.tick + onset, feature, activity.level * intensity))

        for cue, onset, offset, intensity in spans:
            again = [span.onset for span in spans if span.cue == cue and span.onset > onset]
            remembered = min(again, default=end) - onset
            add(cue, onset, self._of_cue(cue, offset - onset, remembered), intensity)
        if display.context is not None:
            onset = -1 if display.timing.iti else 0
            add(display.context, onset, presence(end - onset), 1.0)
        return Activity(*map(np.concatenate, zip(*parts, strict=True)))

    def _lay_out_ticks(self, trials: list[Activity], timelines: list[Timeline]) -> None:
        layout = self.layout
        shares = []
        for timeline in timelines:
            shares += [np.zeros((1, len(layout.outcomes)))]
            shares += [_shares(timeline, layout.outcomes, self.step)]
        ends = np.cumsum([len(share) for share in shares])
        first, last = ends[::2].copy(), ends[1::2] - 1
        wait = np.array([_in_ticks(each.timing.iti, self.step) for each in layout.displays])

        tick, feature, level = map(np.concatenate, zip(*trials, strict=True))
        display = np.repeat(np.arange(len(trials)), [len(trial.tick) for trial in trials])
        row = first[display] + tick
        cued = np.zeros(ends[-1], bool)
        cued[row[self.cue[feature] != layout.contexts[display]]] = True
        order = row.argsort(kind="stable")
        start = np.searchsorted(row[order], np.arange(ends[-1] + 1))
        self.ticks = Ticks(
            first, last, wait, start, feature[order], level[order], cued, np.concatenate(shares)
        )

    def _lay_out_measures(self, trials: list[Activity], timelines: list[Timeline]) -> None:
        used = [np.unique(trial.feature) for trial in trials]
        self.sizes = np.array([len(features) for features in used])
        self.own = np.zeros((len(trials), self.sizes.max()), int)
        self.measured = np.zeros(self.own.shape)
        for row, (trial, features) in enumerate(zip(trials, used, strict=True)):
            onset, offset = (_in_ticks(time, self.step) for time in timelines[row].last_cue)
            during = (onset <= trial.tick) & (trial.tick < offset)
            slot = np.searchsorted(features, trial.feature[during])
            self.own[row, : len(features)] = features
            np.add.at(self.measured[row], slot, trial.level[during] / (offset - onset))
