"""Cells: each subject's mean response to some cues in one phase. All statistics start from them."""

from typing import NamedTuple

import numpy as np

from cuelab.environments.cohort import Group
from cuelab.environments.schedule import Schedule
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.design import Phase


class Cell(NamedTuple):
    """One condition of the design, as in an analysis of variance."""

    group: str
    phase: str
    cues: frozenset[str]
    label: str
    outcome: str
    training: bool = False  # whether it is of training trials, and not of tests
    session: int | None = None  # None stands for all of them together


def has_sessions(phase: Phase) -> bool:
    """Whether a phase is worth following by session. A test that only repeats is not."""
    return phase.rounds > 1 or (phase.repeat > 1 and phase.training_trials > 0)


def design_has_sessions(study: Study) -> bool:
    """Whether any phase of a `study` has sessions."""
    return any(has_sessions(phase) for group in study.groups.values() for phase in group.phases)


class Cells:
    """The cells of one group's design, and the trials that fall in each.

    Trial types that show the same cues in the same phase share a *row*, whatever their outcomes.

    Parameters
    ----------
    schedule : Schedule
        The group's trials.
    group : str
        Its name.

    Attributes
    ----------
    all : list of Cell
        Every cell over all of its sessions, by row and then outcome.
    row_of_type : array
        The row of each of the schedule's types of trial.
    sessions : array
        How many sessions each row has.
    """

    def __init__(self, schedule: Schedule, group: str) -> None:
        self.schedule = schedule
        self.group = group
        self.phases = {phase.name: phase for phase in schedule.protocol.phases}
        self.all: list[Cell] = []
        self.row_of_type = np.empty(len(schedule.types), int)
        self._rows: dict[tuple[str, frozenset[str], bool], int] = {}
        self._by_cues: dict[frozenset[str], list[Cell]] = {}
        for index, (phase, trial) in enumerate(schedule.types):
            cues = phase.pattern(trial)
            training = not schedule.tests[index]
            key = (phase.name, cues, training)
            if key not in self._rows:
                self._rows[key] = len(self._rows)
                for outcome in schedule.outcomes:
                    cell = Cell(group, phase.name, cues, phase.label(trial), outcome, training)
                    self.all.append(cell)
                    self._by_cues.setdefault(cues, []).append(cell)
            self.row_of_type[index] = self._rows[key]
        self._first_type = np.unique(self.row_of_type, return_index=True)[1]
        self.sessions = np.zeros(len(self._rows), int)
        np.maximum.at(self.sessions, self.row_of_type[schedule.type], schedule.session)

    @property
    def tests(self) -> list[Cell]:
        """Those of `all` that are tests."""
        return [cell for cell in self.all if not cell.training]

    def showing(self, cues: frozenset[str]) -> list[Cell]:
        """Those of `all` that show these `cues`."""
        return self._by_cues.get(cues, [])

    def row(self, cell: Cell) -> int:
        """The row that a `cell` is in."""
        return self._rows[cell.phase, cell.cues, cell.training]

    def is_offered(self, cell: Cell) -> bool:
        """Whether a `cell`'s outcome is one of the answers on offer in its phase."""
        kind = self._first_type[self.row(cell)]
        return bool(self.schedule.offered[kind, self.schedule.outcomes.index(cell.outcome)])

    def by_session(self, cell: Cell) -> list[Cell]:
        """A `cell` in each of its sessions, or as it is if its phase has none."""
        if not has_sessions(self.phases[cell.phase]):
            return [cell]
        count = self.sessions[self.row(cell)]
        return [cell._replace(session=number) for number in range(1, count + 1)]


class Totals:
    """Subjects' responses, added up in each row and session of some `Cells`.

    Parameters
    ----------
    cells : Cells
        The design.
    kind, session : array
        `[subject, trial]`: each trial's type, and its session, or 0 if it did not happen.
    values : array
        `[subject, trial, outcome]`: what to average.
    sessions : array, optional
        How many sessions each row has, if they are not the design's own.
    """

    def __init__(
        self,
        cells: Cells,
        kind: Array,
        session: Array,
        values: Array,
        sessions: Array | None = None,
    ) -> None:
        self.cells = cells
        row = cells.row_of_type.take(kind)
        is_met = np.isin(np.arange(len(cells.sessions)), row[0])
        self._widths = is_met * (cells.sessions if sessions is None else sessions)
        self._starts = self._widths.cumsum() - self._widths

        shape = (len(session), self._widths.sum())
        column = self._starts.take(row) + np.maximum(session, 1) - 1
        place = (column + shape[1] * np.arange(shape[0])[:, None]).ravel()
        happened = (session > 0).ravel()

        def added(numbers: Array) -> Array:
            return np.bincount(place, numbers, shape[0] * shape[1]).reshape(shape)

        self._counts = added(happened)
        self._sums = {}
        for index, outcome in enumerate(cells.schedule.outcomes):
            self._sums[outcome] = added(np.where(happened, values[..., index].ravel(), 0))

    @classmethod
    def of(cls, group: Group, measure: str = "response", *, by_trial: bool = False) -> "Totals":
        """A `group`'s "response" or "prediction". `by_trial` counts each showing as a session."""
        cells = Cells(group.schedule, group.name)
        arrays = group.arrays
        values = getattr(arrays, measure)
        if not by_trial:
            return cls(cells, arrays.type, arrays.session * arrays.happened, values)
        row = cells.row_of_type.take(arrays.type)
        counts = np.bincount(row[0], minlength=len(cells.sessions))
        in_order = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) + 1
        showing = np.empty_like(row)
        np.put_along_axis(showing, row.argsort(axis=1, kind="stable"), in_order[None], axis=1)
        return cls(cells, arrays.type, showing * arrays.happened, values, counts)

    def _columns(self, cell: Cell) -> slice:
        row = self.cells.row(cell)
        start = self._starts[row]
        if cell.session is None:
            return slice(start, start + self._widths[row])
        return slice(start + cell.session - 1, start + cell.session)

    def mean(self, cell: Cell) -> Array:
        """Each subject's mean in a `cell`. It is NaN for one who had stopped at a criterion."""
        columns = self._columns(cell)
        total = self._sums[cell.outcome][:, columns].sum(axis=1)
        return _ratio(total, self._counts[:, columns].sum(axis=1))

    def curve(self, cell: Cell) -> Array:
        """`[subject, session]`: the same in each of a `cell`'s sessions."""
        columns = self._columns(cell)
        return _ratio(self._sums[cell.outcome][:, columns], self._counts[:, columns])


def _ratio(total: Array, count: Array) -> Array:
    return np.asarray(np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0))


def cell_means(group: Group, of: str = "response") -> dict[Cell, Array]:
    """Each subject's mean `response` or `prediction` on every test of a group."""
    totals = Totals.of(group, of)
    return {cell: totals.mean(cell) for cell in totals.cells.tests}


def all_cell_means(groups: list[Group], of: str = "response") -> dict[Cell, Array]:
    """`cell_means` for several `groups`."""
    means: dict[Cell, Array] = {}
    for group in groups:
        means |= cell_means(group, of)
    return means


def present(values: Array) -> Array:
    """The `values` of the subjects who have one."""
    return np.asarray(values[~np.isnan(values)])


def standard_error(values: Array) -> float:
    """Of the mean. One subject has none."""
    if len(values) < 2:
        return np.nan
    return float(values.std(ddof=1) / np.sqrt(len(values)))
