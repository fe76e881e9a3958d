"""The commands that look at a design and run it: run, list and show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cuelab.commands import terminal
from cuelab.commands.options import (
    Contrasts,
    Dialect,
    Format,
    Out,
    Particles,
    Seed,
    Settings,
    Source,
    Subjects,
    open_study,
    words,
)

if TYPE_CHECKING:
    from cuelab.environments.study import Study

AnovaPhase = Annotated[
    str | None,
    Option("--anova-phase", metavar="NAME", help="The ANOVA's phase. By default, the tests."),
]
AnovaCues = Annotated[
    str | None,
    Option("--anova-cues", metavar="LIST", help='The ANOVA\'s cues, as in "X, mean(K, L)".'),
]


def run(
    source: Source,
    subjects: Subjects = None,
    seed: Seed = None,
    particles: Particles = None,
    settings: Settings = None,
    contrasts: Contrasts = None,
    dialect: Dialect = None,
    out: Out = None,
    form: Format = "png",
    tables: Annotated[
        str | None,
        Option(metavar="LIST", help="Any of responses, trials, weights, models, wide and state."),
    ] = None,
    anova: Annotated[bool, Option("--anova", help="Add mixed ANOVAs.")] = False,
    phase: AnovaPhase = None,
    cues: AnovaCues = None,
    threads: Annotated[int | None, Option(metavar="N", help="All cores by default.")] = None,
) -> None:
    """Run a cohort and print a summary."""
    from cuelab.analysis.output import saving, summary
    from cuelab.analysis.output.document import Document
    from cuelab.analysis.result import simulate
    from cuelab.analysis.statistics.factorial import Factorial, usual_analyses

    study = open_study(source, settings, dialect, particles, subjects, contrasts)
    analyses = []
    if phase is not None or cues is not None:
        analyses = [Factorial.of(study, phase, cues)]
    elif anova:
        analyses = usual_analyses(study)
    chosen = None if tables is None else words(tables)
    files = saving.file_names(study, form, chosen, analyses)
    if out:
        saving.check_table_sizes(study, chosen)
    with terminal.claimed(out, saving.COMMAND, files):
        with terminal.progress_bar("Running subjects") as progress:
            result = simulate(study, rng=seed, threads=threads, progress=progress)
        terminal.show_and_save(
            summary.of_run(result, analyses),
            out,
            lambda path, progress: saving.save_run(result, path, form, chosen, progress, analyses),
        )
    for sentence in saving.left_out(result, chosen) if out else ():
        terminal.show(Document(sentence))


def list_designs() -> None:
    """List the designs in the library."""
    from cuelab.analysis.output.document import Document
    from cuelab.environments.files import load
    from cuelab.protocols import library

    rows = [[name, (study := load(name)).species, study.name] for name in library.names()]
    terminal.show(
        Document([["name", "species", "title"], *rows], "", "To see one: cuelab show NAME")
    )


def show(
    source: Source,
    subjects: Subjects = None,
    particles: Particles = None,
    settings: Settings = None,
    dialect: Dialect = None,
    toml: Annotated[bool, Option("--toml", help="Print it as a study file to edit.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for a figure of the timelines.")
    ] = None,
    form: Format = "png",
) -> None:
    """Print a design as a table, with its timelines and settings."""
    from cuelab.analysis.output.summary import describe
    from cuelab.analysis.plots.selection import check_figure
    from cuelab.environments.files import to_toml

    study = open_study(source, settings, dialect, particles, subjects)
    check_figure(study)
    if toml:
        print(to_toml(study), end="")
        if out:
            _save_timelines(study, out, form)
    else:
        terminal.show_and_save(
            describe(study), out, lambda path, _: _save_timelines(study, path, form)
        )


def _save_timelines(study: "Study", folder: Path, figure_format: str) -> list[str]:
    from cuelab.analysis.output.folder import FIGURE_FORMATS, Folder
    from cuelab.analysis.plots.style import render
    from cuelab.analysis.plots.timeline import timeline_plot
    from cuelab.protocols.errors import find

    form = find("figure format", figure_format, FIGURE_FORMATS)
    files = {f"timeline.{form}": render(timeline_plot(study), form)}
    outdated = [f"timeline.{other}" for other in FIGURE_FORMATS]
    return Folder(folder).write("show", files, replaces=outdated)
