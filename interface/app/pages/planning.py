"""The pages that plan an experiment: its power, and a sweep of its settings."""

import math

from cuelab.analysis.planning.power import LARGE_POOL, SIZES, power
from cuelab.analysis.planning.sweep import parse_values, read_grid, sweep
from cuelab.app.pages.data import pilot_of
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.work.limits import check_size
from cuelab.app.work.views import View, saved_by
from cuelab.app.work.worker import Work
from cuelab.environments.cohort import Progress
from cuelab.environments.settings import parse_value
from cuelab.environments.study import Study
from cuelab.protocols.errors import whole_number

MAX_SIZE = 500
MAX_POINTS = 2000
_SOURCES = {
    "study": "the study's own, as from a fit",
    "pilot": "the pilot data",
    "sd": "a stated SD",
}


def _power(panel: Panel) -> Work:
    study = panel.study
    if not study.contrasts:
        raise NotYet("Power is that of a contrast. Type one under Contrasts, such as K - X.")
    contrast = panel.one("contrast", "Contrast", study.contrasts)
    source = panel.one("from", "Variability", _SOURCES)
    sd = panel.text("sd", "Contrast's SD") if source == "sd" else None
    sizes = panel.text("sizes", "Group sizes", ", ".join(map(str, SIZES)), size=24)
    target = panel.text("target", "Target power", "0.8", size=6)
    alpha = panel.text("alpha", "Alpha", "0.05", size=6)
    one_sided = panel.whether("one_sided", "One-sided")
    pilot = pilot_of(panel) if source == "pilot" else None
    if sd == "":
        raise NotYet("Type the SD between subjects of the contrast's score.")

    def work(progress: Progress) -> View:
        listed = [whole_number("a group size", size, 2, MAX_SIZE) for size in parse_values(sizes)]
        check_size(study, runs=LARGE_POOL / min(study.subjects.values()))
        found = power(
            study,
            contrast,
            listed,
            target=parse_value(target),
            alpha=parse_value(alpha),
            one_sided=one_sided,
            sd=parse_value(sd) if sd else None,
            pilot=pilot.read() if pilot else None,
            progress=progress,
        )
        words = found.summary().elements
        return View.of("Power against group size", found.plot, words, saved_by(found.save))

    return work


def _settings(study: Study) -> dict[str, str]:
    """What a sweep can vary, each with an example of its values."""
    examples = {}
    for owner, part in (("learner", study.learner), ("task", study.task)):
        for parameter, _ in part.parameters():
            low, high = parameter.limits.usual
            if parameter.shared or low == high:
                continue
            value = parameter.value or min(high, 1.0)
            values = [value / 4, value / 2, value, min(2 * value, parameter.limits.high)]
            if parameter.limits.whole:
                values = [10, 100, 1000] if high >= 1000 else [low, high]
            examples[f"{owner}.{parameter.path}"] = ", ".join(f"{each:.4g}" for each in values)
    for protocol in study.groups.values():
        for phase in protocol.phases:
            if phase.training_trials:
                counts = [phase.repeat * count for count in (2, 4, 8, 16)]
                examples[f"trials.{phase.name}"] = ", ".join(map(str, counts))
    return examples | {"subjects": "8, 16, 32"}


def _sweep(panel: Panel) -> Work:
    study = panel.study
    examples = _settings(study)
    usual = [f"learner.{each.path}" for each, _ in study.learner.parameters() if each.fitted]
    first = panel.one("first", "Vary", list(examples), next(reversed(usual), ""))
    grid = {first: panel.text(f"values/{first}", "Values", examples[first], size=22)}
    panel.new_row()
    others = {"": "nothing else"} | {path: path for path in examples if path != first}
    if second := panel.one("second", "And vary", others):
        grid[second] = panel.text(f"values/{second}", "Its values", examples[second], size=22)
    contrast = panel.one("contrast", "Contrast", study.contrasts) if study.contrasts else None

    def work(progress: Progress) -> View:
        axes = read_grid(grid)
        points = math.prod(map(len, axes.values()))
        check_size(study, runs=whole_number("the number of points", points, 1, MAX_POINTS))
        found = sweep(study, axes, contrast, progress=progress)
        description = f"Sweep of {' and '.join(grid)}"
        return View.of(description, found.plot, found.summary().elements, saved_by(found.save))

    return work


POWER = Page("power", "Power", _power, button="Find the power")
SWEEP = Page("sweep", "Sweep", _sweep, button="Run the sweep")
