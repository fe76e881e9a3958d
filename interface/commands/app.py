"""The command that opens the browser lab."""

import gc
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from cuelab.protocols.errors import InputError


def app(
    port: Annotated[
        int, Option(metavar="N", min=1, max=65535, help="The port on this computer.")
    ] = 8000,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where your studies are kept. By default, your data folder."),
    ] = None,
) -> None:
    """Open the lab in a browser."""
    import importlib.util

    if importlib.util.find_spec("shiny") is None:
        raise InputError('the app needs Shiny. In the cuelab folder, run: pip install ".[app]"')
    from platformdirs import user_data_path

    from cuelab.app.server import serve

    gc.set_threshold(2000)  # a server lives long, and its old figures are garbage
    folder = folder or user_data_path("cuelab", appauthor=False) / "studies"
    serve(port, folder.absolute(), browser=browser and sys.stdout.isatty())
