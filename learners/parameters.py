"""Parameters: the fields of learners, rules and tasks, which check their own values."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find

# Where subjects differ, a number becomes an array with one value for each.
Number: TypeAlias = float | Array
ByCue: TypeAlias = Number | Mapping[str, Number]
Interval: TypeAlias = tuple[float, float]

LARGEST = 1e6  # keeps squares and their sums far from the end of float32


class Unstated(float):
    """A default that the user did not state, and that a species may therefore replace."""


class Limits(NamedTuple):
    """The values that a parameter may take, and the usual ones, which a fit searches."""

    low: float
    high: float
    usual: Interval = (0, 1)
    whole: bool = False

    def check(self, name: str, value: Any) -> Any:
        """`value` as a number, or an array of them, if it lies within the limits."""
        if isinstance(value, np.ndarray) and value.ndim:
            self.check(name, value.min().item())
            self.check(name, value.max().item())
            return value
        numeric = isinstance(value, int | float | np.integer | np.floating)
        real = numeric and not isinstance(value, bool)
        if real and value < self.low:
            raise InputError(f"{name} must be at least {self.low:,.10g}, not {value}.")
        if real and value > self.high:
            raise InputError(f"{name} is {value}, and the limit is {self.high:,.10g}. Lower it.")
        if not real or math.isnan(value) or (self.whole and value % 1):
            kind = "a whole number" if self.whole else "a number"
            raise InputError(f"{name} must be {kind}, not {value!r}.")
        if isinstance(value, Unstated):
            return value
        return int(value) if self.whole else float(value)


def number(
    default: float | None,
    low: float = -LARGEST,
    high: float = LARGEST,
    *,
    about: str = "",
    usual: Interval | None = None,
    whole: bool = False,
    by_cue: bool = False,
    fitted: bool = False,
    initial: bool = False,
    shared: bool = False,
) -> Any:
    """Declare a numeric parameter, which can then be set, swept, spread and fitted.

    Parameters
    ----------
    default : float or None
        Its value if none is given.
    low, high : float
        The values that it may take.
    about : str
        A line that explains it, for the app.
    usual : (float, float), optional
        The range that a fit searches and a slider shows. By default, from `low` to `high`.
    whole : bool
        Whether it is a whole number.
    by_cue : bool
        Whether it may be a table, such as ``{"A": 0.4, "default": 0.2}``.
    fitted : bool
        Whether a fit frees it when it is not told what to free.
    initial : bool
        Whether it acts only at the start, so that a later phase cannot change it.
    shared : bool
        Whether all subjects must have the same value, as for the size of an array.

    Examples
    --------
    >>> import attrs, cuelab
    >>> @attrs.frozen(kw_only=True)
    ... class Capped(cuelab.Rule):
    ...     ceiling: float = cuelab.number(1.5, 0, usual=(0.5, 3))
    ...     def predict(self, weights):
    ...         return weights.sum(axis=0).clip(max=self.ceiling)
    >>> Capped(ceiling=2)
    Capped(ceiling=2.0)
    """
    limits = Limits(low, high, usual or (low, high), whole)

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if value is None and default is None:
            return None
        if by_cue and isinstance(value, Mapping):
            table = {"default": default, **value}
            return {cue: limits.check(f"{field.name}.{cue}", table[cue]) for cue in table}
        return limits.check(field.name, value)

    traits = {"by_cue": by_cue, "fitted": fitted, "initial": initial or shared, "shared": shared}
    return _field(default, convert, limits=limits, about=about, **traits)


def option(*names: str | bool, about: str = "") -> Any:
    """Declare a parameter that takes one of a few values.

    Parameters
    ----------
    *names : str or bool
        The values. The first is the default.
    about : str
        A line that explains it, for the app.
    """

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if isinstance(names[0], str):
            return find(field.name, value, map(str, names))
        if not isinstance(value, bool):
            raise InputError(f"{field.name} must be true or false, not {value!r}.")
        return value

    return _field(names[0], convert, options=names, about=about)


def _ends(name: str, value: Any) -> Interval:
    if isinstance(value, str) or not isinstance(value, Sequence) or len(value) != 2:
        raise InputError(f"{name} must be two numbers, such as [0, 1], not {value!r}.")
    low = Limits(-LARGEST, LARGEST).check(name, value[0])
    high = Limits(-LARGEST, LARGEST).check(name, value[1])
    if not high - low >= 1 / LARGEST:
        raise InputError(f"{name} must run from low to high, not from {low:g} to {high:g}.")
    return low, high


def interval(*, by_cue: bool = False, about: str = "") -> Any:
    """Declare an optional parameter `[low, high]`. With `by_cue` it may be a table of them."""

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if value is None:
            return None
        if by_cue and isinstance(value, Mapping):
            return {cue: _ends(f"{field.name}.{cue}", ends) for cue, ends in value.items()}
        return _ends(field.name, value)

    return _field(None, convert, by_cue=by_cue, about=about)


def _field(default: object, convert: Callable[..., Any], **metadata: object) -> Any:
    converter = attrs.Converter(convert, takes_field=True)
    return attrs.field(default=default, converter=converter, metadata=metadata, kw_only=True)


def for_cue(value: Any, cue: str) -> Any:
    """A parameter's value for one cue."""
    if isinstance(value, Mapping):
        return value.get(cue, value.get("default"))
    return value


def cue_table(value: ByCue, cues: Sequence[str], subjects: int) -> Array:
    """A parameter laid out as `[subject, cue]`."""
    table = np.empty((subjects, len(cues)))
    if isinstance(value, Mapping):
        for column, cue in enumerate(cues):
            table[:, column] = for_cue(value, cue)
    else:
        table.T[:] = value
    return table


def shaped(value: Number, like: Array) -> Array:
    """Shape a parameter, which may have a value for each subject, so that it broadcasts.

    Parameters
    ----------
    value : float or array
        The parameter.
    like : array
        Any array whose first axis is the subject.

    Examples
    --------
    >>> shaped(np.array([0.1, 0.2]), np.zeros((2, 5, 3))).shape
    (2, 1, 1)
    """
    return np.asarray(value).reshape((-1,) + (1,) * (like.ndim - 1))
