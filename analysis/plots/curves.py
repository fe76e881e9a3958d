"""Weights over trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.style import (
    GREY,
    MOST_PANELS,
    MOST_SUBJECTS,
    PALETTE,
    axes_or_new,
    caption,
    colours,
    figure_of,
    key,
    panels,
    plain,
)
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import find

FEW_CUES = 6  # a design with more shows only the cues that it probes
MOST_CURVES = 16


def weights_of(
    result: Run, number: int, cue: str, rule: str | None = None, outcome: str | None = None
) -> Array:
    """`[subject, trial]` in a group, by its `number`. With no `rule`, as mixed by phase."""
    group = result.watched("weights")[number]
    learner, layout = group.study.learner, group.layout
    which = layout.outcomes.index(find("outcome", outcome or layout.outcomes[0], layout.outcomes))
    weight = group.arrays.state["weight"]
    means = weight.values[..., which, layout.column[find("cue", cue, layout.cues)]]
    if rule is not None:
        index = learner.candidates.index(find("rule", rule, learner.candidates))
    if "rule" in weight.axes and rule is not None:
        means = means[..., index]
    elif "rule" in weight.axes:
        shares = result.groups[number].by_rule("share")
        means = (means * np.repeat(shares, group.schedule.taught, axis=1)).sum(axis=-1)
    return np.asarray(means * learner.outcome_unit)


def band(ax: Axes, runs: Array, shade: Any, label: str | None = None) -> None:
    """The mean of `runs[subject, trial]`, ± 1 SD."""
    trial, mean, sd = np.arange(1, runs.shape[1] + 1), runs.mean(axis=0), runs.std(axis=0)
    ax.fill_between(trial, mean - sd, mean + sd, color=shade, alpha=0.15, linewidth=0)
    ax.plot(trial, mean, color=shade, label=label, marker="." if len(trial) < 3 else "")


def mark_phases(ax: Axes, group: Group) -> None:
    """Name the phases over the training trials of a `group`, and rule a line between them."""
    taught = group.schedule.taught
    ends, total = taught.cumsum(), max(1, taught.sum())
    look: dict[str, Any] = {"ha": "center", "va": "bottom", "fontsize": "x-small", "color": GREY}
    for (name, *_), count, end in zip(group.schedule.stages, taught, ends, strict=True):
        if 0 < end < total:
            ax.axvline(end + 0.5, color=GREY, linewidth=0.6, linestyle=":")
        if count > total / 10:
            text = plain(name, max(6, int(56 * count / total))).split("\n")[0]
            ax.text(end - count / 2 + 0.5, 1, text, transform=ax.get_xaxis_transform(), **look)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_title(plain(group.name), pad=14)
    ax.set_xlabel("training trial")


def _label(result: Run, rule: str | None, outcome: str | None) -> str:
    outcomes = result.study.outcomes
    text = f"weight for {outcome or outcomes[0]}" if len(outcomes) > 1 else "weight"
    return plain(f"{text} ({rule})" if rule else text)


def learning_curves(
    result: Run,
    figure: FigureBase | None = None,
    *,
    cues: Sequence[str] | None = None,
    rule: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """Each cue's weight over trials, with a band of 1 SD between subjects, in a panel per group."""
    study, groups = result.study, result.groups[:MOST_PANELS]
    probed = list(
        dict.fromkeys(
            cue for cell in result.cells for cue in sorted(cell.cues) if cue in study.cues
        )
    )
    usual = study.cues if len(study.cues) <= FEW_CUES else probed[:MOST_CURVES]
    names = [find("cue", cue, study.cues) for cue in cues or usual]
    shades = colours(len(names))
    axes = panels(len(groups), figure, across=2, size=(4.4, 3.2), sharey=True)
    for number, (ax, group) in enumerate(zip(axes, groups, strict=True)):
        for name, shade in zip(names, shades, strict=True):
            if name in group.layout.cues:
                band(ax, weights_of(result, number, name, rule, outcome), shade)
        mark_phases(ax, group)
    for ax in axes[::2]:
        ax.set_ylabel(_label(result, rule, outcome))
    key(axes[:2][-1], "cue", names, shades, lines=True)
    text = "Lines: mean. Bands: ± 1 SD between subjects."
    if len(study.groups) > MOST_PANELS:
        text += f" First {MOST_PANELS} groups."
    if rule is None and len(study.learner.candidates) > 1:
        text += "\nEach subject is shown under the rules that it holds at the end of each phase."
    caption(axes[0], text)
    return figure_of(axes[0])


def individual_curves(
    result: Run,
    cue: str,
    ax: Axes | None = None,
    *,
    group: str | None = None,
    rule: str | None = None,
    outcome: str | None = None,
) -> Axes:
    """One cue's weight over trials in each subject of a group, and their mean."""
    number, ax = result.group_number(group), axes_or_new(ax)
    weights = weights_of(result, number, cue, rule, outcome)
    trial = np.arange(1, weights.shape[1] + 1)
    each = ax.plot(trial, weights[:MOST_SUBJECTS].T, color=PALETTE[0], alpha=0.35, linewidth=0.8)
    mean = ax.plot(trial, weights.mean(axis=0), color="black")
    ax.legend([each[0], mean[0]], ["a subject", "mean"], frameon=False)
    mark_phases(ax, result.groups[number])
    ax.set_ylabel(f"{plain(cue)}: {_label(result, rule, outcome)}")
    return ax
