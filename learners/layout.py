"""The cues, compounds and outcomes that subjects will meet, numbered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from cuelab.learners.streams import Array
from cuelab.protocols.timing import Display
from cuelab.protocols.trial import OUTCOME

SPARE = ""  # the name of a column that waits for a new cue

# What a learner takes from a display: its cues, with their intensities.
Perception = Callable[[Display], Mapping[str, float]]


class Layout:
    """All that a belief has to make room for.

    Parameters
    ----------
    displays : list of Display
        The types of trial. A trial names one by its position in this list.
    outcomes : list of str
        The names of the outcomes.
    sees : callable
        Gives the cues that the learner takes from a display.
    roomy : bool
        Whether to keep spare rows and columns, for as many displays and cues again.

    Attributes
    ----------
    cues : list of str
        Sorted by name, so that nothing depends on how a compound was typed.
    members : array
        `[display, slot]`: the columns of its cues, padded with one past the last column.
    intensity : array
        `[display, slot]`: how intense each of those cues is, and 0 for the padding.
    sizes : array
        `[display]`: how many cues it has.
    compounds : list of tuple
        For each display, its `members` without the padding.
    trained : list of bool
        For each display, whether subjects can learn from it.
    """

    def __init__(
        self,
        displays: Iterable[Display],
        outcomes: Sequence[str] = (OUTCOME,),
        sees: Perception = lambda display: display.intensities,
        *,
        roomy: bool = False,
    ) -> None:
        displays = list(displays)
        seen = [sees(display) for display in displays]
        names = sorted(set().union(*seen))
        self.outcomes = tuple(outcomes)
        self.roomy = roomy
        self.cues = list(names)
        self.column = {cue: column for column, cue in enumerate(names)}

        rows = len(displays)
        slots = max(2, *map(len, seen))
        if roomy:
            self.cues += [SPARE] * len(names)
            rows *= 2
            slots *= 2
        shape = (rows, slots)
        self.members = np.full(shape, len(self.cues))
        self.intensity = np.zeros(shape)
        self.sizes = np.ones(len(self.members), int)
        self.displays: list[Display] = []
        self.compounds: list[tuple[int, ...]] = []
        self.trained: list[bool] = []
        for display, cues in zip(displays, seen, strict=True):
            self.add(display, cues)

    def has_room(self, cues: Mapping[str, float]) -> bool:
        """Whether one more display, with these cues, would fit."""
        rows, slots = self.members.shape
        needed = len(self.column) + sum(cue not in self.column for cue in cues)
        return len(self.displays) < rows and len(cues) <= slots and needed <= len(self.cues)

    def add(self, display: Display, cues: Mapping[str, float]) -> list[int]:
        """Put a display in the next row. Returns the columns that its new cues have taken."""
        names = sorted(cues)
        taken = []
        for name in names:
            if name not in self.column:
                column = len(self.column)
                self.column[name] = column
                self.cues[column] = name
                taken.append(column)
        row = len(self.displays)
        compound = tuple(self.column[name] for name in names)
        self.members[row, : len(names)] = compound
        self.intensity[row, : len(names)] = [cues[name] for name in names]
        self.sizes[row] = len(names)
        self.displays.append(display)
        self.compounds.append(compound)
        self.trained.append(not display.trial.is_probe)
        return taken

    def by_cue(self, displays: Array) -> Array:
        """`[row, cue]`: the intensity of every cue in each of some `displays`."""
        table = np.zeros((len(displays), len(self.cues) + 1))
        rows = np.arange(len(displays))[:, None]
        table[rows, self.members[displays]] = self.intensity[displays]
        return table[:, :-1]  # the last column took the padding

    @cached_property
    def contexts(self) -> Array:
        """`[display]`: the column of its context, or -1."""
        return np.array([self.column.get(each.context or SPARE, -1) for each in self.displays])

    @cached_property
    def clusters(self) -> list[list[int]]:
        """The sets of cues that training will have linked by its end."""
        if self.roomy:  # any cue may yet meet any other
            return [list(range(len(self.cues)))]
        cluster = [[cue] for cue in range(len(self.cues))]
        for compound, trained in zip(self.compounds, self.trained, strict=True):
            if not trained:
                continue
            for cue in compound[1:]:
                small, large = sorted((cluster[cue], cluster[compound[0]]), key=len)
                if small is not large:
                    large.extend(small)
                    for member in small:
                        cluster[member] = large
        distinct = {id(members): members for members in cluster}
        return list(distinct.values())
