"""The evidence between a learner's rules, trial by trial."""

from matplotlib.figure import Figure, FigureBase

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.curves import band, mark_phases, trial_notes, trials_had
from cuelab.analysis.plots.groups import rivals_of_first_rule
from cuelab.analysis.plots.style import (
    GREY,
    MOST_PANELS,
    caption,
    colours,
    figure_of,
    key,
    panels,
    plain,
)
from cuelab.protocols.errors import listing


def evidence_curves(result: Run, figure: FigureBase | None = None) -> Figure:
    """Draw each rule's log Bayes factor against the first, trial by trial, in a panel per group.

    Parameters
    ----------
    result : Result
        A run of a learner with two or more rules.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    """
    first, others = rivals_of_first_rule(result.study)
    groups = result.watched("counted")[:MOST_PANELS]
    shades = colours(len(others))
    axes = panels(len(groups), figure, across=2, size=(4.4, 3.2), sharey=True)
    for ax, group in zip(axes, groups, strict=True):
        had = trials_had(group)
        counted = group.arrays.state["counted"].values[:, had]
        for rule, shade in enumerate(shades, 1):
            band(ax, counted[..., rule] - counted[..., 0], shade)
        ax.axhline(0, color=GREY, linewidth=0.6)
        mark_phases(ax, group, had)
    for ax in axes[::2]:
        ax.set_ylabel(f"log Bayes factor\nagainst {plain(first)}")
    key(axes[:2][-1], "rule", others, shades, lines=True)
    notes = [f"Only {listing(result.study.evidence_phases, 4)} counts as evidence."]
    text = f"Lines: mean. Bands: ± 1 SD. Below 0, the evidence favours {plain(first)}."
    caption(axes[0], text, notes + trial_notes(result))
    return figure_of(axes[0])
