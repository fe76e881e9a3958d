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
from cuelab.analysis.statistics.cells import present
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
    """Draw one subject's particles for two cues as they learn, as in Fig. 4.2 of Rojas (2010).

    Parameters
    ----------
    result : Result
        A run of a Bayesian learner.
    cues : list of str
        The two cues.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    after : list of int, optional
        The numbers of training trials after which to look. By default five, evenly spaced.
    group, outcome : str, optional
        By default, the first.
    number : int
        The subject's number in its group, from 1.
    rule : str, optional
        By default, the one that the subject favours in the end.
    """
    if len(cues) != 2:
        raise InputError('name two cues, as in ["A", "X"].')
    schedule = result.groups[result.group_number(group)].schedule
    cues = [find("cue", cue, schedule.protocol.cues) for cue in cues]
    if not after:
        evenly = np.linspace(0, schedule.taught.sum(), 5)
        after = np.unique(evenly.astype(int)).tolist()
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
    """Draw a contrast's mean score and its SD between subjects, against the number of particles.

    Parameters
    ----------
    study : Study, Protocol or str
        Anything that `load` takes.
    contrast : str, optional
        By default, the study's first.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    counts : list of int
        The numbers of particles to try.
    rng : int or numpy.random.Generator, optional
        The seed. By default, the study's own or a new one.
    """
    study, seed = prepare(study, rng)
    parsed = one_contrast(study, contrast)
    by_count = []
    for count in counts:
        result = simulate(load(study, {"learner.particles": count}), rng=seed)
        by_count.append(result.scores(parsed))

    ax = axes_or_new(ax)
    shades = colours(len(parsed.weights))
    for group, shade in enumerate(shades):
        samples = [present(scores[group]) for scores in by_count]
        means = [sample.mean() for sample in samples]
        sds = [sample.std() for sample in samples]
        beside = np.array(counts) * 1.06**group  # so that no bar hides another
        ax.errorbar(beside, means, sds, color=shade, marker="o", capsize=3)
    score = plain(parsed.text.split(" by ")[0])
    ax.set(xscale="log", xlabel="particles", ylabel=f"{score}: mean ± 1 SD between subjects")
    if len(shades) > 1:
        key(ax, "group", list(parsed.weights), shades, lines=True)
    return ax
