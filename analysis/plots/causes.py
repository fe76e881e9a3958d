"""The latent causes that a subject inferred, trial by trial."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.curves import mark_phases
from cuelab.analysis.plots.style import (
    GREY,
    MOST_PANELS,
    caption,
    figure_of,
    new_figure,
    plain,
    tidy,
)
from cuelab.environments.cohort import Group
from cuelab.protocols.errors import InputError, whole_number

MOST_TYPES = 12
FAINT = 0.02  # a cause that is never more probable than this gets no row


def _draw_trials(ax: Axes, group: Group, subject: int) -> None:
    """A row for each type of trial, with a mark wherever the subject met it."""
    arrays = group.arrays
    met: dict[str, list[int]] = {}
    for place in np.flatnonzero(arrays.happened[subject]):
        phase, trial = group.schedule.types[arrays.type[subject, place]]
        sign = trial.sign
        if trial.probability < 1:
            sign = sign.rpartition("@")[0] if arrays.value[subject, place].any() else "-"
        where = f" in {phase.context}" if phase.context and trial.cues else ""
        met.setdefault(phase.label(trial) + sign + where, []).append(int(place) + 1)
    names = list(met)[:MOST_TYPES]
    for row, name in enumerate(names):
        ax.broken_barh([(place - 0.4, 0.8) for place in met[name]], (row - 0.3, 0.6), color=GREY)
    ax.set_yticks(range(len(names)), [plain(name, 24) for name in names], fontsize="small")
    ax.set_ylim(len(names) - 0.5, -0.5)
    mark_phases(ax, group)
    ax.set_xlabel("")
    ax.tick_params(labelbottom=False)
    if len(met) > len(names):
        ax.set_ylabel(f"first {MOST_TYPES} types")


def _draw_causes(ax: Axes, group: Group, subject: int) -> AxesImage:
    posterior = group.arrays.state["posterior"].values[subject]
    posterior = posterior * group.arrays.happened[subject, :, None]
    causes = 1 + np.flatnonzero(posterior.max(axis=0) > FAINT).max(initial=1)
    extent = (0.5, len(posterior) + 0.5, causes + 0.5, 0.5)
    image = ax.imshow(
        posterior[:, :causes].T, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent
    )
    image.set_interpolation("nearest")
    ax.yaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set_xlabel("training trial")
    ax.set_ylabel("cause")
    return image


def cause_plot(result: Run, figure: FigureBase | None = None, *, subject: int = 1) -> Figure:
    """Draw the trials that one subject of each group met, and the cause that it inferred for each.

    Parameters
    ----------
    result : Result
        A run of the `latent-cause` learner.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.
    subject : int
        The subject's number in each group, from 1.
    """
    if "posterior" not in result.variables:
        raise InputError("this learner infers no causes. Try latent-cause.")
    trained = [group for group in result.watched("posterior") if group.schedule.taught.any()]
    if not trained:
        raise InputError("this design has no training trials to draw. Add some, as in 8A+.")
    groups = trained[:MOST_PANELS]
    fewest = min(len(group.batch) for group in groups)
    index = whole_number("the subject's number", subject, 1, fewest) - 1

    across = min(2, len(groups))
    rows = -(-len(groups) // across)
    figure = figure or new_figure(5.0 * across + 1.6, 4.2 * rows + 0.4)
    grid = figure.subplots(2 * rows, across, squeeze=False)
    pairs = [grid[row : row + 2, left] for row in range(0, 2 * rows, 2) for left in range(across)]
    for (upper, lower), group in zip(pairs, groups, strict=False):
        lower.sharex(upper)
        _draw_trials(tidy(upper), group, index)
        image = _draw_causes(lower, group, index)
    for pair in pairs[len(groups) :]:
        for spare in pair:
            spare.remove()
    beside = [ax for pair in pairs[: len(groups)] for ax in pair]
    figure.colorbar(image, ax=beside, label="probability of the cause", shrink=0.6 / rows)

    text = f"Subject {index + 1}, after each trial. Causes are numbered as they first appear."
    if len(trained) > len(groups):
        text += f" First {MOST_PANELS} groups."
    caption(grid[0, 0], text)
    return figure_of(grid[0, 0])
