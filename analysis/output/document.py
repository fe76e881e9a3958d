"""Headed paragraphs and tables, shown in a terminal or a page. Their text is never markup."""

import html
import io
import math
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from cuelab.protocols.errors import printable
from cuelab.protocols.markup import html_table

MAX_ROWS = 80
MAX_CELL = 300
HEADINGS = {"se": "SE", "r_squared": "R²", "low": "95% low", "high": "95% high"}
PLAIN_SIGNS = {"─": "-", "−": "-", "–": "-", "η": "eta", "²": "^2", "±": "+/-", "…": "..."}
PLAIN_SIGNS |= {"█": "#", "·": ".", "▲": "^", "×": "x", "ε": "epsilon"}


class Heading(NamedTuple):
    text: str


Table = list[list[str]]  # the first row is the header
Element = Heading | str | Table


def text_of(value: Any) -> str:
    """A value as it reads best in a table."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "–"
    if 1e-9 < abs(value) < 0.001 or abs(value) > 1e7:
        return f"{value:.1e}"
    decimals = 1 + (abs(value) < 10) + (abs(value) < 1)
    return f"{value:z.{decimals}f}"


def table_of(frame: pd.DataFrame) -> Table:
    """A table as text, cut short if it is long."""
    header = [HEADINGS.get(name, name.replace("_", " ")) for name in map(str, frame.columns)]
    body = [list(map(text_of, row)) for row in frame.head(MAX_ROWS).itertuples(index=False)]
    if len(frame) > MAX_ROWS:
        body.append([f"… {len(frame) - MAX_ROWS:,} more", *[""] * (len(header) - 1)])
    return [header, *body]


def for_stdout(text: str) -> str:
    """`text` as `print` can write it. On Windows, redirected output has a narrow code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, plain in PLAIN_SIGNS.items():
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, plain)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _shortened(table: Table) -> Table:
    return [[c if len(c) <= MAX_CELL else c[:MAX_CELL] + " …" for c in row] for row in table]


def _is_number(cell: str) -> bool:
    return cell.lstrip("-<>").replace(".", "", 1).rstrip("%").isdigit() or cell in ("", "–")


def _grid(table: Table) -> Grid:
    header, *body = ([Text(printable(cell)) for cell in row] for row in table)
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column, name in enumerate(header):
        numeric = all(_is_number(row[column]) for row in table[1:])
        grid.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        grid.add_row(*row)
    return grid


class Document:
    """Headings, paragraphs and tables, which print as text and show in a notebook as HTML."""

    def __init__(self, *elements: Element) -> None:
        self.elements = elements

    def __rich_console__(self, *_: Any) -> Iterable[Any]:
        for index, element in enumerate(self.elements):
            if isinstance(element, Heading):
                yield Text("\n" * bool(index) + printable(element.text), "bold")
            elif isinstance(element, str):
                yield Text(printable(element))
            else:
                yield _grid(_shortened(element))

    def text(self) -> str:
        """The document as plain text."""
        text = io.StringIO()
        Console(file=text, width=200, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def __str__(self) -> str:
        return for_stdout(self.text())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = []
        for element in self.elements:
            if isinstance(element, Heading):
                parts.append(f"<h3>{html.escape(element.text)}</h3>")
            elif isinstance(element, str):
                parts.append(f"<p>{html.escape(element)}</p>")
            else:
                parts.append(html_table(_shortened(element)))
        # A notebook would set anything between dollar signs as mathematics.
        return f'<div class="cuelab mathjax_ignore tex2jax_ignore">{"".join(parts)}</div>'
