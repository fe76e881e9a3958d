"""Serve the page."""

import socket

from shiny import App, Inputs, Outputs, Session, run_app

from cuelab.app import page
from cuelab.app.form import Form, design_panel
from cuelab.app.guard import Guard
from cuelab.app.tabs import cloud_controls, view_panel
from cuelab.protocols.errors import InputError

HOST = "127.0.0.1"


def _server(inputs: Inputs, _: Outputs, session: Session) -> None:
    form = Form(inputs)
    design_panel(inputs, session, form)
    cloud_controls(inputs, form)
    view_panel(inputs, session, form)


def serve(port: int, *, browser: bool) -> None:
    """Serve the lab to this computer only, until interrupted."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {error.strerror}. Choose another with --port."
        ) from None
    print(f"cuelab is at http://{HOST}:{port}. Press Ctrl+C to stop.", flush=True)
    run_app(  # type: ignore[misc]
        Guard(App(page.page(), _server)),
        host=HOST,
        port=port,
        launch_browser=browser,
        log_level="info" if browser else "warning",
    )
