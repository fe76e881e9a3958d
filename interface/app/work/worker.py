"""A page's worker, which runs one job at a time and keeps what it found."""

import threading
import time
import zipfile
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import attrs

from cuelab.app.work.mistakes import unexpected
from cuelab.app.work.storage import replace
from cuelab.app.work.views import View
from cuelab.environments.cohort import Progress
from cuelab.environments.threads import cancellable, stop_if_cancelled
from cuelab.protocols.errors import InputError

PAUSE = 0.12  # seconds before a job begins, in which the next keystroke can replace it
SLOW = 1.0  # seconds after which a job shows its progress

Work = Callable[[Progress], View]
State = Literal["idle", "running", "cancelling", "cancelled", "failed", "done"]


class Status(NamedTuple):
    """How the job with some `key` stands. `share` is None until it has proved slow."""

    key: str = ""
    state: State = "idle"
    share: float | None = None
    error: str = ""

    @property
    def is_busy(self) -> bool:
        """Whether the job still holds its worker."""
        return self.state in ("running", "cancelling")


@attrs.define
class _Request:
    key: str
    work: Work
    state: State = "running"
    share: float = 0.0
    error: str = ""
    started: float = attrs.field(factory=time.monotonic)
    stop: threading.Event = attrs.field(factory=threading.Event)

    def advance(self, done: int, total: int) -> None:
        stop_if_cancelled()
        self.share = done / max(total, 1)


class Worker:
    """Runs a page's jobs off the server's thread. A new job cancels the last.

    Parameters
    ----------
    file
        Where the last result is kept between runs of the app, if it is worth keeping.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1)
        self._request: _Request | None = None
        self._views: deque[View] = deque(maxlen=3)  # a window may still show an older one
        if file is not None:
            with suppress(OSError, zipfile.BadZipFile):
                self._views.append(View.unpacked(file.read_bytes()))

    @property
    def view(self) -> View | None:
        """The last finished result."""
        return self._views[-1] if self._views else None

    def view_named(self, token: str) -> View | None:
        """The recent result with this `token`."""
        return next((view for view in list(self._views) if view.token == token), None)

    @property
    def status(self) -> Status:
        """How the last job stands. It counts as cancelled only once it has really stopped."""
        request = self._request
        if request is None:
            return Status()
        state = request.state
        if state == "running" and request.stop.is_set():
            state = "cancelling"
        is_slow = state == "running" and time.monotonic() > request.started + SLOW
        return Status(
            request.key, state, round(request.share, 2) if is_slow else None, request.error
        )

    def start(self, key: str, work: Work) -> None:
        """Begin some `work`. Its `key` tells what was asked for."""
        self.cancel()
        self._request = _Request(key, work)
        self._thread.submit(self._run, self._request)

    def cancel(self) -> None:
        """Tell the job to stop at its next step."""
        if self._request is not None:
            self._request.stop.set()

    def _run(self, request: _Request) -> None:
        try:
            with cancellable(request.stop.is_set):
                request.stop.wait(PAUSE)
                stop_if_cancelled()
                view = attrs.evolve(request.work(request.advance), key=request.key)
                stop_if_cancelled()
            self._keep(view)
            request.state = "done"
        except CancelledError:
            request.state = "cancelled"
        except InputError as error:
            request.error = str(error)
            request.state = "failed"
        except Exception as error:  # a fault of ours, or of a plugin's
            request.error = unexpected(error)
            request.state = "failed"

    def _keep(self, view: View) -> None:
        self._views.append(view)
        if self._file is not None:
            replace(self._file, view.packed())
