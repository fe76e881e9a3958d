"""The parameters that a fit frees, each laid on the interval from 0 to 1."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuelab.environments.files import load
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, place

SDS = tuple(f"learner.{name}_sd" for name in ("hidden", "outcome", "drift", "prior"))
NOISE = ("task.noise_sd", "task.bias_sd")


class Free(NamedTuple):
    """A range above 0 is searched on a log scale."""

    path: str
    low: float
    high: float
    start: float
    whole: bool = False

    def value(self, place: Array) -> Array:
        if self.low > 0:
            value = np.clip(self.low * (self.high / self.low) ** place, self.low, self.high)
        else:
            value = np.clip(self.low + (self.high - self.low) * place, self.low, self.high)
        return np.asarray(np.rint(value).astype(int) if self.whole else value)

    def place(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.low > 0:
            return float(np.log(value / self.low) / np.log(self.high / self.low))
        return (value - self.low) / (self.high - self.low)


def parse_free(text: str, study: Study) -> Free:
    """`learner.alpha`, `learner.alpha.X`, `spread.learner.alpha`, or any of them `=low:high`."""
    with place(text):
        name, _, ends = text.strip().partition("=")
        parameter = study.parameter(name.removeprefix("spread."))
        spreads = name.startswith("spread.")
        limits, path, start = parameter.limits, parameter.path, parameter.value
        low, high = limits.usual
        if parameter.cue not in (None, "default", *study.cues):
            raise InputError(f"the design has no cue {parameter.cue}. Name one that it has.")
        if path == "task.noise_sd":
            width = np.ptp(study.task.limits)
            low, high = np.array([0.001, 1]) * (width if np.isfinite(width) else 100)
        if spreads:
            old = study.spread.get(path)
            low, high, path = 0.0, (high - low) / 2, f"spread.{path}"
            start = float(old.sd) if old and old.sd is not None else high / 5
        elif start:
            low, high = min(low, start), max(high, start)
        if ends:
            try:
                low, high = map(float, ends.split(":"))
            except ValueError:
                raise InputError(
                    "write a range as low:high, such as learner.alpha=0.1:0.6."
                ) from None
        for end in (low, high):
            limits._replace(low=0 if spreads else limits.low, whole=False).check("the range", end)
        if not low < high:
            raise InputError("this parameter has no range to search. Give one as low:high.")
        return Free(
            path,
            float(low),
            float(high),
            (low + high) / 2 if start is None else start,
            limits.whole and not spreads,
        )


def _usually_free(study: Study) -> list[str]:
    fields = study.learner.fields()
    paths = [f"learner.{name}" for name, field in fields.items() if field.metadata.get("fitted")]
    mapping = getattr(study.task, "mapping", None)
    if mapping == "logistic":
        paths += ["task.slope", "task.midpoint"]
    if mapping == "softmax" and len(study.outcomes) > 1:
        paths.append("task.temperature")
    return paths


def _applies(text: str, study: Study) -> bool:
    try:
        study.parameter(text.partition("=")[0].removeprefix("spread."))
    except InputError:
        return False
    return True


def _space(study: Study, free: list[str], fix: list[str], *, lasting: bool) -> dict[str, Free]:
    """Noise is always fitted. So is bias, if the data show it and no spread stands for it."""
    parsed = [parse_free(text, study) for text in free or _usually_free(study)]
    space = {each.path: each for each in parsed}
    spreads = any(path.startswith("spread.") or path == "learner.particles" for path in space)
    if not isinstance(study.task, Choice):
        for path in NOISE if lasting and not spreads else NOISE[:1]:
            space.setdefault(path, parse_free(path, study))
    for text in fix:
        space.pop(parse_free(text, study).path, None)
    return space


def choose_free(
    studies: Mapping[str, Study],
    free: Sequence[str],
    fix: Sequence[str] = (),
    *,
    lasting: bool = False,
) -> tuple[dict[str, list[Free]], list[str]]:
    """What each learner fits, and notes on it. A rival with nothing in `free` fits its usual."""
    free, fix = ([texts] if isinstance(texts, str) else texts for texts in (free, fix))
    for text in (*free, *fix):
        if not any(_applies(text, study) for study in studies.values()):
            parse_free(text, next(iter(studies.values())))  # which says what is wrong
    spaces, notes = {}, []
    for name, study in studies.items():
        own, held = ([text for text in texts if _applies(text, study)] for texts in (free, fix))
        if own and len(studies) > 1 and not any("learner." in text for text in own):
            own += [path for path in _usually_free(study) if path.startswith("learner.")]
        space = _space(study, own, held, lasting=lasting)
        if set(SDS) <= set(space):
            notes.append(
                f"Mean responses identify only the ratios of the SDs, so {SDS[0]} is held."
            )
            del space[SDS[0]]
        spaces[name] = list(space.values())
    return spaces, notes


def with_estimates(study: Study, values: Mapping[str, float]) -> Study:
    """Sorting sets a parameter before its cues."""
    return load(study, dict(sorted(values.items())))
