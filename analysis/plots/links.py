"""The links between stimuli, as arrows, at the end of each phase."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import FancyArrowPatch

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.style import PALETTE, caption, figure_of, panels, plain
from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError

MOST_GROUPS = 4
MOST_PHASES = 4
MOST_ARROWS = 40  # in a panel
MOST_NUMBERS = 14  # more arrows than this go without their strengths
FAINTEST = 0.005
BEND = 0.18  # keeps a link apart from its reverse


def _by_phase(group: Group) -> dict[str, Array]:
    """The mean links, `[source, target]`, after each of the last few phases of training."""
    schedule = group.schedule
    links = group.arrays.state["link"].values
    ends = []
    for stage, taught, end in zip(
        schedule.stages, schedule.taught, schedule.taught.cumsum(), strict=True
    ):
        if taught:
            ends.append((stage.name, links[:, end - 1].mean(axis=0)))
    return dict(ends[-MOST_PHASES:])


def _strongest(links: Array) -> list[tuple[int, int]]:
    order = np.argsort(-np.abs(links), axis=None, kind="stable")[:MOST_ARROWS]
    order = order[np.abs(links.flat[order]) >= FAINTEST]
    return [divmod(int(place), len(links)) for place in order]


def _clearance(name: str) -> float:
    """How many points an arrow stops short of the middle of a stimulus's box."""
    return 13 + 2.5 * min(len(name), 12)


def _network(
    ax: Axes, links: Array, names: Sequence[str], shown: Sequence[int], top: float
) -> None:
    """The stimuli that are `shown` stand on a circle. An arrow of strength `top` is the widest."""
    angles = np.linspace(0, 2 * np.pi, len(shown), endpoint=False) + np.pi / max(len(shown), 1)
    places = dict(zip(shown, np.column_stack([-np.sin(angles), np.cos(angles)]), strict=True))
    box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": "#999999"}
    for stimulus, (x, y) in places.items():
        ax.text(x, y, plain(names[stimulus], 12), ha="center", va="center", bbox=box, zorder=3)

    arrows = _strongest(links)
    for source, target in arrows:
        strength = links[source, target]
        start, end = places[source], places[target]
        arrow = FancyArrowPatch(
            start,
            end,
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={BEND}",
            mutation_scale=13,
            shrinkA=_clearance(names[source]),
            shrinkB=_clearance(names[target]),
            color=PALETTE[0 if strength > 0 else 5],
            linewidth=0.4 + 3 * abs(strength) / top,
        )
        ax.add_patch(arrow)
        if len(arrows) <= MOST_NUMBERS:
            across, up = end - start
            x, y = start + 0.4 * (end - start) + 0.48 * BEND * np.array([up, -across])
            label = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
            ax.text(x, y, f"{strength:z.2f}", ha="center", va="center", size="small", bbox=label)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.15), aspect="equal")


def links_plot(result: Run, figure: FigureBase | None = None) -> Figure:
    """Draw the mean links between stimuli, with a row for each group and a panel for each phase.

    Parameters
    ----------
    result : Result
        A run under a learner that has links, such as "heidi" or "comparator".
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    """
    if "link" not in result.variables:
        raise InputError(
            f"{result.study.learner.kind} has no links between cues. Use heidi or comparator."
        )
    groups = result.watched("link")[:MOST_GROUPS]
    rows = [_by_phase(group) for group in groups]
    across = max(1, *map(len, rows))
    top = max((float(np.abs(links).max()) for row in rows for links in row.values()), default=1)
    axes = panels(across * len(rows), figure, across=across, size=(3.2, 3.2))
    for ax in axes:
        ax.set_axis_off()

    for number, (group, row) in enumerate(zip(groups, rows, strict=True)):
        names = [str(name) for name in group.arrays.state["link"].labels_of(0, group.layout)]
        linked = set(range(len(names))) if len(names) <= 8 else set()
        for links in row.values():
            linked.update(*_strongest(links))
        for ax, (phase, links) in zip(axes[number * across :], row.items(), strict=False):
            _network(ax, links, names, sorted(linked), top)
            ax.set_title(plain(f"{group.name}, after {phase}", 32), size="medium")

    text = f"Mean links, up to {MOST_ARROWS} a panel. Blue: excitatory. Red: inhibitory."
    if len(result.groups) > MOST_GROUPS:
        text += f" First {MOST_GROUPS} groups."
    caption(axes[0], text)
    return figure_of(axes[0])
