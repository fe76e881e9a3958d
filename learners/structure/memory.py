"""What the structure learner takes from a design, and what it keeps, as arrays."""

import itertools
from typing import NamedTuple

import numpy as np

from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.protocols.timing import Timeline

RULE_NAMES = ("elemental", "configural")
RULES = len(RULE_NAMES)
CONFIGURAL = RULE_NAMES.index("configural")
SITUATIONS = 4  # the most that a subject tells apart
NEVER = 1e30  # seconds: the trace interval of an outcome that comes before its cues


class Memory(NamedTuple):
    """All that has been learned. For a batch, each array starts with the subject.

    The features are the cues, and then the pairs of cues.
    """

    weight: Array  # [rule, situation, outcome, feature]: w
    covariance: Array  # [rule, situation, feature, feature]: S, which the outcomes share
    log_odds: Array  # [1]: of the configural rule against the elemental one
    situation: Array  # [rule, situation]: the belief in each, after the last trial
    visits: Array  # [rule, situation]: how many trials have been put down to each
    visits_in: Array  # [rule, situation, context]: the same by context. The last is no context
    reinforced: Array  # [rule, situation]: how many of those trials had an outcome
    together: Array  # [cue, cue]: how many trials have had both


class Design(NamedTuple):
    """A layout's displays."""

    members: Array  # [display, slot]: the columns of its cues, as in `Layout`
    intensity: Array  # [display, slot]
    age: Array  # [display, slot]: the seconds from that cue's end to the last cue's
    trace: Array  # [display, outcome]: the seconds from the last cue's end to the outcome
    context: Array  # [display]: the context's column, or -1
    pairs: Array  # [pair, 2]: the cues that training shows together


def trained_pairs(layout: Layout) -> list[tuple[int, int]]:
    """The pairs of cues that can gain a weight. Any other pair's stays 0."""
    pairs: set[tuple[int, int]] = set()
    for row, compound in enumerate(layout.compounds):
        if layout.trained[row]:
            cues = sorted(set(compound) - {layout.contexts[row]})
            pairs.update(itertools.combinations(cues, 2))
    return sorted(pairs)


def design_of(layout: Layout) -> Design:
    """The displays of a `layout`, with their times."""
    age = np.zeros(layout.members.shape)
    trace = np.zeros((len(age), len(layout.outcomes)))
    for row, display in enumerate(layout.displays):
        if display.is_timed and display.trial.stimuli:
            timeline = display.timeline
            for slot, cue in enumerate(layout.compounds[row]):
                age[row, slot] = _age(timeline, layout.cues[cue])
            for column, outcome in enumerate(layout.outcomes):
                trace[row, column] = _trace(timeline, outcome)
    pairs = np.array(trained_pairs(layout), int).reshape(-1, 2)
    return Design(layout.members, layout.intensity, age, trace, layout.contexts, pairs)


def _age(timeline: Timeline, name: str) -> float:
    end = max(cue.offset for cue in timeline.cues)
    return min((end - cue.offset for cue in timeline.cues if cue.name == name), default=0.0)


def _trace(timeline: Timeline, name: str) -> float:
    start = min(cue.onset or 0.0 for cue in timeline.cues)
    end = max(cue.offset for cue in timeline.cues)
    trace = NEVER
    for outcome in timeline.outcomes:
        onset = outcome.onset or 0.0
        if outcome.name == name and onset >= start:
            trace = min(trace, max(onset - end, 0.0))
    return trace
