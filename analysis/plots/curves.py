"""Weights over trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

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
from cuelab.analysis.result import Result
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import find

FEW_CUES = 6  # a design with more shows only the cues that it probes
MOST_CURVES = 16


def weights_of(
    group: Group, cue: str, rule: str | None = None, outcome: str | None = None
) -> Array:
    """`[subject, trial]` in a recorded group. With no `rule`, as mixed at each phase's end."""
    environment, arrays = group.environment, group.arrays
    learner, layout = environment.study.learner, environment.layout
    o = layout.outcomes.index(find("outcome", outcome or layout.outcomes[0], layout.outcomes))
    means = arrays.state[:, :, :, 0, o, layout.cues.index(find("cue", cue, layout.cues))]
    if rule is None:
        shares = np.repeat(arrays.share, environment.taught, axis=1)
    else:
        shares = np.array(learner.candidates) == find("rule", rule, learner.candidates)
    return np.asarray((means * shares).sum(axis=-1) * learner.outcome_unit)


def band(ax: Axes, runs: Array, shade: Any, label: str | None = None) -> None:
    """The mean of `runs[subject, trial]`, ± 1 SD."""
    trial, mean, sd = np.arange(1, runs.shape[1] + 1), runs.mean(axis=0), runs.std(axis=0)
    ax.fill_between(trial, mean - sd, mean + sd, color=shade, alpha=0.15, linewidth=0)
    ax.plot(trial, mean, color=shade, label=label, marker="." if len(trial) < 3 else "")


def _mark_phases(ax: Axes, group: Group) -> None:
    environment = group.environment
    ends, total = environment.taught.cumsum(), max(1, environment.taught.sum())
    look: dict[str, Any] = {"ha": "center", "va": "bottom", "fontsize": "x-small", "color": GREY}
    for (name, *_), count, end in zip(environment.phases, environment.taught, ends, strict=True):
        if 0 < end < total:
            ax.axvline(end + 0.5, color=GREY, linewidth=0.6, linestyle=":")
        if count > total / 10:
            text = plain(name, max(6, int(56 * count / total))).split("\n")[0]
            ax.text(end - count / 2 + 0.5, 1, text, transform=ax.get_xaxis_transform(), **look)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_title(plain(environment.group), pad=14)
    ax.set_xlabel("training trial")


def _label(result: Result, rule: str | None, outcome: str | None) -> str:
    outcomes = result.study.outcomes
    text = f"weight for {outcome or outcomes[0]}" if len(outcomes) > 1 else "weight"
    return plain(f"{text} ({rule})" if rule else text)


def learning_curves(
    result: Result,
    figure: FigureBase | None = None,
    *,
    cues: Sequence[str] | None = None,
    rule: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """Each cue's weight over trials, with a band of 1 SD between subjects, in a panel per group."""
    study, groups = result.study, result.recorded[:MOST_PANELS]
    probed = list(dict.fromkeys(cue for cell in result.cells for cue in sorted(cell.cues)))
    usual = study.cues if len(study.cues) <= FEW_CUES else probed[:MOST_CURVES]
    names = [find("cue", cue, study.cues) for cue in cues or usual]
    shades = colours(len(names))
    axes = panels(len(groups), figure, across=2, size=(4.4, 3.2), sharey=True)
    for ax, group in zip(axes, groups, strict=True):
        for name, shade in zip(names, shades, strict=True):
            if name in group.environment.layout.cues:
                band(ax, weights_of(group, name, rule, outcome), shade)
        _mark_phases(ax, group)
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
    result: Result,
    cue: str,
    ax: Axes | None = None,
    *,
    group: str | None = None,
    rule: str | None = None,
    outcome: str | None = None,
) -> Axes:
    """One cue's weight over trials in each subject of a group, and their mean."""
    recorded, ax = result.recorded[result.group_number(group)], axes_or_new(ax)
    weights = weights_of(recorded, cue, rule, outcome)
    trial = np.arange(1, weights.shape[1] + 1)
    each = ax.plot(trial, weights[:MOST_SUBJECTS].T, color=PALETTE[0], alpha=0.35, linewidth=0.8)
    mean = ax.plot(trial, weights.mean(axis=0), color="black")
    ax.legend([each[0], mean[0]], ["a subject", "mean"], frameon=False)
    _mark_phases(ax, recorded)
    ax.set_ylabel(f"{plain(cue)}: {_label(result, rule, outcome)}")
    return ax
