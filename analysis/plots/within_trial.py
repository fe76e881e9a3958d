"""Value and prediction error, moment by moment within a trial."""

from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.style import GREY, caption, figure_of, new_figure, plain, tidy
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find
from cuelab.protocols.timing import Timeline

MOST_TYPES = 12
ACROSS = 4
MOST_LINES = 4
MOST_BARS = 4


class _Column(NamedTuple):
    """One type of trial. Where its outcome is left to chance, each way that it can go is one."""

    title: str
    timeline: Timeline
    met: Array  # [subject, trial]


def _columns(group: Group) -> list[_Column]:
    schedule, arrays = group.schedule, group.arrays
    came = arrays.value.any(axis=-1)
    columns = []
    for index, (phase, trial) in enumerate(schedule.types):
        title = f"{plain(phase.name, 26)}\n{plain(phase.label(trial) + trial.sign, 26)}"
        timeline = schedule.displays[schedule.display[index]].timeline
        met = (arrays.type == index) & arrays.happened
        if trial.probability < 1:
            columns.append(_Column(f"{title}, came", timeline, met & came))
            omitted = timeline._replace(outcomes=())
            columns.append(_Column(f"{title}, omitted", omitted, met & ~came))
        else:
            columns.append(_Column(title, timeline, met))
    return [column for column in columns if column.met.any()]


def _draw_trials(ax: Axes, times: Array, values: Array, column: _Column, *, held: bool) -> None:
    """The first presentation, the last that half the subjects had, and some between."""
    nth = column.met.cumsum(axis=1) * column.met
    last = max(1, int(np.median(nth.max(axis=1))))
    numbers = np.unique(np.geomspace(1, last, MOST_LINES).round().astype(int))
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.85, len(numbers))[::-1])
    within = times <= column.timeline.length + 1e-9
    for number, shade in zip(numbers, shades, strict=True):
        mean = values[nth == number].mean(axis=0)[within]
        if held:  # a value lasts for its tick, and an error belongs to a moment
            ax.step(times[within], mean, where="post", color=shade, label=f"trial {number}")
        else:
            ax.plot(times[within], mean, color=shade, marker="." if len(mean) < 40 else "")
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)


def _name_lines(ax: Axes) -> None:
    """A legend in one row above the axes, where it hides nothing."""
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 0.97),
        ncols=MOST_LINES,
        fontsize="x-small",
        frameon=False,
        handlelength=1,
        handletextpad=0.3,
        columnspacing=0.8,
    )


def _draw_stimuli(ax: Axes, timeline: Timeline, outcome: str) -> None:
    """A bar for each span of time in which cues are on, and a triangle for the outcome."""
    spans: dict[tuple[float, float], list[str]] = {}
    for cue in timeline.cues:
        spans.setdefault((cue.onset or 0, cue.offset), []).append(cue.name)
    shown = list(spans.items())[:MOST_BARS]
    for height, ((onset, offset), names) in enumerate(shown):
        ax.barh(-height, offset - onset, 0.85, left=onset, color="#dddddd")
        text = plain(", ".join(names), 24).split("\n")[0]
        ax.text((onset + offset) / 2, -height, text, ha="center", va="center", fontsize="small")
    for each in timeline.outcomes:
        if each.name == outcome:
            ax.plot(
                [each.onset or 0, each.offset], [0, 0], color="black", marker="v", markevery=[0]
            )
    ax.set_ylim(0.4 - max(2, len(shown)), 0.6)
    ax.set_axis_off()


def within_trial_plot(
    result: Run,
    figure: FigureBase | None = None,
    *,
    group: str | None = None,
    outcome: str | None = None,
) -> Figure:
    """Draw value and prediction error within each type of trial, from early to late in training.

    Parameters
    ----------
    result : Result
        A run of a real-time learner, such as `td`.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    group : str, optional
        By default, the first.
    outcome : str, optional
        Which outcome is predicted. By default, the first.
    """
    if not {"value", "error"} <= set(result.variables):
        raise InputError("this learner has no time within a trial. Try td or kalman-td.")
    number = result.group_number(group)
    watched = {name: result.watched(name)[number] for name in ("value", "error")}
    subjects = watched["value"]
    outcomes = subjects.layout.outcomes
    outcome = find("outcome", outcome or outcomes[0], outcomes)
    every = _columns(subjects)
    if not every:
        raise InputError(f"{subjects.name} has no training trials to draw. Add some, as in 8A+.")
    columns = every[:MOST_TYPES]

    rows = -(-len(columns) // ACROSS)
    across = -(-len(columns) // rows)
    figure = figure or new_figure(max(6, 3.0 * across + 0.8), 4.6 * rows + 0.6)
    grid = figure.subplots(3 * rows, across, squeeze=False, height_ratios=[1, 4, 4] * rows)
    for place in range(rows * across):
        row, left = divmod(place, across)
        top, upper, lower = grid[3 * row : 3 * row + 3, left]
        if place >= len(columns):
            for ax in (top, upper, lower):
                ax.remove()
            continue
        column = columns[place]
        _draw_stimuli(top, column.timeline, outcome)
        top.set_title(column.title, fontsize="medium")
        for ax, name, first in ((upper, "value", grid[1, 0]), (lower, "error", grid[2, 0])):
            variable = watched[name].arrays.state[name]
            values = variable.values[:, :, outcomes.index(outcome)]
            times = np.array(variable.labels["time"])
            _draw_trials(tidy(ax), times, values, column, held=name == "value")
            ax.sharex(top)
            if ax is not first:
                ax.sharey(first)
                first.autoscale(axis="y")
        top.set_xlim(np.array([-0.05, 1.05]) * column.timeline.length)
        _name_lines(upper)
        lower.set_xlabel("seconds")
        if left == 0:
            upper.set_ylabel("value")
            lower.set_ylabel("prediction error")

    text = f"Means of {subjects.name}, by trial of each type. Bars: cues. Triangle: {outcome}."
    if len(every) > len(columns):
        text += f" First {MOST_TYPES} of {len(every)} trial types."
    caption(grid[1, 0], plain(text, 90))
    return figure_of(grid[1, 0])
