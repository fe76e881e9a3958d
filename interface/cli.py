"""The `cuelab` command, which gathers the commands of each family."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from cuelab import __version__
from cuelab.commands import app, benchmark, fitting, planning, running, theories
from cuelab.commands.plugins import with_plugins
from cuelab.commands.warm_up import compile_the_rest
from cuelab.protocols.errors import InputError, printable

commands = Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"cuelab {__version__}")
        raise Exit


@commands.callback()
def cuelab(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Virtual subjects for causal learning and conditioning. Try: cuelab run beckers2005-exp2"""


COMMANDS: dict[str, Callable[..., None]] = {
    "run": running.run,
    "list": running.list_designs,
    "show": running.show,
    "compare": theories.compare,
    "phenomena": theories.phenomena,
    "benchmark": benchmark.benchmark,
    "replicate": theories.replicate,
    "fit": fitting.fit,
    "recover": fitting.recover,
    "power": planning.power,
    "sweep": planning.sweep,
    "design": planning.design,
    "app": app.app,
}
for name, command in COMMANDS.items():
    commands.command(name)(with_plugins(command))


def _leave_tidily(number: int, _frame: object) -> None:
    sys.exit(128 + number)


def main() -> None:
    """Run the command line."""
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor is there any point in collecting at exit
    if hasattr(sys.stdout, "reconfigure"):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:  # Windows would redirect in a narrower code page
            sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGTERM, _leave_tidily)  # as `kill` and a cluster's time limit send
    logging.getLogger("cuelab").addFilter(compile_the_rest)
    try:
        commands(prog_name="cuelab")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
