"""The window's layout."""

from pathlib import Path

from htmltools import Tag, tags
from shiny import ui

from cuelab.analysis.output.report import STYLE
from cuelab.app.pages.cohort import CURVES, EVIDENCE, GROUPS, RESPONSES
from cuelab.app.pages.data import DATA
from cuelab.app.pages.fit import FIT
from cuelab.app.pages.module import page_ui
from cuelab.app.pages.planning import POWER, SWEEP
from cuelab.app.pages.state import STATE
from cuelab.app.pages.theories import THEORIES
from cuelab.app.panels.controls import controls_ui
from cuelab.app.panels.editor import editor_ui
from cuelab.app.panels.header import header_ui
from cuelab.app.panels.opener import opener_ui

PAGES = (GROUPS, RESPONSES, CURVES, EVIDENCE, STATE, THEORIES, DATA, FIT, POWER, SWEEP)
_HERE = Path(__file__).parent
_STOPPED = (
    "This page has lost touch with cuelab. Your work is saved. If cuelab has stopped, run "
    "“cuelab app” again. Then reload the page, if it does not come back by itself."
)


def _skip(label: str, target: str) -> Tag:
    """A button that only the keyboard meets, which saves it a walk through the design's cells."""
    return tags.button(label, type="button", class_="press skip", data_skips=target)


def layout() -> Tag:
    """The whole page, before any study is drawn in it."""
    tabs = [ui.nav_panel(page.title, page_ui(page.name, page), value=page.name) for page in PAGES]
    return ui.page_bootstrap(
        ui.head_content(
            tags.link(rel="icon", href="data:,"),
            tags.style(ui.HTML(STYLE + (_HERE / "page.css").read_text("utf-8"))),
        ),
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        tags.div(_STOPPED, id="stopped", role="alert", hidden=True),
        tags.div(
            _skip("Skip to the pages", "#tab .active"),
            _skip("Skip to the learner and task", "aside select"),
            header_ui("header"),
            tags.main(editor_ui("editor"), ui.navset_underline(*tabs, id="tab")),
            controls_ui("controls"),
            tags.div(class_="notice", role="alert"),
            id="window",
        ),
        opener_ui("opener"),
        tags.script(ui.HTML((_HERE / "page.js").read_text("utf-8"))),
        title="cuelab",
        lang="en",
    )
