"""The commands that look at a design and run it: run, list and show."""

from typing import Annotated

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
        str, Option(metavar="LIST", help="The tables to write.")
    ] = "responses,trials,weights,models",
    threads: Annotated[int | None, Option(metavar="N", help="All cores by default.")] = None,
) -> None:
    """Run a cohort and print a summary."""
    from cuelab.analysis.output import saving
    from cuelab.analysis.result import simulate

    study = open_study(source, settings, dialect, particles, subjects, contrasts)
    chosen = words(tables)
    files = saving.file_names(form, chosen)
    if out:
        saving.check_table_sizes(study, chosen)
    with terminal.claimed(out, saving.COMMAND, files):
        with terminal.progress_bar("Running subjects") as progress:
            result = simulate(study, rng=seed, threads=threads, progress=progress)
        terminal.show_and_save(
            result.summary(),
            out,
            lambda path, progress: saving.save_run(result, path, form, chosen, progress),
        )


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
) -> None:
    """Print a design as a table, with its settings."""
    from cuelab.analysis.output.summary import describe
    from cuelab.environments.files import to_toml

    study = open_study(source, settings, dialect, particles, subjects)
    if toml:
        print(to_toml(study), end="")
    else:
        terminal.show(describe(study))
