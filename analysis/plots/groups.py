"""Bars by group, with a point for each subject: responses, and the evidence between rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.style import (
    GREY,
    MOST_SUBJECTS,
    PALETTE,
    axes_or_new,
    caption,
    colours,
    key,
    plain,
)
from cuelab.analysis.statistics.cells import Cell, all_cell_means, standard_error
from cuelab.analysis.statistics.diagnostics import log_ratios
from cuelab.environments.tasks import Suppression, Task
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find

MOST_PROBES = 40


def _probe_names(cells: Sequence[Cell]) -> dict[Cell, str]:
    """A name for each cell, with its outcome and phase only where they are needed."""
    labels = {cell.cues: cell.label for cell in reversed(cells)}
    form = "{label}"
    if len({cell.outcome for cell in cells}) > 1:
        form += " → {outcome}"
    if len({(cell.group, cell.cues, cell.outcome) for cell in cells}) < len(cells):
        form += " [{phase}]"
    return {c: form.format(label=labels[c.cues], outcome=c.outcome, phase=c.phase) for c in cells}


def _points(
    ax: Axes, centres: Sequence[float], samples: list[Array], shades: list[Any], slot: float
) -> None:
    """Subjects side by side in their order, so that a figure is the same on every drawing."""
    x, y, each = [], [], []
    for centre, sample, shade in zip(centres, samples, shades, strict=True):
        y.append(sample[:MOST_SUBJECTS])
        count = len(y[-1])
        x.append(centre + 0.6 * slot * ((np.arange(count) + 0.5) / count - 0.5))
        each += [shade] * count
    ax.scatter(
        np.concatenate(x),
        np.concatenate(y),
        9,
        each,
        alpha=0.75,
        linewidths=0,
        zorder=3,
        clip_on=False,
    )


def _span_scale(ax: Axes, task: Task, highest: float) -> None:
    low, high = task.limits
    if isinstance(task, Suppression):  # ratios are seldom far above 0.5
        high = max(0.6, highest)
    if np.isfinite(high - low):
        ax.set_ylim(low, high + 0.03 * (high - low))


def group_comparison(
    result: Run,
    ax: Axes | None = None,
    *,
    error: str = "se",
    of: str = "response",
    legend: bool = True,
) -> Axes:
    """Probe by group: the mean, an error bar (`se` or `sd`), and a point for each subject."""
    import seaborn as sns

    study, own = result.study, ax is None
    error = find("error bar", error, ["se", "sd"])
    of = find("measure", of, ["response", "prediction"])
    cells = result.cells if of == "response" else all_cell_means(result.groups, of)
    names, groups = _probe_names(list(cells)), list(study.groups)
    every = list(dict.fromkeys(names.values()))
    probes = every[:MOST_PROBES]
    cells = {cell: values for cell, values in cells.items() if names[cell] in probes}
    bars = pd.DataFrame(
        [
            (probes.index(names[c]), groups.index(c.group), v.mean(), standard_error(v), len(v))
            for c, v in cells.items()
        ],
        columns=["probe", "group", "mean", "se", "n"],
    )
    bars["sd"] = bars["se"] * np.sqrt(bars["n"])

    width = min(22, max(5.2, 2.6 + 0.3 * len(probes) * (1 + len(groups))))
    ax, shades, slot = axes_or_new(ax, width), colours(len(groups)), 0.8 / len(groups)
    places = {"order": range(len(probes)), "hue_order": range(len(groups)), "dodge": True}
    look = {"palette": shades, "saturation": 1, "alpha": 0.45, "errorbar": None, "legend": False}
    sns.barplot(bars, x="probe", y="mean", hue="group", ax=ax, **places, **look)
    centres = (bars["probe"] - 0.4 + slot * (bars["group"] + 0.5)).tolist()
    _points(ax, centres, list(cells.values()), [shades[group] for group in bars["group"]], slot)
    ax.errorbar(centres, bars["mean"], bars[error], fmt="_", color="black", capsize=3, zorder=4)

    crowded = len(probes) > 8 and max(map(len, probes)) > 3
    labels = [plain(name, 30 if crowded else 12) for name in probes]
    ax.set_xticks(range(len(probes)), labels, rotation=90 if crowded else 0)
    ax.set(title=plain(study.name, int(11 * width)), xlabel="cue", ylabel=of)
    if of == "response":
        ax.set_ylabel(plain(study.task.measure))
        _span_scale(ax, study.suited_task, max(values.max() for values in cells.values()))
    if legend and len(groups) > 1:
        key(ax, "group", groups, shades)
    if own:
        who = (
            f"first {MOST_SUBJECTS} subjects a group"
            if bars["n"].max() > MOST_SUBJECTS
            else "subjects"
        )
        cut = f"\nFirst {MOST_PROBES} of {len(every)} probes." if every != probes else ""
        caption(ax, f"Bars: mean ± 1 {error.upper()}. Points: {who}.{cut}")
    return ax


def evidence_ratios(result: Run, ax: Axes | None = None, *, legend: bool = True) -> Axes:
    """Each rule's log evidence against the first, by group, with the threshold for choosing it."""
    first, *others = result.study.learner.candidates
    if not others or not result.study.evidence_phases:
        raise InputError(
            "there is no evidence to draw. That needs a Bayesian learner with two or more rules, "
            "and a pretraining or posttraining phase."
        )
    own, ax = ax is None, axes_or_new(ax, min(22, max(6.0, 3 + 1.2 * len(result.groups))))
    shades, slot = colours(len(others)), 0.7 / len(others)
    for place, group in enumerate(result.groups):
        for rule, shade in enumerate(shades):
            ratios, threshold = log_ratios(group, rule + 1)
            x, error = place - 0.35 + slot * (rule + 0.5), np.nan_to_num(standard_error(ratios))
            ax.bar(x, ratios.mean(), slot, yerr=error, color=(shade, 0.45), capsize=3)
            _points(ax, [x], [ratios], [shade], slot)
            ax.hlines(threshold.mean(), x - slot / 2, x + slot / 2, PALETTE[5], "dashed", zorder=5)
    ax.use_sticky_edges = False
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_xticks(range(len(result.groups)), [plain(name, 14) for name in result.study.groups])
    ax.set_ylabel(f"log evidence ratio\nagainst {plain(first)}")
    if legend:
        key(ax, "", [*others, "threshold"], [*shades, PALETTE[5]], lines=True)
    if own:
        caption(ax, "Bars: mean ± 1 SE. Points: subjects. Above the threshold, the rule wins.")
    return ax
