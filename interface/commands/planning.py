"""The commands that plan a study: power, sweep and design."""

from functools import partial
from typing import Annotated

from typer import Option

from cuelab.commands import terminal
from cuelab.commands.data_options import Codes, Columns, Key, Sheet, Where, reading_of
from cuelab.commands.options import (
    Contrast,
    Dialect,
    Format,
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
from cuelab.commands.running import AnovaCues, AnovaPhase


def power(
    source: Source,
    contrast: Contrast = None,
    effect: Annotated[
        str | None, Option(metavar="NAME", help="An effect of the ANOVA, as in group:cues.")
    ] = None,
    phase: AnovaPhase = None,
    cues: AnovaCues = None,
    sizes: Annotated[
        str, Option(metavar="LIST", help="Subjects in each group.")
    ] = "4,6,8,12,16,24,32,48",
    cohorts: Annotated[int, Option(metavar="N", help="Experiments at each size.")] = 1000,
    target: Annotated[float, Option(help="The power to reach.")] = 0.8,
    alpha: Annotated[float, Option(help="The level of the test.")] = 0.05,
    one_sided: Annotated[bool, Option("--one-sided", help="Count positive effects only.")] = False,
    sd: Annotated[float | None, Option(help="The contrast's SD between subjects.")] = None,
    pilot: Annotated[
        str | None, Option(metavar="DATA", help="Take that SD from these data.")
    ] = None,
    columns: Columns = None,
    where: Where = None,
    codes: Codes = None,
    sheet: Sheet = None,
    key: Key = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Find how many subjects a contrast, or an effect of an ANOVA, needs."""
    from cuelab.analysis.data.reader import read_data
    from cuelab.analysis.planning.power import Power, power
    from cuelab.analysis.planning.sweep import parse_values

    study = open_study(source, settings, dialect, particles)
    data = None
    if pilot is not None:
        data = read_data(pilot, study, reading_of(columns, where, codes, sheet, key))
    work = partial(
        power,
        study,
        contrast,
        parse_values(sizes),
        effect=effect,
        phase=phase,
        cues=cues,
        cohorts=cohorts,
        target=target,
        alpha=alpha,
        one_sided=one_sided,
        sd=sd,
        pilot=data,
    )
    terminal.report_job(Power, work, seed, scheduler, out, form)


def sweep(
    source: Source,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUES", help="As in learner.drift_sd=0.1:0.6:6 or trials.compound=4,8."
        ),
    ] = None,
    contrast: Contrast = None,
    subjects: Subjects = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Run a grid of parameters, learners or trial counts."""
    from cuelab.analysis.planning.sweep import Sweep, sweep

    work = partial(
        sweep, open_study(source, settings, dialect, particles, subjects), pairs(vary), contrast
    )
    terminal.report_job(Sweep, work, seed, scheduler, out, form)


def design(
    source: Source,
    free: Annotated[
        list[str] | None,
        Option(metavar="PHASE=COUNTS", help="As in elemental=0:20 or compound.AX+=2,4,8."),
    ] = None,
    budget: Annotated[
        int | None, Option(metavar="N", help="The most training trials for one subject.")
    ] = None,
    contrast: Contrast = None,
    separate: Annotated[str, Option(metavar="LIST", help="Two learners to tell apart.")] = "",
    subjects: Subjects = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    scheduler: Scheduler = None,
    out: Out = None,
    form: Format = "png",
) -> None:
    """Search trial counts for the most telling design."""
    from cuelab.analysis.planning.design import Design, design

    counts = pairs([f"trials.{text.removeprefix('trials.')}" for text in free or ()])
    work = partial(
        design,
        open_study(source, settings, dialect, particles, subjects),
        counts,
        budget=budget,
        contrast=contrast,
        separate=words(separate),
    )
    terminal.report_job(Design, work, seed, scheduler, out, form)
