"""A slider for each numeric parameter of a study's learner and task."""

import math
from typing import Any, NamedTuple

from shiny import ui

from cuelab.environments.study import Study

_NOT_SLIDERS = ("outcome_unit", "slots", "bins", "particles", "ess_threshold")


class Slider(NamedTuple):
    box: str
    path: str
    low: float
    high: float
    step: float
    start: float
    least: float

    def tag(self) -> ui.Tag:
        label = (
            self.path.split(".", 1)[1]
            .replace(".default", "")
            .replace("_", " ")
            .replace(" sd", " SD")
        )
        return ui.input_slider(
            self.box, label, self.low, self.high, self.start, step=self.step, ticks=False
        )

    def setting(self, inputs: Any) -> dict[str, float]:
        """Nothing until it is moved, because its steps may not reach the study's exact value."""
        value = float(inputs[self.box]()) if self.box in inputs else self.start
        return (
            {self.path: max(value, self.least)} if abs(value - self.start) > self.step / 2 else {}
        )


def sliders(study: Study, edition: str) -> list[Slider]:
    unused = ("slope", "midpoint") if getattr(study.task, "mapping", "") == "linear" else ()
    found = []
    for owner, part in (("learner", study.learner), ("task", study.task)):
        for name, field in part.fields().items():
            if "limits" in field.metadata and name not in (*_NOT_SLIDERS, *unused):
                parameter = study.parameter(f"{owner}.{name}")
                value, limits = parameter.value, parameter.limits
                if value is None or limits.low == limits.high:
                    continue
                low, high = (
                    (0, (study.suited_task.limits[1] - study.suited_task.limits[0]) / 2)
                    if name == "noise_sd"
                    else limits.usual
                )
                low, high = min(0, low, math.floor(value)), max(high, value)
                step = 10.0 ** math.floor(math.log10((high - low) / 50))
                start = round(round(value / step) * step, 9)
                found.append(
                    Slider(
                        f"{owner}_{name}_{edition}",
                        parameter.path,
                        low,
                        high,
                        step,
                        start,
                        limits.low,
                    )
                )
    return found
