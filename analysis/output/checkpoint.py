"""A long job's finished work, kept on disk until its results have been saved."""

import json
import os
from typing import Any

from cuelab.analysis.output.folder import Folder, Obstacle

FINISHED = "finished"


class Checkpoint:
    """A file of JSON lines: first the job's identity and seed, then a key and a value on each.

    Parameters
    ----------
    folder : Folder
        Where it is kept. The caller holds the folder.
    command : str
        The kind of job, such as "sweep".
    """

    def __init__(self, folder: Folder, command: str) -> None:
        self.folder = folder
        self.path = folder.path / f".cuelab-{command}-unfinished.jsonl"

    def _read(self) -> tuple[list[Any], dict[str, Any]]:
        """The first line and the rest. Half a line, as a kill or a full disk leaves, is cut off."""
        if not self.path.exists():
            return [], {}
        content = self.path.read_bytes()
        whole_lines = content[: content.rfind(b"\n") + 1]
        os.truncate(self.path, len(whole_lines))
        if not whole_lines:
            return [], {}
        try:
            (identity, seed), *entries = map(json.loads, whole_lines.splitlines())
            return [identity, seed], dict(entries)
        except (ValueError, TypeError):
            raise Obstacle(f"{self.path} is damaged. Delete it to start again.") from None

    def open(self, identity: str, seed: int, *, any_seed: bool) -> tuple[int, dict[str, Any]]:
        """Resume the job `identity`, or start it. Returns its seed and the work already done."""
        with self.folder.reporting_errors():
            head, done = self._read()
            if done and head[0] == identity and (any_seed or head[1] == seed):
                done.pop(FINISHED, None)
                return head[1], done
            if done and FINISHED not in done:
                raise Obstacle(
                    f"{self.folder.path} holds an unfinished job, and the study, the options or "
                    "the seed have changed since. Restore them to resume, choose another folder, "
                    f"or delete {self.path}."
                )
            self.path.write_bytes(json.dumps([identity, seed]).encode() + b"\n")
        return seed, {}

    def add(self, key: str, value: object) -> None:
        """Keep one finished piece of work."""
        with self.folder.reporting_errors(), self.path.open("ab") as file:
            file.write(json.dumps([key, value]).encode() + b"\n")

    def finish(self) -> None:
        """Note that all the work is done. A different job may now take the file's place."""
        self.add(FINISHED, True)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def release(self, seed: int) -> None:
        """Remove the file, if it holds the finished job whose results have just been saved."""
        if not self.path.exists():
            return
        try:
            with self.folder.held():
                head, done = self._read()
                if FINISHED in done and head[1] == seed:
                    self.remove()
        except Obstacle:  # it is now another job's
            return
