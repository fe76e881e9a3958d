"""What a finished job shows: a figure, some words, and files to download."""

import io
import json
import secrets
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Self

import attrs
from matplotlib.figure import Figure

from cuelab.analysis.output.document import Document, Element
from cuelab.analysis.output.folder import FIGURE_FORMATS
from cuelab.analysis.plots.style import render
from cuelab.app.work.advice import for_the_page
from cuelab.environments.threads import stop_if_cancelled

WIDTH = 10.4  # inches: the room beside the controls on a laptop, at the page's size of type
DPI, PRINT_DPI = 150, 300
PICTURE = "screen.png"

Files = Mapping[str, Callable[[], bytes]]  # each is made when it is asked for

_DRAWING = threading.Lock()  # Matplotlib's settings are shared by all threads


def _rendered(figure: Figure, form: str) -> bytes:
    with _DRAWING:
        return render(figure, form, PRINT_DPI)


def _html(words: Iterable[Element]) -> str:
    said = [for_the_page(each) if isinstance(each, str) else each for each in words]
    return Document(*said)._repr_html_()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Some `files`, by name, as one archive."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved_by(save: Callable[[str], list[str]], *, report: bool = False) -> Files:
    """What a result's `save` writes, as "tables.zip", and with `report` its "report.html" too."""

    @cache
    def written() -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder, _DRAWING:
            return {name: Path(folder, name).read_bytes() for name in save(folder)}

    files = {"tables.zip": lambda: zipped(written())}
    if report:
        files["report.html"] = lambda: written()["report.html"]
    return files


@attrs.frozen
class View:
    """A finished result.

    Parameters
    ----------
    description
        What its figure shows.
    html
        Its words and tables.
    files
        Its figure in each format, and any other downloads, by name.
    offers
        Choices that only a run could discover, such as the variables of a learner's state.
    problem
        A mistake that did not stop the rest from being shown.
    key
        Tells what was asked for, so that a page can say when the result is out of date.
    token
        Names this result in links, so that a download is of the figure on show.
    """

    description: str
    html: str
    files: Files
    offers: Mapping[str, list[str]] = attrs.field(factory=dict)
    problem: str = ""
    key: str = ""
    token: str = attrs.field(factory=lambda: secrets.token_hex(8))

    @classmethod
    def of(
        cls,
        description: str,
        draw: Callable[[], Figure],
        words: Iterable[Element] = (),
        files: Files | None = None,
    ) -> Self:
        """The view of the figure that `draw` makes, with its `description`, `words` and `files`."""
        with _DRAWING:
            stop_if_cancelled()
            figure = draw()
            figure.set_figwidth(max(WIDTH, figure.get_figwidth()))
            stop_if_cancelled()
            picture = render(figure, "png", DPI)
        figures = {f"figure.{form}": partial(_rendered, figure, form) for form in FIGURE_FORMATS}
        return cls(
            description, _html(words), {PICTURE: lambda: picture, **figures, **(files or {})}
        )

    @classmethod
    def of_words(cls, words: Iterable[Element]) -> Self:
        """The view of some `words` and tables, with no figure."""
        return cls("", _html(words), {})

    def packed(self) -> bytes:
        """The view and all its files, as `unpacked` reads them."""
        about = attrs.asdict(self, filter=attrs.filters.exclude("files"))
        files = {name: make() for name, make in self.files.items()}
        return zipped({"view.json": json.dumps(about).encode(), **files})

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        """The view whose `packed` gave `data`."""
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = [name for name in archive.namelist() if name != "view.json"]
        files = {name: partial(archive.read, name) for name in names}
        return cls(files=files, **json.loads(archive.read("view.json")))
