"""The bar at the top: the study's name, undo, its link and its file."""

from htmltools import Tag, TagList, tags
from shiny import Inputs, Outputs, Session, module
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from cuelab.app import widgets
from cuelab.app.window import Reply, Window, live_output
from cuelab.app.work.sources import link_of
from cuelab.environments.files import to_toml
from cuelab.protocols.errors import InputError


@module.ui
def header_ui() -> Tag:
    """The bar's place in the layout."""
    return tags.header(live_output())


@module.server
def header_server(input: Inputs, output: Outputs, session: Session, window: Window) -> None:
    """Draw the bar of a `window`, and answer its controls."""
    work = window.workspace

    def rename(text: str) -> None:
        work.change(work.form.typed("name", text), "name")

    def link() -> Reply:
        return Reply(copy=link_of(work.form))

    def study_file(_: Request) -> Response:
        try:
            return PlainTextResponse(to_toml(work.form.study()))
        except InputError as error:
            return PlainTextResponse(f"Error: there is no study file yet, because {error}", 409)

    address = session.dynamic_route("study", study_file)

    def draw() -> TagList:
        form = window.watched().form
        return TagList(
            tags.h1("cuelab"),
            tags.button("Open…", type="button", class_="press", data_opens="opener"),
            widgets.text_box(["rename"], form["name"], id="name", aria_label="Name of the study"),
            widgets.button("Undo", ["undo"], aria_disabled=str(not work.past).lower()),
            widgets.button("Redo", ["redo"], aria_disabled=str(not work.future).lower()),
            widgets.button("Copy a link", ["link"]),
            widgets.download("Study file", address, "study.toml"),
        )

    window.offer(session, rename, link, work.undo, work.redo, work.leave_box)
    window.show(session, draw)
