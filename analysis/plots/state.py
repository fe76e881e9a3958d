"""Any variable of a learner's state, drawn from the names of its axes."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.curves import MOST_CURVES, band, mark_phases, trials_had
from cuelab.analysis.plots.grids import heat_map
from cuelab.analysis.plots.style import MOST_PANELS, caption, colours, figure_of, key, panels, plain
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import find


def _selected(
    group: Group, name: str, only: Mapping[str, object]
) -> tuple[Array, dict[str, list[str]]]:
    """The values `[subject, trial, ...]`, and the labels of the axes that have more than one."""
    variable = group.arrays.state[name]
    chosen = {find("axis", axis, variable.columns): label for axis, label in only.items()}
    index: list[int | slice] = [slice(None), slice(None)]
    axes = {}
    for place, axis in enumerate(variable.columns):
        labels = [str(label) for label in variable.labels_of(place, group.layout)]
        if axis in chosen:
            index.append(labels.index(find(axis, str(chosen[axis]), labels)))
        elif len(labels) == 1:
            index.append(0)
        else:
            index.append(slice(None))
            axes[axis] = labels
    return variable.values[tuple(index)], axes


def _names(axes: Mapping[str, list[str]]) -> list[str]:
    return [", ".join(labels) for labels in itertools.product(*axes.values())]


def _final_map(ax: Axes, values: Array, axes: dict[str, list[str]], name: str) -> None:
    *rows, columns = axes
    final = values[:, -1].mean(axis=0).reshape(-1, len(axes[columns]))
    index = pd.Index(_names({axis: axes[axis] for axis in rows}), name=", ".join(rows))
    table = pd.DataFrame(final, index, pd.Index(axes[columns], name=columns.replace("_", " ")))
    reach = np.abs(final).max() or 1
    heat_map(ax, table, name, cmap="RdBu", vmin=-reach, vmax=reach)


def state_plot(
    result: Run,
    variable: str,
    figure: FigureBase | None = None,
    *,
    only: Mapping[str, object] | None = None,
) -> Figure:
    """Draw one variable of the learner's state, with a panel for each group.

    Up to 16 values are drawn as curves over trials. More are drawn as a map of where they end.

    Parameters
    ----------
    result : Result
        The run.
    variable : str
        One of `result.variables`.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    only : dict, optional
        One label to keep along some axes, such as ``{"cue": "A"}``.
    """
    name = find("variable", variable, result.variables)
    groups = result.watched(name)[:MOST_PANELS]
    selections = [_selected(group, name, only or {}) for group in groups]
    every = list(dict.fromkeys(each for _, axes in selections for each in _names(axes)))
    as_curves = len(every) <= MOST_CURVES
    shades = dict(zip(every, colours(len(every)), strict=True))

    grid = panels(len(groups), figure, across=2, size=(4.6, 3.4), sharey=as_curves)
    for ax, group, (values, axes) in zip(grid, groups, selections, strict=True):
        if as_curves or not (axes and values.shape[1]):
            had = trials_had(group)
            flat = values.reshape(*values.shape[:2], len(_names(axes)))[:, had]
            for column, label in enumerate(_names(axes)):
                band(ax, flat[..., column], shades[label])
            mark_phases(ax, group, had)
            ax.set_ylabel(plain(name.replace("_", " ")))
        else:
            _final_map(ax, values, axes, name)
            ax.set_title(plain(group.name))

    if as_curves and len(every) > 1:
        title = ", ".join(selections[0][1]).replace("_", " ")
        key(grid[:2][-1], plain(title), every, list(shades.values()), lines=True)
    text = "Lines: mean. Bands: ± 1 SD between subjects." if as_curves else "Means after training."
    if len(result.groups) > MOST_PANELS:
        text += f" First {MOST_PANELS} groups."
    caption(grid[0], text)
    return figure_of(grid[0])
