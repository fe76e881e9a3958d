"""Everything on the page that decides the study, and the panel that shows it."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
from shiny import Inputs, Session, reactive, render, req, ui

from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.app import page
from cuelab.app.editor import Sheet
from cuelab.app.guard import TOO_LARGE
from cuelab.app.sliders import Slider, sliders
from cuelab.app.views import check_size
from cuelab.environments.files import load, read_file
from cuelab.environments.settings import build, tables_of
from cuelab.environments.study import Study
from cuelab.protocols import library
from cuelab.protocols.errors import InputError, find, place


def alert(error: object) -> ui.Tag:
    return ui.div(f"Error: {error}", class_="problem", role="alert")


def _uploaded(file: Any) -> Study:
    """Only Shiny's own copy of an upload is read, whatever path the page may claim."""
    path, name = Path(file["datapath"]).resolve(), Path(file["name"])
    with place(name.name):
        if not path.parent.parent.match(f"{Path(tempfile.gettempdir()).resolve()}/fileupload-*"):
            raise InputError("this is not an uploaded file. Upload it again.")
        study = read_file(path)
    return attrs.evolve(study, name=name.stem) if study.name == path.stem else study


class Form:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.editions = inputs, itertools.count(1)
        first = load(page.FIRST)
        self.loaded = reactive.value((0, first))
        self.sheet = reactive.value(Sheet.of(first, 0))
        self.refusal = reactive.value("")
        self.model, self.sliders = reactive.calc(self._model), reactive.calc(self._sliders)
        self.study = reactive.calc(self._study)

    def attempt(self, change: Callable[[], object]) -> None:
        """A change that is refused says why, and leaves the page as it was."""
        try:
            change()
            self.refusal.set("")
        except InputError as error:
            self.refusal.set(str(error))

    def open(self, study: Study) -> None:
        edition = next(self.editions)
        self.sheet.set(Sheet.of(study, edition))
        self.loaded.set((edition, study))
        ui.update_text("contrast", value=next(iter(study.contrasts), ""))

    def grow(self, how: Callable[[Sheet, int], Sheet]) -> None:
        self.attempt(
            lambda: self.sheet.set(how(self.sheet().typed(self.inputs), next(self.editions)))
        )

    def _choice(self, name: str) -> Any:
        return self.inputs[f"{name}_{self.loaded()[0]}"]()

    def _model(self) -> Study:
        return load(
            self.loaded()[1],
            {"species": self._choice("species"), "learner.kind": self._choice("kind")},
        )

    def _sliders(self) -> list[Slider]:
        model = self.model()
        return sliders(
            model, f"{self.loaded()[0]}_{model.species}_{model.learner.kind}".replace("-", "_")
        )

    def _study(self) -> Study | InputError:
        try:
            model = self.model()
            settings = {name: self._choice(name) for name in ("order", "seed")}
            if settings["seed"] is None:
                raise InputError("the seed is empty. Type any whole number.")
            if model.learner.kind == "bayesian":  # an empty box states no count
                settings["learner.particles"] = self._choice("particles")
            for slider in self.sliders():
                settings |= slider.setting(self.inputs)
            study = build(
                tables_of(model) | self.sheet().typed(self.inputs).design() | {"contrasts": ()},
                settings,
            )
            check_size(study)
        except InputError as error:
            return error
        return (
            study
            if self.contrast_problem(study)
            else attrs.evolve(study, contrasts=self._contrasts())
        )

    def _contrasts(self) -> list[str]:
        return [text] if (text := self.inputs.contrast().strip()) else []

    def contrast_problem(self, study: Study) -> str:
        """A contrast that no longer suits the design is reported, and does not stop the figures."""
        try:
            for text in self._contrasts():
                Contrast.parse(text, study)
        except InputError as error:
            return str(error)
        return ""

    def valid(self) -> Study:
        study = self.study()
        req(isinstance(study, Study))
        assert isinstance(study, Study)
        return study


def design_panel(inputs: Inputs, session: Session, form: Form) -> None:
    @reactive.effect
    @reactive.event(inputs.library)
    def _() -> None:
        if name := inputs.library():
            form.attempt(lambda: form.open(load(find("design", name, library.names()))))

    @reactive.effect
    @reactive.event(inputs.upload)
    def _() -> None:
        form.attempt(lambda: form.open(_uploaded(inputs.upload()[0])))
        if not form.refusal():
            ui.update_select("library", selected="")

    @reactive.effect
    @reactive.event(inputs.too_large)
    def _() -> None:
        form.refusal.set(f"{inputs.too_large()}: {TOO_LARGE}")

    reactive.effect(reactive.event(inputs.add_group)(lambda: form.grow(Sheet.with_group)))
    reactive.effect(reactive.event(inputs.add_phase)(lambda: form.grow(Sheet.with_phase)))

    @render.ui
    def about() -> ui.TagList:
        study = form.loaded()[1]
        return ui.TagList(ui.h2(study.name), ui.p(study.description))

    @render.ui
    def editor() -> ui.Tag:
        return form.sheet().boxes()

    @render.ui
    def controls() -> ui.TagList:
        edition, study = form.loaded()
        return page.choices(study, edition)

    @render.ui
    def parameters() -> ui.TagList:
        return ui.TagList(*(slider.tag() for slider in form.sliders()))

    @render.ui
    async def problem() -> ui.TagList:
        study, boxes = form.study(), form.sheet().typed(inputs).mistakes()
        await session.send_custom_message(
            "mistakes", {"boxes": boxes, "stale": not isinstance(study, Study)}
        )
        if isinstance(study, Study):
            said = form.contrast_problem(study)
        else:
            said = "" if boxes else str(study)  # a mistake in a box is shown at the box
        return ui.TagList(*(alert(text) for text in (form.refusal(), said) if text))
