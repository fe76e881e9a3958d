"""Trials as arrays: the form in which beliefs take them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.learners.streams import Array

OUTCOME = "outcome"  # the name of the outcome in a design that names none


@attrs.frozen(eq=False, slots=False)
class Layout:
    """The cues, compounds and outcomes that subjects will meet.

    Cues are sorted by name, so that nothing depends on how a compound was typed.
    """

    cues: tuple[str, ...]
    compounds: tuple[tuple[int, ...], ...]
    trained: tuple[bool, ...]
    outcomes: tuple[str, ...]

    @classmethod
    def of(
        cls, compounds: Iterable[Sequence[str]], trained: Iterable[bool], outcomes: Sequence[str]
    ) -> "Layout":
        compounds = list(compounds)
        cues = sorted({cue for compound in compounds for cue in compound})
        index = {cue: i for i, cue in enumerate(cues)}
        members = (tuple(sorted(index[cue] for cue in compound)) for compound in compounds)
        return cls(tuple(cues), tuple(members), tuple(trained), tuple(outcomes))

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(compound) for compound in self.compounds])

    @cached_property
    def members(self) -> Array:
        """`[compound, slot]`: cue numbers, padded with one past the last cue."""
        members = np.full((len(self.compounds), max(2, self.sizes.max())), len(self.cues))
        for row, compound in zip(members, self.compounds, strict=True):
            row[: len(compound)] = compound
        return members

    @cached_property
    def clusters(self) -> list[list[int]]:
        """The sets of cues that training will have linked by its end."""
        cluster = [[cue] for cue in range(len(self.cues))]
        for compound, trained in zip(self.compounds, self.trained, strict=True):
            for cue in compound[1:] if trained else ():
                small, large = sorted((cluster[cue], cluster[compound[0]]), key=len)
                if small is not large:
                    large.extend(small)
                    for member in small:
                        cluster[member] = large
        return list({id(members): members for members in cluster}.values())


class Trials(NamedTuple):
    """A run of trials for a batch of subjects."""

    compound: Array  # [subject, trial]: which of the layout's compounds is shown
    value: Array  # [subject, trial, outcome], in standard units
    teaches: Array  # [subject, trial]: whether the subject sees the outcome and learns
    measured: Array  # [subject, trial]: whether a prediction is wanted, before any feedback
    context: Array  # [subject, trial]: the context alone, if a prediction is wanted for it, or -1
    offered: Array  # [subject, trial, outcome]: the answers on offer

    @classmethod
    def plain(cls, compound: Array, value: Array, teaches: Array, measured: Array) -> "Trials":
        """Trials on which every outcome is on offer, and no context is measured."""
        context, offered = np.full(compound.shape, -1), np.ones(value.shape, bool)
        return cls(compound, value, teaches, measured, context, offered)


class Trace(NamedTuple):
    """What one belief did over a run of trials."""

    prediction: Array  # [subject, trial, outcome]; 0 where none was wanted
    before: Array  # [subject, trial, outcome]: the same for the context alone
    log_evidence: Array  # [subject, trial]: log P(outcomes | all earlier trials)
    sample_size: Array  # [subject, trial]: the effective one; infinite where nothing is sampled
    state: Array  # [subject, trial, quantity, outcome, cue] after each trial, if asked for

    @classmethod
    def blank(cls, trials: Trials, cues: int, quantities: int) -> "Trace":
        subjects, count, outcomes = trials.value.shape
        return cls(
            np.zeros((subjects, count, outcomes)),
            np.zeros((subjects, count, outcomes)),
            np.zeros((subjects, count)),
            np.full((subjects, count), np.inf),
            np.empty((subjects, count, quantities, outcomes, cues)),
        )
