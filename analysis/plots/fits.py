"""The figures of fits, and of their recovery."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.plots.grids import heat_map, row_names
from cuelab.analysis.plots.style import (
    GREY,
    PALETTE,
    caption,
    colours,
    figure_of,
    key,
    panels,
    plain,
)

MOST = 12  # panels


def _tests(ax: Axes, means: pd.DataFrame) -> None:
    learners = list(means.groupby("learner", sort=False))
    slot = 0.8 / len(learners)
    for index, ((_, rows), shade) in enumerate(zip(learners, colours(len(learners)), strict=True)):
        left = np.arange(len(rows)) - 0.4 + slot * index
        height = rows["high"] - rows["low"]
        ax.bar(left, height, slot, rows["low"], align="edge", color=shade, alpha=0.3)
        ax.hlines(rows["model"], left, left + slot, color=shade, linewidth=2)
    ax.errorbar(range(len(rows)), rows["data"], rows["se"], fmt="o", color="black", capsize=3)
    ax.use_sticky_edges = False
    ax.set_xticks(range(len(rows)), [plain(name, 12) for name in rows["name"]])
    ax.set_xlabel("cue")


def _training(ax: Axes, means: pd.DataFrame) -> None:
    cues = list(means.groupby("name", sort=False))
    for (_, rows), shade in zip(cues, colours(len(cues)), strict=True):
        ax.fill_between(rows["occurrence"], rows["low"], rows["high"], color=shade, alpha=0.2, lw=0)
        ax.plot(
            rows["occurrence"], rows["model"], color=shade, marker="_" if len(rows) == 1 else ""
        )
        ax.errorbar(rows["occurrence"], rows["data"], rows["se"], fmt=".", color=shade)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("presentation")
    key(ax, "cue", [str(name) for name, _ in cues], colours(len(cues)), lines=True)


def data_over_model(means: pd.DataFrame, measure: str) -> Figure:
    """A panel for each group's tests, and for each of its training phases under each learner."""
    means = means.assign(name=row_names(means, ["outcome", "cues"]), se=means["se"].fillna(0))
    tested = means["occurrence"] == 0
    tests = [(_tests, *part) for part in means[tested].groupby(["group", "phase"])]
    training = [
        (_training, *part) for part in means[~tested].groupby(["learner", "group", "phase"])
    ]
    axes = panels(min(MOST, len(tests) + len(training)), across=2, size=(5.2, 3.6), sharey=True)
    for ax, (draw, title, part) in zip(axes, tests + training, strict=False):
        draw(ax, part)
        ax.set(title=plain(", ".join(map(str, title)), 50), ylabel=plain(measure))
    if tests:
        learners = list(dict.fromkeys(means["learner"]))
        key(axes[min(len(tests), 2) - 1], "model", learners, colours(len(learners)))
    count = len(tests) + len(training)
    caption(
        axes[0],
        "Points: the data's mean ± 1 SE. Lines: the fitted model.\n"
        "Bands: where the model expects the means of 95% of such samples.",
        [f"First {MOST} of {count} panels."] if count > MOST else [],
    )
    return figure_of(axes[0])


def recovery_figure(table: pd.DataFrame, confusion: pd.DataFrame) -> Figure:
    every = list(table.groupby(["learner", "parameter"], sort=False))
    drawn = ([(title, rows) for title, rows in every if rows["true"].nunique() > 1] or every)[
        : MOST - 1
    ]
    axes = panels(max(1, len(drawn) + (len(confusion) > 1)), across=3, size=(4.2, 3.6))
    for ax, (title, rows) in zip(axes, drawn, strict=False):
        ax.scatter(rows["true"], rows["estimate"], 16, PALETTE[0], alpha=0.7)
        ax.axline((rows["true"].mean(),) * 2, slope=1, color=GREY, linewidth=0.8, linestyle="--")
        ax.set(title="\n".join(map(plain, title)), xlabel="true", ylabel="estimated")
    if len(confusion) > 1:
        shares = confusion.rename_axis(columns="best by BIC")
        heat_map(axes[-1], shares, "share of experiments", cmap="Blues", vmin=0, vmax=1)
        axes[-1].tick_params(axis="x", labelrotation=30)
    return figure_of(axes[0])
