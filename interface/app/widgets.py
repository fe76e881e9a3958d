"""Plain HTML controls. Each names the action that it calls, and the action's first arguments."""

import json
from collections.abc import Iterable, Mapping, Sequence

from htmltools import Tag, TagAttrValue, TagChild, tags

from cuelab.app.work.advice import for_the_page

Call = Sequence[object]  # an action's name and arguments. A control's value is added to them


def _calls(call: Call) -> dict[str, TagAttrValue]:
    return {"data-call": json.dumps(call)}


def button(label: str, call: Call, *, look: str = "", **more: TagAttrValue) -> Tag:
    """A button with a `label`, which makes a `call`. `look` is "main" or "bare", or plain."""
    return tags.button(label, _calls(call), more, type="button", class_=f"press {look}")


def download(label: str, address: str, name: str) -> Tag:
    """A button with a `label`, which saves what is at an `address` under a file's `name`."""
    return tags.button(label, type="button", class_="press", data_fetch=address, data_name=name)


def text_box(call: Call, value: str, **more: TagAttrValue) -> Tag:
    """A line of text that holds `value`, and makes its `call` at every keystroke."""
    return tags.input(_calls(call), more, type="text", value=value, autocomplete="off")


def text_area(call: Call, value: str, **more: TagAttrValue) -> Tag:
    """A `text_box` that grows with its text."""
    # HTML drops a first line break, so one is put there for it to drop.
    return tags.textarea(f"\n{value}", _calls(call), {"rows": 1} | more, spellcheck="false")


def menu(call: Call, options: Mapping[str, str], value: str, **more: TagAttrValue) -> Tag:
    """A choice of `options`, which are labels by their values. It stands at `value`."""
    listed = {**options} if value in options else {value: value, **options}
    items = [tags.option(text, value=key, selected=key == value) for key, text in listed.items()]
    return tags.select(_calls(call), more, *items)


def named(names: Iterable[str]) -> dict[str, str]:
    """Options for a `menu`, whose labels are their own `names`."""
    return {name: name for name in names}


def tick(label: str, call: Call, *, ticked: bool) -> Tag:
    """A box with a `label`, which makes its `call` with whether it is `ticked`."""
    return tags.label(
        tags.input(_calls(call), type="checkbox", checked=ticked), label, class_="tick"
    )


def slider(call: Call, ends: tuple[float, float], step: float, value: float, label: str) -> Tag:
    """A slider with a `label`, at `value` between two `ends`, which moves by `step`."""
    scale: dict[str, TagAttrValue] = {"min": ends[0], "max": ends[1], "step": step, "value": value}
    return tags.input(_calls(call), scale, type="range", aria_label=f"{label} slider")


def field(label: str, control: TagChild, **more: TagAttrValue) -> Tag:
    """A `control` under its `label`."""
    return tags.label(tags.span(label), control, more, class_="field")


def invalid(message: str | None) -> dict[str, TagAttrValue]:
    """The attribute that marks a control, if there is a `message` about it."""
    return {"aria-invalid": "true" if message else None}


def mistake(message: str | None) -> Tag:
    """The place of a `message` about a control. It is there when empty too, to be read aloud."""
    return tags.div(for_the_page(message or ""), class_="mistake", role="alert")


def hint(text: str) -> Tag:
    """A quiet line of `text`."""
    return tags.p(text, class_="hint")


def fold(title: str, *contents: TagChild, is_open: bool = False) -> Tag:
    """Some `contents` that fold away under a `title`. The user's own choice outlasts `is_open`."""
    return tags.details(tags.summary(title), *contents, open=is_open, data_key=title)
