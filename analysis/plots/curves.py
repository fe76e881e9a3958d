"""Weights over trials."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType, LineStyleType

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.style import (
    GREY,
    MOST_PANELS,
    MOST_SUBJECTS,
    PALETTE,
    axes_or_new,
    caption,
    figure_of,
    key_of_pens,
    panels,
    pens,
    plain,
)
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import find, listing

MOST_CURVES = 16


def weights_of(
    result: Run, number: int, cue: str, rule: str | None = None, outcome: str | None = None
) -> Array:
    """`[subject, trial]` in a group, by its `number`. With no `rule`, as mixed by phase."""
    group = result.watched("weights")[number]
    learner, layout = group.study.learner, group.layout
    outcome = find("outcome", outcome or layout.outcomes[0], layout.outcomes)
    column = layout.column[find("cue", cue, layout.cues)]
    weight = group.arrays.state["weight"]
    means = weight.values[..., layout.outcomes.index(outcome), column]
    if rule is not None:
        rule = find("rule", rule, learner.candidates)
    if "rule" in weight.axes and rule is not None:
        means = means[..., learner.candidates.index(rule)]
    elif "rule" in weight.axes:
        by_phase = result.groups[number].by_rule("share")
        by_trial = np.repeat(by_phase, group.schedule.taught, axis=1)
        means = (means * by_trial).sum(axis=-1)
    return np.asarray(means * learner.outcome_unit)


def band(
    ax: Axes, runs: Array, shade: ColorType, label: str | None = None, dashes: LineStyleType = "-"
) -> None:
    """The mean of `runs[subject, trial]`, ± 1 SD."""
    trial = np.arange(1, runs.shape[1] + 1)
    mean, sd = runs.mean(axis=0), runs.std(axis=0)
    marker = "." if len(trial) < 3 else ""
    ax.fill_between(trial, mean - sd, mean + sd, color=shade, alpha=0.15, linewidth=0)
    ax.plot(trial, mean, color=shade, label=label, marker=marker, linestyle=dashes)


def trials_had(group: Group) -> Array:
    """`[training trial]`: whether any subject of a watched `group` had it."""
    return np.asarray(group.arrays.happened.any(axis=0))


def mark_phases(ax: Axes, group: Group, drawn: Array | None = None) -> None:
    """Name the phases over a `group`'s training trials, or those `drawn`, with a line between."""
    counts = group.schedule.taught
    if drawn is not None:
        phase_of_trial = np.repeat(np.arange(len(counts)), counts)
        counts = np.bincount(phase_of_trial[drawn], minlength=len(counts))
    total = max(1, counts.sum())
    for stage, count, end in zip(group.schedule.stages, counts, counts.cumsum(), strict=True):
        if 0 < end < total:
            ax.axvline(end + 0.5, color=GREY, linewidth=0.6, linestyle=":")
        if count > total / 10:
            room = max(6, int(56 * count / total))
            ax.text(
                end - count / 2 + 0.5,
                1,
                plain(stage.name, room).split("\n")[0],
                transform=ax.get_xaxis_transform(),
                ha="center",
                va="bottom",
                fontsize="x-small",
                color=GREY,
            )
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set_title(plain(group.name), pad=14)
    ax.set_xlabel("training trial")


def trial_notes(result: Run) -> list[str]:
    """What a caption must say of curves over training trials, in a panel for each group."""
    notes = []
    if len(result.groups) > MOST_PANELS:
        notes.append(f"First {MOST_PANELS} groups.")
    if len(result.criteria):
        notes.append("A subject who has met a criterion stays as it is until the next phase.")
    return notes


def _label(result: Run, rule: str | None, outcome: str | None) -> str:
    outcomes = result.study.outcomes
    text = "weight"
    if len(outcomes) > 1:
        text += f" for {outcome or outcomes[0]}"
    if rule:
        text += f" ({rule})"
    return plain(text)


def _usual_cues(result: Run) -> list[str]:
    """Every cue or, if there are too many, those that are tested first."""
    cues = list(result.study.cues)
    if len(cues) > MOST_CURVES:
        tested = {name for cell in result.cells for name in cell.cues}
        cues.sort(key=lambda cue: cue not in tested)
    return cues[:MOST_CURVES]


def learning_curves(
    result: Run,
    figure: FigureBase | None = None,
    *,
    cues: Sequence[str] | None = None,
    rule: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """Draw each cue's weight over trials, in a panel for each group and outcome.

    The caption names any cue that is left out.

    Parameters
    ----------
    result : Result
        The run.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    cues : list of str, optional
        By default all, up to 16.
    rule : str, optional
        One of the learner's rules. By default, those that each subject holds.
    outcome : str, optional
        By default all, as far as 8 panels allow.
    """
    study = result.study
    names = [find("cue", cue, study.cues) for cue in cues or _usual_cues(result)]
    groups = result.watched("weights")[:MOST_PANELS]
    outcomes = [outcome] if outcome else list(study.outcomes[: MOST_PANELS // len(groups)])
    pen_of = dict(zip(names, pens(len(names)), strict=True))

    axes = panels(len(groups) * len(outcomes), figure, across=2, size=(4.4, 3.2), sharey=True)
    for index, (about, number) in enumerate(itertools.product(outcomes, range(len(groups)))):
        ax, group = axes[index], groups[number]
        had = trials_had(group)
        for name, pen in pen_of.items():
            if name in group.layout.cues:
                weights = weights_of(result, number, name, rule, about)
                band(ax, weights[:, had], pen.colour, dashes=pen.dashes)
        mark_phases(ax, group, had)
        if index % 2 == 0 or len(outcomes) > 1:
            ax.set_ylabel(_label(result, rule, about))
    key_of_pens(axes[:2][-1], "cue", pen_of)

    notes = trial_notes(result)
    left_out = [cue for cue in study.cues if cue not in names]
    if not outcome:
        left_out += study.outcomes[len(outcomes) :]
    if left_out:
        notes.append(f"Not drawn: {listing(left_out, 10)}.")
    if rule is None and len(study.learner.candidates) > 1:
        notes.append("Each subject is shown under the rules that it holds as each phase ends.")
    caption(axes[0], "Lines: mean. Bands: ± 1 SD between subjects.", notes)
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
    """Draw one cue's weight over trials in each subject of a group, and their mean.

    Parameters
    ----------
    result : Result
        The run.
    cue : str
        Whose weight to draw.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    group, outcome : str, optional
        By default, the first.
    rule : str, optional
        One of the learner's rules. By default, those that each subject holds.
    """
    number = result.group_number(group)
    watched = result.watched("weights")[number]
    had = trials_had(watched)
    weights = weights_of(result, number, cue, rule, outcome)[:, had]
    trial = np.arange(1, weights.shape[1] + 1)

    ax = axes_or_new(ax)
    each = ax.plot(trial, weights[:MOST_SUBJECTS].T, color=PALETTE[0], alpha=0.35, linewidth=0.8)
    mean = ax.plot(trial, weights.mean(axis=0), color="black")
    ax.legend([each[0], mean[0]], ["a subject", "mean"], frameon=False)
    mark_phases(ax, watched, had)
    ax.set_ylabel(f"{plain(cue)}: {_label(result, rule, outcome)}")
    return ax
