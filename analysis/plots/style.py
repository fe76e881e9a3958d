"""What every figure shares: colours, plain text, and files that a journal can use."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType, LineStyleType

from cuelab.analysis.plots.fonts import borrow_fonts

# Okabe and Ito's colours, which stay distinct with any common colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
DASHES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.")
MARKERS = ("o", "s", "^", "D")
GREY = "#595959"
MOST_PANELS = 8
MOST_SUBJECTS = 100  # drawn one by one in a group


class PlainFigure(Figure):
    """A figure that needs no window or pyplot, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        borrow_fonts(self)
        with warnings.catch_warnings():  # `borrow_fonts` has said it in plainer words
            warnings.filterwarnings("ignore", "Glyph .* missing")
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=100)


class Pen(NamedTuple):
    """How one line is drawn."""

    colour: ColorType
    dashes: LineStyleType = "-"
    marker: str = ""


def pens(count: int) -> list[Pen]:
    """Lines that can be told apart. When the colours run out, they come again with dashes."""
    shades = PALETTE[:-1]  # a thin yellow line is hard to see
    found = []
    for index in range(count):
        lap, shade = divmod(index, len(shades))
        found.append(Pen(shades[shade], DASHES[lap % len(DASHES)]))
    return found


def colours(count: int) -> list[Any]:
    """This many distinct colours."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [tuple(colour) for colour in mpl.colormaps["viridis"](np.linspace(0, 1, count))]


def plain(text: object, width: int = 40) -> str:
    """Users' text, wrapped, with nothing that Matplotlib would set as mathematics."""
    lines = textwrap.wrap(str(text), width, max_lines=3, placeholder="…")
    return "\n".join(lines).replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    return PlainFigure((width, height), layout="constrained")


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def axes_or_new(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    return tidy(new_figure(width, height).add_subplot() if ax is None else ax)


def panels(
    count: int,
    figure: FigureBase | None = None,
    *,
    across: int = 4,
    size: tuple[float, float] = (4.0, 3.2),
    **shared: Any,
) -> list[Axes]:
    """`count` axes in rows, on `figure` or on a new one that fits them."""
    rows = -(-count // across)
    columns = -(-count // rows)
    figure = figure or new_figure(size[0] * columns + 1.2, size[1] * rows + 0.4)
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for spare in grid[count:]:
        spare.remove()
    return [tidy(ax) for ax in grid[:count]]


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def key(
    ax: Axes, title: str, names: Sequence[str], shades: Sequence[Any], *, lines: bool = False
) -> None:
    """A legend beside the axes, with a patch or a line in each of the `shades`."""
    handles = [Line2D([], [], color=shade) if lines else Patch(color=shade) for shade in shades]
    _legend(ax, title, names, handles)


def key_of_pens(ax: Axes, title: str, named: Mapping[str, Pen]) -> None:
    """A legend beside the axes, with a line in each pen."""
    handles = []
    for pen in named.values():
        handles.append(Line2D([], [], color=pen.colour, linestyle=pen.dashes, marker=pen.marker))
    _legend(ax, title, list(named), handles)


def _legend(ax: Axes, title: str, names: Sequence[str], handles: Sequence[Artist]) -> None:
    """The names are set afterwards, because Matplotlib hides those such as `_a`."""
    legend = ax.legend(
        handles,
        ["·"] * len(names),
        title=title,
        frameon=False,
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=1 + len(names) // 13,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(plain(name, 26))


def caption(ax: Axes, text: str, notes: Sequence[str] = ()) -> None:
    """Say what the marks are, under the whole figure, with each of the `notes` on a line."""
    assert ax.figure is not None
    lines = [text, *(plain(note, 84) for note in notes)]
    ax.figure.supxlabel("\n".join(lines), fontsize="small", color=GREY)


def render(figure: Figure, form: str, dpi: int = 200) -> bytes:
    """A figure's file, as `png`, `svg` or `pdf`. Text stays text, which an editor can change."""
    data = io.BytesIO()
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with mpl.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(data, format=form, dpi=dpi, metadata=undated.get(form))
    return data.getvalue()
