"""What every analysis returns: a tidy table, a summary and figures, which save together."""

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.output.checkpoint import Checkpoint
from cuelab.analysis.output.document import Document
from cuelab.analysis.output.folder import FIGURE_FORMATS, Content, Folder
from cuelab.protocols.errors import find

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(slots=False, eq=False, repr=False)
class Reportable(ABC):
    """A table with a summary in words, and the figures that go with them.

    Parameters
    ----------
    table : pandas.DataFrame
        The numbers.
    seed : int
        The seed that gives them again.
    checkpoint : str or path, optional
        The folder in which the job kept its work. Saving removes that work.
    """

    stem: ClassVar[str]  # of its files' names
    extras: ClassVar[tuple[str, ...]] = ()  # any other files
    dpi: ClassVar[int] = 200
    table: pd.DataFrame
    seed: int
    checkpoint: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)

    @abstractmethod
    def summary(self) -> Document:
        """What was found, in words and small tables."""

    @abstractmethod
    def named_figures(self) -> "dict[str, Figure]":
        """The figures to save, by their files' stems."""

    def extra_contents(self) -> list[Content | None]:
        """What goes in each of the `extras`."""
        return []

    def save(self, folder: str | os.PathLike[str], *, figure_format: str = "png") -> list[str]:
        """Write the table, the summary and the figures.

        Parameters
        ----------
        folder : str or path
            Where to write. Earlier results of the same kind are replaced.
        figure_format : {"png", "svg", "pdf"}
            The figures' format.

        Returns
        -------
        list of str
            The files' names.
        """
        from cuelab.analysis.plots.style import render

        form = find("figure format", figure_format, FIGURE_FORMATS)
        files: dict[str, Content | None] = {
            f"{self.stem}.csv": self.table,
            f"{self.stem}.txt": self.summary().text() + "\n",
        }
        outdated = []
        for name, figure in self.named_figures().items():
            files[f"{name}.{form}"] = render(figure, form, self.dpi)
            outdated += [f"{name}.{other}" for other in FIGURE_FORMATS]
        files.update(zip(self.extras, self.extra_contents(), strict=True))
        written = Folder(folder).write(self.stem, files, replaces=outdated)
        Checkpoint(Folder(self.checkpoint or folder), self.stem).release(self.seed)
        return written

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


@attrs.frozen(slots=False, eq=False, repr=False)
class Findings(Reportable):
    """The results of an analysis that has one figure."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The figure."""

    def named_figures(self) -> "dict[str, Figure]":
        return {self.stem: self.plot()}

    @classmethod
    def file_names(cls, figure_format: str = "png") -> list[str]:
        """The files that `save` may write, with figures in `figure_format`."""
        form = find("figure format", figure_format, FIGURE_FORMATS)
        return [f"{cls.stem}.csv", f"{cls.stem}.txt", f"{cls.stem}.{form}", *cls.extras]
