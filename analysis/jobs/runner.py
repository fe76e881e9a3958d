"""The one runner of long jobs. It maps work over cores or a cluster, resumes and cancels."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self, TypeAlias

import attrs

from cuelab import __version__
from cuelab.analysis.jobs.cluster import DaskWorkers, Pending
from cuelab.analysis.jobs.cluster import Scheduler as Scheduler
from cuelab.analysis.jobs.local import LocalWorkers
from cuelab.analysis.output.checkpoint import Checkpoint
from cuelab.analysis.output.folder import Folder, Obstacle
from cuelab.environments.cohort import Progress
from cuelab.environments.files import to_toml
from cuelab.environments.study import Study
from cuelab.learners.streams import Seed, seed_of
from cuelab.protocols.errors import InputError

MOST_PENDING = 2000  # calls handed out at one time
QUIET_SECONDS = 1.0  # after this long with no result, look at the workers and report progress

CheckpointFolder: TypeAlias = str | os.PathLike[str] | None


class Job:
    """A long job, used as `with Job(...) as job`. Its stages are calls of `map`.

    Parameters
    ----------
    name : str
        The kind of job, which is the `stem` of its findings.
    study : Study
        The study that it is about.
    options : object
        Whatever else decides the numbers. A job resumes only if its `repr` is unchanged.
    rng : int or numpy.random.Generator, optional
        The seed. By default the study's, that of the job being resumed, or a new one.
    scheduler : str or distributed.Client, optional
        A Dask scheduler to run on, in place of the local cores.
    checkpoint : str or path, optional
        A folder that keeps finished work, to resume from, until the results are saved.
    progress : callable, optional
        Told how much of a stage is done, and out of how much, at least once a second. If it
        raises, the job stops and its workers are freed.
    """

    def __init__(
        self,
        name: str,
        study: Study,
        options: object,
        *,
        rng: Seed = None,
        scheduler: Scheduler = None,
        checkpoint: CheckpointFolder = None,
        progress: Progress | None = None,
    ) -> None:
        given = study.seed if rng is None else rng
        self.seed = seed_of(given)
        self.scheduler = scheduler
        self._any_seed = given is None
        self._progress = progress
        self._done: dict[str, Any] = {}
        self._resumed = False
        self._checkpoint = None
        if checkpoint is not None:
            self._checkpoint = Checkpoint(Folder(checkpoint), name)
            described = (
                __version__ + to_toml(attrs.evolve(study, seed=None), strict=False) + repr(options)
            )
            self._identity = hashlib.sha256(described.encode()).hexdigest()

    def __enter__(self) -> Self:
        with ExitStack() as on_leaving:
            if self._checkpoint:
                on_leaving.enter_context(self._checkpoint.folder.held())
                self._resume(self._checkpoint)
                on_leaving.push(partial(self._leave_checkpoint, self._checkpoint))
            self._workers: LocalWorkers | DaskWorkers
            if self.scheduler is None:
                self._workers = LocalWorkers()
            else:
                self._workers = DaskWorkers(self.scheduler)
            on_leaving.callback(self._workers.close)
            self._workers.check()
            self._on_leaving = on_leaving.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._on_leaving.__exit__(*error)

    def _resume(self, checkpoint: Checkpoint) -> None:
        self.seed, self._done = checkpoint.open(self._identity, self.seed, any_seed=self._any_seed)
        self._resumed = bool(self._done)
        if self._resumed:
            logging.getLogger("cuelab").warning("Resuming from the work in %s.", checkpoint.path)

    def _leave_checkpoint(
        self, checkpoint: Checkpoint, _kind: object, error: BaseException | None, _trace: object
    ) -> None:
        # After bad input the study has to change, so there is nothing to resume.
        bad_input = isinstance(error, InputError) and not isinstance(error, Obstacle)
        if not self._done or (bad_input and not self._resumed):
            checkpoint.remove()
        elif error is None:
            with suppress(Obstacle):  # a disk that fills now must not cost the results
                checkpoint.finish()

    def map(
        self, stage: str, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        """Call a function many times, leaving out the calls that the checkpoint has answered.

        Parameters
        ----------
        stage : str
            A name that no other stage of this job has.
        function : callable
            A pure function whose result JSON can hold. If one call takes long, it should run
            cohorts or call `stop_if_cancelled` as it goes.
        calls : sequence of tuple
            The arguments of each call.

        Returns
        -------
        list
            The results, in the order of `calls`.
        """
        keys = [f"{stage} {index}" for index in range(len(calls))]
        waiting = [index for index, key in enumerate(keys) if key not in self._done]
        waiting.reverse()
        pending: dict[Pending, str] = {}
        finished: SimpleQueue[Pending] = SimpleQueue()
        while True:
            if self._progress:
                self._progress(len(calls) - len(waiting) - len(pending), len(calls))
            if not waiting and not pending:
                return [self._done[key] for key in keys]
            while waiting and len(pending) < MOST_PENDING:
                index = waiting.pop()
                call = self._workers.submit(partial(function, *calls[index]))
                call.add_done_callback(finished.put)
                pending[call] = keys[index]
            try:
                call = finished.get(timeout=QUIET_SECONDS)
            except Empty:
                self._workers.check()
            else:
                self._keep(pending.pop(call), self._workers.collect(call))

    def _keep(self, key: str, value: object) -> None:
        self._done[key] = json.loads(json.dumps(value))  # so that it is just like resumed work
        if self._checkpoint:
            self._checkpoint.add(key, value)
