"""Roughly what a run will take, so that one past the stated limits is refused at once."""

from typing import NamedTuple

from cuelab.environments.batch import OF_TESTS, Batch, Detail
from cuelab.learners.learner import Cost
from cuelab.protocols.errors import InputError

MAX_ROWS = 50_000_000  # of one table
MAX_SUBJECT_BYTES = 2e9
MAX_WORK = 4e12  # nanoseconds, roughly: about an hour
BATCH_BYTES = 16e6  # a batch that stays near the processor's cache is fastest
BATCH_WORK = 4e8  # nanoseconds: short enough to show progress and to stop when asked
LARGEST_BATCH_BYTES = 400e6  # where a smaller one would spend its time on overhead


class Load(NamedTuple):
    """How a group is best cut up, and what it then takes."""

    batch_size: int
    work: float  # nanoseconds for each subject, in a full batch
    overhead: float  # nanoseconds for each batch, of which `work` has a subject's share

    def for_group(self, subjects: int) -> float:
        """The nanoseconds for so many `subjects`. Too few to fill a batch pay all its overhead."""
        return subjects * self.work + self.overhead * max(0, 1 - subjects / self.batch_size)


def table_rows(batch: Batch, detail: Detail) -> int:
    """How many rows one subject adds to a table."""
    schedule = batch.schedule
    outcomes = len(schedule.outcomes)
    if detail in OF_TESTS:
        return int(schedule.tests[schedule.type].sum()) * outcomes
    taught = int(schedule.taught.sum())
    if detail == "trials":
        return taught * outcomes
    if detail == "weights":
        return taught * outcomes * len(batch.layout.cues) * len(batch.study.learner.candidates)
    return taught * int(batch.first_state[detail].values.size)


def check_memory(cost: Cost) -> float:
    """The bytes that one subject's belief takes, unless that is too many."""
    if cost.memory > MAX_SUBJECT_BYTES:
        raise InputError(
            f"one subject's beliefs would take {cost.memory / 1e9:,.1f} GB, and the limit is "
            f"{MAX_SUBJECT_BYTES / 1e9:.0f} GB. Use fewer particles or fewer cues."
        )
    return cost.memory


def load_of(batch: Batch, detail: Detail) -> Load:
    """What each of a batch's subjects takes, in a run that looks at `detail`."""
    learner = batch.individuals_for(detail).learner()
    schedule = batch.schedule
    cost = learner.cost(batch.layout)
    trials = len(schedule)
    if "timeline" not in learner.notices:
        trials += int(schedule.cue_lengths[schedule.type].sum())
    rows = table_rows(batch, detail)
    by_trial = 64 * len(learner.candidates) * len(schedule.outcomes)
    memory = check_memory(Cost(cost.memory + trials * by_trial, 0)) + 32 * rows
    probes = len(schedule) - int(schedule.taught.sum())  # which cost little
    work = cost.work * (trials - 0.9 * probes) + 50 * trials + 5 * rows

    usual = min(BATCH_BYTES / memory, BATCH_WORK / work)
    worth_the_overhead = min(LARGEST_BATCH_BYTES / memory, 4 * cost.overhead * trials / work)
    size = max(1, int(usual), int(worth_the_overhead))
    overhead = cost.overhead * trials
    return Load(size, work + overhead / size, overhead)


def check_rows(batches: list[Batch], detail: Detail) -> int:
    """The rows of a table, unless it would be too large."""
    rules = len(batches[0].study.learner.candidates)
    rows = sum(table_rows(batch, detail) * len(batch) for batch in batches)
    judged = sum(len(batch.schedule.stages) * rules * len(batch) for batch in batches)
    if max(rows, judged) > MAX_ROWS:
        raise InputError(
            f"the {detail if rows > judged else 'models'} table would have {max(rows, judged):,} "
            f"rows, and the limit is {MAX_ROWS:,}. Use fewer subjects or trials."
        )
    return rows


def work_of(batches: list[Batch], detail: Detail = "responses") -> float:
    """Roughly how many nanoseconds of one core a plan needs."""
    return sum(load_of(batch, detail).for_group(len(batch)) for batch in batches)


def check_work(work: float) -> None:
    """Refuse a run of this many nanoseconds, if it is past the limit."""
    if work > MAX_WORK:
        raise InputError(
            f"this run is {work / MAX_WORK:,.1f} times the limit, which is about an hour of work. "
            "Use fewer subjects, particles or trials."
        )
