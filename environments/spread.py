"""Subjects who differ: numeric parameters by their dotted paths, and distributions over them."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from cuelab.learners.parameters import Limits, Number, number, option
from cuelab.learners.parts import Parameter, Part
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, leaves, place, unknown


def find_parameter(path: str, parts: Mapping[str, Part]) -> Parameter:
    """The number at a `path` in one of the `parts`, unless all subjects must share it.

    `learner.alpha.A` is one cue's. Where `learner.alpha` is a table by cue, it means the default.
    """
    known = {}
    for owner, part in parts.items():
        for parameter, value in part.parameters():
            if not parameter.shared:
                known[f"{owner}.{parameter.path}"] = (parameter, value)

    words = path.strip().split(".")
    for length in range(len(words), 1, -1):
        try:
            name = find("numeric parameter", ".".join(words[:length]), known)
        except InputError:
            continue
        parameter, value = known[name]
        parameter = parameter._replace(path=name)
        cue = ".".join(words[length:])
        if cue and not parameter.by_cue:
            raise InputError(f"{name} is one number for all cues. Leave out .{cue}.")
        if cue or isinstance(value, Mapping):
            return parameter.of_cue(cue or "default", value)
        return parameter
    raise unknown("numeric parameter", path, known)


@attrs.frozen(kw_only=True)
class Spread:
    """How a parameter varies between subjects, around the study's own value for it.

    "normal" has that centre and `sd`, and "lognormal" that mean and `sd`. Both are truncated to
    `low` and `high`, and to the values that the parameter can take. "uniform" lies between them.

    Parameters
    ----------
    distribution : {"normal", "lognormal", "uniform"}
        Its shape.
    sd : float
        Between subjects, for a normal or a lognormal.
    low, high : float, optional
        The ends.
    """

    distribution: str = option("normal", "lognormal", "uniform")
    sd: Number | None = number(None, 0)
    low: float | None = number(None)
    high: float | None = number(None)

    def __attrs_post_init__(self) -> None:
        if self.distribution != "uniform" and self.sd is None:
            raise InputError(f"a {self.distribution} distribution needs an sd.")
        lacks_an_end = self.low is None or self.high is None
        if self.distribution == "uniform" and (lacks_an_end or self.sd is not None):
            raise InputError("a uniform distribution needs low and high, and takes no sd.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"low must be below high, not {self.low:g} and {self.high:g}.")

    def check(self, parameter: Parameter) -> None:
        """Refuse a `parameter` that cannot vary in this way."""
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

        low, high = limits.low, limits.high
        if self.low is not None:
            low = self.low
        if self.high is not None:
            high = self.high

        def truncated_normal(mean: Number, sd: Number, least: float, most: float) -> Array:
            first = ndtr((least - mean) / sd)
            last = ndtr((most - mean) / sd)
            return np.asarray(mean + sd * ndtri(first + (last - first) * uniform))

        if self.sd is None:
            values = low + (high - low) * uniform
        elif self.distribution == "normal":
            values = truncated_normal(centre, np.maximum(self.sd, 1e-12), low, high)
        else:
            log_sd = np.sqrt(np.log1p((np.maximum(self.sd, 1e-12) / centre) ** 2))
            log_mean = np.log(centre) - log_sd**2 / 2
            log_low, log_high = np.log(np.maximum([low, high], 1e-300))
            values = np.exp(truncated_normal(log_mean, log_sd, log_low, log_high))
        values = np.clip(values, low, high)
        if limits.whole:
            values = np.rint(values).astype(int)
        return np.asarray(values)

    def settings(self) -> dict[str, str | float]:
        """What is stated, as a study file holds it."""
        return {key: value for key, value in attrs.asdict(self).items() if value is not None}


def read_spreads(table: object) -> dict[str, Spread]:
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
