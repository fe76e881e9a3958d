"""The figures of power curves and design searches."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.plots.style import (
    GREY,
    PALETTE,
    axes_or_new,
    caption,
    figure_of,
    panels,
    plain,
)


def power_curve(
    table: pd.DataFrame, contrast: str, target: float, recommended: int | None
) -> Figure:
    """Power against the size of each group, and the assurance if the `table` has it."""
    ax = axes_or_new(None)
    ax.fill_between(
        table["subjects"], table["low"], table["high"], color=PALETTE[0], alpha=0.2, linewidth=0
    )
    ax.plot(table["subjects"], table["power"], "o-", color=PALETTE[0])
    if "assurance" in table:
        ax.plot(table["subjects"], table["assurance"], "s--", color=PALETTE[2], label="assurance")
    ax.axhline(target, color=GREY, linestyle="--", linewidth=0.8, label=f"target, {target:g}")
    if recommended:
        ax.axvline(recommended, color=PALETTE[5], linestyle=":", label=f"reached at {recommended}")
    ax.legend(frameon=False, loc="lower right" if table["power"].iloc[-1] > 0.4 else "center right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(
        title=plain(f"Power of {contrast}", 60),
        xlabel="subjects in each group",
        ylabel="power",
        ylim=(0, 1.03),
    )
    caption(ax, "Band: 95% Monte Carlo interval.")
    return figure_of(ax)


def design_figure(table: pd.DataFrame, judged: pd.DataFrame, goal: str) -> Figure:
    """The score of every design tried, against each free count."""
    counts = list(table.columns[: table.columns.get_loc("training trials")])
    axes = panels(len(counts), across=3, size=(4.4, 3.6), sharey=True)
    best = judged.iloc[0]
    for ax, count in zip(axes, counts, strict=True):
        ax.scatter(table[count], table["search score"], 12, PALETTE[0], alpha=0.5, linewidths=0)
        ax.errorbar(
            table[count].iloc[0], best["score"], best["se"], fmt="D", color=PALETTE[5], capsize=3
        )
        ax.axhline(judged.iloc[1]["score"], color=GREY, linestyle="--", linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel=plain(f"{count}: trials of each type"), ylabel="score")
    figure_of(axes[0]).suptitle(plain(f"Score: {goal}", 55), fontsize="medium")
    text = "Points: designs tried. Dashes: the design as given.\nDiamond: the best, scored afresh."
    caption(axes[0], text)
    return figure_of(axes[0])
