"""Serve the lab."""

import socket
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs

import uvicorn
from shiny import App, Inputs, Outputs, Session, reactive

from cuelab.app.guard import MAX_UPLOAD, Guard
from cuelab.app.layout import PAGES, layout
from cuelab.app.pages.module import page_server
from cuelab.app.panels.controls import controls_server
from cuelab.app.panels.editor import editor_server
from cuelab.app.panels.header import header_server
from cuelab.app.panels.opener import opener_server
from cuelab.app.window import Window
from cuelab.app.work.workspace import Shelf
from cuelab.protocols.errors import InputError

HOST = "127.0.0.1"


def _app(shelf: Shelf) -> App:
    changes = reactive.value(0)

    def server(inputs: Inputs, _: Outputs, session: Session) -> None:
        def is_open(page: str) -> bool:
            return bool(inputs.tab() == page)

        with reactive.isolate():
            query = parse_qs(session.clientdata.url_search().removeprefix("?"))
        window = Window(shelf, shelf.open(query.get("study", [""])[0]), changes)
        header_server("header", window)
        opener_server("opener", window)
        editor_server("editor", window)
        controls_server("controls", window)
        for page in PAGES:
            page_server(page.name, window, page, partial(is_open, page.name))

        @reactive.effect
        async def _name_the_workspace() -> None:
            await session.send_custom_message("opened", {"study": window.workspace.key})

    return App(layout(), server)


def serve(port: int, folder: Path, *, browser: bool) -> None:
    """Serve the lab to this computer only, until interrupted.

    Parameters
    ----------
    port
        The port to listen at.
    folder
        Where the user's studies are kept.
    browser
        Whether to open the lab in a browser.
    """
    shelf = Shelf(folder)
    config = uvicorn.Config(
        Guard(_app(shelf)), log_level="warning", ws_max_size=2 * MAX_UPLOAD, ws_ping_timeout=None
    )
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {error.strerror}. Choose another with --port."
        ) from None
    print(f"cuelab is at http://{HOST}:{port}. Press Ctrl+C to stop.", flush=True)
    if browser:
        webbrowser.open(f"http://{HOST}:{port}")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    for workspace in shelf.workspaces.values():
        workspace.cancel_jobs()
