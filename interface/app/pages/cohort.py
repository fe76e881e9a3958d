"""The pages that show one cohort: its groups, its curves and its evidence between rules."""

from functools import partial

from cuelab.analysis.cohort.run import TABLES
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import table_of
from cuelab.analysis.plots.curves import FEW_CUES, MOST_CURVES, learning_curves
from cuelab.analysis.plots.groups import evidence_ratios
from cuelab.analysis.plots.style import figure_of
from cuelab.analysis.result import Result
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.work.limits import check_size, cohort
from cuelab.app.work.mistakes import complaint
from cuelab.app.work.views import View, saved_by
from cuelab.app.work.worker import Work
from cuelab.environments.cohort import Progress
from cuelab.environments.study import Study

MOST_CHOICES = 60  # of cues


def _save(result: Result, folder: str) -> list[str]:
    """Past the limit of rows, the small tables are still worth having."""
    is_large = complaint(partial(check_size, result.study, "weights"))
    return result.save(folder, tables=("responses", "models") if is_large else TABLES)


def _groups(panel: Panel) -> Work:
    def work(progress: Progress) -> View:
        result = cohort(panel.study, progress)
        files = saved_by(partial(_save, result), report=True)
        description = "Mean response to each probe, by group"
        return View.of(description, result.plot, summary.results(result), files)

    return work


def probed_cues(study: Study) -> list[str]:
    """The cues that a `study` probes."""
    trials = [trial for protocol in study.protocols.values() for _, trial in protocol.trials]
    return list(dict.fromkeys(cue for trial in trials if trial.is_probe for cue in trial.cues))


def _curves(panel: Panel) -> Work:
    study = panel.study
    usual = study.cues if len(study.cues) <= FEW_CUES else probed_cues(study)[:MOST_CURVES]
    cues = panel.several("cues", "Cues", study.cues[:MOST_CHOICES], usual or study.cues[:FEW_CUES])
    outcome = panel.one("outcome", "Outcome", study.outcomes)
    rule = ""
    if len(study.learner.candidates) > 1:
        rules = {"": "as each subject holds"} | {name: name for name in study.learner.candidates}
        rule = panel.one("rule", "Rule", rules)
    if not cues:
        raise NotYet("Tick the cues to draw.")

    def work(progress: Progress) -> View:
        result = cohort(study, progress, "weights")
        draw = partial(learning_curves, result, cues=cues, rule=rule or None, outcome=outcome)
        return View.of(f"Learning curves of {', '.join(cues)}", draw)

    return work


def _evidence(panel: Panel) -> Work:
    learner = panel.study.learner
    if len(learner.candidates) < 2:
        raise NotYet(
            f"This {learner.kind} learner has one way to combine cues, so it has no rules to "
            "weigh. Choose bayesian under Learner, with two or more rules, to see them compete."
        )

    def work(progress: Progress) -> View:
        result = cohort(panel.study, progress)
        words = [table_of(result.bayes_factors)]
        return View.of(
            "Evidence between the rules", lambda: figure_of(evidence_ratios(result)), words
        )

    return work


GROUPS = Page("groups", "Groups", _groups)
CURVES = Page("curves", "Learning curves", _curves)
EVIDENCE = Page("evidence", "Rule evidence", _evidence)
