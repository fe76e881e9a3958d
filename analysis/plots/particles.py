"""A subject's particles, and what their number does to a cohort."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from cuelab.analysis.plots.style import (
    PALETTE,
    axes_or_new,
    caption,
    colours,
    figure_of,
    key,
    panels,
    plain,
)
from cuelab.analysis.result import Result, prepare, simulate
from cuelab.analysis.statistics.contrasts import one_contrast
from cuelab.environments.files import Source, load
from cuelab.environments.subject import Subject
from cuelab.learners.streams import Seed
from cuelab.protocols.errors import InputError, find

MOST_PARTICLES = 6000


def cloud(ax: Axes, subject: Subject, cues: Sequence[str], rule: str, outcome: str) -> None:
    """A subject's particles for two cues, and a cross at their mean."""
    for cue in cues:
        subject.probe([cue], outcome)  # so that it has particles for a cue that it has not met
    particles = subject.particles(rule, outcome)
    x, y = (particles[cue] for cue in cues)
    step = -(-len(x) // MOST_PARTICLES)
    alpha = min(0.7, 12 / np.sqrt(len(x) / step))
    ax.scatter(x[::step], y[::step], 8, PALETTE[0], alpha=alpha, linewidths=0)
    ax.plot(x.mean(), y.mean(), "+", color="black", markersize=12)
    ax.set(xlabel=f"weight of {plain(cues[0])}", ylabel=f"weight of {plain(cues[1])}")
    ax.label_outer()


def particle_clouds(
    result: Result,
    cues: Sequence[str],
    figure: FigureBase | None = None,
    *,
    after: Sequence[int] | None = None,
    group: str | None = None,
    number: int = 1,
    rule: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """One subject's particles for two cues, `after` each of some numbers of trials (Fig. 4.2)."""
    if len(cues) != 2:
        raise InputError('name two cues, as in ["A", "X"].')
    schedule = result.groups[result.group_number(group)].schedule
    cues = [find("cue", cue, schedule.protocol.cues) for cue in cues]
    after = after or np.unique(np.linspace(0, schedule.taught.sum(), 5).astype(int)).tolist()
    rule = rule or result.subject(group, number).leading_rule
    size = (2.5, 2.9) if len(after) > 1 else (4.6, 4.4)
    axes = panels(len(after), figure, across=5, size=size, sharex=True, sharey=True)
    for ax, trials in zip(axes, after, strict=True):
        subject = result.subject(group, number, after=trials)
        cloud(ax, subject, cues, rule, outcome or result.study.outcomes[0])
        ax.set_title(f"after {trials} trials")
    caption(axes[0], f"Particles of subject {number} under {plain(rule)}. The cross is their mean.")
    return figure_of(axes[0])


def spread_by_particles(
    study: Source,
    contrast: str | None = None,
    ax: Axes | None = None,
    *,
    counts: Sequence[int] = (10, 30, 100, 300, 1000, 3000),
    rng: Seed = None,
) -> Axes:
    """A contrast's mean score and its SD between subjects, against the number of particles."""
    study, seed = prepare(study, rng)
    parsed, ax = one_contrast(study, contrast), axes_or_new(ax)
    results = (simulate(load(study, {"learner.particles": count}), rng=seed) for count in counts)
    by_group = zip(*(parsed.scores(result.cells) for result in results), strict=True)
    shades = colours(len(parsed.weights))
    for index, (scores, shade) in enumerate(zip(by_group, shades, strict=True)):
        beside = np.array(counts) * 1.06**index
        ax.errorbar(
            beside,
            np.mean(scores, axis=1),
            np.std(scores, axis=1),
            color=shade,
            marker="o",
            capsize=3,
        )
    score = plain(parsed.text.split(" by ")[0])
    ax.set(xscale="log", xlabel="particles", ylabel=f"{score}: mean ± 1 SD between subjects")
    if len(shades) > 1:
        key(ax, "group", list(parsed.weights), shades, lines=True)
    return ax
