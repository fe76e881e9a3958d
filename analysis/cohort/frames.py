"""Build a data frame from columns that broadcast together, without copying text."""

import math
from collections.abc import Callable, Sequence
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


def along(values: Any, axis: int, axes: int) -> Array:
    """`values` laid along one `axis` of a table that has this many `axes`."""
    return np.asarray(values).reshape([-1 if i == axis else 1 for i in range(axes)])


def axis_of(names: Sequence[str], axis: int, axes: int) -> Labels:
    """The same for a list of `names`."""
    return Labels(names, along(np.arange(len(names)), axis, axes))


def _stacked(pieces: list[Array], shapes: list[tuple[int, ...]]) -> Array:
    """Each piece broadcast to its shape, end to end."""
    column = np.empty(sum(map(math.prod, shapes)), pieces[0].dtype)
    start = 0
    for piece, shape in zip(pieces, shapes, strict=True):
        end = start + math.prod(shape)
        column[start:end].reshape(shape)[...] = piece
        start = end
    return column


@lru_cache(maxsize=64)
def _categories(lists: tuple[tuple[str, ...], ...]) -> tuple[pd.CategoricalDtype, list[Array]]:
    """The names in some `lists`, each once, and where each list's names are among them."""
    names = list(dict.fromkeys(name for names in lists for name in names))
    code = {name: index for index, name in enumerate(names)}
    small = np.min_scalar_type(-len(names) - 1)
    codes = [np.array([code[name] for name in names], small) for names in lists]
    return pd.CategoricalDtype(names), codes


def _text(pieces: list[Labels], shapes: list[tuple[int, ...]], *, categorical: bool) -> Any:
    dtype, recoded = _categories(tuple(tuple(piece.names) for piece in pieces))
    codes = _stacked([new[piece.codes] for new, piece in zip(recoded, pieces, strict=True)], shapes)
    if categorical:
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
    return dtype.categories.array.take(codes)


@lru_cache(maxsize=64)
def _ids(group: str, first: int, size: int) -> tuple[str, ...]:
    return tuple(f"{group}-{number}" for number in range(first, first + size))


def frame(
    groups: list[Group],
    columns: Callable[[Group], Columns],
    *,
    by_trial: bool = False,
    large: bool = False,
) -> pd.DataFrame:
    """Stack each group's `columns`, which broadcast together, with who each row is about.

    A table that is `by_trial` leaves out the trials that did not happen. The text of a `large`
    one is categorical.
    """
    parts: list[dict[str, Any]] = []
    shapes = []
    for group in groups:
        part = columns(group)
        arrays = [each.codes if isinstance(each, Labels) else each for each in part.values()]
        shape = np.broadcast(*arrays).shape
        subject = along(group.batch.numbers, 0, len(shape))
        who = {"group": axis_of([group.name], 0, 1), "subject": subject}
        ids = axis_of(_ids(group.name, int(subject.flat[0]), len(group.batch)), 0, len(shape))
        parts.append(who | part | {"id": ids})
        shapes.append(shape)

    data = {}
    for key, first in parts[0].items():
        pieces = [part[key] for part in parts]
        if isinstance(first, Labels):
            data[key] = _text(pieces, shapes, categorical=large)
        else:
            data[key] = _stacked(pieces, shapes)
    table = pd.DataFrame(data, copy=False)
    if by_trial and not all(group.arrays.happened.all() for group in groups):
        spare = (..., *[None] * (len(shapes[0]) - 2))
        happened = _stacked([group.arrays.happened[spare] for group in groups], shapes)
        table = table[happened].reset_index(drop=True)
    return table
