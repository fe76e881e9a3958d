"""What a page is: a function that asks for its choices, and returns the work to do."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
from htmltools import Tag, TagChild, tags

from cuelab.app import widgets
from cuelab.app.window import Action
from cuelab.app.work.views import View
from cuelab.app.work.worker import Work
from cuelab.app.work.workspace import Workspace
from cuelab.environments.study import Study


class NotYet(Exception):
    """A page has nothing to show for this study. That is no mistake, so it is said calmly."""


@attrs.define
class Panel:
    """The controls of a page. Asking for a choice both draws its control and gives its value.

    Parameters
    ----------
    page
        The page's name.
    workspace
        Holds what was chosen before.
    study
        The study as it now stands.
    last
        The page's last result.
    """

    page: str
    workspace: Workspace
    study: Study
    last: View | None = None
    contents: list[TagChild] = attrs.field(factory=list, init=False)
    after: list[TagChild] = attrs.field(factory=list, init=False)  # beside the page's button
    _row: Tag | None = attrs.field(default=None, init=False)
    _inputs: list[object] = attrs.field(factory=list, init=False)

    def unseen(self) -> "Panel":
        """A panel that gives the same choices, and whose controls are not shown."""
        return attrs.evolve(self)

    @property
    def key(self) -> str:
        """Differs whenever the study does, or a choice on the page, or anything it depends on."""
        choices = self.workspace.choices.get(self.page, {})
        described = json.dumps([self.workspace.form.saved(), choices, self._inputs], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()

    def depends_on(self, *inputs: object) -> None:
        """Say that the result is out of date once any of these `inputs` changes."""
        self._inputs += inputs

    def chosen(self, name: str, usual: Any = None) -> Any:
        """What was chosen for the control with this `name`, or else its `usual` value."""
        return self.workspace.choices.get(self.page, {}).get(name, usual)

    def add(self, control: TagChild) -> None:
        """Put a `control` at the end of the row."""
        if self._row is None:
            self._row = tags.div(class_="bar")
            self.contents.append(self._row)
        self._row.append(control)

    def new_row(self, *between: TagChild) -> None:
        """End the row of controls, and put anything that goes `between` it and the next."""
        self._row = None
        self.contents += between

    def one(
        self, name: str, label: str, options: Mapping[str, str] | Iterable[str], usual: str = ""
    ) -> str:
        """One of some `options`, by default the `usual` or the first. A lone one needs no menu."""
        labels = options if isinstance(options, Mapping) else widgets.named(options)
        value: str = self.chosen(name, usual)
        if value not in labels:
            value = usual if usual in labels else next(iter(labels))
        if len(labels) > 1:
            menu = widgets.menu(["choose", name], labels, value)
            self.add(widgets.field(label, menu, data_key=name))
        return value

    def several(
        self, name: str, label: str, options: Sequence[str], usual: Sequence[str] = ()
    ) -> list[str]:
        """Any number of some `options`. Each that has not been touched is as in `usual`."""
        ticks, values = [], []
        for option in options:
            ticked = self.chosen(f"{name}/{option}", option in usual)
            ticks.append(widgets.tick(option, ["choose", f"{name}/{option}"], ticked=ticked))
            if ticked:
                values.append(option)
        self.add(tags.fieldset(tags.legend(label), *ticks, data_key=name))
        return values

    def whether(self, name: str, label: str) -> bool:
        """Whether the box with this `name` and `label` is ticked."""
        value = bool(self.chosen(name))
        self.add(widgets.tick(label, ["choose", name], ticked=value))
        return value

    def text(
        self, name: str, label: str, usual: str = "", *, size: int = 8, example: str = ""
    ) -> str:
        """What is typed in a box of some `size`, which shows an `example` while it is empty."""
        value = str(self.chosen(name, usual))
        box = widgets.text_box(["choose", name], value, size=size, placeholder=example)
        self.add(widgets.field(label, box, data_key=name))
        return value.strip()

    def count(self, name: str, label: str, most: int) -> int:
        """A whole number from 0 to `most`, on a slider that starts near its end."""
        value = min(most, int(self.chosen(name, most * 4 // 5)))
        slider = widgets.slider(["choose", name], (0, most), 1, value, label)
        self.add(widgets.field(f"{label} {value}", slider, data_key=name))
        return value


@attrs.frozen
class Page:
    """One tab of the app.

    Parameters
    ----------
    name, title
        What the workspace calls it, and what its tab says.
    plan
        Asks a panel for the page's choices, and returns the work. It may raise `NotYet`.
    button
        For a long job, the label of the button that starts it. Its result is kept until the next.
        A page with no button redraws at every change.
    uploads
        For a page that takes files: the label of each one's button, by the file's role.
    actions
        Makes the actions of any buttons of its own.
    """

    name: str
    title: str
    plan: Callable[[Panel], Work]
    button: str = ""
    uploads: Mapping[str, str] = attrs.field(factory=dict)
    actions: Callable[[Workspace], Sequence[Action]] = lambda _: ()
