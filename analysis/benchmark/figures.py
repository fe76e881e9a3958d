"""The benchmark's figures: all the scores, and each experiment's data beside the models."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.benchmark.experiments import TRACKS, Experiment
from cuelab.analysis.plots.style import GREY, colours, new_figure, plain, tidy
from cuelab.learners.streams import Array

ACROSS = 5  # panels in a row
TRACK_TITLES = {"original": "CCNLab as published", "repaired": "As repaired by cuelab"}


def _in_words(name: str) -> str:
    """`Recovery_LatentInhibition` as "Recovery: latent inhibition"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=US)(?=[A-Z])", " ", name).replace("_", ": ")
    return words.capitalize().replace(" us ", " US ").replace("re exposure", "re-exposure")


def all_scores(table: pd.DataFrame) -> Figure:
    """Experiments by learners, for each track."""
    learners = table["learner"].nunique()
    figure = new_figure(5.5 + 2 * max(2.0, 0.62 * learners), 10)
    axes = figure.subplots(1, len(TRACKS), sharey=True)
    for ax, track in zip(axes, TRACKS, strict=True):
        rows = table[table["track"] == track].set_index(["experiment", "learner"])
        scores = rows["score"].unstack(sort=False)
        shown = rows["shown"].unstack(sort=False).to_numpy()
        mesh = ax.pcolormesh(scores, cmap="RdBu", vmin=-1, vmax=1, edgecolors="white")
        for (row, column), value in np.ndenumerate(scores):
            text = f"{value:z.2f}{' ✓' if shown[row, column] else ''}"
            ink = "white" if abs(value) > 0.6 else "black"
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size=8)
        names = [plain(f"{name} ({mean:z.2f})") for name, mean in scores.mean().items()]
        ax.set_xticks(np.arange(learners) + 0.5, names, rotation=40, ha="right")
        ax.set_yticks(np.arange(len(scores)) + 0.5, [_in_words(name) for name in scores.index])
        ax.set_title(TRACK_TITLES[track])
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    axes[0].invert_yaxis()
    figure.colorbar(mesh, ax=axes, shrink=0.3, label="score")
    note = "✓ the published directions are shown. Mean scores are in brackets."
    figure.supxlabel(note, fontsize="small", color=GREY)
    return figure


def _series(experiment: Experiment) -> dict[str, list[int]]:
    """The cells of each line or bar, by its name."""
    has_variables = len({cell.variable for cell in experiment.cells}) > 1
    series: dict[str, list[int]] = {}
    for index, cell in enumerate(experiment.cells):
        parts = [cell.group] * (len(experiment.groups) > 1) + [cell.variable] * has_variables
        series.setdefault(": ".join(parts).replace("_", " "), []).append(index)
    return series


def _draw(ax: Axes, experiment: Experiment, values: Array) -> None:
    """Lines over sessions, or bars if there is only one."""
    series = list(_series(experiment).values())
    shades = colours(len(series))
    if len(series) == len(values):
        ax.bar(range(len(values)), values, color=shades)
        ax.set_xticks([])
        return
    sessions = np.array([cell.session for cell in experiment.cells])
    for cells, shade in zip(series, shades, strict=True):
        ax.plot(sessions[cells], values[cells], ".-", color=shade)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_xlabel("block of trials")


def data_beside_models(
    tracks: Sequence[Experiment], table: pd.DataFrame, cells: pd.DataFrame
) -> Figure:
    """One experiment on each of its `tracks`: the data, and then a panel for each learner."""
    name = tracks[0].name
    table = table[table["experiment"] == name]
    cells = cells[cells["experiment"] == name]
    count = 1 + table["learner"].nunique()
    rows = -(-count // ACROSS)
    columns = -(-count // rows)
    figure = new_figure(2.5 * columns + 2.2, len(tracks) * (2.2 * rows + 0.4) + 0.4)
    figure.suptitle(f"{_in_words(name)}\n{tracks[0].citation}")
    parts = figure.subfigures(len(tracks), squeeze=False)[:, 0]
    for part, experiment in zip(parts, tracks, strict=True):
        part.suptitle(TRACK_TITLES[experiment.track], x=0.01, ha="left", weight="bold", size=10)
        axes = [tidy(part.add_subplot(rows, columns, place + 1)) for place in range(count)]
        _draw(axes[0], experiment, experiment.data)
        axes[0].set_title("data", size=10)
        axes[0].set_ylabel(plain(experiment.units, 24))
        own = cells[cells["track"] == experiment.track]
        scores = table[table["track"] == experiment.track].itertuples()
        for ax, row in zip(axes[1:], scores, strict=True):
            _draw(ax, experiment, own.loc[own["learner"] == row.learner, "model"].to_numpy())
            verdict = "shown" if row.shown else "not shown"
            ax.set_title(f"{plain(row.learner, 28)}\n{row.score:z.2f}, {verdict}", size=10)
        axes[1].set_ylabel("suppression ratio" if experiment.is_suppression else "prediction")
    names = list(_series(tracks[0]))
    handles = [Patch(color=shade) for shade in colours(len(names))]
    figure.legend(handles, names, loc="outside right center", frameon=False)
    return figure
