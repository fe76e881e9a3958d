"""Parts: small frozen classes of parameters that check themselves and have a name in files."""

import gc
import inspect
import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import attrs
import numpy as np

from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, place, table_of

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
        if isinstance(value, np.ndarray) and value.ndim == 1:
            self.check(name, value.min().item())
            self.check(name, value.max().item())
            return value
        kind = "a whole number" if self.whole else "a number"
        real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(
            value, bool
        )
        if real and value < self.low:
            raise InputError(f"{name} must be at least {self.low:,.10g}, not {value}.")
        if real and value > self.high:
            raise InputError(f"{name} is {value}, and the limit is {self.high:,.10g}. Lower it.")
        if not real or math.isnan(value) or (self.whole and value % 1):
            raise InputError(f"{name} must be {kind}, not {value!r}.")
        if isinstance(value, Unstated):
            return value
        return int(value) if self.whole else float(value)


def number(
    default: float | None,
    low: float = -LARGEST,
    high: float = LARGEST,
    *,
    usual: Interval | None = None,
    whole: bool = False,
    by_cue: bool = False,
    fitted: bool = False,
) -> Any:
    """A numeric parameter. With `by_cue` it may be a table, such as `{A = 0.4, default = 0.2}`.

    A fit that is not told what to free frees those that are `fitted`.
    """
    limits = Limits(low, high, usual or (low, high), whole)

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if value is None and default is None:
            return None
        if by_cue and isinstance(value, Mapping):
            table = {"default": default, **value}
            return {cue: limits.check(f"{field.name}.{cue}", v) for cue, v in table.items()}
        return limits.check(field.name, value)

    return _field(default, convert, limits=limits, by_cue=by_cue, fitted=fitted)


def option(*names: str | bool) -> Any:
    """A parameter that takes one of a few values. The first is the default."""

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if isinstance(names[0], str):
            return find(field.name, value, map(str, names))
        if not isinstance(value, bool):
            raise InputError(f"{field.name} must be true or false, not {value!r}.")
        return value

    return _field(names[0], convert)


def interval(default: Interval | None = None, *, by_cue: bool = False) -> Any:
    """A parameter `[low, high]`. With `by_cue` it may be a table of them."""

    def check(name: str, value: Any) -> Interval:
        if isinstance(value, str) or not isinstance(value, Sequence) or len(value) != 2:
            raise InputError(f"{name} must be two numbers, such as [0, 1], not {value!r}.")
        low, high = (Limits(-LARGEST, LARGEST).check(name, end) for end in value)
        if not high - low >= 1 / LARGEST:
            raise InputError(f"{name} must run from low to high, not from {low:g} to {high:g}.")
        return low, high

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        if value is None and default is None:
            return None
        if by_cue and isinstance(value, Mapping):
            return {cue: check(f"{field.name}.{cue}", ends) for cue, ends in value.items()}
        return check(field.name, value)

    return _field(default, convert, by_cue=by_cue)


def _field(default: Any, convert: Any, **metadata: Any) -> Any:
    converter = attrs.Converter(convert, takes_field=True)
    return attrs.field(default=default, converter=converter, metadata=metadata, kw_only=True)


def for_cue(value: Any, cue: str) -> Any:
    """A parameter's value for one cue."""
    return value.get(cue, value.get("default")) if isinstance(value, Mapping) else value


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
    """A parameter shaped to broadcast against an array whose first axis is the subject."""
    return np.asarray(value).reshape((-1,) + (1,) * (like.ndim - 1))


def _is_built_in(part: type) -> bool:
    module = sys.modules.get(part.__module__)
    return part.__module__.startswith("cuelab.") and getattr(module, part.__name__, None) is part


class Part:
    """The base of rules, policies, learners and tasks.

    A subclass can be named in study files as soon as it is defined: `MeanRule` is "mean-rule".
    """

    __slots__ = ()
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" not in vars(cls):
            cls.kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every class of this family, by name. Ours come first, and then a user's newest."""
        theirs = [part.kind for part in cls._descendants() if not _is_built_in(part)]
        if len(set(theirs)) < len(theirs):
            gc.collect()  # attrs and Dask leave unfinished copies of a class behind them
        found = {part.kind: part for part in cls._descendants()}
        ours = {part.kind: part for part in cls._descendants() if _is_built_in(part)}
        return {kind: part for kind, part in (found | ours).items() if not inspect.isabstract(part)}

    @classmethod
    def _descendants(cls) -> list[type[Self]]:
        found = []
        for child in cls.__subclasses__():
            found += [child, *child._descendants()]
        return found

    @classmethod
    def known(cls) -> list[str]:
        return list(cls.kinds())

    @classmethod
    def named(cls, kind: object) -> type[Self]:
        if isinstance(kind, type) and issubclass(kind, cls):
            return kind
        kinds = cls.kinds()
        return kinds[find(cls.kind, kind, kinds)]

    @classmethod
    def fields(cls) -> dict[str, "attrs.Attribute[Any]"]:
        fields = attrs.fields_dict(cls) if attrs.has(cls) else {}
        return {name: field for name, field in fields.items() if not name.startswith("_")}

    @classmethod
    def read(cls, data: Any) -> Self:
        """A part from what a file holds: its kind, or a table of its kind and parameters."""
        if isinstance(data, cls):
            return data
        if isinstance(data, type) and issubclass(data, cls):
            return data()
        values = dict(data) if isinstance(data, Mapping) else {"kind": data}
        part = cls.named(values.pop("kind", ""))
        with place(part.kind):
            values = table_of(values, part.fields())
        return part(**values)

    def settings(self) -> dict[str, Any]:
        """The table that `read` turns back into this part."""
        values = {name: getattr(self, name) for name in self.fields()}
        return {"kind": self.kind} | {k: v for k, v in values.items() if v is not None}

    @property
    def subjects(self) -> int:
        """How many subjects its parameters have values for: 1, unless they differ."""
        tables = (v.values() if isinstance(v, Mapping) else [v] for v in self.settings().values())
        return max(
            (len(v) for table in tables for v in table if isinstance(v, np.ndarray)), default=1
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self, '__dict__', '') or ''})"

    def named_cues(self) -> dict[str, str]:
        """The cues that parameters mention, each with the parameter that does."""
        return {
            cue: name
            for name, field in self.fields().items()
            if field.metadata.get("by_cue") and isinstance(getattr(self, name), Mapping)
            for cue in getattr(self, name)
            if cue != "default"
        }
