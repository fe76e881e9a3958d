"""The page's layout."""

from pathlib import Path

from shiny import ui

from cuelab.analysis.output.report import STYLE
from cuelab.analysis.theories.compare import RIVALS
from cuelab.app.guard import MAX_UPLOAD
from cuelab.app.views import TABS
from cuelab.environments.files import SUFFIXES
from cuelab.environments.species import SPECIES
from cuelab.environments.study import Study
from cuelab.learners.learner import Learner
from cuelab.learners.streams import seed_of
from cuelab.protocols import library
from cuelab.protocols.design import ORDERS

FIRST = "beckers2005-exp2"
_HERE = Path(__file__).parent
_SMALL = "btn-sm btn-outline-secondary"


def choices(study: Study, edition: int) -> ui.TagList:
    """The controls that a newly loaded study resets."""
    particles = study.learner.settings().get("particles")
    return ui.TagList(
        ui.input_select(
            f"kind_{edition}", "Learner", sorted(Learner.known()), selected=study.learner.kind
        ),
        ui.div(
            ui.input_select(f"species_{edition}", "Species", list(SPECIES), selected=study.species),
            ui.input_select(f"order_{edition}", "Trial order", list(ORDERS), selected=study.order),
            ui.input_numeric(
                f"seed_{edition}",
                "Seed",
                seed_of(study.seed) % 10**4 if study.seed is None else study.seed,
                min=0,
            ),
            ui.panel_conditional(
                f"input.kind_{edition} === 'bayesian'",
                ui.input_numeric(f"particles_{edition}", "Particles, if few", particles, min=1),  # type: ignore[arg-type]
            ),
            class_="pairs",
        ),
    )


def _options(tab: str) -> list[ui.Tag]:
    if tab == "clouds":
        return [
            ui.input_select("cloud_group", "Group", []),
            ui.input_select("cloud_x", "Across", []),
            ui.input_select("cloud_y", "Up", []),
            ui.input_slider("cloud_trial", "After trial", 0, 1, 1, step=1),
        ]
    if tab == "theories":
        return [
            ui.input_checkbox_group(
                "rivals", None, list(RIVALS), selected=list(RIVALS[:3]), inline=True, width="100%"
            )
        ]
    if tab == "power":
        return [
            ui.input_text("sizes", "Group sizes", "4, 8, 12, 16, 24, 32, 48"),
            ui.input_numeric("sd", "Contrast's SD, if known", None, min=0),  # type: ignore[arg-type]
            ui.input_action_button("find_power", "Find the power", class_="btn-sm btn-primary"),
        ]
    return []


def page() -> ui.Tag:
    sidebar = ui.sidebar(
        ui.input_select(
            "library",
            "Design from the library",
            {"": "", **{name: name for name in library.names()}},
            selected=FIRST,
        ),
        ui.div(
            ui.input_file(
                "upload",
                f"or a file of up to {MAX_UPLOAD // 10**6} MB",
                accept=list(SUFFIXES),
                placeholder="csv, xlsx, …",
            ),
            data_limit=MAX_UPLOAD,
        ),
        ui.output_ui("controls"),
        ui.output_ui("parameters"),
        width=290,
    )
    downloads = {
        "tables": "Tables",
        "svg": "Figure (SVG)",
        "pdf": "Figure (PDF)",
        "study": "Study file",
    }
    return ui.page_sidebar(
        sidebar,
        ui.tags.style(ui.HTML(STYLE + (_HERE / "page.css").read_text("utf-8"))),
        ui.tags.script(ui.HTML((_HERE / "page.js").read_text("utf-8"))),
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        ui.output_ui("about"),
        ui.output_ui("editor"),
        ui.div(
            ui.input_action_button("add_group", "Add a group", class_=_SMALL),
            ui.input_action_button("add_phase", "Add a phase", class_=_SMALL),
            ui.span(
                "8AX+ is eight trials of A and X with the outcome, A- has none, and X? is a test.",
                class_="hint",
            ),
            class_="bar",
        ),
        ui.div(
            ui.input_text("contrast", "Contrast", placeholder="K - X by group"),
            ui.span("Download", class_="push"),
            *(
                ui.download_button(f"download_{name}", label, class_=_SMALL)
                for name, label in downloads.items()
            ),
            class_="bar inline",
        ),
        ui.output_ui("problem"),
        ui.navset_underline(
            *(
                ui.nav_panel(tab.title, ui.div(*_options(name), class_="bar"), value=name)
                for name, tab in TABS.items()
            ),
            id="tab",
        ),
        ui.div(
            ui.tags.progress(max=1),
            ui.input_action_button("cancel", "Cancel", class_=_SMALL),
            id="working",
            class_="bar",
            hidden=True,
        ),
        ui.output_ui("view"),
        title="cuelab",
        lang="en",
    )
