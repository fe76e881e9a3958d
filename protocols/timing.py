"""Time within and between trials."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import attrs

from cuelab.protocols.errors import InputError, is_pairs, place, table_of
from cuelab.protocols.trial import Stimulus, Trial, check_repeats, cue_name, seconds

USUAL_CUE = 10.0  # seconds
DAY = 86_400.0


def _length(what: str, value: object) -> float:
    length = seconds(what, value)
    if length == 0:
        raise InputError(f"{what} is 0 s, and a cue must last some time. Try {USUAL_CUE:g}.")
    return length


def _lengths(value: object) -> tuple[tuple[str, float], ...]:
    if value is None:
        return ()
    if is_pairs(value):
        value = dict(value)
    if not isinstance(value, Mapping):
        return (("default", _length("cue", value)),)
    lengths = []
    for cue, time in value.items():
        lengths.append((cue_name(cue), _length(f"cue.{cue}", time)))
    return tuple(sorted(lengths))


def _interval(value: object, field: "attrs.Attribute[float | None]") -> float | None:
    if value is None:
        return None
    return seconds(field.name, value)


_INTERVAL = attrs.Converter(_interval, takes_field=True)


@attrs.frozen(kw_only=True, cache_hash=True)
class Timing:
    """How long things last, in seconds. Whatever is left out has its default.

    Parameters
    ----------
    cue : float or dict
        How long a cue lasts (10), or a table by cue with a "default" for the rest.
    gap : float
        Between the cues of a serial compound (0).
    trace : float
        From the last cue's end to the outcome (0).
    iti : float
        The interval before each training trial. By default it plays no part.
    """

    cue: tuple[tuple[str, float], ...] = attrs.field(default=None, converter=_lengths)
    gap: float | None = attrs.field(default=None, converter=_INTERVAL)  # type: ignore[misc]
    trace: float | None = attrs.field(default=None, converter=_INTERVAL)  # type: ignore[misc]
    iti: float | None = attrs.field(default=None, converter=_INTERVAL)  # type: ignore[misc]

    def settings(self) -> dict[str, float | dict[str, float]]:
        """What is stated, as a study file holds it."""
        stated: dict[str, float | dict[str, float]] = {}
        lengths = dict(self.cue)
        if set(lengths) == {"default"}:
            stated["cue"] = lengths["default"]
        elif lengths:
            stated["cue"] = lengths
        for name in ("gap", "trace", "iti"):
            if getattr(self, name) is not None:
                stated[name] = getattr(self, name)
        return stated

    def over(self, usual: "Timing") -> "Timing":
        """This timing, with `usual` for whatever it leaves out."""
        if self == UNTIMED:
            return usual
        lengths = dict(self.cue)
        if "default" not in lengths:
            lengths = dict(usual.cue) | lengths
        stated = usual.settings() | self.settings()
        stated["cue"] = lengths
        return Timing(**stated)

    def length_of(self, cue: str) -> float:
        """How long the cue with this name lasts."""
        usual = self._by_cue.get("default", USUAL_CUE)
        return self._by_cue.get(cue, usual)

    @cached_property
    def _by_cue(self) -> dict[str, float]:
        return dict(self.cue)


UNTIMED = Timing()


def read_timing(data: object) -> Timing:
    """The timing that `data` is, or that a file's table describes."""
    if isinstance(data, Timing):
        return data
    with place("timing"):
        return Timing(**table_of(data, attrs.fields_dict(Timing)))


class Timeline(NamedTuple):
    """A trial in which every stimulus has its onset and duration. The context is always on."""

    cues: tuple[Stimulus, ...]
    outcomes: tuple[Stimulus, ...]  # those that can come. One with no duration is an instant
    due: float  # when an outcome with no onset of its own comes, or would have come
    length: float

    @property
    def last_cue(self) -> tuple[float, float]:
        """When the last cue begins and ends: the time over which a response is measured."""
        if not self.cues:
            return 0.0, self.due or USUAL_CUE
        last = max(self.cues, key=lambda cue: (cue.onset, cue.offset))
        return last.onset or 0.0, last.offset


@attrs.frozen(cache_hash=True)
class Display:
    """All that a subject meets on one type of trial: the trial, its context and its timing."""

    trial: Trial
    context: str | None = None
    timing: Timing = UNTIMED

    @property
    def intensities(self) -> dict[str, float]:
        """Each cue that is present at some time, the context included."""
        present: dict[str, float] = {}
        for cue in self.trial.stimuli:
            present[cue.name] = max(cue.size, present.get(cue.name, 0))
        if self.context is not None:
            present[self.context] = 1.0
        return present

    @property
    def is_timed(self) -> bool:
        """Whether anything about its times is stated."""
        return self.timing != UNTIMED or self.trial.has_times

    @property
    def response_seconds(self) -> float:
        """For how long a response is measured."""
        if not self.is_timed:
            return USUAL_CUE
        onset, offset = self.timeline.last_cue
        return offset - onset

    @property
    def timeline(self) -> Timeline:
        """The periods follow each other, and the cues of one period end together."""
        timing = self.timing
        cues: list[Stimulus] = []
        start = 0.0
        end = timing.length_of("default")  # of a trial that has only its context
        for _, period in itertools.groupby(self.trial.stimuli, key=lambda cue: cue.period):
            cues += self._ending_together(list(period), start)
            end = max(cue.offset for cue in cues)
            start = end + (timing.gap or 0)

        due = end + (timing.trace or 0)
        length = due
        outcomes = []
        for outcome in self.trial.outcomes:
            onset = outcome.onset
            if onset is None:
                onset = due
            timed = Stimulus(outcome.name, onset, outcome.duration or 0, outcome.size)
            outcomes.append(timed)
            length = max(length, timed.offset)
        check_repeats(cues)
        check_repeats(outcomes)
        return Timeline(tuple(cues), tuple(outcomes), due, seconds("the trial's length", length))

    def _ending_together(self, period: list[Stimulus], start: float) -> list[Stimulus]:
        """One period's cues with their times. A cue with an onset of its own keeps it."""
        longest = 0.0
        for cue in period:
            if cue.onset is None:
                longest = max(longest, self.timing.length_of(cue.name))
        timed = []
        for cue in period:
            length = cue.duration or self.timing.length_of(cue.name)
            onset = cue.onset
            if onset is None:
                onset = start + longest - length
            timed.append(Stimulus(cue.name, onset, length, cue.size))
        return timed

    @property
    def cue_lengths_in_iti(self) -> int:
        """How often a trial-level learner meets the context alone before this trial."""
        if self.context is None or not self.timing.iti or self.trial.is_probe:
            return 0
        lengths = [cue.duration or 0 for cue in self.timeline.cues]
        if not lengths:
            lengths = [self.timing.length_of("default")]
        mean_length = sum(lengths) / len(lengths)
        return int(self.timing.iti / mean_length + 1e-9)  # so that 0.3 / 0.1 is 3
