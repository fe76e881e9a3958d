"""A workspace holds one study, its data and its finished results. A shelf holds them all."""

import json
import secrets
import shutil
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from cuelab.app.work import sources
from cuelab.app.work.form import Form
from cuelab.app.work.mistakes import Checked, check
from cuelab.app.work.storage import replace
from cuelab.app.work.worker import Worker
from cuelab.protocols.errors import InputError

MOST_UNDONE = 100
FILE = "work.json"

Choices = dict[str, dict[str, Any]]  # what was chosen on each page


class Workspace:
    """One study as it is being planned. Every change is written to its folder at once.

    Parameters
    ----------
    folder
        Where it is kept. The folder's name stands in the page's address.
    form
        The study, as it was typed.

    Attributes
    ----------
    past, future : list of Form
        What undo and redo lead to, the nearest last.
    choices : dict
        What was chosen on each page, by the page's name.
    files : dict
        Its own copies of the "data" and their "key", where there are any.
    """

    def __init__(self, folder: Path, form: Form) -> None:
        self.folder = folder
        self.form = form
        self.past: list[Form] = []
        self.future: list[Form] = []
        self.choices: Choices = {}
        self.files: dict[str, Path] = {}
        self._typing_in: Hashable = None
        self._checked: tuple[Form, Checked] | None = None
        self._workers: dict[str, Worker] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The workspace that was left in a `folder`."""
        saved = json.loads((folder / FILE).read_bytes())
        work = cls(folder, Form.read(saved["form"]))
        work.past = [Form.read(each) for each in saved["past"]]
        work.future = [Form.read(each) for each in saved["future"]]
        work.choices = saved["choices"]
        work.files = {role: folder.joinpath(*parts) for role, parts in saved["files"].items()}
        return work

    def save(self) -> None:
        """Write everything but the data and the results, which have files of their own."""
        saved = {
            "form": self.form.saved(),
            "past": [form.saved() for form in self.past],
            "future": [form.saved() for form in self.future],
            "choices": self.choices,
            "files": {role: path.parts[-2:] for role, path in self.files.items()},
        }
        replace(self.folder / FILE, json.dumps(saved).encode())

    @property
    def key(self) -> str:
        """What an address calls this workspace."""
        return self.folder.name

    @property
    def is_untouched(self) -> bool:
        """Whether nothing has been done in it since it was opened."""
        return not (self.past or self.future or self.choices or self.files)

    # The study.

    @property
    def checked(self) -> Checked:
        """The study, or where its mistakes are."""
        if self._checked is None or self._checked[0] is not self.form:
            self._checked = (self.form, check(self.form))
        return self._checked[1]

    def change(self, form: Form, box: Hashable = None) -> None:
        """Make `form` the study. Changes in a row to one `box` are one step to undo."""
        if form == self.form:
            return
        if box is None or box != self._typing_in:
            self.past = [*self.past, self.form][-MOST_UNDONE:]
        self.form, self.future, self._typing_in = form, [], box
        self.save()

    def leave_box(self) -> None:
        """End a run of changes to one box, so that the next is a step of its own."""
        self._typing_in = None

    def undo(self) -> None:
        """Take back the last change to the study."""
        self._step(self.past, self.future)

    def redo(self) -> None:
        """Make again the change that was last taken back."""
        self._step(self.future, self.past)

    def _step(self, source: list[Form], other: list[Form]) -> None:
        if source:
            other.append(self.form)
            self.form, self._typing_in = source.pop(), None
            self.save()

    # The pages.

    def choose(self, page: str, name: str, value: object) -> None:
        """Keep the `value` of the control with this `name` on a `page`."""
        self.choices.setdefault(page, {})[name] = value
        self.save()

    def worker(self, page: str, *, keeps: bool = False) -> Worker:
        """The worker of a `page`. One that `keeps` its result has it after a restart."""
        if page not in self._workers:
            self._workers[page] = Worker(self.folder / f"{page}.zip" if keeps else None)
        return self._workers[page]

    def cancel_jobs(self) -> None:
        """Stop whatever its pages are running."""
        for worker in self._workers.values():
            worker.cancel()

    # The data.

    def take_file(self, role: str, source: Path) -> None:
        """Keep a copy of a `source` as the file with some `role`, in place of any other."""
        copy = self.folder / f"{role}-{secrets.token_hex(4)}" / source.name
        replace(copy, source.read_bytes())
        self.forget(role)
        self.files[role] = copy
        self.save()

    def forget(self, role: str) -> None:
        """Delete the workspace's copy of the file with some `role`."""
        if role in self.files:
            shutil.rmtree(self.files.pop(role).parent, ignore_errors=True)
            self.save()


class Shelf:
    """All of a user's workspaces. Opening a study adds one, and so never replaces any work.

    Parameters
    ----------
    folder
        Holds a folder for each.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.workspaces: dict[str, Workspace] = {}  # the one that was last opened comes last
        for file in sorted(folder.glob(f"*/{FILE}"), key=lambda file: file.stat().st_mtime):
            with suppress(OSError, ValueError, LookupError, TypeError):  # left as it is, to mend
                self.workspaces[file.parent.name] = Workspace.read(file.parent)

    def add(self, form: Form) -> Workspace:
        """A workspace for a `form`. One that holds just that and is untouched is used again."""
        for work in self.workspaces.values():
            if work.is_untouched and work.form == form:
                return work
        work = Workspace(self.folder / secrets.token_hex(6), form)
        self.workspaces[work.key] = work
        return work

    def open(self, key: str | None) -> Workspace:
        """The workspace with this `key`, or else the last one, or else the opening example."""
        if not self.workspaces:
            self.add(sources.of_library(sources.FIRST))
        if key not in self.workspaces:
            key = next(reversed(self.workspaces))
        work = self.workspaces[key] = self.workspaces.pop(key)
        with suppress(InputError):  # the first change will say so
            work.save()
        return work

    def remove(self, key: str) -> None:
        """Delete the workspace with this `key`, with its data and results."""
        work = self.workspaces.pop(key)
        work.cancel_jobs()
        shutil.rmtree(work.folder, ignore_errors=True)
