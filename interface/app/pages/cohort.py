"""The pages that show one cohort: its groups, its curves and its evidence between rules."""

from functools import partial

import attrs
from matplotlib.figure import Figure

from cuelab.analysis.cohort.run import TABLES
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import table_of
from cuelab.analysis.plots.curves import MOST_CURVES, learning_curves
from cuelab.analysis.plots.evidence import evidence_curves
from cuelab.analysis.plots.groups import evidence_ratios
from cuelab.analysis.plots.responses import response_curves
from cuelab.analysis.plots.style import figure_of
from cuelab.analysis.result import Result
from cuelab.analysis.statistics.cells import design_has_sessions
from cuelab.analysis.statistics.factorial import usual_analyses
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.widgets import named
from cuelab.app.work.limits import check_size, cohort
from cuelab.app.work.mistakes import complaint
from cuelab.app.work.views import View, saved_by
from cuelab.app.work.worker import Work
from cuelab.environments.cohort import Progress
from cuelab.environments.study import Study

FEW_CUES = 6  # a design with more starts with only the cues that it probes
MOST_CHOICES = 60  # of cues
_ERRORS = {"se": "standard error", "sd": "SD", "ci": "95% interval"}


def _save(result: Result, folder: str, *, anova: bool) -> list[str]:
    """Past the limit of rows, the small tables are still worth having."""
    is_large = complaint(partial(check_size, result.study, "weights"))
    tables = ("responses", "models") if is_large else TABLES
    return result.save(folder, tables=[*tables, "wide"], anova=anova)


def _error_bars(panel: Panel) -> Study:
    """The study with the error bars that are chosen, so that its report has them too."""
    figure = panel.study.figure
    error = panel.one("error", "Error bars", _ERRORS, str(figure.get("error", "se")))
    if error == figure.get("error", "se"):
        return panel.study
    return attrs.evolve(panel.study, figure=figure | {"error": error})


def _groups(panel: Panel) -> Work:
    study = _error_bars(panel)
    anova = bool(study.variability) and panel.whether("anova", "Add an ANOVA")

    def work(progress: Progress) -> View:
        result = cohort(study, progress)
        words = summary.results(result, usual_analyses(study) if anova else ())
        files = saved_by(partial(_save, result, anova=anova), report=True)
        return View.of("Mean response to each probe, by group", result.plot, words, files)

    return work


def _responses(panel: Panel) -> Work:
    study = _error_bars(panel)
    by = panel.one("by", "By", ["session", "trial"] if design_has_sessions(study) else ["trial"])
    labels = []
    for protocol in study.protocols.values():
        labels += [phase.label(trial) for phase, trial in protocol.trials]
    cues = panel.several("cues", "Only these cues", list(dict.fromkeys(labels))[:MOST_CHOICES])

    def work(progress: Progress) -> View:
        result = cohort(study, progress, "trials")
        draw = partial(response_curves, result, by=by, cues=cues or None)
        return View.of(f"Responses by {by}", draw)

    return work


def probed_cues(study: Study) -> list[str]:
    """The cues that a `study` probes."""
    trials = [trial for protocol in study.protocols.values() for _, trial in protocol.trials]
    return list(dict.fromkeys(cue for trial in trials if trial.is_probe for cue in trial.cues))


def _curves(panel: Panel) -> Work:
    study = panel.study
    usual = study.cues if len(study.cues) <= FEW_CUES else probed_cues(study)[:MOST_CURVES]
    cues = panel.several("cues", "Cues", study.cues[:MOST_CHOICES], usual or study.cues[:FEW_CUES])
    outcome = ""
    if len(study.outcomes) > 1:
        outcome = panel.one("outcome", "Outcome", {"": "all"} | named(study.outcomes))
    rule = ""
    if len(study.learner.candidates) > 1:
        rules = {"": "as each subject holds"} | named(study.learner.candidates)
        rule = panel.one("rule", "Rule", rules)
    if not cues:
        raise NotYet("Tick the cues to draw.")

    def work(progress: Progress) -> View:
        result = cohort(study, progress, "weights")
        draw = partial(
            learning_curves, result, cues=cues, rule=rule or None, outcome=outcome or None
        )
        return View.of(f"Learning curves of {', '.join(cues)}", draw)

    return work


def _evidence(panel: Panel) -> Work:
    learner = panel.study.learner
    if len(learner.candidates) < 2:
        raise NotYet(
            f"This {learner.kind} learner has one way to combine cues, so it has no rules to "
            "weigh. Choose bayesian under Learner, with two or more rules, to see them compete."
        )
    if not panel.study.evidence_phases:
        raise NotYet(
            "No phase of this design counts as evidence between the rules. To make one count, "
            "press ⋯ beside its name, and set its Role to pretraining or posttraining."
        )
    when = panel.one("when", "Show", ["across trials", "at the end"])

    def work(progress: Progress) -> View:
        result = cohort(panel.study, progress, "counted")

        def draw() -> Figure:
            if when == "across trials":
                return evidence_curves(result)
            return figure_of(evidence_ratios(result))

        return View.of("Evidence between the rules", draw, [table_of(result.bayes_factors)])

    return work


GROUPS = Page("groups", "Groups", _groups)
RESPONSES = Page("responses", "Responses", _responses)
CURVES = Page("curves", "Learning curves", _curves)
EVIDENCE = Page("evidence", "Rule evidence", _evidence)
