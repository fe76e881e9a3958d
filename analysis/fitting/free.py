"""The parameters that a fit frees, each scaled to run from 0 to 1 over its range."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.analysis.fitting.sample import Sample
from cuelab.analysis.fitting.uncertainty import Target, with_values
from cuelab.environments.study import Study
from cuelab.learners.parameters import Interval
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, place

SPREAD = "spread."
NOISE_SD = "task.noise_sd"
BIAS_SD = "task.bias_sd"
NOISE = (NOISE_SD, BIAS_SD, "task.lapse")
START = "learner.start"
# Mean responses depend only on the ratios of these, so the first is held if all are free.
SDS = tuple(f"learner.{name}_sd" for name in ("hidden", "outcome", "drift", "prior"))


class Free(NamedTuple):
    """A parameter to be fitted. A range above 0 is searched on a log scale."""

    path: str
    low: float
    high: float
    start: float
    whole: bool = False
    group: str = ""  # if this value is for one group alone
    asked: bool = True  # whether the user named it

    @property
    def name(self) -> str:
        """Its path, and its group if it has one."""
        return f"{self.path} in {self.group}" if self.group else self.path

    @property
    def is_spread(self) -> bool:
        """Whether it is an SD between subjects."""
        return self.path.startswith(SPREAD)

    @property
    def shapes_means(self) -> bool:
        """Whether it is there to move the means, and not the scatter about them."""
        return not self.is_spread and self.path not in NOISE

    def value(self, scaled: Array) -> Array:
        """The values that lie at `scaled`, from 0 to 1, along its range."""
        if self.low > 0:
            value = self.low * (self.high / self.low) ** scaled
        else:
            value = self.low + (self.high - self.low) * scaled
        value = np.clip(value, self.low, self.high)
        return np.asarray(np.rint(value).astype(int) if self.whole else value)

    def scaled(self, value: float) -> float:
        """How far along its range a `value` lies."""
        value = min(max(value, self.low), self.high)
        if self.low > 0:
            return float(np.log(value / self.low) / np.log(self.high / self.low))
        return (value - self.low) / (self.high - self.low)


def _stated_range(text: str) -> Interval:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError("write a range as low:high, such as learner.alpha=0.1:0.6.") from None
    return low, high


def parse_free(text: str, study: Study) -> Free:
    """`learner.alpha`, `learner.alpha.X`, `spread.learner.alpha`, or any of them `=low:high`."""
    with place(text):
        name, _, ends = text.strip().partition("=")
        parameter = study.parameter(name.removeprefix(SPREAD))
        path, start, limits = parameter.path, parameter.value, parameter.limits
        if parameter.cue not in (None, "default", *study.cues):
            raise InputError(f"the design has no cue {parameter.cue}. Name one that it has.")

        low, high = limits.usual
        if path == NOISE_SD and limits.high > 0:
            width = np.ptp(study.suited_task.limits)
            high = width if np.isfinite(width) else 100
            low = high / 1000
        if name.startswith(SPREAD):
            old = study.spread.get(path)
            if old and old.sd is None:
                raise InputError("a uniform spread has no SD to fit. Make it normal or lognormal.")
            path, limits = SPREAD + path, limits._replace(low=0, whole=False)
            low, high = 0.0, (high - low) / 2
            start = float(np.asarray(old.sd)) if old else high / 10
        elif start:
            low, high = min(low, start), max(high, start)

        if ends:
            low, high = _stated_range(ends)
        for end in (low, high):
            limits._replace(whole=False).check("the range", end)
        if not low < high:
            raise InputError("this parameter has no range to search. Give one as low:high.")
        if start is None:
            start = (low + high) / 2
        return Free(path, float(low), float(high), start, limits.whole)


def as_list(texts: Sequence[str]) -> list[str]:
    """`texts`, where one alone may stand for a list."""
    return [texts] if isinstance(texts, str) else list(texts)


def _applies(text: str, study: Study) -> bool:
    try:
        study.parameter(text.partition("=")[0].removeprefix(SPREAD))
    except InputError:
        return False
    return True


def _usual(study: Study, owner: str, *, rivals: bool = False) -> list[str]:
    """Some learners usually fit where they start, so among `rivals` every one that can does."""
    paths = []
    for parameter, _ in getattr(study, owner).parameters():
        path = f"{owner}.{parameter.path}"
        if (parameter.fitted or (rivals and path == START)) and not parameter.shared:
            paths.append(path)
    return paths


@attrs.frozen
class Request:
    """What the user asks to have `free`, to `fix`, and to let differ `by_group`.

    With `alone`, each subject is fitted alone.
    """

    free: Sequence[str] = ()
    fix: Sequence[str] = ()
    by_group: Sequence[str] = ()
    alone: bool = False

    def check(self, studies: Iterable[Study], sample: Sample) -> None:
        """Refuse a parameter that none of the `studies` has, or that a `sample` cannot show."""
        studies = list(studies)
        for text in (*self.free, *self.fix, *self.by_group):
            having = [study for study in studies if _applies(text, study)]
            parse_free(text, (having or studies)[0])  # which says what is wrong
        if len(sample.people) < 2 and any(text.startswith(SPREAD) for text in self.free):
            raise InputError("a spread between subjects needs the responses of several subjects.")
        if self.by_group and len(sample.answers) < 2:
            raise InputError("the data have one group, so no parameter can differ by group.")
        for text in self.by_group:
            if text.startswith(SPREAD):
                raise InputError(f"{text}: groups share a spread. Let its mean differ instead.")

    def resolve(
        self, study: Study, noise: Sequence[str], groups: Sequence[str], *, rivals: bool = False
    ) -> list[Free]:
        """What is free in `study`, with data from some `groups` that need these `noise` paths.

        Among `rivals`, a learner none of whose parameters is named fits its usual ones.
        """

        def own(texts: Sequence[str]) -> dict[str, Free]:
            parsed = [parse_free(text, study) for text in texts if _applies(text, study)]
            return {each.path: each for each in parsed}

        chosen = own(self.free)
        unasked = []
        if not chosen or (rivals and not any("learner." in path for path in chosen)):
            unasked += _usual(study, "learner", rivals=rivals)
        if not chosen:
            unasked += _usual(study, "task")
        unasked += [path.removeprefix(SPREAD) for path in chosen if path.startswith(SPREAD)]
        differing = own(self.by_group)
        chosen = differing | chosen
        for path, each in own([*unasked, *noise]).items():
            chosen.setdefault(path, each._replace(asked=False))
        for path in own(self.fix):
            chosen.pop(path, None)
        if set(SDS) <= set(chosen):
            del chosen[SDS[0]]

        free = []
        for each in sorted(chosen.values(), key=lambda each: (each.path in NOISE, each.is_spread)):
            if each.path in differing:
                free += [each._replace(group=group) for group in groups]
            else:
                free.append(each)
        return free

    def remarks(self, free: Sequence[Free], *, rivals: bool) -> list[str]:
        """What a reader might expect among the `free` parameters of one of any `rivals`."""
        paths = {each.path for each in free}
        remarks = []
        if paths >= set(SDS[1:]) and SDS[0] in self.free:
            remarks.append(f"Mean responses show only the ratios of the SDs, so {SDS[0]} is held.")
        if rivals and not paths & {START, "learner.prior_mean"}:
            remarks.append("No starting strength was fitted.")
        return remarks

    @property
    def explains_differences(self) -> bool:
        """Whether something free stands for subjects' lasting differences, in place of a bias."""
        varying = (SPREAD, "learner.particles")
        return self.alone or any(text.startswith(varying) for text in self.free)


def with_estimates(study: Study, free: Sequence[Free], values: Sequence[float]) -> Study:
    """`study` with these `values` of the `free` parameters."""
    return with_values(study, [Target(each.path, each.group) for each in free], values)


def values_of(free: Sequence[Free], scaled: Array) -> list[float]:
    """The values of the `free` parameters in one `scaled` set."""
    return [each.value(at).item() for each, at in zip(free, scaled, strict=True)]
