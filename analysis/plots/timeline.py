"""When each stimulus is on, in each type of trial."""

from matplotlib.figure import Figure, FigureBase

from cuelab.analysis.output.timelines import MOST_TIMELINES, timelines, tracks
from cuelab.analysis.plots.style import GREY, PALETTE, caption, figure_of, panels, plain
from cuelab.environments.files import Source, load


def timeline_plot(study: Source, figure: FigureBase | None = None) -> Figure:
    """Draw the timeline of each type of trial in a design, up to 12 of them.

    Parameters
    ----------
    study : Study, Protocol or str
        Anything that `load` takes.
    figure : matplotlib Figure, optional
        Where to draw. By default, on a new one.

    Examples
    --------
    >>> len(timeline_plot("4B>X+ / 4X- [gap 5 s] | X?").axes)
    2
    """
    every = timelines(load(study))
    drawn = dict(list(every.items())[:MOST_TIMELINES])
    longest = max(timeline.length for timeline in drawn.values())
    most_tracks = max(len(tracks(timeline)) for timeline in drawn.values())
    size = (4.2, 0.9 + 0.28 * most_tracks)
    axes = panels(len(drawn), figure, across=2, size=size)
    for ax, (name, timeline) in zip(axes, drawn.items(), strict=True):
        rows = tracks(timeline)
        for row, stimuli in enumerate(rows.values()):
            shade = PALETTE[5] if set(stimuli) & set(timeline.outcomes) else PALETTE[0]
            ax.axhline(row, color=GREY, linewidth=0.4, zorder=0)
            for stimulus in stimuli:
                onset = stimulus.onset or 0
                if stimulus.duration:
                    ax.barh(row, stimulus.duration, 0.6, onset, color=shade)
                else:
                    ax.vlines(onset, row - 0.3, row + 0.3, shade, linewidth=3)
        ax.set_yticks(range(len(rows)), [plain(track, 16) for track in rows])
        ax.set(xlim=(-0.02 * longest, 1.04 * longest), ylim=(most_tracks - 0.4, -0.6))
        ax.set_xlabel("seconds")
        ax.set_title(plain(name, 46), loc="left", fontsize="medium")
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
    notes = []
    if len(every) > len(drawn):
        notes.append(f"First {len(drawn)} of {len(every)} types of trial.")
    caption(axes[0], "Blue: cues. Orange: outcomes.", notes)
    return figure_of(axes[0])
