"""Bars by group, with a point for each subject: responses, and the evidence between rules."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.selection import ERRORS, ChosenGroups, Selection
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
from cuelab.analysis.statistics.cells import Cell, Cells, present, standard_error
from cuelab.analysis.statistics.diagnostics import log_ratios
from cuelab.analysis.statistics.factorial import Chosen
from cuelab.analysis.statistics.scores import Score
from cuelab.environments.study import Study
from cuelab.environments.tasks import Suppression, Task
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, listing

MOST_PROBES = 40


class Bar(NamedTuple):
    """What one bar is of. The phase and outcome are empty where the label says all."""

    label: str
    phase: str
    outcome: str
    group: str


def _tested(score: Score, cells: Cells) -> dict[tuple[str, str], dict[Cell, float]]:
    """A `score`'s weights for each phase and outcome in which a group is tested on it."""
    terms = [term for _, term in score.terms]
    phases = [""] if all(term.phase for term in terms) else list(cells.phases)
    outcomes = [""] if all(term.outcome for term in terms) else list(cells.schedule.outcomes)
    wants_training = any(term.phase or term.training for term in terms)
    found = {}
    for phase, outcome in itertools.product(phases, outcomes):
        placed = score.at(phase, outcome)
        if not placed.is_in(cells):
            continue
        weights = placed.weights(cells)
        is_test = not any(cell.training for cell in weights)
        is_offered = not outcome or all(map(cells.is_offered, weights))
        if is_offered and (is_test or wants_training):
            found[phase, outcome] = weights
    return found


def _bars(
    result: Run, scores: Mapping[str, Score], groups: Mapping[str, list[str]], of: str
) -> dict[Bar, Array]:
    """The subjects' values under each bar."""
    parts: dict[Bar, list[Array]] = {}
    for (label, score), (pooled, names) in itertools.product(scores.items(), groups.items()):
        for name in names:
            for (phase, outcome), weights in _tested(score, result.design[name]).items():
                means = result.means_in(weights, of)
                total = np.sum([weights[cell] * means[cell] for cell in weights], axis=0)
                values = present(total + score.constant)
                if len(values):
                    parts.setdefault(Bar(label, phase, outcome, pooled), []).append(values)
    return {bar: np.concatenate(values) for bar, values in parts.items()}


def _in_order_of_testing(result: Run, selection: Selection) -> dict[str, Score]:
    """Every cue that is tested."""
    labels = {score.terms[0][1].cues: label for label, score in selection.every_cue.items()}
    tested = [labels[cell.cues] for cell in result.cells]
    return {label: selection.every_cue[label] for label in tested}


def _probe_names(bars: Sequence[Bar], *, with_outcome: bool) -> dict[Bar, str]:
    """What stands under each bar, with its phase only where that is needed."""
    uses = Counter((bar.label, bar.outcome, bar.group) for bar in bars)
    with_phase = max(uses.values()) > 1
    names = {}
    for bar in bars:
        names[bar] = bar.label
        if with_outcome and bar.outcome:
            names[bar] += f" → {bar.outcome}"
        if with_phase and bar.phase:
            names[bar] += f" [{bar.phase}]"
    return names


def _points(
    ax: Axes,
    centres: Sequence[float],
    samples: Sequence[Array],
    shades: Sequence[ColorType],
    slot: float,
) -> None:
    """Subjects side by side in their order, so that a figure is the same on every drawing."""
    across, heights, inks = [], [], []
    for centre, sample, shade in zip(centres, samples, shades, strict=True):
        drawn = sample[:MOST_SUBJECTS]
        offsets = (np.arange(len(drawn)) + 0.5) / len(drawn) - 0.5
        across.append(centre + 0.6 * slot * offsets)
        heights.append(drawn)
        inks += [shade] * len(drawn)
    x, y = np.concatenate(across), np.concatenate(heights)
    ax.scatter(x, y, 9, inks, alpha=0.75, linewidths=0, zorder=3, clip_on=False)


def span_scale(ax: Axes, task: Task, lowest: float, highest: float) -> None:
    """Show the whole of the `task`'s scale, if the values drawn lie on it."""
    low, high = task.limits
    if lowest < low or highest > high:  # as a difference may
        return
    if isinstance(task, Suppression):  # ratios are seldom far above 0.5
        high = max(0.6, highest)
    if np.isfinite(high - low):
        ax.set_ylim(low, high + 0.03 * (high - low))
    elif np.isfinite(low):
        ax.set_ylim(bottom=low)


def _draw(
    ax: Axes,
    bars: Mapping[Bar, Array],
    names: Mapping[Bar, str],
    hue: str,
    hues: list[str],
    selection: Selection,
) -> None:
    """One panel, in which the field `hue` of a bar gives its colour."""
    probes = list(dict.fromkeys(names[bar] for bar in bars))
    palette = colours(len(hues))
    slot = 0.8 / len(hues)
    centres, shades = [], []
    for bar in bars:
        index = hues.index(getattr(bar, hue))
        centres.append(probes.index(names[bar]) - 0.4 + slot * (index + 0.5))
        shades.append(palette[index])
    means = [values.mean() for values in bars.values()]
    margins = [selection.margin(values) for values in bars.values()]
    ax.bar(centres, means, slot, color=shades, alpha=0.45)
    _points(ax, centres, list(bars.values()), shades, slot)
    ax.errorbar(centres, means, margins, fmt="_", color="black", capsize=3, zorder=4)

    is_crowded = len(probes) > 8 and max(map(len, probes)) > 3
    labels = [plain(name, 30 if is_crowded else 12) for name in probes]
    ax.set_xticks(range(len(probes)), labels, rotation=90 if is_crowded else 0)
    ax.set(xlabel="cue", xlim=(-0.5, len(probes) - 0.5))


def group_comparison(
    result: Run,
    ax: Axes | None = None,
    *,
    cues: Chosen = None,
    groups: ChosenGroups = None,
    error: str | None = None,
    of: str = "response",
    legend: bool = True,
) -> Axes:
    """Draw each test by group: the mean, an error bar, and a point for each subject.

    Several outcomes get a colour each or, if there are several groups too, a panel each.
    Whatever is not given here is taken from the study's `[figure]` table.

    Parameters
    ----------
    result : Result
        The run.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    cues : list or dict, optional
        What to draw, in order: ``["X", "K"]``, or ``{"Blocked": "X", "Control": "mean(K, L)"}``.
    groups : list or dict, optional
        The same for groups: ``{"Paired": "g1", "Controls": ["g2", "g3"]}`` pools two.
    error : {"se", "sd", "ci"}, optional
        The error bars, by default the standard error. "ci" is the 95% interval.
    of : {"response", "prediction"}
        What to average.
    legend : bool
        Whether to draw one.

    Returns
    -------
    matplotlib Axes
        The first panel. Its `figure` can be saved.
    """
    selection = Selection.of(result.study, cues, groups, error)
    of = find("measure", of, ["response", "prediction"])
    notes = []
    bars = {}
    if selection.cues is not selection.every_cue:
        bars = _bars(result, selection.cues, selection.groups, of)
        untested = [label for label in selection.cues if all(bar.label != label for bar in bars)]
        if cues is not None and untested:
            raise InputError(
                f"{listing(untested)} is never tested. For training trials, name the phase, as "
                "in A[acquisition]."
            )
        if bars and untested:
            notes.append(f"Never tested: {listing(untested, 6)}.")
    if not bars:
        bars = _bars(result, _in_order_of_testing(result, selection), selection.groups, of)

    outcomes = list(dict.fromkeys(bar.outcome for bar in bars))
    are_apart = 1 < len(outcomes) <= MOST_PANELS and all(outcomes)
    in_colours = are_apart and len(selection.groups) == 1
    in_panels = are_apart and not in_colours and ax is None
    hue, hues = ("outcome", outcomes) if in_colours else ("group", list(selection.groups))
    in_names = len(outcomes) > 1 and not (in_colours or in_panels)
    names = _probe_names(list(bars), with_outcome=in_names)
    probes = list(dict.fromkeys(names.values()))
    if len(probes) > MOST_PROBES:
        notes.append(f"First {MOST_PROBES} of {len(probes)} probes.")
        probes = probes[:MOST_PROBES]
        bars = {bar: values for bar, values in bars.items() if names[bar] in probes}

    width = float(np.clip(2.6 + 0.3 * len(probes) * (1 + len(hues)), 5.2, 22))
    title = plain(selection.title, int(11 * width))
    if in_panels:
        across = 2 if width < 9 else 1
        axes = panels(len(outcomes), across=across, size=(width - 1.2, 3.4), sharey=True)
        for panel, outcome in zip(axes, outcomes, strict=True):
            own = {bar: values for bar, values in bars.items() if bar.outcome == outcome}
            if own:
                _draw(panel, own, names, hue, hues, selection)
            panel.set_title(plain(outcome))
        figure_of(axes[0]).suptitle(title)
    else:
        across = 1
        axes = [axes_or_new(ax, width)]
        _draw(axes[0], bars, names, hue, hues, selection)
        axes[0].set_title(title)

    for panel in axes[::across]:
        panel.set_ylabel(plain(selection.ylabel if of == "response" else of))
    if of == "response":
        values = np.concatenate(list(bars.values()))
        span_scale(axes[0], result.study.suited_task, values.min(), values.max())
    if legend and len(hues) > 1:
        key(axes[across - 1], hue, hues, colours(len(hues)))
    if ax is None:
        who = "subjects"
        if max(map(len, bars.values())) > MOST_SUBJECTS:
            who = f"first {MOST_SUBJECTS} subjects a group"
        caption(axes[0], f"Bars: mean {ERRORS[selection.error]}. Points: {who}.", notes)
    return axes[0]


def has_evidence(study: Study) -> bool:
    """Whether some phase of a `study` chooses between rules."""
    return len(study.learner.candidates) > 1 and bool(study.evidence_phases)


def rivals_of_first_rule(study: Study) -> tuple[str, list[str]]:
    """The first rule, and the others, which are set against it."""
    if not has_evidence(study):
        raise InputError(
            "there is no evidence to draw. That needs a Bayesian learner with two or more rules, "
            "and a pretraining or posttraining phase."
        )
    first, *others = study.learner.candidates
    return first, others


def evidence_ratios(result: Run, ax: Axes | None = None, *, legend: bool = True) -> Axes:
    """Draw each rule's log evidence against the first, by group, with the threshold to pass.

    Parameters
    ----------
    result : Result
        A run of a learner with two or more rules.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    legend : bool
        Whether to draw one.
    """
    first, others = rivals_of_first_rule(result.study)
    is_new = ax is None
    ax = axes_or_new(ax, min(22, max(6.0, 3 + 1.2 * len(result.groups))))
    shades = colours(len(others))
    slot = 0.7 / len(others)
    for place, group in enumerate(result.groups):
        for rule, shade in enumerate(shades):
            ratios, threshold = log_ratios(group, rule + 1)
            x = place - 0.35 + slot * (rule + 0.5)
            error = np.nan_to_num(standard_error(ratios))
            ax.bar(x, ratios.mean(), slot, yerr=error, color=(shade, 0.45), capsize=3)
            _points(ax, [x], [ratios], [shade], slot)
            ax.hlines(threshold.mean(), x - slot / 2, x + slot / 2, PALETTE[5], "dashed", zorder=5)
    ax.use_sticky_edges = False
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_xticks(range(len(result.groups)), [plain(name, 14) for name in result.study.groups])
    ax.set_ylabel(f"log evidence ratio\nagainst {plain(first)}")
    if legend:
        key(ax, "", [*others, "threshold"], [*shades, PALETTE[5]], lines=True)
    if is_new:
        caption(ax, "Bars: mean ± 1 SE. Points: subjects. Above the threshold, the rule wins.")
    return ax
