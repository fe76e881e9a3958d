"""The commands that estimate parameters: fit and recover."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from cuelab.commands import terminal
from cuelab.commands.options import (
    Columns,
    Dialect,
    Format,
    Free,
    Learners,
    Out,
    Particles,
    Scheduler,
    Seed,
    Settings,
    Source,
    Subjects,
    open_study,
    pairs,
    words,
)


def fit(
    source: Source,
    data: Annotated[str, Argument(metavar="DATA", help="A CSV or xlsx file, or spicer2021.")],
    free: Free = None,
    fix: Annotated[
        list[str] | None, Option(metavar="LIST", help="Keep these as the study has them.")
    ] = None,
    learners: Learners = "",
    columns: Columns = None,
    per_subject: Annotated[bool, Option("--per-subject", help="Fit each subject alone.")] = False,
    bootstrap: Annotated[int, Option(metavar="N", help="Resamples for the intervals.")] = 100,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Fit parameters to real responses."""
    from cuelab.analysis.fitting.fit import Fit, fit

    work = partial(
        fit,
        open_study(source, settings, dialect, particles),
        data,
        words(*free or ()),
        fix=words(*fix or ()),
        learners=words(learners),
        columns=pairs(words(*columns or ())),
        per_subject=per_subject,
        bootstrap=bootstrap,
    )
    terminal.report_job(Fit, work, seed, scheduler, out, form)


def recover(
    source: Source,
    free: Free = None,
    learners: Learners = "",
    experiments: Annotated[int, Option(metavar="N", help="Simulated for each learner.")] = 20,
    subjects: Subjects = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Check that a fit would find the true parameters and learner."""
    from cuelab.analysis.planning.recover import Recovery, recover

    work = partial(
        recover,
        open_study(source, settings, dialect, particles, subjects),
        words(*free or ()),
        learners=words(learners),
        experiments=experiments,
    )
    terminal.report_job(Recovery, work, seed, scheduler, out, form)
