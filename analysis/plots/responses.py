"""Responses by session or by trial, with the phases side by side."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.curves import MOST_CURVES
from cuelab.analysis.plots.groups import span_scale
from cuelab.analysis.plots.selection import ERRORS, ChosenGroups, Selection
from cuelab.analysis.plots.style import (
    DASHES,
    MARKERS,
    MOST_PANELS,
    Pen,
    caption,
    colours,
    figure_of,
    key_of_pens,
    new_figure,
    pens,
    plain,
    tidy,
)
from cuelab.analysis.statistics.cells import design_has_sessions, has_sessions, present
from cuelab.analysis.statistics.factorial import Chosen
from cuelab.analysis.statistics.scores import Score
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, listing

SHARED_ROW = 6  # lines: with more, each group gets a row of its own
MOST_MARKED = 24  # points on a line: with more, a band stands in for the error bars


class Line(NamedTuple):
    """What one line is of. The outcome is empty where the label says all."""

    phase: str
    group: str
    label: str
    outcome: str


def _phases_in_order(study: Study) -> list[str]:
    """A phase that only some groups have stands before the one that follows it there."""
    order: list[str] = []
    for protocol in study.protocols.values():
        place = len(order)
        for phase in reversed(protocol.phases):
            if phase.name not in order:
                order.insert(place, phase.name)
            place = order.index(phase.name)
    return order


def _curve(result: Run, group: str, score: Score, of: str, by: str) -> Array | None:
    """`[subject, step]` for a `score` whose phase and outcome are known, if the group meets it."""
    cells = result.design[group]
    if not score.is_in(cells):
        return None
    parts = []
    for cell, weight in score.weights(cells).items():
        if not cells.is_offered(cell):
            return None
        if cell.session is None and (by == "trial" or has_sessions(cells.phases[cell.phase])):
            parts.append(weight * result.totals(cell, of, by_trial=by == "trial").curve(cell))
        else:
            parts.append(weight * result.totals(cell, of).mean(cell)[:, None])
    # A term with one value, such as a baseline, goes with every step of the others.
    steps = min((part.shape[1] for part in parts if part.shape[1] > 1), default=1)
    return np.asarray(sum(part[:, :steps] for part in parts) + score.constant)


def _pooled(curves: Sequence[Array]) -> Array:
    """Several groups' subjects together, as far as the last step that any of them had."""
    steps = max(int((~np.isnan(curve)).any(axis=0).sum()) for curve in curves)
    padded = []
    for curve in curves:
        missing = max(0, steps - curve.shape[1])
        padded.append(np.pad(curve[:, :steps], ((0, 0), (0, missing)), constant_values=np.nan))
    return np.concatenate(padded)


def _lines(
    result: Run,
    scores: Mapping[str, Score],
    groups: Mapping[str, list[str]],
    phases: Sequence[str],
    of: str,
    by: str,
) -> dict[Line, Array]:
    lines = {}
    for (pooled, names), (label, score) in itertools.product(groups.items(), scores.items()):
        terms = [term for _, term in score.terms]
        outcomes = [""] if all(term.outcome for term in terms) else list(result.study.outcomes)
        for phase, outcome in itertools.product(phases, outcomes):
            placed = score.at(phase, outcome)
            if placed.terms[0][1].phase != phase:
                continue
            found = [_curve(result, name, placed, of, by) for name in names]
            curves = [curve for curve in found if curve is not None and len(present(curve))]
            if curves:
                lines[Line(phase, pooled, label, outcome)] = _pooled(curves)
    return lines


def _pens(groups: list[str], labels: list[str], *, shared: bool) -> dict[tuple[str, str], Pen]:
    """Where groups share a row, the colour tells the group and the marker tells the cue."""
    table = {}
    for group, shade in zip(groups, colours(len(groups)), strict=True):
        for index, (label, pen) in enumerate(zip(labels, pens(len(labels)), strict=True)):
            if shared:
                table[group, label] = Pen(shade, DASHES[index], MARKERS[index])
            else:
                table[group, label] = pen._replace(marker=MARKERS[DASHES.index(pen.dashes)])
    return table


def _draw(ax: Axes, curve: Array, pen: Pen, selection: Selection, shift: float) -> None:
    samples = [present(column) for column in curve.T]
    steps = np.arange(1, len(samples) + 1)
    means = np.array([sample.mean() for sample in samples])
    margins = np.array([selection.margin(sample) for sample in samples])
    if len(steps) > MOST_MARKED:
        ax.fill_between(steps, means - margins, means + margins, color=pen.colour, alpha=0.15, lw=0)
        ax.plot(steps, means, color=pen.colour, linestyle=pen.dashes)
        return
    drawn = ax.errorbar(
        steps + shift,
        means,
        margins,
        color=pen.colour,
        linestyle=pen.dashes,
        marker=pen.marker,
        markersize=5,
        elinewidth=0.9,
        capsize=2,
    )
    drawn.lines[0].set_clip_on(False)  # so that a point at the end of the scale is whole


def _label_steps(ax: Axes, steps: int, unit: str) -> None:
    ax.set_xlim(0.4, steps + 0.6)
    if steps == 1:
        ax.set_xticks([])
        return
    ticks = MaxNLocator(min(10, steps), integer=True, steps=[1, 2, 5, 10]).tick_values(1, steps)
    ax.set_xticks([tick for tick in ticks if 1 <= tick <= steps])
    ax.set_xlabel(unit)


def response_curves(
    result: Run,
    figure: FigureBase | None = None,
    *,
    by: str | None = None,
    cues: Chosen = None,
    groups: ChosenGroups = None,
    phases: Sequence[str] | None = None,
    error: str | None = None,
    of: str = "response",
) -> Figure:
    """Draw the mean response to each cue by session or by trial, with a panel for each phase.

    Where a phase both trains and probes a cue, the probes are drawn. Whatever is not given here
    is taken from the study's `[figure]` table.

    Parameters
    ----------
    result : Result
        The run.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    by : {"session", "trial"}, optional
        By default, by session if the design has any. Trials are counted for each cue.
    cues : list or dict, optional
        What to draw, in order: ``["A", "B"]``, or ``{"CS+": "A", "Difference": "A - B"}``.
    groups : list or dict, optional
        The same for groups: ``{"Paired": "g1", "Controls": ["g2", "g3"]}`` pools two.
    phases : list of str, optional
        By default, all.
    error : {"se", "sd", "ci"}, optional
        The error bars, by default the standard error. "ci" is the 95% interval.
    of : {"response", "prediction"}
        What to average.

    Examples
    --------
    >>> import cuelab
    >>> result = cuelab.simulate("training: 4A+ / 4B- [6 sessions] | test: A? / B?", rng=1)
    >>> [ax.get_title() for ax in response_curves(result).axes]
    ['training', 'test']
    """
    study = result.study
    selection = Selection.of(study, cues, groups, error)
    of = find("measure", of, ["response", "prediction"])
    usual = "session" if design_has_sessions(study) else "trial"
    by = find("step", by or usual, ["session", "trial"])
    if isinstance(phases, str):
        phases = [phases]
    order = [find("phase", name, study.phases) for name in phases or _phases_in_order(study)]

    lines = _lines(result, selection.cues, selection.groups, order, of, by)
    if cues is None and all(curve.shape[1] == 1 for curve in lines.values()):
        # The study's own choice is of cues that are only tested, which suits the bars alone.
        lines = _lines(result, selection.every_cue, selection.groups, order, of, by)
    if not lines:
        raise InputError("these groups meet none of these cues in these phases. Choose others.")

    labels = list(dict.fromkeys(line.label for line in lines))
    pooled = list(dict.fromkeys(line.group for line in lines))
    shared = len(pooled) > 1 and len(labels) <= len(MARKERS)
    shared = shared and len({(line.group, line.label) for line in lines}) <= SHARED_ROW
    several_outcomes = len(study.outcomes) > 1

    def row_of(line: Line) -> str:
        names = [] if shared or len(pooled) == 1 else [line.group]
        if several_outcomes and line.outcome:
            names.append(line.outcome)
        return ": ".join(names)

    rows = list(dict.fromkeys(map(row_of, lines)))
    order = [name for name in dict.fromkeys(order) if any(line.phase == name for line in lines)]
    left_out = [*labels[MOST_CURVES:], *rows[MOST_PANELS:], *order[MOST_PANELS:]]
    labels, rows, order = labels[:MOST_CURVES], rows[:MOST_PANELS], order[:MOST_PANELS]
    pen_of = _pens(pooled, labels, shared=shared)

    steps = []
    for phase in order:
        steps.append(max(curve.shape[1] for line, curve in lines.items() if line.phase == phase))
    widths = np.clip(0.5 + 0.36 * np.array(steps), 1.1, 4)
    figure = figure or new_figure(max(6.0, widths.sum() + 2.4), 1.3 + 2.6 * len(rows))
    grid = figure.subplots(len(rows), len(order), sharey=True, squeeze=False, width_ratios=widths)
    criteria = set(result.criteria["phase"])
    for (down, row), (across, phase) in itertools.product(enumerate(rows), enumerate(order)):
        ax = tidy(grid[down, across])
        own = [at for at in lines if (row_of(at), at.phase) == (row, phase) and at.label in labels]
        spacing = 0.6 if steps[across] == 1 else 0.15  # so that no point hides another
        for index, line in enumerate(own):
            shift = spacing * ((index + 0.5) / len(own) - 0.5)
            _draw(ax, lines[line], pen_of[line.group, line.label], selection, shift)
        _label_steps(ax, steps[across], "block" if phase in criteria and by == "session" else by)
        if down == 0:
            ax.set_title(plain(phase, max(11, int(10 * widths[across]))), fontsize="medium")
        if across == 0:
            measure = selection.ylabel if of == "response" else of
            ax.set_ylabel("\n".join(plain(text, 30) for text in (row, measure) if text))

    if of == "response":
        values = np.concatenate([present(curve) for curve in lines.values()])
        span_scale(grid[0, 0], study.suited_task, values.min(), values.max())
    legend = {}
    for line in lines:
        if line.label in labels:
            name = f"{line.group}: {line.label}" if shared else line.label
            legend[name] = pen_of[line.group, line.label]
    key_of_pens(grid[0, -1], "", legend)
    figure.suptitle(plain(selection.title, 70))
    notes = []
    if criteria & set(order):
        notes.append("On the way to a criterion, each point is of those who are still training.")
    if left_out:
        notes.append(f"Not drawn: {listing(left_out, 10)}.")
    caption(grid[0, 0], f"Mean {ERRORS[selection.error]}.", notes)
    return figure_of(grid[0, 0])
