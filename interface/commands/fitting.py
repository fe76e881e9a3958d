"""The commands that estimate parameters: fit and recover."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from cuelab.commands import terminal
from cuelab.commands.data_options import Codes, Columns, Key, Sheet, Where, reading_of
from cuelab.commands.options import (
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
    words,
)


def fit(
    source: Source,
    data: Annotated[
        str | None,
        Argument(
            metavar="[DATA]",
            help="A file or folder of responses, or spicer2021. By default, the study's own.",
        ),
    ] = None,
    free: Free = None,
    fix: Annotated[
        list[str] | None, Option(metavar="LIST", help="Keep these as the study has them.")
    ] = None,
    by_group: Annotated[
        list[str] | None, Option(metavar="LIST", help="Let these differ between the groups.")
    ] = None,
    learners: Learners = "",
    columns: Columns = None,
    where: Where = None,
    codes: Codes = None,
    sheet: Sheet = None,
    key: Key = None,
    per_subject: Annotated[bool, Option("--per-subject", help="Fit each subject alone.")] = False,
    bootstrap: Annotated[
        int, Option(metavar="N", help="Resamples for the intervals. 0 for none.")
    ] = 1000,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Fit parameters to real responses."""
    from cuelab.analysis.data.reader import read_data
    from cuelab.analysis.fitting.fit import fit
    from cuelab.analysis.fitting.results import Fit
    from cuelab.analysis.output.document import Document

    study = open_study(source, settings, dialect, particles)
    with terminal.claimed(out, Fit.stem, Fit.file_names(form)):
        read = read_data(data, study, reading_of(columns, where, codes, sheet, key))
        terminal.show(Document(*read.summary().elements, ""))
        with terminal.progress_bar("Fit") as progress:
            found = fit(
                study,
                read,
                words(*free or ()),
                fix=words(*fix or ()),
                by_group=words(*by_group or ()),
                learners=words(learners),
                per_subject=per_subject,
                bootstrap=bootstrap,
                rng=seed,
                scheduler=scheduler,
                checkpoint=out,
                progress=progress,
            )
        terminal.show_and_save(
            found.conclusions(), out, lambda path, _: found.save(path, figure_format=form)
        )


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
