"""A run's arrays as tidy tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cuelab.environments.cohort import Group
from cuelab.learners.streams import Array


class Labels(NamedTuple):
    """A column of text, as places in a short list of names."""

    names: Sequence[str]
    codes: Array


Columns = dict[str, Array | Labels]


def _along(values: Any, axis: int, axes: int) -> Array:
    return np.asarray(values).reshape([-1 if i == axis else 1 for i in range(axes)])


def _axis(names: Sequence[str], axis: int, axes: int) -> Labels:
    return Labels(names, _along(np.arange(len(names)), axis, axes))


def _stacked(pieces: list[Array], shapes: list[tuple[int, ...]]) -> Array:
    """Each piece broadcast to its shape, end to end."""
    column = np.empty(sum(map(math.prod, shapes)), pieces[0].dtype)
    start = 0
    for piece, shape in zip(pieces, shapes, strict=True):
        column[start : (start := start + math.prod(shape))].reshape(shape)[...] = piece
    return column


@lru_cache(maxsize=64)
def _categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(names))


def _text(pieces: list[Labels], shapes: list[tuple[int, ...]], *, categorical: bool) -> Any:
    names = tuple(dict.fromkeys(name for piece in pieces for name in piece.names))
    index = {name: code for code, name in enumerate(names)}
    small = np.min_scalar_type(-len(names) - 1)
    codes = _stacked(
        [np.array([index[n] for n in p.names], small)[p.codes] for p in pieces], shapes
    )
    if categorical:
        return pd.Categorical.from_codes(codes, dtype=_categories(names), validate=False)
    return _categories(names).categories.array.take(codes)


def _frame(
    groups: list[Group], columns: Callable[[Group], Columns], *, large: bool = False
) -> pd.DataFrame:
    """Stack each group's columns, which broadcast together. A large table's text is categorical."""
    parts: list[dict[str, Any]] = []
    shapes = []
    for group in groups:
        part = columns(group)
        shapes.append(
            np.broadcast(*(c.codes if isinstance(c, Labels) else c for c in part.values())).shape
        )
        subject = _along(np.arange(1, len(group.arrays.type) + 1), 0, len(shapes[-1]))
        parts.append({"group": _axis([group.environment.group], 0, 1), "subject": subject} | part)
    data = {}
    for key, first in parts[0].items():
        pieces = [part[key] for part in parts]
        data[key] = (
            _text(pieces, shapes, categorical=large)
            if isinstance(first, Labels)
            else _stacked(pieces, shapes)
        )
    return pd.DataFrame(data, copy=False)


def _when(group: Group, axes: int) -> Columns:
    arrays, spare = group.arrays, (..., *[None] * (axes - 2))
    phases = [phase.name for phase, _ in group.environment.types]
    return {"phase": Labels(phases, arrays.type[spare]), "trial": arrays.position[spare] + 1}


def measures(groups: list[Group], *, training: bool = False) -> pd.DataFrame:
    """`responses`, or with `training`, `trials`."""

    def columns(group: Group) -> Columns:
        environment, _, arrays = group
        labels = [phase.label(trial) for phase, trial in environment.types]
        return _when(group, 3) | {
            "cues": Labels(labels, arrays.type[..., None]),
            "outcome": _axis(environment.layout.outcomes, 2, 3),
            "prediction": arrays.prediction,
            "response": arrays.response,
            **({"value": arrays.value} if training else {}),
        }

    return _frame(groups, columns)


def states(groups: list[Group], quantities: Mapping[str, tuple[int, float]]) -> pd.DataFrame:
    """`weights` or `attention`: each of `quantities` is a place in the state, and a unit."""

    def columns(group: Group) -> Columns:
        environment, _, arrays = group
        values = {name: arrays.state[:, :, :, at] for name, (at, _) in quantities.items()}
        return _when(group, 5) | {
            "rule": _axis(environment.study.learner.candidates, 2, 5),
            "outcome": _axis(environment.layout.outcomes, 3, 5),
            "cue": _axis(environment.layout.cues, 4, 5),
            **{
                n: values[n] if unit == 1 else values[n] * unit
                for n, (_, unit) in quantities.items()
            },
        }

    return _frame(groups, columns, large=True)


def models(groups: list[Group]) -> pd.DataFrame:
    def columns(group: Group) -> Columns:
        environment, _, arrays = group
        return {
            "phase": _axis([name for name, *_ in environment.phases], 1, 3),
            "rule": _axis(environment.study.learner.candidates, 2, 3),
            "log_evidence": arrays.log_evidence,
            "probability": arrays.probability,
            "weight": arrays.share,
        }

    return _frame(groups, columns)


def subjects(groups: list[Group]) -> pd.DataFrame:
    def columns(group: Group) -> Columns:
        least = group.arrays.sample_size.min(axis=1)
        sampled = any(np.isfinite(other.arrays.sample_size).any() for other in groups)
        return {"subject": np.arange(1, len(least) + 1), **group.drawn} | (
            {"least_ess": least} if sampled else {}
        )

    return _frame(groups, columns)
