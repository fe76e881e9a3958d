"""The timelines of a design's trials, and how they are drawn as text."""

import math

import attrs

from cuelab.analysis.output.document import Element, Heading
from cuelab.environments.study import Study
from cuelab.protocols.errors import listing
from cuelab.protocols.timing import Timeline
from cuelab.protocols.trial import Stimulus

MOST_TIMELINES = 12
WIDTH = 30  # characters, for the longest trial
ON, OFF, INSTANT = "█", "·", "▲"


def is_timed(study: Study) -> bool:
    """Whether a `study` says anything of the times within a trial."""
    for protocol in study.groups.values():
        for phase, trial in protocol.trials:
            timing = phase.timing.over(study.timing)
            if trial.has_times or timing.cue or timing.trace or timing.gap:
                return True
    return False


def timelines(study: Study) -> dict[str, Timeline]:
    """Each distinct timeline in a `study`, under the name of its first trial."""
    places: dict[Timeline, tuple[str, str, list[str]]] = {}
    for group, protocol in study.groups.items():
        shown = protocol.displays(study.timing)
        for (phase, trial), display in zip(protocol.trials, shown, strict=True):
            typed = str(attrs.evolve(trial, count=1))
            places.setdefault(display.timeline, (typed, phase.name, []))[2].append(group)
    named = {}
    for timeline, (typed, phase_name, groups) in places.items():
        name = f"{typed} in {phase_name}"
        if len(set(groups)) < len(study.groups):
            name += f" ({listing(dict.fromkeys(groups), 3)})"
        named[name] = timeline
    return named


def tracks(timeline: Timeline) -> dict[str, list[Stimulus]]:
    """The occurrences of each cue, and then of each outcome."""
    found: dict[str, list[Stimulus]] = {}
    for stimulus in (*timeline.cues, *timeline.outcomes):
        name = stimulus.name if stimulus.size == 1 else f"{stimulus.name} × {stimulus.size:g}"
        found.setdefault(name, []).append(stimulus)
    return found or {"no cue": []}


def _drawn(stimuli: list[Stimulus], longest: float) -> str:
    marks = [OFF] * (WIDTH + 1)
    for stimulus in stimuli:
        first = math.floor(WIDTH * (stimulus.onset or 0) / longest + 0.5)
        last = max(first + 1, math.floor(WIDTH * stimulus.offset / longest + 0.5))
        marks[first:last] = (ON if stimulus.duration else INSTANT) * (last - first)
    return "".join(marks)


def _when(stimulus: Stimulus) -> str:
    if stimulus.duration:
        return f"{stimulus.onset:g} to {stimulus.offset:g}"
    return f"at {stimulus.onset:g}"


def timelines_as_text(study: Study) -> list[Element]:
    """A table in which each stimulus of each type of trial is a row of marks."""
    every = timelines(study)
    drawn = dict(list(every.items())[:MOST_TIMELINES])
    longest = max(timeline.length for timeline in drawn.values())
    table = [["trial", "stimulus", f"0 to {longest:g} s", "seconds"]]
    for name, timeline in drawn.items():
        for row, (track, stimuli) in enumerate(tracks(timeline).items()):
            trial = name if row == 0 else ""
            table.append([trial, track, _drawn(stimuli, longest), listing(map(_when, stimuli))])
    elements: list[Element] = [Heading("Timelines"), table]
    if len(every) > len(drawn):
        elements.append(f"These are the first {len(drawn)} of {len(every)} types of trial.")
    return elements
