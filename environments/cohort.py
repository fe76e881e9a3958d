"""Run a study's groups in batches of subjects, on threads. What comes back is arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from typing import TypeAlias

import attrs
import numpy as np

from cuelab.environments.batch import OF_TESTS, Arrays, Batch, Detail, run_batch, run_in_stretches
from cuelab.environments.limits import Load, check_rows, check_work, load_of, table_rows
from cuelab.environments.schedule import Schedule
from cuelab.environments.study import Study
from cuelab.environments.threads import cores, on_threads
from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.protocols.errors import whole_number

Progress: TypeAlias = Callable[[int, int], None]  # told how much is done, and out of how much

THREAD_WORK = 1e6  # nanoseconds: less than this is not worth a thread


@attrs.frozen(eq=False, slots=False)
class Group:
    """A group's subjects, and what they did."""

    batch: Batch
    arrays: Arrays

    @property
    def name(self) -> str:
        return self.batch.group

    @property
    def study(self) -> Study:
        return self.batch.study

    @property
    def schedule(self) -> Schedule:
        return self.batch.schedule

    @property
    def layout(self) -> Layout:
        return self.batch.layout

    @cached_property
    def judged(self) -> Arrays:
        """The `arrays` of a run that kept every candidate rule, even those that were not used."""
        if not self.batch.drops_rules:
            return self.arrays
        return run_cohort([self.batch], "models")[0].arrays

    def by_rule(self, name: str) -> Array:
        """`[subject, phase, rule]`: a variable such as "share", at the end of each phase."""
        phases = len(self.schedule.stages)
        if self.batch.drops_rules and name != "log_evidence":  # nothing moved it from its start
            start = self.batch.first_state[name].values
            return np.broadcast_to(start, (len(self.batch), phases, start.shape[-1]))
        return self.judged.by_rule(name, phases)


def plan(study: Study, seed: int) -> list[Batch]:
    """A batch for each whole group."""
    return [Batch.of(study, group, seed, range(size)) for group, size in study.subjects.items()]


def run_cohort(
    wholes: list[Batch],
    detail: Detail = "responses",
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    rerun: str = "",
) -> list[Group]:
    """Run a `plan`. The numbers do not depend on the threads or on how it is cut up."""
    threads = cores() if threads is None else whole_number("threads", threads, 1, 1024)
    check_rows(wholes, detail)
    loads = [load_of(whole, detail) for whole in wholes]
    groups = list(zip(wholes, loads, strict=True))
    check_work(sum(load.for_group(len(whole)) for whole, load in groups))

    work = sum(len(whole) * load.work for whole, load in groups)  # threads cannot share overhead
    threads = min(threads, max(1, int(work / THREAD_WORK)))
    batches = []
    for whole, load in groups:
        batches += _split(whole, load, threads)
    spare = max(1, threads // len(batches))  # with too few subjects, their rules share the cores
    results = on_threads(lambda batch: run_batch(batch, detail, rerun, spare), batches, threads)
    with closing(results):
        parts = _reported(results, sum(map(len, wholes)), progress)
        return [Group(whole, _joined(parts, len(whole))) for whole in wholes]


def run_in_pieces(
    wholes: list[Batch], detail: Detail, most_rows: int, *, threads: int | None = None
) -> Iterator[Group]:
    """Run a `plan` in pieces, each with about `most_rows` of a table or fewer, in their order."""
    for whole in wholes:
        rows = max(1, table_rows(whole, detail))
        size = max(1, most_rows // rows)
        for start in range(0, len(whole), size):
            some = whole.cut(slice(start, start + size))
            if rows <= most_rows or detail in (*OF_TESTS, "trials"):
                yield run_cohort([some], detail, threads=threads)[0]
                continue
            trials = max(1, most_rows * int(whole.schedule.taught.sum()) // rows)
            for arrays in run_in_stretches(some, detail, trials):
                yield Group(some, arrays)


def _split(whole: Batch, load: Load, threads: int) -> list[Batch]:
    size = len(whole)
    parts = math.ceil(size / load.batch_size)
    if parts > 1 or size * load.work > threads * THREAD_WORK:
        parts = threads * math.ceil(parts / threads)
    parts = min(parts, size)
    if parts == 1:
        return [whole]
    return [whole.cut(slice(size * i // parts, size * (i + 1) // parts)) for i in range(parts)]


def _reported(parts: Iterator[Arrays], total: int, progress: Progress | None) -> Iterator[Arrays]:
    done = 0
    for part in parts:
        done += len(part.type)
        if progress:
            progress(done, total)
        yield part


def _flat(arrays: Arrays) -> list[Array]:
    return [*arrays[:-1], *(variable.values for variable in arrays.state.values())]


def _joined(parts: Iterator[Arrays], size: int) -> Arrays:
    """The next `size` subjects. Each part is copied as it comes, so none need be kept."""
    part = next(parts)
    if len(part.type) == size:
        return part

    def room(array: Array) -> Array:
        return np.empty((size, *array.shape[1:]), array.dtype)

    state = {name: each.with_values(room(each.values)) for name, each in part.state.items()}
    whole = Arrays._make([*map(room, part[:-1]), state])
    start = 0
    while True:
        for target, source in zip(_flat(whole), _flat(part), strict=True):
            target[start : start + len(source)] = source
        start += len(part.type)
        if start == size:
            return whole
        part = next(parts)
