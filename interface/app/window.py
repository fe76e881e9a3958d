"""How a browser's window and a workspace keep in step.

The workspace is the only state. A control names an action, the action changes the workspace, and
each panel is drawn again from it. page.js then changes only what differs, so the caret stays put.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import attrs
from htmltools import Tag, TagChild, TagList
from shiny import Session, module, reactive, ui
from shiny.render.renderer import Renderer

from cuelab.app.guard import MAX_UPLOAD, TOO_LARGE
from cuelab.app.work.advice import for_the_page
from cuelab.app.work.workspace import Shelf, Workspace
from cuelab.protocols.errors import InputError, place


class Reply(NamedTuple):
    """What an action tells the browser: a `notice`, a workspace to `open`, or text to `copy`."""

    notice: str = ""
    open: str = ""
    copy: str = ""


Action = Callable[..., Reply | None]


class _Html(Renderer[TagChild]):
    async def transform(self, value: TagChild) -> str:
        return str(TagList(value))


def live_output() -> Tag:
    """The place in a module's layout that `Window.show` fills."""
    body, actions = module.resolve_id("body"), module.resolve_id("act")
    return ui.div(id=body, class_="live", data_to=actions, aria_live="off")


def upload_input(name: str, label: str, suffixes: tuple[str, ...]) -> Tag:
    """An upload's button, with its `name` and `label`, for files with these `suffixes`."""
    button = ui.input_file(name, None, accept=list(suffixes), button_label=label)
    return ui.div(button, class_="upload", data_limit=MAX_UPLOAD, data_refusal=TOO_LARGE)


@contextmanager
def _uploaded(file: Mapping[str, Any]) -> Iterator[Path]:
    """An upload under its own name. Only Shiny's copy is read, whatever path the page may claim."""
    path, name = Path(file["datapath"]).resolve(), Path(file["name"]).name
    with place(name), tempfile.TemporaryDirectory() as folder:
        if not path.parent.parent.match(f"{Path(tempfile.gettempdir()).resolve()}/fileupload-*"):
            raise InputError("this is not an uploaded file. Upload it again.")
        yield Path(shutil.copyfile(path, Path(folder, name)))


@attrs.frozen
class Window:
    """One browser window, open on one workspace.

    Parameters
    ----------
    shelf
        All of the user's workspaces.
    workspace
        The one on show.
    changes
        Counts the actions in every window, since two may show one workspace.
    """

    shelf: Shelf
    workspace: Workspace
    changes: reactive.Value[int]

    def watched(self) -> Workspace:
        """The workspace, for code that should run again when it changes."""
        self.changes()
        return self.workspace

    def show(self, session: Session, draw: Callable[[], TagChild]) -> None:
        """Fill the `live_output` of a module's `session` with whatever `draw` gives."""

        @session.output(suspend_when_hidden=False)
        @_Html
        def body() -> TagChild:
            return draw()

    def offer(self, session: Session, *actions: Action) -> None:
        """Let the controls of a module's `session` call these `actions` by their names."""
        named = {action.__name__: action for action in actions}

        async def act(name: str, *arguments: object) -> None:
            await self._attempt(session, lambda: named[name](*arguments))
            await reactive.flush()  # so that the page is up to date once the action is answered

        session.set_message_handler("act", act)

    def on_upload(self, upload: reactive.Value[Any], session: Session, action: Action) -> None:
        """Call `action` with each file that an `upload` in a module's `session` gets."""

        def take() -> Reply | None:
            with _uploaded(upload()[0]) as path:
                return action(path)

        @reactive.effect
        @reactive.event(upload)
        async def _() -> None:
            await self._attempt(session, take)

    async def _attempt(self, session: Session, action: Callable[[], Reply | None]) -> None:
        with reactive.isolate():
            try:
                reply = action() or Reply()
            except InputError as error:
                reply = Reply(f"Error: {for_the_page(str(error))}")
            self.changes.set(self.changes() + 1)
        await session.send_custom_message("reply", reply._asdict())
