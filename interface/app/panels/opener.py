"""The dialog that opens a study: one of the user's own, a file, or one from the library."""

from pathlib import Path

from htmltools import Tag, TagList, tags
from shiny import Inputs, Outputs, Session, module, ui

from cuelab.app import widgets
from cuelab.app.guard import MAX_UPLOAD
from cuelab.app.window import Reply, Window, live_output, upload_input
from cuelab.app.work import sources
from cuelab.app.work.form import Form
from cuelab.app.work.workspace import Workspace
from cuelab.environments.files import DIALECTS, SUFFIXES
from cuelab.protocols.errors import listing


def _entry(title: str, call: widgets.Call, *about: Tag | str) -> Tag:
    return tags.li(widgets.button(title, call, look="bare"), *about)


def _library() -> Tag:
    entries = []
    for key, entry in sources.catalogue().items():
        about = [tags.p(entry.description), widgets.hint(f"{key} · {entry.citation}".strip(" ·"))]
        entries.append(_entry(entry.name, ["from_library", key], *about))
    search = tags.input(type="search", data_filters="library", autofocus=True)
    return tags.section(
        tags.h3("The library"),
        widgets.field("Search titles, descriptions and sources", search),
        tags.ul(*entries, id="library", class_="entries"),
    )


@module.ui
def opener_ui() -> Tag:
    """The dialog, closed."""
    notations = {"": "tell from the file", **widgets.named(DIALECTS)}
    own = tags.section(
        tags.h3("A file"),
        upload_input("upload", "Choose a design or study file…", SUFFIXES),
        widgets.hint(
            f"A spreadsheet, a study file or a PALMS file, up to {MAX_UPLOAD // 10**6} MB."
        ),
        ui.input_select("dialect", "Notation", notations),
        ui.input_checkbox("design_only", "Leave out its learner"),
        tags.h3("Your studies"),
        widgets.button("Start a new study", ["new"]),
        live_output(),
    )
    return tags.dialog(
        tags.form(
            tags.h2("Open a study"),
            widgets.hint("The study that you are working on is kept, under Your studies."),
            tags.button("Close", class_="press"),
            method="dialog",
        ),
        tags.div(class_="notice", role="alert"),
        tags.div(own, _library(), class_="halves"),
        id="opener",
        aria_label="Open a study",
        data_to=module.resolve_id("act"),
    )


def _own_entry(work: Workspace, *, is_open: bool) -> Tag:
    name = work.form["name"].strip() or "Untitled study"
    sheet = work.form.sheet
    about = widgets.hint(f"{listing(sheet.groups, 4)}: {listing(sheet.phases, 6)}")
    if is_open:
        return _entry(name, ["own", work.key], tags.span("open now", class_="hint"), about)
    question = f"Delete “{name}”, with its data and results? This cannot be undone."
    delete = widgets.button(
        "Delete", ["delete", work.key], aria_label=f"Delete {name}", data_confirm=question
    )
    return _entry(name, ["own", work.key], delete, about)


@module.server
def opener_server(input: Inputs, output: Outputs, session: Session, window: Window) -> None:
    """List the studies on the shelf of a `window`, and open whichever is chosen."""
    shelf = window.shelf

    def opened(form: Form) -> Reply:
        return Reply(open=shelf.add(form).key)

    def new() -> Reply:
        return opened(sources.blank())

    def from_library(name: str) -> Reply:
        return opened(sources.of_library(name))

    def from_link(text: str) -> Reply:
        return opened(sources.of_link(text))

    def from_file(path: Path) -> Reply:
        settings = {"learner.kind": "rescorla-wagner"} if input.design_only() else {}
        return opened(sources.of_file(path, input.dialect() or None, settings))

    def own(key: str) -> Reply:
        return Reply(open=key)

    def delete(key: str) -> None:
        shelf.remove(key)

    def draw() -> TagList:
        current = window.watched()
        entries = []
        for work in reversed(shelf.workspaces.values()):
            entries.append(_own_entry(work, is_open=work is current))
        return TagList(tags.ul(*entries, class_="entries"), widgets.hint(f"Kept in {shelf.folder}"))

    window.offer(session, new, from_library, from_link, own, delete)
    window.on_upload(input.upload, session, from_file)
    window.show(session, draw)
