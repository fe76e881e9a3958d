"""The workers on this computer: threads, and then processes if threads leave cores idle."""

import os
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pickle import PicklingError
from threading import Event, Lock
from typing import Any

from cuelab.analysis.jobs.parcels import Work, pack, unpack
from cuelab.environments.threads import cancellable, cores

PATIENCE = 1.0  # seconds before processes are worth starting: each takes about that long
BUSY = 0.75  # the share of the cores that threads must keep busy


class LocalWorkers:
    """A thread for each core. Compiled learners keep them all busy.

    A learner in NumPy holds Python's lock most of the time. Once that shows, all threads but one
    hand their work to processes. The numbers are the same wherever it is done.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(cores())
        self._closed = Event()
        self._deciding = Lock()
        self._working_here = Lock()
        self._since = (time.monotonic(), time.process_time())
        self._processes: Any = None
        self._warm: list[Future[int]] = []

    def submit(self, work: Work) -> "Future[Any]":
        return self._threads.submit(self._do, work)

    def _do(self, work: Work) -> Any:
        if not self._has_processes():
            return self._do_here(work)
        if self._working_here.acquire(blocking=False):
            try:
                return self._do_here(work)
            finally:
                self._working_here.release()
        try:
            parcel = pack(work)
        except (PicklingError, TypeError):  # a user's class holds something that cannot travel
            return self._do_here(work)
        travelled, result = self._processes.submit(_do_there, parcel).result()
        return result if travelled else self._do_here(work)

    def _do_here(self, work: Work) -> Any:
        with cancellable(self._closed.is_set):
            return work()

    def _has_processes(self) -> bool:
        with self._deciding:
            if self._closed.is_set():
                raise CancelledError
            if self._processes is None and cores() > 1 and self._cores_are_idle():
                from loky import ProcessPoolExecutor

                self._processes = ProcessPoolExecutor(cores() - 1)
                self._warm = [self._processes.submit(_warm_up) for _ in range(cores() - 1)]
            return any(each.done() and each.exception() is None for each in self._warm)

    def _cores_are_idle(self) -> bool:
        wall = time.monotonic() - self._since[0]
        used = time.process_time() - self._since[1]
        return wall > PATIENCE and used < BUSY * cores() * wall

    def collect(self, pending: Any) -> Any:
        return pending.result()

    def check(self) -> None:
        """Nothing can happen to local workers that their results would not show."""

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._deciding:
            if self._processes is not None:
                self._processes.shutdown(wait=False, kill_workers=True)


def _warm_up() -> int:
    import cuelab.analysis.result  # noqa: F401  (the slow imports, before any work waits for them)

    return os.getpid()


def _do_there(parcel: bytes) -> tuple[bool, Any]:
    """Runs in another process. Returns whether the work could be unpacked, and its result."""
    try:
        work = unpack(parcel)
    except ImportError:
        return False, None
    return True, work()
