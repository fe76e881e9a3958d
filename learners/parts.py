"""Parts: small frozen classes of parameters, which have a name in files."""

import gc
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakSet

import attrs
import numpy as np

from cuelab.learners.parameters import Limits, for_cue
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, place, table_of

_DECLARATION = type(attrs.field())  # what `number` leaves in a class that attrs has not finished
_OUTLIVED_A_SWEEP: "WeakSet[type]" = WeakSet()


class Parameter(NamedTuple):
    """One number of a part, by its path: `drift_sd`, `alpha.A` or `rules.capped.ceiling`."""

    path: str
    value: float | None
    limits: Limits
    about: str
    by_cue: bool
    fitted: bool
    initial: bool
    shared: bool
    cue: str | None = None

    def of_cue(self, cue: str, table: object) -> "Parameter":
        """The entry for `cue`, of a parameter whose whole value is `table`."""
        return self._replace(path=f"{self.path}.{cue}", value=for_cue(table, cue), cue=cue)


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

    def __new__(cls, *_: object, **__: object) -> Self:
        for ancestor in cls.__mro__[:-2]:
            for name, value in vars(ancestor).items():
                if type(value) is _DECLARATION:
                    raise InputError(
                        f"{ancestor.__name__} has the parameter {name}, so it needs "
                        "@attrs.frozen(kw_only=True) on the line above `class`."
                    )
        return super().__new__(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({getattr(self, '__dict__', '') or ''})"

    # Names, which are looked up only when a file or a command is read.

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every class of this family, by name. Ours come first, and then a user's newest."""
        theirs = [part for part in cls._descendants() if not _is_built_in(part)]
        share_a_name = len({part.kind for part in theirs}) < len(theirs)
        if share_a_name and not _OUTLIVED_A_SWEEP.issuperset(theirs):
            del theirs
            gc.collect()  # attrs and Dask leave unfinished copies of a class behind them
            _OUTLIVED_A_SWEEP.update(cls._descendants())
        found = {}
        for part in sorted(cls._descendants(), key=_is_built_in):
            if not inspect.isabstract(part):
                found[part.kind] = part
        return found

    @classmethod
    def _descendants(cls) -> list[type[Self]]:
        found = []
        for child in cls.__subclasses__():
            found += [child, *child._descendants()]
        return found

    @classmethod
    def users_own(cls) -> list[type["Part"]]:
        """The classes of every family that users have defined, and that a name would find."""
        found = []
        for family in Part.__subclasses__():
            for part in family.kinds().values():
                if not _is_built_in(part):
                    found.append(part)
        return found

    @classmethod
    def known(cls) -> list[str]:
        """The names of this family's classes."""
        return sorted(cls.kinds())

    @classmethod
    def named(cls, kind: object) -> type[Self]:
        """The class that `kind` names, or is."""
        if isinstance(kind, type) and issubclass(kind, cls):
            return kind
        kinds = cls.kinds()
        return kinds[find(cls.kind, kind, kinds)]

    @classmethod
    def read(cls, data: object) -> Self:
        """A part from what a file holds: its kind, or a table of its kind and parameters."""
        if isinstance(data, cls):
            return data
        if not isinstance(data, Mapping):
            return cls.named(data).from_table({})
        values = dict(data)
        kind = values.pop("kind", "")
        return cls.named(kind).from_table(values)

    @classmethod
    def from_table(cls, values: Mapping[str, object]) -> Self:
        """A part of this class, with these parameters."""
        with place(cls.kind):
            values = table_of(values, cls.fields())
        return cls(**values)

    # Parameters.

    @classmethod
    def fields(cls) -> dict[str, "attrs.Attribute[Any]"]:
        """The declarations of its parameters, by name."""
        if not attrs.has(cls):
            return {}
        fields = attrs.fields_dict(cls)
        return {name: field for name, field in fields.items() if not name.startswith("_")}

    def settings(self) -> dict[str, Any]:
        """The table that `read` turns back into this part."""
        table = {"kind": self.kind}
        for name in self.fields():
            if getattr(self, name) is not None:
                table[name] = getattr(self, name)
        return table

    @property
    def title(self) -> str:
        """What it is called among others of its family."""
        return getattr(self, "name", None) or self.kind

    def inner_parts(self) -> dict[str, "Part"]:
        """The parts that it holds, by path: `policy`, or `rules.noisy-max`."""
        found = {}
        for name in self.fields():
            value = getattr(self, name)
            if isinstance(value, Part):
                found[name] = value
            elif isinstance(value, tuple) and value and isinstance(value[0], Part):
                for part in value:
                    found[f"{name}.{part.title}"] = part
        return found

    def parameters(self) -> Iterator[tuple[Parameter, object]]:
        """Each numeric parameter, its inner parts' too, with its whole value."""
        for name, field in self.fields().items():
            if "limits" in field.metadata:
                value = getattr(self, name)
                yield Parameter(name, for_cue(value, "default"), **field.metadata), value
        for above, part in self.inner_parts().items():
            for parameter, value in part.parameters():
                yield parameter._replace(path=f"{above}.{parameter.path}"), value

    def changed(self, changes: Mapping[str, object]) -> Self:
        """This part with other values, each by its path, such as `{"alpha.A": 0.4}`.

        A number may be an array, with a value for each subject.
        """
        values: dict[str, Any] = {}
        for_inner: dict[str, dict[str, object]] = {}
        inner = self.inner_parts()
        for path in sorted(changes):  # a parameter comes before its cues
            above = _holder_of(path, inner)
            if above is not None:
                own = for_inner.setdefault(above, {})
                own[path.removeprefix(f"{above}.")] = changes[path]
                continue
            name, _, entry = path.partition(".")
            with place(self.kind):
                name = find("key", name, self.fields())
            if entry:
                table = by_cue_table(values.get(name, getattr(self, name)))
                table[entry] = changes[path]
                values[name] = table
            else:
                values[name] = changes[path]
        part = self
        if values:
            part = attrs.evolve(self, **values)  # type: ignore[misc]
        for above, own in for_inner.items():
            part = part._with_inner(above, own)
        return part

    def _with_inner(self, path: str, changes: Mapping[str, object]) -> Self:
        """This part, with `changes` to the one that it holds at `path`."""
        name, _, title = path.partition(".")
        held = getattr(self, name)
        if title:
            held = list(held)
            for position, part in enumerate(held):
                if part.title == title:
                    held[position] = part.changed(changes)
        else:
            held = held.changed(changes)
        return attrs.evolve(self, **{name: held})  # type: ignore[misc]

    def _arrays(self) -> dict[str, Array]:
        """The parameters in which subjects differ, by path."""
        found = {}
        for parameter, value in self.parameters():
            if isinstance(value, np.ndarray):
                found[parameter.path] = value
            elif isinstance(value, Mapping):
                for cue, entry in value.items():
                    if isinstance(entry, np.ndarray):
                        found[f"{parameter.path}.{cue}"] = entry
        return found

    @property
    def subjects(self) -> int:
        """How many subjects its parameters have values for: 1, unless they differ."""
        return max(map(len, self._arrays().values()), default=1)

    def of_subjects(self, rows: Array | int) -> Self:
        """This part for some of the subjects who differ in it, or for one."""
        return self.changed({path: values[rows] for path, values in self._arrays().items()})

    def named_cues(self) -> dict[str, str]:
        """The cues that parameters mention, each with the parameter that does."""
        found: dict[str, str] = {}
        for name, field in self.fields().items():
            value = getattr(self, name)
            if field.metadata.get("by_cue") and isinstance(value, Mapping):
                found |= dict.fromkeys(value.keys() - {"default"}, name)
        for above, part in self.inner_parts().items():
            found |= dict.fromkeys(part.named_cues(), above)
        return found

    def check_saves_whole(self) -> None:
        """Refuse a part that a study file would bring back as something else."""
        name = type(self).__name__
        family = next(cls for cls in type(self).__mro__ if Part in cls.__bases__)
        if family.kinds().get(self.kind) is not type(self):  # type: ignore[attr-defined]
            raise InputError(
                f"{name} cannot be saved, because a study file would take '{self.kind}' for "
                'another class. Give it a name of its own, as in kind = "my-own".'
            )
        extra = set(getattr(self, "__dict__", ())) - set(self.fields())
        if extra:
            key = min(extra)
            raise InputError(
                f"{name} cannot be saved, because a study file would lose its '{key}'. Declare "
                f"it as a parameter, {key}: float = cuelab.number(…), in a class with "
                "@attrs.frozen(kw_only=True)."
            )


def by_cue_table(value: object) -> dict[str, Any]:
    """A parameter as a table by cue. One value for all cues is the table's default."""
    if value is None:
        return {}
    if isinstance(value, Mapping):
        return dict(value)
    return {"default": value}


def _holder_of(path: str, inner_parts: Iterable[str]) -> str | None:
    """The path of the inner part that `path` leads into, if any."""
    for name in inner_parts:
        if path.startswith(f"{name}."):
            return name
    return None
