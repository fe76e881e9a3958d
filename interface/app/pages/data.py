"""The page on which data are uploaded, and their columns and rows are chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from cuelab.analysis.data.answers import Data
from cuelab.analysis.data.formats import SHIPPED, path_of
from cuelab.analysis.data.reader import preview, read_data
from cuelab.analysis.data.reading import ROLES, Reading
from cuelab.analysis.output.document import Element, Heading
from cuelab.app import widgets
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.window import Action
from cuelab.app.work.sources import catalogue
from cuelab.app.work.views import View
from cuelab.app.work.worker import Work
from cuelab.app.work.workspace import Workspace
from cuelab.commands.data_options import reading_of
from cuelab.environments.cohort import Progress
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError

ROWS_SHOWN = 6
_NAME = "data"
_MAIN_ROLES = ("subject", "group", "phase", "session", "trial", "cues", "response")
_NONE = "(none)"


class Pilot(NamedTuple):
    """The uploaded data: a `reading` that names the file, and the `study` to read it against."""

    reading: Reading
    study: Study

    def read(self) -> Data:
        """The data, matched to the design."""
        try:
            return read_data(None, self.study, self.reading)
        except InputError as error:
            raise self.by_name(error) from None

    def by_name(self, error: InputError) -> InputError:
        """An `error` that calls the file by its name alone, as the user knows it."""
        file = str(self.reading.file)
        return InputError(str(error).replace(file, path_of(file).name))


def _typed_reading(panel: Panel) -> Reading:
    """The choices on this page, over those that came with the study."""
    columns, where, codes = (panel.chosen(name, "") for name in ("columns", "where", "codes"))
    tests = [test.strip() for test in where.split(";") if test.strip()]
    typed = reading_of([columns], tests, [codes], panel.chosen("sheet") or None, None)
    menus = {}
    for role in ROLES:
        if name := panel.chosen(f"role/{role}"):
            menus[role] = "" if name == _NONE else name
    return typed.over(Reading(columns=menus)).over(Reading.from_table(panel.study.data))


def pilot_of(panel: Panel) -> Pilot:
    """The data as the Data page reads them, for the work of any `panel`."""
    files = panel.workspace.files
    if "data" not in files:
        raise NotYet("This needs data. Choose a file on the Data page.")
    # A study may name any file on this computer, so only what was uploaded is ever opened.
    reading = _typed_reading(attrs.evolve(panel, page=_NAME))
    reading = attrs.evolve(reading, file=files["data"], key=files.get("key"))
    panel.depends_on(reading.to_table())
    return Pilot(reading, attrs.evolve(panel.study, data={}))


def _controls(panel: Panel) -> None:
    offers = panel.last.offers if panel.last else {}
    # A choice that was made for an earlier file stays in its menu, so that it can be taken back.
    sheets, sheet = offers.get("sheets", []), panel.chosen("sheet", "")
    if len(sheets) > 1 or sheet:
        options = widgets.named(["", *sheets, sheet]) | {"": "as found", "*": "all of them"}
        panel.one("sheet", "Sheet", options)
    for role in ROLES:
        found, chosen = offers.get(role, []), panel.chosen(f"role/{role}", "")
        if found or chosen or role in _MAIN_ROLES:
            usual = f"found: {found[0]}" if found else "not found"
            options = widgets.named(["", *offers.get("columns", []), chosen])
            options |= {"": "as found" if chosen else usual, _NONE: "none"}
            panel.one(f"role/{role}", role, options)
    panel.new_row()
    panel.text("where", "Keep rows", size=32, example="phase!=practice; Progress>=100")
    panel.text("columns", "Columns", size=28, example="cues=left+right, X=Q1_2")
    panel.text("codes", "Codes", size=32, example="response.f=rash, group.1=paired")
    if panel.study.data.keys() - {"file", "key"}:
        panel.new_row(widgets.hint("The study's own choices, under Other settings, apply too."))


def _data(panel: Panel) -> Work:
    files = panel.workspace.files
    if "data" not in files:
        if panel.study.citation == catalogue()[SHIPPED[0]].citation:
            panel.add(widgets.button("Use this study's published ratings", ["use_example"]))
        raise NotYet(
            "Choose a file of real responses, to fit learners to it or to use it as a pilot. "
            "A key is needed only to say which cue each counterbalanced stimulus played."
        )
    for role, path in files.items():
        panel.add(widgets.hint(f"{role.capitalize()}: {path.name}"))
        panel.add(widgets.button("Remove", ["forget", role], aria_label=f"Remove the {role}"))
    panel.new_row(
        widgets.hint("Which of the file's columns holds each of these? Only some are needed.")
    )
    _controls(panel)
    pilot = pilot_of(panel)

    def work(_: Progress) -> View:
        try:
            seen = preview(files["data"], pilot.reading)
        except InputError as error:
            raise pilot.by_name(error) from None
        words: list[Element] = [Heading(f"The top of the file, which has {seen.total:,} rows")]
        words.append([seen.columns, *(list(map(str, row)) for row in seen.rows[:ROWS_SHOWN])])
        problem = ""
        try:
            words += pilot.read().summary().elements
        except InputError as error:  # the preview is what the user needs to mend it
            problem = str(error)
        offers = {role: [name] for role, name in seen.roles.items()}
        offers |= {"columns": seen.columns, "sheets": seen.sheets}
        return attrs.evolve(View.of_words(words), offers=offers, problem=problem)

    return work


def _actions(work: Workspace) -> Sequence[Action]:
    def use_example() -> None:
        work.take_file("data", path_of(SHIPPED[0]))

    return use_example, work.forget


UPLOADS = {"data": "Choose a data file…", "key": "Choose a key…"}
DATA = Page(_NAME, "Data", _data, uploads=UPLOADS, actions=_actions)
