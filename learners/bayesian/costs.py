"""What each method of inference costs, for one rule and one outcome.

Memory is in bytes, at 8 for a number. The other constants are measured nanoseconds.
"""

import numpy as np

from cuelab.learners.bayesian.bins import largest_table
from cuelab.learners.bayesian.model import Model
from cuelab.learners.bayesian.rules import CompiledRule, LinearSum, Rule
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost

PADDING = 16  # particles that are added to any count


def grid_cost(model: Model, layout: Layout, bins: int | None) -> Cost:
    """The cost of a grid, which has a table for each cluster of cues."""
    points = largest_table(model, layout, bins)
    return Cost(8.0 * points * len(layout.clusters), 30.0 * points + 20_000)


def kalman_cost(rule: Rule, layout: Layout, count: float) -> Cost:
    """The cost of a mixture of `count` Kalman filters. The linear sum needs only one."""
    linked = _linked(layout)
    shown = _shown(layout)
    if isinstance(rule, LinearSum):
        filters = float(PADDING)
        corrections = 1.0
    else:
        filters = count + PADDING
        corrections = shown  # one for each difference between the cues
    correction = 0.12 * filters * (linked + 2 * shown) + 2 * linked * (linked + shown)
    work = 200 + corrections * correction + filters * (2 + 0.3 * linked)
    memory = 8.0 * len(layout.cues) * (2 * filters + linked)
    return Cost(memory, work, overhead=0)


def particle_cost(rule: Rule, layout: Layout, count: float, *, drifts_all: bool) -> Cost:
    """The cost of a filter with `count` particles."""
    cues = len(layout.cues)
    particles = count + PADDING
    shown = _shown(layout)
    drifting = shown
    resampled = _linked(layout)
    if drifts_all:
        drifting = resampled = cues
    weighing = 4 * shown
    if isinstance(rule, LinearSum) or rule.binary:
        weighing = shown
    work = 150 + particles * (1 + 0.3 * (drifting + resampled + weighing))
    memory = 8.0 * cues * particles
    if isinstance(rule, CompiledRule):
        return Cost(memory, work, overhead=0)
    return Cost(memory, work + 4 * particles * shown**2, overhead=200_000)


def _linked(layout: Layout) -> int:
    """The most cues that training links, all of which move when a trial resamples."""
    return max(map(len, layout.clusters))


def _shown(layout: Layout) -> float:
    """How many cues a usual training trial has."""
    sizes = layout.sizes[: len(layout.trained)][layout.trained]
    if len(sizes) == 0:
        return 1.0
    return float(np.sqrt(np.mean(sizes**2)))
