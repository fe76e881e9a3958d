"""The figures of sweeps, and heat maps."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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

MOST_LINES = 16


def row_names(table: pd.DataFrame, columns: list[str]) -> "pd.Series[str]":
    """A name for each row, from those of `columns` that vary, or else from the last."""
    varying = [name for name in columns if table[name].nunique() > 1] or columns[-1:]
    return table[varying].map(_short).agg(", ".join, axis=1)


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def heat_map(
    ax: Axes, values: pd.DataFrame, label: str, marks: pd.DataFrame | None = None, **scale: Any
) -> None:
    """A small map shows its numbers. A dot stands wherever `marks` is true."""
    numbers = values.to_numpy(float)
    image = ax.imshow(numbers, aspect="auto", **scale)
    for axis, names in ((ax.xaxis, values.columns), (ax.yaxis, values.index)):
        step = math.ceil(len(names) / 8)
        labels = [plain(_short(name), 18) for name in names[::step]]
        axis.set_ticks(range(0, len(names), step), labels)
        axis.set_label_text(plain(names.name or ""))

    red_green_blue = np.asarray(image.cmap(image.norm(numbers)))[..., :3]
    is_dark = red_green_blue @ [0.3, 0.6, 0.1] < 0.5
    inks = np.where(is_dark, "white", "black")
    is_small = max(numbers.shape) <= 8
    if is_small:
        for (row, column), value in np.ndenumerate(numbers):
            text = f"{value:z.2f}" if abs(value) < 10 else f"{value:.0f}"
            ink = inks[row, column]
            ax.text(column, row, text, ha="center", va="center", fontsize="small", color=ink)
    if marks is not None:
        rows, columns = np.nonzero(marks.to_numpy(bool))
        beside_the_number = 0.3 * is_small
        size = min(9, 300 / max(numbers.shape))
        ax.scatter(columns, rows + beside_the_number, size, inks[rows, columns], linewidths=0)
    figure_of(ax).colorbar(image, ax=ax, label=plain(label))


def _lines(ax: Axes, table: pd.DataFrame, x: str, by: list[str]) -> None:
    """The columns `y` and `error` against `x`, with a line for each combination of `by`."""
    numeric = table[x].dtype.kind in "iuf"
    every = list(table.groupby(row_names(table, by), sort=False))
    lines = every[:: math.ceil(len(every) / MOST_LINES)]
    shades = colours(len(lines))
    for (_, rows), shade in zip(lines, shades, strict=True):
        if numeric:
            points = rows.sort_values(x)
            at, form = list(points[x]), "o-"
        else:
            points = rows
            at, form = [plain(name, 14) for name in rows[x]], "o"
        error = points["error"].fillna(0)
        ax.errorbar(at, points["y"], error, fmt=form, markersize=4, color=shade, capsize=2)
    if len(lines) > 1:
        title = ", ".join(name for name in by if table[name].nunique() > 1)
        some = f" ({len(lines)} of {len(every)})" if len(lines) < len(every) else ""
        key(ax, plain(title + some, 24), [str(name) for name, _ in lines], shades, lines=True)
    ax.set_xlabel(plain(x))


def _facets(table: pd.DataFrame, by: list[str]) -> list[tuple[str, pd.DataFrame]]:
    """The first few combinations of `by`, each with its title."""
    if not by:
        return [("", table)]
    facets = []
    for values, part in list(table.groupby(by, sort=False))[: MOST_PANELS - 1]:
        settings = [f"{name} = {_short(value)}" for name, value in zip(by, values, strict=True)]
        facets.append((plain(", ".join(settings)), part))
    return facets


def _facets_left_out(table: pd.DataFrame, by: list[str]) -> list[str]:
    """What a caption must say if `_facets` has no room for them all."""
    count = table.groupby(by).ngroups if by else 1
    if count < MOST_PANELS:
        return []
    return [f"First {MOST_PANELS - 1} of {count} panels."]


def _numeric_first(table: pd.DataFrame, varied: list[str]) -> list[str]:
    return sorted(varied, key=lambda name: table[name].dtype.kind not in "iuf")


def swept_means(table: pd.DataFrame, varied: list[str], measure: str) -> Figure:
    """Each test's mean along the first numeric setting, in panels by the other settings."""
    x, *others = _numeric_first(table, varied)
    facets = _facets(table.assign(y=table["mean"], error=table["se"]), others)
    axes = panels(len(facets), across=2, size=(5.4, 3.6), sharey=True)
    for ax, (title, part) in zip(axes, facets, strict=True):
        by = [name for name in ("group", "phase", "session", "outcome", "cues") if name in table]
        _lines(ax, part, x, by)
        ax.set(title=title, ylabel=plain(measure))
    caption(axes[0], "Mean ± 1 SE.", _facets_left_out(table, others))
    return figure_of(axes[0])


def swept_contrast(table: pd.DataFrame, varied: list[str], contrast: str, measure: str) -> Figure:
    """Lines along the first numeric setting, and heat maps if there is a second."""
    x, *others = _numeric_first(table, varied)
    facets = _facets(table, others[1:]) if others else []
    ax, *maps = panels(1 + len(facets), across=2, size=(5.6, 4))
    error = (table["high"] - table["low"]) / 2
    _lines(ax, table.assign(y=table["estimate"], error=error), x, others or ["contrast"])
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_ylabel(plain(f"{contrast} ({measure})"))
    reach = table["estimate"].abs().max() or 1
    for each, (title, part) in zip(maps, facets, strict=True):
        wide = part.pivot(index=others[0], columns=x)
        scale = {"cmap": "RdBu", "vmin": -reach, "vmax": reach, "origin": "lower"}
        estimates, holds = pd.DataFrame(wide["estimate"]), pd.DataFrame(wide["holds"])
        heat_map(each, estimates, contrast, holds, **scale)
        each.set_title(title)
    text = "Error bars: 95% interval." if error.notna().any() else "Predicted differences."
    if maps:
        text += " Dots: where the contrast holds."
    caption(ax, text, _facets_left_out(table, others[1:]))
    return figure_of(ax)
