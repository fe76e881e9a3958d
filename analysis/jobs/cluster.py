"""The workers of a Dask cluster."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from cuelab import __version__
from cuelab.analysis.jobs.parcels import Work, pack, unpack
from cuelab.analysis.output.folder import Obstacle
from cuelab.environments.threads import cancellable
from cuelab.protocols.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "str | Client | None"

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 20
RESUME = "If the job has a folder, the same command then resumes it."

_cancelled_jobs: set[str] = set()  # on a Dask worker


class Pending(Protocol):
    """Work that has been handed out."""

    def add_done_callback(self, callback: Callable[[Self], object], /) -> None: ...

    def result(self) -> Any: ...


class DaskWorkers:
    """The workers of a Dask scheduler, given by its address or as a client."""

    def __init__(self, scheduler: "str | Client") -> None:
        self._on_closing = ExitStack()
        self._client: Any = scheduler
        if isinstance(scheduler, str):
            self._client = _connect(scheduler)
            self._on_closing.enter_context(_without_dask_tracebacks())
            self._on_closing.callback(self._client.close)
        self._job = uuid.uuid4().hex
        self._uncollected: set[Pending] = set()
        self._checked: set[str] = set()
        self._empty_since: float | None = None

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise Obstacle(
                "Dask workers keep dying on this job, perhaps for want of memory. Give them "
                f"more. {RESUME}"
            ) from None
        except Exception as error:
            if self._client.status == "running" and not _is_lost_connection(error):
                raise
            raise _lost() from None

    def submit(self, work: Work) -> Pending:
        # As bytes, the work is neither searched for Dask's keys nor unpacked by the scheduler.
        packed = pack(work)
        with self._reporting_loss():
            pending: Pending = self._client.submit(_do, self._job, __version__, packed, pure=False)
        self._uncollected.add(pending)
        return pending

    def collect(self, pending: Pending) -> Any:
        with self._reporting_loss():
            value = pending.result()
        self._uncollected.discard(pending)
        return value

    def check(self) -> None:
        """Raise if the scheduler has gone, has long had no workers, or has an unfit one."""

        def version() -> str:  # a nested function travels whole, to a worker with any cuelab
            try:
                from cuelab import __version__ as installed
            except ImportError:
                return ""
            return installed

        if self._client.status != "running":
            raise _lost()
        with self._reporting_loss():
            present = set(self._client.nthreads())
            if new := list(present - self._checked):
                for theirs in self._client.run(version, workers=new, on_error="ignore").values():
                    _check_version(theirs, __version__)
        self._checked = present
        if present:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            logging.getLogger("cuelab").warning("The Dask scheduler has no workers. Waiting.")
        elif time.monotonic() - self._empty_since > NO_WORKER_SECONDS:
            raise Obstacle(
                f"the Dask scheduler has had no workers for {NO_WORKER_SECONDS} seconds. Start "
                f"some with `dask worker {self._client.scheduler.address}`. {RESUME}"
            )

    def close(self) -> None:
        """Dask drops the work that has not begun. What has begun must be told to stop."""
        if self._uncollected and self._client.status == "running":
            with suppress(Obstacle), self._reporting_loss():
                self._client.cancel(list(self._uncollected))
                self._client.run(_cancel, self._job, on_error="ignore")
        self._on_closing.close()


@contextmanager
def _without_dask_tracebacks() -> Iterator[None]:
    """Dask logs several when it loses its scheduler, which we report in one sentence."""

    def is_plain(record: logging.LogRecord) -> bool:
        return record.exc_info is None

    with ExitStack() as on_leaving:
        for name in ("distributed.client", "distributed.batched"):
            logger = logging.getLogger(name)
            logger.addFilter(is_plain)
            on_leaving.callback(logger.removeFilter, is_plain)
        yield


def _is_lost_connection(error: Exception) -> bool:
    from distributed.comm.core import CommClosedError

    return isinstance(error, CommClosedError | CancelledError)


def _lost() -> Obstacle:
    return Obstacle(f"the connection to the Dask scheduler was lost. Start it again. {RESUME}")


def _check_version(theirs: str, ours: str) -> None:
    if theirs != ours:
        found = f"cuelab {theirs}" if theirs else "no cuelab"
        raise Obstacle(
            f"a Dask worker has {found}, and this is cuelab {ours}. Install the same version on "
            "every worker, and restart them."
        )


def _do(job: str, version: str, packed: bytes) -> Any:
    """Runs on a worker, which may have joined since the workers were checked."""
    _check_version(__version__, version)
    try:
        work = unpack(packed)
    except ModuleNotFoundError as error:
        raise Obstacle(
            f"a Dask worker cannot import '{error.name}'. Install it on every worker, or define "
            "your own classes in the script that you run."
        ) from None
    with cancellable(lambda: job in _cancelled_jobs):
        return work()


def _cancel(job: str) -> None:
    _cancelled_jobs.add(job)


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'a scheduler needs Dask. In the cuelab folder, run: pip install ".[cluster]"'
        ) from None
    try:
        if not re.fullmatch(r"(\w+://)?[\w.\-\[\]:]+:\d{1,5}", address):
            raise ValueError(address)
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise Obstacle(
            f"no Dask scheduler answers at '{address}'. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
