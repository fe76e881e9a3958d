"""Run a study's groups in blocks of subjects, on threads. What comes back is arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple, TypeAlias

import numpy as np

from cuelab.environments.block import Arrays, Block, Detail, run_block
from cuelab.environments.environment import Environment
from cuelab.environments.study import Study
from cuelab.environments.threads import cores, on_threads
from cuelab.learners.belief import Cost
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, whole_number

Progress: TypeAlias = Callable[[int, int], None]  # told how much is done, and out of how much

MAX_ROWS = 50_000_000  # of one table
MAX_SUBJECT_BYTES = 2e9
MAX_WORK = 4e12  # nanoseconds, roughly: about an hour
BLOCK_BYTES = 16e6
BLOCK_WORK = 4e8  # short enough to show progress and to stop when asked
THREAD_WORK = 1e6  # less than this is not worth a thread


class Group(NamedTuple):
    environment: Environment
    drawn: dict[str, Array]  # each subject's own parameter values
    arrays: Arrays


def table_rows(environment: Environment, detail: Detail) -> int:
    """How many rows one subject adds to a table."""
    taught = int(environment.taught.sum())
    each = len(environment.layout.cues) * len(environment.study.learner.candidates)
    trials = int(environment.tests[environment.type].sum()) if detail == "responses" else taught
    return trials * len(environment.layout.outcomes) * (each if detail == "weights" else 1)


def check_memory(cost: Cost) -> float:
    if cost.memory > MAX_SUBJECT_BYTES:
        raise InputError(
            f"one subject's beliefs would take {cost.memory / 1e9:,.1f} GB, and the limit is "
            f"{MAX_SUBJECT_BYTES / 1e9:.0f} GB. Use fewer particles or fewer cues."
        )
    return cost.memory


def _load(block: Block, detail: Detail) -> tuple[float, float]:
    """The bytes and the nanoseconds that each subject of a block takes, roughly."""
    environment, _, drawn = block
    learner, _ = environment.study.individuals(drawn)
    cost = learner.cost(environment.layout)
    trials = len(environment.type)
    rows = table_rows(environment, detail)
    by_trial = 64 * len(learner.candidates) * len(environment.layout.outcomes)
    return check_memory(cost) + trials * by_trial + 32 * rows, cost.work * trials + 5 * rows


def plan(study: Study, seed: int) -> list[Block]:
    """A block for each whole group."""
    return [Block.of(study, g, seed, range(n)) for g, n in study.subjects.items()]


def check_rows(blocks: list[Block], detail: Detail) -> int:
    """The rows of a table, unless it would be too large."""
    rows = sum(table_rows(b.environment, detail) * len(b.stream.keys) for b in blocks)
    rules = len(blocks[0].environment.study.learner.candidates)
    judged = sum(len(b.environment.phases) * rules * len(b.stream.keys) for b in blocks)
    if max(rows, judged) > MAX_ROWS:
        raise InputError(
            f"the {detail if rows > judged else 'models'} table would have {max(rows, judged):,} "
            f"rows, and the limit is {MAX_ROWS:,}. Use fewer subjects or trials."
        )
    return rows


def work_of(blocks: list[Block], detail: Detail = "responses") -> float:
    """Roughly how many nanoseconds of one core a plan needs."""
    return sum(_load(block, detail)[1] * len(block.stream.keys) for block in blocks)


def _split(block: Block, memory: float, work: float, threads: int) -> list[Block]:
    size = len(block.stream.keys)
    parts = math.ceil(size * max(memory / BLOCK_BYTES, work / BLOCK_WORK))
    if parts > 1 or size * work > threads * THREAD_WORK:
        parts = threads * math.ceil(parts / threads)
    parts = min(parts, size)
    return [block.cut(slice(size * i // parts, size * (i + 1) // parts)) for i in range(parts)]


def _reported(parts: Iterator[Arrays], total: int, progress: Progress | None) -> Iterator[Arrays]:
    done = 0
    for part in parts:
        if progress:
            progress(done := done + len(part.type), total)
        yield part


def _joined(parts: Iterator[Arrays], size: int) -> Arrays:
    """The next `size` subjects. Each part is copied as it comes, so none need be kept."""
    part, start = next(parts), 0
    if len(part.type) == size:
        return part
    whole = Arrays(*(np.empty((size, *array.shape[1:]), array.dtype) for array in part))
    while True:
        for target, source in zip(whole, part, strict=True):
            target[start : start + len(source)] = source
        if (start := start + len(part.type)) == size:
            return whole
        part = next(parts)


def run_cohort(
    wholes: list[Block],
    detail: Detail = "responses",
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    twin: str = "",
) -> list[Group]:
    """Run a `plan`. The numbers do not depend on the threads or on how it is cut into blocks."""
    threads = cores() if threads is None else whole_number("threads", threads, 1, 1024)
    check_rows(wholes, detail)
    loads = [_load(whole, detail) for whole in wholes]
    sizes = [len(w.stream.keys) for w in wholes]
    work = sum(size * each for size, (_, each) in zip(sizes, loads, strict=True))
    if work > MAX_WORK:
        raise InputError(
            f"this run is {work / MAX_WORK:,.1f} times the limit, which is about an hour of work. "
            "Use fewer subjects, particles or trials."
        )
    threads = min(threads, max(1, int(work / THREAD_WORK)))
    blocks = [
        b for whole, load in zip(wholes, loads, strict=True) for b in _split(whole, *load, threads)
    ]
    spare = max(1, threads // len(blocks))  # with too few subjects, their rules share the cores
    results = on_threads(lambda block: run_block(block, detail, twin, spare), blocks, threads)
    with closing(results):
        parts = _reported(results, sum(sizes), progress)
        return [
            Group(w.environment, w.drawn, _joined(parts, size))
            for w, size in zip(wholes, sizes, strict=True)
        ]
