"""`simulate`, and the `Result` that it returns."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from cuelab.analysis.cohort.run import TABLES, Run
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.environments.cohort import Progress, plan, run_cohort
from cuelab.environments.files import Source, load
from cuelab.environments.study import Study
from cuelab.learners.streams import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cuelab.analysis.output.document import Document


def prepare(
    study: Source, rng: Seed, subjects: int | Mapping[str, int] | None = None
) -> tuple[Study, int]:
    """The study to run, and its seed: the one given, the study's own, or a new one."""
    study = load(study)
    if subjects is not None:
        study = attrs.evolve(study, subjects=subjects)
    return study, seed_of(study.seed if rng is None else rng)


def simulate(
    study: Source,
    *,
    rng: Seed = None,
    subjects: int | Mapping[str, int] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> "Result":
    """Run a cohort of simulated subjects.

    Parameters
    ----------
    study : Study, Protocol or str
        Anything that `load` takes.
    rng : int or numpy.random.Generator, optional
        The seed. By default, the study's own or a new one.
    subjects : int or dict, optional
        The size of every group, or of each, in place of the study's.
    threads : int, optional
        By default, one for each core. It changes no number.
    progress : callable, optional
        Is told how many subjects are done, and out of how many.

    Examples
    --------
    >>> result = simulate("8A+ | 8AX+", rng=1)
    >>> result.means[["cues", "mean"]].round()
      cues  mean
    0    A  99.0
    1    X   1.0
    """
    study, seed = prepare(study, rng, subjects)
    for text in study.contrasts:
        Contrast.parse(text, study)
    groups = run_cohort(plan(study, seed), threads=threads, progress=progress)
    return Result(study, seed, groups, threads)


class Result(Run):
    """What a cohort did. `simulate` makes one.

    Attributes
    ----------
    study : Study
        What was run.
    seed : int
        Gives the same numbers again.
    responses, trials, weights, models, subjects, criteria, means, contrasts : DataFrame
        Tidy tables, each built when it is first read.
    """

    def summary(self) -> "Document":
        """The design as it was read, the means, the rules chosen, the contrasts and the seed."""
        from cuelab.analysis.output.document import Document
        from cuelab.analysis.output.summary import design, results

        return Document(*design(self.study), *results(self))

    def plot(self) -> "Figure":
        """The group comparison."""
        from cuelab.analysis.plots.groups import group_comparison
        from cuelab.analysis.plots.style import figure_of

        return figure_of(group_comparison(self))

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        figure_format: str = "png",
        tables: Sequence[str] = TABLES,
    ) -> list[str]:
        """Write the tables, the figure, the report and a study file that reruns them.

        Parameters
        ----------
        folder : str or path
            Where to write. A file there that cuelab did not write is never replaced.
        figure_format : {"png", "svg", "pdf"}
            Of the figure.
        tables : list of str
            Which of the main tables to write.

        Returns
        -------
        list of str
            The files' names.
        """
        from cuelab.analysis.output.saving import save_run

        return save_run(self, folder, figure_format, tables)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
