"""What each tab shows, as a figure and some words. Nothing here knows of Shiny."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Element, table_of
from cuelab.analysis.output.report import image
from cuelab.analysis.planning.power import power
from cuelab.analysis.planning.sweep import parse_values
from cuelab.analysis.plots.curves import learning_curves
from cuelab.analysis.plots.groups import evidence_ratios
from cuelab.analysis.plots.particles import particle_clouds
from cuelab.analysis.plots.style import figure_of, render
from cuelab.analysis.result import Result, simulate
from cuelab.analysis.theories.compare import RIVALS, compare, under_each
from cuelab.environments.batch import Detail
from cuelab.environments.cohort import Progress, plan
from cuelab.environments.limits import check_rows, work_of
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, whole_number

MAX_SUBJECTS = 5000
MAX_WORK = 2e11  # nanoseconds, roughly: about two minutes
MAX_WEIGHTS = 5_000_000
COHORTS = 1000

Options = Mapping[str, Any]


class View(NamedTuple):
    figure: Figure
    html: str

    @classmethod
    def of(cls, figure: Figure, description: str, *words: Element) -> "View":
        return cls(
            figure, image(render(figure, "png", 120), description) + Document(*words)._repr_html_()
        )


def check_size(study: Study, detail: Detail = "responses", times: float = 1) -> None:
    whole_number("the number of subjects in the app", sum(study.subjects.values()), 1, MAX_SUBJECTS)
    blocks = plan(study, 0)
    rows = check_rows(blocks, detail)
    if times * work_of(blocks) > MAX_WORK or rows > MAX_WEIGHTS:
        raise InputError(
            f"this job is past the app's limit of about two minutes, or {MAX_WEIGHTS:,} "
            "rows. Use fewer subjects or particles, or download the study file and run it from "
            "the command line."
        )


class Lab:
    """One page's views. It keeps the last cohort, which several tabs share."""

    def __init__(self) -> None:
        self._last: Result | None = None

    def result(
        self, study: Study, progress: Progress | None, detail: Detail = "responses"
    ) -> Result:
        check_size(study, detail)
        if self._last is None or self._last.study != study:
            self._last = simulate(study, progress=progress)
        return self._last

    def groups(self, study: Study, _: Options, progress: Progress) -> View:
        result = self.result(study, progress)
        return View.of(
            result.plot(), "Mean response to each probe, by group", *summary.results(result)
        )

    def curves(self, study: Study, _: Options, progress: Progress) -> View:
        return View.of(learning_curves(self.result(study, progress, "weights")), "Learning curves")

    def evidence(self, study: Study, _: Options, progress: Progress) -> View:
        result = self.result(study, progress)
        figure = figure_of(evidence_ratios(result))
        return View.of(figure, "Evidence between the rules", table_of(result.bayes_factors))

    def clouds(self, study: Study, options: Options, progress: Progress) -> View:
        result = self.result(study, progress)
        cues = [options["cloud_x"], options["cloud_y"]]
        figure = particle_clouds(
            result, cues, after=[int(options["cloud_trial"])], group=options["cloud_group"]
        )
        # Axes that stay put, so that the cloud is seen to move as the slider does.
        ax, unit = figure.axes[0], study.learner.outcome_unit
        low = min(-2 * unit, *ax.get_xlim(), *ax.get_ylim())
        high = max(3 * unit, *ax.get_xlim(), *ax.get_ylim())
        ax.set(xlim=(low, high), ylim=(low, high))
        return View.of(figure, "One subject's particles")

    def theories(self, study: Study, options: Options, progress: Progress) -> View:
        learners = list(options["rivals"]) or list(RIVALS)
        for each in under_each(study, learners).values():
            check_size(each)
        found = compare(study, learners, progress=progress)
        return View.of(found.plot(), "Theories side by side", *found.predictions())

    def power(self, study: Study, options: Options, progress: Progress) -> View:
        sizes = [
            whole_number("a size in the app", size, 2, 500)
            for size in parse_values(options["sizes"])
        ]
        check_size(study, times=COHORTS * max(sizes, default=48) / min(study.subjects.values()))
        found = power(study, None, sizes, cohorts=COHORTS, sd=options["sd"], progress=progress)
        return View.of(found.plot(), "Power against group size", *found.summary().elements)


class Tab(NamedTuple):
    title: str
    draw: Callable[[Lab, Study, Options, Progress], View]
    options: tuple[str, ...] = ()


TABS = {
    "groups": Tab("Groups", Lab.groups),
    "curves": Tab("Learning curves", Lab.curves),
    "evidence": Tab("Rule evidence", Lab.evidence),
    "clouds": Tab("Particles", Lab.clouds, ("cloud_group", "cloud_x", "cloud_y", "cloud_trial")),
    "theories": Tab("Theories", Lab.theories, ("rivals",)),
    "power": Tab("Power", Lab.power, ("sizes", "sd")),
}
