"""Learners side by side: on one design, and on the library's phenomena."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from cuelab.analysis.plots.groups import group_comparison
from cuelab.analysis.plots.selection import ERRORS, Selection
from cuelab.analysis.plots.style import PALETTE, axes_or_new, caption, figure_of, key, panels, plain
from cuelab.analysis.result import Result

# Each verdict's mark and colour.
LOOKS = {
    "shown": ("✓", PALETTE[0]),
    "unclear": ("?", "#BBBBBB"),
    "absent": ("", "#F2F2F2"),
    "reversed": ("−", PALETTE[1]),
    "refused": ("×", "#FFFFFF"),
}


def side_by_side(results: Mapping[str, Result], title: str) -> Figure:
    bars = len(next(iter(results.values())).cells)
    size = (min(8, max(3, 0.3 * bars + 1)), 3.1)
    axes = panels(len(results), across=3 if len(results) <= 9 else 5, size=size, sharey=True)
    limits: list[float] = []
    last_on_top = axes[axes[0].get_gridspec().ncols - 1]  # type: ignore[union-attr]
    for ax, (name, result) in zip(axes, results.items(), strict=True):
        group_comparison(result, ax, legend=ax is last_on_top).set_title(plain(name, 30))
        ax.yaxis.label.set_visible(ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        limits += ax.get_ylim()
    axes[0].set_ylim(min(limits), max(limits))
    error = Selection.of(next(iter(results.values())).study).error
    caption(axes[0], f"Bars: mean {ERRORS[error]}. Points: subjects.")
    figure_of(axes[0]).suptitle(plain(title, 80))
    return figure_of(axes[0])


def scoreboard(board: pd.DataFrame) -> Figure:
    ax = axes_or_new(None, 5 + 0.36 * board.shape[1], 2.2 + 0.23 * len(board))
    marks, shades = zip(*LOOKS.values(), strict=True)
    codes = board.map(list(LOOKS).index).to_numpy()
    ax.pcolormesh(
        codes, cmap=ListedColormap(shades), vmin=0, vmax=len(LOOKS) - 1, edgecolors="white"
    )
    for (row, column), code in np.ndenumerate(codes):
        ink = "black" if code else "white"
        ax.text(column + 0.5, row + 0.5, marks[code], ha="center", va="center", color=ink)
    names = [plain(f"{name} ({count})") for name, count in (board == "shown").sum().items()]
    ax.set_xticks(
        np.arange(len(names)) + 0.5, names, rotation=55, ha="left", rotation_mode="anchor"
    )
    ax.set_yticks(np.arange(len(board)) + 0.5, list(board.index))
    ax.invert_yaxis()
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    key(ax, "published effect", [f"{mark} {name}" for name, (mark, _) in LOOKS.items()], shades)
    return figure_of(ax)
