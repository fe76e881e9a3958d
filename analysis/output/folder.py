"""An output folder, through which everything is saved.

It never overwrites a file that it did not write, and it replaces a set of files whole or not at
all. One job at a time may use it.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cuelab.analysis.output.csv_writer import write_csv
from cuelab.environments.cohort import Progress
from cuelab.protocols.errors import InputError

MANIFEST = ".cuelab.json"
LOCK = ".cuelab.lock"
DRAFTS = ".cuelab-drafts"
FIGURE_FORMATS = ("png", "svg", "pdf")

Content: TypeAlias = str | bytes | pd.DataFrame | Iterator[pd.DataFrame]
Maker: TypeAlias = Callable[[], Content | None]


class Obstacle(InputError):
    """Something outside the study, such as a full disk, stopped a job. It can be run again."""


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Manifest:
    """The record of what was written in a folder: each file's checksums, and its command."""

    COMMANDS = "written by"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            record = dict(json.loads((folder / MANIFEST).read_text("utf-8")))
        except (FileNotFoundError, ValueError, TypeError):
            record = {}
        # Version 0.1.0 recorded no commands. This is the one name that two of them shared.
        unrecorded = {"study.toml": "fit" if "fit.csv" in record else "run"}
        self.commands: dict[str, str] = record.pop(self.COMMANDS, unrecorded)
        self.checksums: dict[str, list[str]] = record

    def knows(self, name: str) -> bool:
        """Whether a file is there just as cuelab wrote it."""
        path = self.folder / name
        if name not in self.checksums or path.is_symlink() or not path.is_file():
            return False
        return _checksum(path) in self.checksums[name]

    def add(self, draft: Path, command: str) -> None:
        """Earlier checksums are kept, so the record holds whether or not the draft is used."""
        earlier = self.checksums.get(draft.name, [])[-3:]
        self.checksums[draft.name] = [*earlier, _checksum(draft)]
        self.commands[draft.name] = command

    def text(self) -> str:
        return json.dumps({**self.checksums, self.COMMANDS: self.commands}, indent=1)


class Folder:
    """A folder for results.

    Parameters
    ----------
    path : str or path
        Where it is. It need not exist yet.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._drafts = self.path / DRAFTS
        self._new = self._drafts / "new"
        self._old = self._drafts / "old"

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn the system's errors into a message."""
        try:
            yield
        except OSError as error:
            name = f" ({Path(error.filename).name})" if isinstance(error.filename, str) else ""
            raise Obstacle(
                f"cannot write in {self.path}: {error.strerror or error}{name}. Close any of its "
                "files that are open, make room on the disk, or choose another folder."
            ) from None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other jobs out. The thread that holds a folder may hold it again."""
        with ExitStack() as on_leaving:
            with self.reporting_errors():
                self._create(on_leaving)
                self._lock(on_leaving)
            yield

    def _lock(self, on_leaving: ExitStack) -> None:
        from filelock import FileLock, Timeout

        path = self.path.resolve() / LOCK
        lock = FileLock(path, is_singleton=True)
        if lock.is_locked:  # by this thread
            return
        with suppress(Timeout):
            on_leaving.enter_context(lock.acquire(blocking=False))
        if not lock.is_locked or not path.exists():  # a job removes the file as it leaves
            raise Obstacle(
                f"another cuelab job is using {self.path}. Wait for it to finish, or choose "
                "another folder."
            )
        on_leaving.callback(_remove_if_possible, path)
        self._clear_drafts()

    def _create(self, on_leaving: ExitStack) -> None:
        """Make the folder and its parents. Those that stay empty are removed again."""
        path = self.path.absolute()
        for folder in [*reversed(path.parents), path]:
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                on_leaving.callback(_remove_if_possible, folder)
            elif not folder.is_dir():
                raise Obstacle(f"{folder} is not a folder that can be written in. Choose another.")

    def claim(self, command: str, names: Iterable[str]) -> None:
        """Make sure, before any long work, that `command` may write the files `names`."""
        with self.reporting_errors():
            manifest = Manifest(self.path)
            for name in names:
                path = self.path / name
                if not os.path.lexists(path):
                    continue
                if not manifest.knows(name):
                    raise Obstacle(
                        f"{path} exists, and cuelab did not write it or it has been edited since. "
                        "Choose another folder, or move that file."
                    )
                writer = manifest.commands.get(name, command)
                if writer != command:
                    raise Obstacle(
                        f"{path} belongs to the results of `{writer}`, and `{command}` would "
                        "replace it. Choose another folder."
                    )
                path.open("r+b").close()  # Windows refuses this while Excel has the file open

    def write(
        self,
        command: str,
        files: Mapping[str, Content | Maker | None],
        *,
        replaces: Iterable[str] = (),
        progress: Progress | None = None,
    ) -> list[str]:
        """Write all of `files` or none.

        Parameters
        ----------
        command : str
            Whose results they are, such as "run". A command replaces only its own files.
        files : mapping
            Each file's content, or a function that makes it. None means that there is no such file.
        replaces : iterable of str
            Other files of an earlier run, which would be out of date and are removed.
        progress : callable, optional
            Told how many files are done, and out of how many.

        Returns
        -------
        list of str
            The names of the files that were written.
        """
        with self.held(), self.reporting_errors():
            try:
                written = self._draft(files, progress)
                self.claim(command, written)
                self._publish(command, written, {*files, *replaces}.difference(written))
            finally:
                self._clear_drafts()
        return written

    def _draft(
        self, files: Mapping[str, Content | Maker | None], progress: Progress | None
    ) -> list[str]:
        self._new.mkdir(parents=True)
        drafted = []
        for done, (name, source) in enumerate(files.items()):
            if progress:
                progress(done, len(files))
            content = source() if callable(source) else source
            if content is None:
                continue
            if isinstance(content, pd.DataFrame | Iterator):
                write_csv(content, self._new / name)
            elif isinstance(content, str):
                (self._new / name).write_bytes(content.encode())
            else:
                (self._new / name).write_bytes(content)
            drafted.append(name)
        return drafted

    def _publish(self, command: str, names: list[str], outdated: set[str]) -> None:
        """Every old file is set aside before any new one comes in, so the two never mix."""
        manifest = Manifest(self.path)
        leaving = [name for name in names if (self.path / name).exists()]
        for name in outdated:
            if manifest.commands.get(name, command) == command and manifest.knows(name):
                leaving.append(name)
        for name in names:
            manifest.add(self._new / name, command)
        (self._drafts / MANIFEST).write_text(manifest.text(), "utf-8")

        self._old.mkdir()
        for name in leaving:
            (self.path / name).replace(self._old / name)
        (self._drafts / MANIFEST).replace(self.path / MANIFEST)
        with ExitStack() as undo:
            for name in names:
                (self._new / name).replace(self.path / name)
                undo.callback((self.path / name).unlink)
            self._old.rename(self._drafts / "replaced")  # from here on, nothing is put back
            undo.pop_all()

    def _clear_drafts(self) -> None:
        """Put back what a failed or killed save set aside, and remove what it left."""
        for old in list(self._old.glob("*")):
            place = self.path / old.name
            if not os.path.lexists(place) or Manifest(self.path).knows(old.name):
                old.replace(place)
        if self._drafts.exists():
            shutil.rmtree(self._drafts)
        for draft in self.path.glob(".cuelab-*.part"):  # as version 0.1.0 named them
            draft.unlink()


def _remove_if_possible(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
