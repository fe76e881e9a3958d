"""From a grid of cells, whose groups and phases are known, to a design."""

import re
from collections.abc import Callable, Sequence

import attrs

from cuelab.protocols import calmr
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, clean_name, place
from cuelab.protocols.notation import TYPOGRAPHY, check_case, parse_phase


@attrs.frozen
class GridRow:
    """One group, as it was typed.

    Parameters
    ----------
    place
        Where a message should say that the group is, such as ``"row 3"``.
    name
        The group's name.
    cells
        Its trials in each phase. An empty cell or a dash skips the phase.
    size
        Its number of subjects, or None if the grid gives no sizes.
    """

    place: str
    name: str
    cells: Sequence[str]
    size: str | None = None


@attrs.frozen
class Grid:
    """A design table in which it is known what each cell is for.

    Parameters
    ----------
    phases
        The names of the phases, in the order in which they run.
    rows
        The groups, each with one cell for each phase.
    phases_in
        What holds a phase in the user's own table, for messages: ``"column"`` or ``"row"``.
    """

    phases: Sequence[str]
    rows: Sequence[GridRow]
    phases_in: str = "column"


@attrs.frozen
class Design:
    """The groups of an experiment.

    Parameters
    ----------
    groups
        Each group's protocol, by the group's name.
    sizes
        Each group's number of subjects, or nothing if the table gives none. What is not a number
        stays text, and the study says what is wrong with it.
    besides
        Any other settings that the design calls for.
    """

    groups: dict[str, Protocol]
    sizes: dict[str, float | str]
    besides: dict[str, str] = attrs.field(factory=dict)

    def settings(self) -> dict[str, object]:
        """The design as the settings of a study."""
        settings: dict[str, object] = {"groups": self.groups, **self.besides}
        if self.sizes:
            settings["subjects"] = self.sizes
        return settings


def parse_grid(grid: Grid, dialect: str | None = "cuelab") -> Design:
    """The design in a grid.

    Parameters
    ----------
    grid
        The names of the groups and phases, and the cells.
    dialect
        The notation of the cells: ``"cuelab"``, ``"calmr"``, or None to tell from their marks.

    Examples
    --------
    >>> grid = Grid(["training", "test"], [GridRow("row 1", "paired", ["8A+", "A?"])])
    >>> print(parse_grid(grid).groups["paired"])
    training: 8A+ | test: A?
    """
    if not grid.rows:
        raise InputError("there is no group under the header. Add a row for each.")
    texts: list[str] = []
    for row in grid.rows:
        texts.extend(cell for cell in row.cells if not is_empty(cell))
    if not _is_calmr(texts, dialect):
        design = _design(grid, parse_phase)
        check_case(texts)
        return design
    design = _design(_without_flags(grid), calmr.parse_cell)
    groups = calmr.with_outcomes(design.groups)
    return Design(groups, design.sizes, calmr.study_settings(groups, texts))


def _design(grid: Grid, parse: Callable[[str, str], Phase]) -> Design:
    groups: dict[str, Protocol] = {}
    sizes: dict[str, float | str] = {}
    for row in grid.rows:
        with place(row.place):
            if not row.name:
                raise InputError("the group has no name. Give each its own.")
            name = clean_name(row.name)
            if name in groups:
                raise InputError(
                    f"the group '{name}' is in the table already. Give each group its own name, "
                    "and put all the trials of a phase in one cell, as in 8A+ / 8B-."
                )
            groups[name] = _protocol(grid, row, parse)
        if row.size is not None:
            sizes[name] = _size(row.size)
    return Design(groups, sizes)


def _without_flags(grid: Grid) -> Grid:
    """An older calmr grid in today's form: a `!` for each TRUE in the column after a phase."""
    phases: list[str] = []
    cells: list[list[str]] = [[] for _ in grid.rows]
    follows_phase = False  # not so for the flags of a phase that no group has
    for column, heading in enumerate(grid.phases):
        texts = [row.cells[column] for row in grid.rows]
        is_phase = not all(calmr.is_flag(text) or is_empty(text) for text in texts)
        if is_phase:
            phases.append(heading)
        for kept, text in zip(cells, texts, strict=True):
            if is_phase:
                kept.append(text)
            elif follows_phase and text.upper() == "TRUE" and not is_empty(kept[-1]):
                kept[-1] = f"!{kept[-1]}"
        follows_phase = is_phase
    rows = [attrs.evolve(row, cells=kept) for row, kept in zip(grid.rows, cells, strict=True)]
    return attrs.evolve(grid, phases=phases, rows=rows)


def is_empty(cell: str) -> bool:
    """Whether a cell says that a group skips a phase.

    Parameters
    ----------
    cell
        The cell's text.
    """
    return cell.translate(TYPOGRAPHY).strip("-").casefold() in ("", "na", "n/a", "none")


def _is_calmr(cells: Sequence[str], dialect: str | None) -> bool:
    if dialect:
        return dialect == "calmr"
    if calmr.recognises(cells):
        return True
    if not calmr.has_our_marks(cells) and any(re.fullmatch(r"\d+[^>]+", cell) for cell in cells):
        advice = "Add + (it occurs), - (it does not) or ? (a test) to each."
        if _could_be_calmr(cells):
            advice += " If this is a calmr table, say so with --dialect calmr."
        raise InputError(f"some trials have no outcome. {advice}")
    return False


def _could_be_calmr(cells: Sequence[str]) -> bool:
    try:
        phases = [calmr.parse_cell("phase", cell) for cell in cells]
    except InputError:
        return False
    cues = {cue for phase in phases for trial in phase.trials for cue in trial.cues}
    return len({cue.casefold() for cue in cues}) == len(cues)  # a study refuses both `a` and `A`


def _protocol(grid: Grid, row: GridRow, parse: Callable[[str, str], Phase]) -> Protocol:
    phases = []
    for name, cell in zip(grid.phases, row.cells, strict=True):
        if not is_empty(cell):
            with place(f"{grid.phases_in} '{name}'"):
                phases.append(parse(name, cell))
    if not phases:
        raise InputError("this group has no trials. Add some, or remove the group.")
    return Protocol(phases)


def _size(text: str) -> float | str:
    if re.search(r"\.\d{3}$", text):
        return text  # 1.000 is one to some readers and a thousand to others
    try:
        return float(re.sub(",0{1,2}$", "", text))
    except ValueError:
        return text
