"""Subjects who differ: numeric parameters by their dotted paths, and distributions over them."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.learners.parts import Limits, Number, for_cue, number, option
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, place

STRUCTURAL = ("outcome_unit", "slots", "bins")


@attrs.frozen
class Parameter:
    """A number by its path: `learner.drift_sd`, or `learner.alpha.A` for one cue."""

    owner: str
    name: str
    cue: str | None
    limits: Limits
    value: float | None

    @classmethod
    def at(cls, path: str, learner: Learner, task: Task) -> "Parameter":
        parts = {"learner": learner, "task": task}
        fields = {
            f"{owner}.{name}": field
            for owner, part in parts.items()
            for name, field in part.fields().items()
            if "limits" in field.metadata and name not in STRUCTURAL
        }
        words = path.strip().split(".", 2)
        known = find("numeric parameter", ".".join(words[:2]), fields)
        owner, name = known.split(".")
        cue = words[2] if len(words) > 2 else None
        if cue is not None and not fields[known].metadata["by_cue"]:
            raise InputError(f"{known} is one number for all cues. Leave out .{cue}.")
        value = getattr(parts[owner], name)
        if cue is None and isinstance(value, Mapping):
            cue = "default"
        return cls(owner, name, cue, fields[known].metadata["limits"], for_cue(value, cue or ""))

    @property
    def path(self) -> str:
        return ".".join(filter(None, (self.owner, self.name, self.cue)))


def with_values(learner: Learner, task: Task, values: Mapping[str, Number]) -> tuple[Learner, Task]:
    """The learner and task with other values, which may be arrays with one for each subject."""
    parts: dict[str, Any] = {"learner": learner, "task": task}
    changes: dict[str, dict[str, Any]] = {"learner": {}, "task": {}}
    for path in sorted(values):  # a parameter comes before its cues
        owner, name, *cue = path.split(".", 2)
        old = changes[owner].get(name, getattr(parts[owner], name))
        table = dict(old) if isinstance(old, Mapping) else {"default": old}
        changes[owner][name] = table | {cue[0]: values[path]} if cue else values[path]
    new = {o: attrs.evolve(part, **changes[o]) if changes[o] else part for o, part in parts.items()}
    return new["learner"], new["task"]


@attrs.frozen(kw_only=True)
class Spread:
    """How a parameter varies between subjects, around the study's own value for it.

    "normal" has that centre and `sd`, and "lognormal" that mean and `sd`. Both are truncated to
    `low` and `high`, and to the values that the parameter can take. "uniform" lies between them.
    """

    distribution: str = option("normal", "lognormal", "uniform")
    sd: Number | None = number(None, 0)
    low: float | None = number(None)
    high: float | None = number(None)

    def __attrs_post_init__(self) -> None:
        if self.distribution != "uniform" and self.sd is None:
            raise InputError(f"a {self.distribution} distribution needs an sd.")
        if self.distribution == "uniform" and (
            None in (self.low, self.high) or self.sd is not None
        ):
            raise InputError("a uniform distribution needs low and high, and takes no sd.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"low must be below high, not {self.low:g} and {self.high:g}.")

    def check(self, parameter: Parameter) -> None:
        if parameter.value is None:
            raise InputError(f"{parameter.path} has no value to vary around. Give it one.")
        if self.distribution == "lognormal" and parameter.value <= 0:
            raise InputError(f"a lognormal needs a mean above 0. Raise {parameter.path}.")
        for name, end in (("low", self.low), ("high", self.high)):
            if end is not None:
                parameter.limits.check(name, end)

    def draw(self, centre: Number, limits: Limits, uniform: Array) -> Array:
        """The quantiles `uniform` of the distribution."""
        from scipy.special import ndtr, ndtri

        low = limits.low if self.low is None else self.low
        high = limits.high if self.high is None else self.high
        if self.sd is None:
            values = low + (high - low) * uniform
        else:
            sd, ends = np.maximum(self.sd, 1e-12), [low, high]
            if self.distribution == "lognormal":
                sd = np.sqrt(np.log1p((sd / centre) ** 2))
                centre = np.log(centre) - sd**2 / 2
                ends = [np.log(max(e, 1e-300)) for e in ends]
            first, last = (ndtr((end - centre) / sd) for end in ends)
            values = centre + sd * ndtri(first + (last - first) * uniform)
            values = np.exp(values) if self.distribution == "lognormal" else values
        values = np.clip(values, low, high)
        return np.asarray(np.rint(values).astype(int) if limits.whole else values)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in attrs.asdict(self).items() if value is not None}


def leaves(table: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """A nested table as dotted paths and their values."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def read_spreads(table: Any) -> dict[str, Spread]:
    """`learner.alpha = 0.1` is an SD. A table may give `distribution`, `sd`, `low` and `high`."""
    if not isinstance(table, Mapping):
        raise InputError(f"spread must be a table, such as learner.drift_sd = 0.1, not {table!r}.")
    found: dict[str, dict[str, Any]] = {}
    for path, value in leaves(table):
        head, _, last = path.rpartition(".")
        if isinstance(value, Spread):
            found[path] = value.settings()
        elif last in attrs.fields_dict(Spread):
            found.setdefault(head, {})[last] = value
        else:
            found.setdefault(path, {})["sd"] = value
    spreads = {}
    for path, values in found.items():
        with place(f"spread.{path}"):
            spreads[path] = Spread(**values)
    return spreads
