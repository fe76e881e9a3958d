"""`simulate`, and the `Result` that it returns."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.plots.selection import check_figure
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.factorial import usual_analyses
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
    check_figure(study)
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
    session_means, wide : DataFrame
        The means in every phase and session, and a table with a row for each subject.
    """

    def summary(self, *, anova: bool = False) -> "Document":
        """The design as it was read, the means, the rules chosen, the contrasts and the seed.

        Parameters
        ----------
        anova : bool
            Whether to add the ANOVA of the tests, and one for each phase with sessions.
        """
        from cuelab.analysis.output.summary import of_run

        return of_run(self, usual_analyses(self.study) if anova else ())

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
        tables: Sequence[str] | None = None,
        anova: bool = False,
    ) -> list[str]:
        """Write the tables, the figure, the report and a study file that reruns them.

        Parameters
        ----------
        folder : str or path
            Where to write. A file there that cuelab did not write is never replaced.
        figure_format : {"png", "svg", "pdf"}
            Of the figures.
        tables : list of str, optional
            Any of "responses", "trials", "weights", "models", "wide" (a row for each subject) and
            "state". By default the first four, less any long one of over a million rows.
        anova : bool
            Whether to write the ANOVAs that `summary` gives.

        Returns
        -------
        list of str
            The files' names.
        """
        from cuelab.analysis.output.saving import save_run

        analyses = usual_analyses(self.study) if anova else ()
        return save_run(self, folder, figure_format, tables, analyses=analyses)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
