"""The commands that test theories: compare, phenomena and replicate."""

from functools import partial
from typing import Annotated

from typer import Argument

from cuelab.commands import terminal
from cuelab.commands.options import (
    Contrasts,
    Dialect,
    Format,
    Learners,
    Out,
    Particles,
    Seed,
    Settings,
    Source,
    Subjects,
    open_study,
    words,
)


def compare(
    source: Source,
    learners: Learners = "",
    subjects: Subjects = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    contrasts: Contrasts = None,
    dialect: Dialect = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Run a design under several learners, side by side."""
    from cuelab.analysis.theories.compare import Comparison, compare

    study = open_study(source, settings, dialect, particles, subjects, contrasts)
    work = partial(compare, study, words(learners), rng=seed)
    terminal.report("Comparing", work, Comparison.stem, Comparison.file_names(form), out, form)


def phenomena(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Library designs. All by default.")
    ] = None,
    learners: Learners = "",
    seed: Seed = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Score learners against published effects."""
    from cuelab.analysis.theories.phenomena import Scoreboard, phenomena

    work = partial(phenomena, names or (), words(learners), rng=seed)
    terminal.report("Scoring", work, Scoreboard.stem, Scoreboard.file_names(form), out, form)


def replicate(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="As in fig3.2. All by default.")
    ] = None,
    seed: Seed = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Redraw the sources' figures and test their claims."""
    from cuelab.analysis.replications.runner import Replications, file_names, replicate

    work = partial(replicate, names or (), rng=seed)
    files = file_names(names or (), form)
    terminal.report("Replicating", work, Replications.stem, files, out, form)
