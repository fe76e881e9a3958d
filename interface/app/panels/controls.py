"""The controls at the side. They are drawn from what each learner and task declares."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import attrs
from htmltools import Tag, TagChild, TagList, tags
from shiny import Inputs, Outputs, Session, module

from cuelab.app import widgets
from cuelab.app.window import Window, live_output
from cuelab.app.work.form import Form, Tuned, as_text, box_of, owner_of
from cuelab.app.work.mistakes import Checked
from cuelab.environments.settings import parse_value
from cuelab.environments.species import SPECIES
from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import LARGEST, Limits, for_cue
from cuelab.learners.parts import Part
from cuelab.protocols.design import ORDERS
from cuelab.protocols.errors import InputError

MOST_CUES = 40  # with a box each
_OTHERS = "Timing, counterbalancing, factors, treatments and the figure, as a study file has them."
_SPREADS = "Each box is the SD between subjects, around the parameter's value. Empty means none."


def label_of(path: str) -> str:
    """What the page calls the parameter at a `path`."""
    words = path.replace(".", " ").replace("_", " ").split()
    return " ".join("SD" if word == "sd" else word for word in words)


def _readable(text: str) -> str:
    """A fit's many digits would push any exponent out of sight. The study keeps them all."""
    if re.fullmatch(r"-?\d+\.\d{12,}(e-\d+)?", text):
        return f"{float(text):.4g}"
    return text


def _first_line(part: Part) -> str:
    return (inspect.getdoc(part) or "").partition("\n")[0].replace("`", "")


def _declared(part: Part, above: str = "") -> Iterator[tuple[str, Mapping[str, Any], object]]:
    """The path, declaration and value of each parameter, and of its inner parts' numbers."""
    for name, field in part.fields().items():
        if not above or "limits" in field.metadata:
            yield above + name, field.metadata, getattr(part, name)
    for path, inner in part.inner_parts().items():
        yield from _declared(inner, f"{above}{path}.")


def _scale(limits: Limits, usual: float, value: float) -> tuple[tuple[float, float], float]:
    """A slider's ends and its step."""
    low, high = limits.usual
    if high >= LARGEST:
        high = max(1.0, 4 * abs(usual))
    if low <= -LARGEST:
        low = -high
    step = 10.0 ** math.floor(math.log10((high - low) / 50))
    if limits.whole:
        step = max(1, step)
    low = math.floor(min(low, value) / step) * step
    if low < limits.low:
        low += step
    return (round(low, 9), max(high, value)), step


@attrs.frozen
class Controls:
    """Draws the controls of a `form`, with the marks that it got when it was `checked`."""

    form: Form
    checked: Checked

    def _text(self, box: str, **more: Any) -> Tag:
        mark = widgets.invalid(self.checked.marks.get(box))
        return widgets.text_box(["type_box", box], _readable(self.form[box]), **more, **mark)

    def _area(self, box: str, **more: Any) -> Tag:
        mark = widgets.invalid(self.checked.marks.get(box))
        return widgets.text_area(["type_box", box], self.form[box], **more, **mark)

    def _menu(self, label: str, box: str, options: Mapping[str, str]) -> Tag:
        return widgets.field(label, widgets.menu(["type_box", box], options, self.form[box]))

    def _tuned(self, usual: Tuned) -> Tuned:
        """The part as it was tuned or, while a value is wrong, as it usually is."""
        with suppress(InputError):
            return self.form.tuned(usual)
        return usual

    def _parameter(
        self, part: Learner | Task, path: str, declared: Mapping[str, Any], usual: object
    ) -> Tag:
        """One parameter: its value, a reset, a slider if it is a number, and what it means."""
        box, label = box_of(part, path), label_of(path)
        call, mark = ["type_box", box], self.checked.marks.get(box)
        shown = self.form.boxes.get(box, as_text(usual))
        if "options" in declared:
            options = widgets.named(map(as_text, declared["options"]))
            control = widgets.menu(call, options, shown or as_text(usual))
        else:
            draw = widgets.text_box if "limits" in declared else widgets.text_area
            empty = as_text(usual) or "not set"
            control = draw(call, _readable(shown), placeholder=empty, **widgets.invalid(mark))
        reset = widgets.button(
            "↺",
            ["reset", box],
            aria_label=f"Reset {label}",
            title=f"Reset to {as_text(usual) or 'not set'}",
            aria_disabled=str(shown == as_text(usual)).lower(),
        )
        is_number = "limits" in declared
        return tags.div(
            tags.div(
                widgets.field(label, control), reset, class_="number" if is_number else "word"
            ),
            tags.div(self._slider(part, path, declared["limits"], usual) if is_number else None),
            widgets.hint(declared.get("about", "")),
            widgets.mistake(mark),
            self._by_cue(part, path) if is_number and declared["by_cue"] else None,
            class_="parameter",
            data_key=box,
        )

    def _slider(self, part: Learner | Task, path: str, limits: Limits, usual: Any) -> Tag | None:
        box = box_of(part, path)
        value = parse_value(self.form[box]) if self.form[box].strip() else usual
        if not isinstance(value, int | float) or not limits.low <= value <= limits.high:
            value = usual
        if value is None:  # a slider always stands somewhere, so it would state a value
            return None
        if isinstance(part, Task) and path == "noise_sd":
            low, high = self._tuned(part).limits
            limits = limits._replace(usual=(0, (high - low) / 2))
        ends, step = _scale(limits, usual or 0, value)
        return widgets.slider(["type_box", box], ends, step, value, label_of(path))

    def _by_cue(self, part: Learner | Task, path: str) -> Tag:
        study, stem = self.checked.study, box_of(part, f"{path}.")
        typed = [box.removeprefix(stem) for box in self.form.boxes if box.startswith(stem)]
        cues = [*study.cues] if study else self.form.sheet.cues
        for stimuli in study.counterbalance.values() if study else ():
            cues += stimuli
        fields = []
        for cue in dict.fromkeys([*cues[:MOST_CUES], *typed]):
            box = self._text(stem + cue, aria_label=f"{label_of(path)} of {cue}")
            fields.append(widgets.field(cue, box, data_key=cue))
        return widgets.fold("by cue", tags.div(*fields, class_="cues"), is_open=bool(typed))

    def _parameters(self, usual: Tuned) -> TagList:
        """Numbers in which subjects could differ come first, and the rest fold away."""
        values = {path: value for path, _, value in _declared(usual)}
        main: list[Tag] = []
        more: list[Tag] = []
        for path, declared, value in _declared(self._tuned(usual)):
            limits = declared.get("limits")
            if limits and limits.low == limits.high:
                continue
            is_typed = box_of(usual, path) in self.form.boxes
            start = values.get(path, value) if is_typed or "." not in path else value
            start = for_cue(start, "default") if limits else start
            is_main = isinstance(usual, Task) or (limits and not declared["shared"])
            (main if is_main else more).append(self._parameter(usual, path, declared, start))
        folded = widgets.fold("More settings", *more) if more else None
        return TagList(widgets.hint(_first_line(usual)), *main, folded)

    def _spreads(self, *usual: Learner | Task) -> Tag:
        paths = []
        for part in usual:
            for parameter, _ in self._tuned(part).parameters():  # type: ignore[type-var]
                varies = not parameter.shared and parameter.limits.low < parameter.limits.high
                if varies and parameter.value is not None:
                    paths.append(f"{owner_of(part)}.{parameter.path}")
        fields = []
        for path in dict.fromkeys([*paths, *self.form.spreads(*usual)]):
            label = label_of(path.removeprefix("learner."))
            box = self._text(f"spread/{path}", aria_label=f"Spread of {label}")
            fields.append(tags.div(widgets.field(label, box), class_="number", data_key=path))
        return widgets.fold("Differences between subjects", widgets.hint(_SPREADS), *fields)

    def all(self) -> TagChild:
        """Every control, in its fold."""
        general = tags.div(
            self._menu("Species", "species", widgets.named(SPECIES)),
            self._menu("Trial order", "order", widgets.named(ORDERS)),
            widgets.field("Seed", self._text("seed")),
            class_="thirds",
        )
        learners = self._menu("Learner", "learner", widgets.named(sorted(Learner.known())))
        usual_tasks = {"": "the species' usual task"} | widgets.named(Task.known())
        tasks = self._menu("Kind of task", "task", usual_tasks)
        try:
            learner, task = self.form.usual_learner(), self.form.usual_task()
        except InputError:  # such as a plugin that is no longer loaded
            return TagList(general, learners, tasks)
        forget_fit = widgets.button("Forget the fit's uncertainty", ["reset", "fit"])
        return TagList(
            general,
            widgets.fold("Task", tasks, self._parameters(task)),
            self._spreads(learner, task),
            widgets.fold("Theory", learners, self._parameters(learner), is_open=True),
            widgets.fold(
                "Description and source",
                widgets.field("Description", self._area("description", rows=3)),
                widgets.field("Citation", self._area("citation", rows=2)),
            ),
            widgets.fold(
                "Other settings",
                widgets.hint(_OTHERS),
                self._area("others", aria_label="Other settings", rows=5, class_="code"),
                widgets.mistake(self.checked.marks.get("others")),
                forget_fit if self.form["fit"] else None,
            ),
        )


@module.ui
def controls_ui() -> Tag:
    """The controls' place in the layout."""
    return tags.aside(live_output(), aria_label="Learner and task")


@module.server
def controls_server(input: Inputs, output: Outputs, session: Session, window: Window) -> None:
    """Draw the controls of a `window`, and answer them."""
    work = window.workspace

    def type_box(box: str, text: str) -> None:
        work.change(work.form.typed(box, text), box)

    def reset(box: str) -> None:
        work.change(work.form.typed(box, None))

    window.offer(session, type_box, reset)
    window.show(session, lambda: Controls(window.watched().form, work.checked).all())
