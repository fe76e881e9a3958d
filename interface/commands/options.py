"""The options that several commands share, and the study that they describe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cuelab.protocols.errors import InputError

if TYPE_CHECKING:
    from cuelab.environments.study import Study

Source = Annotated[
    str,
    Argument(metavar="SOURCE", help='A library name, a file, or a design such as "8A+ | 8AX+".'),
]
Subjects = Annotated[int | None, Option(metavar="N", help="Subjects in each group.")]
Particles = Annotated[
    int | None, Option(metavar="N", help="Give each Bayesian subject this many particles.")
]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same numbers.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, as in task.noise_sd=10."),
]
Dialect = Annotated[
    str | None, Option(metavar="NAME", help="How to read a design file: cuelab, calmr or palms.")
]
Contrasts = Annotated[
    list[str] | None,
    Option("--contrast", metavar="TEXT", help='A contrast to test, as in "K - X by group".'),
]
Learners = Annotated[str, Option(metavar="LIST", help="As in bayesian,rescorla-wagner+configural.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="A folder for the tables and figures.")]
Format = Annotated[str, Option("--format", metavar="NAME", help="For figures: png, svg or pdf.")]
Contrast = Annotated[
    str | None, Option(metavar="TEXT", help='As in "K - X". By default, the study\'s first.')
]
Free = Annotated[
    list[str] | None, Option(metavar="LIST", help="As in learner.alpha,learner.start=0:1.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


def words(*texts: str) -> list[str]:
    """The items of lists separated by commas."""
    return [word.strip() for text in texts for word in text.split(",") if word.strip()]


def pairs(texts: list[str] | None) -> dict[str, str]:
    """Texts such as `key=value`, as a table."""
    from cuelab.environments.settings import split_setting

    table = dict(map(split_setting, texts or ()))
    if len(table) < len(texts or ()):
        raise InputError(f"one key is given twice in {' '.join(texts or ())}. Give each once.")
    return table


def open_study(
    source: str,
    settings: list[str] | None,
    dialect: str | None,
    particles: int | None,
    subjects: int | None = None,
    contrasts: list[str] | None = None,
) -> "Study":
    """The study that `source` names, as the options change it."""
    from cuelab.environments.files import load
    from cuelab.environments.settings import parse_settings

    changes: dict[str, object] = {}
    if subjects is not None:
        changes["subjects"] = subjects
    if contrasts:
        changes["contrasts"] = contrasts
    changes |= parse_settings(settings or ())
    if particles is not None:
        if changes.get("learner.particles", particles) != particles:
            raise InputError("--particles and --set learner.particles disagree. Give only one.")
        changes["learner.particles"] = particles
    return load(source, changes, dialect=dialect)
