"""The page that sets learners side by side."""

from collections.abc import Sequence

from cuelab.analysis.theories.compare import RIVALS, compare
from cuelab.app import widgets
from cuelab.app.pages.page import NotYet, Page, Panel
from cuelab.app.work.limits import check_size
from cuelab.app.work.views import View, saved_by
from cuelab.app.work.worker import Work
from cuelab.environments.cohort import Progress
from cuelab.environments.files import load
from cuelab.learners.learner import Learner
from cuelab.protocols.errors import InputError, place


def tuned_learners(panel: Panel, usual: Sequence[str]) -> dict[str, Learner]:
    """The learners that are ticked on a `panel`, as the user left each. The `usual` start so."""
    form = panel.workspace.form
    learners = {}
    for kind in panel.several("learners", "Learners", sorted(Learner.known()), usual):
        with place(kind):
            learners[kind] = form.tuned(form.usual_learner(kind))
    if not learners:
        raise NotYet("Tick one or more learners.")
    return learners


def _theories(panel: Panel) -> Work:
    study = panel.study
    learners = tuned_learners(panel, [study.learner.kind, *RIVALS[:3]])
    panel.new_row(
        widgets.hint(
            "Each has the values that you last gave it. To tune one, choose it under Learner."
        )
    )

    def work(progress: Progress) -> View:
        for learner in learners.values():
            try:
                each = load(study, {"learner": learner})
            except InputError:  # the comparison says why this learner cannot take the design
                continue
            check_size(each)
        found = compare(study, learners, progress=progress)
        return View.of(
            "Theories side by side", found.plot, found.predictions(), saved_by(found.save)
        )

    return work


THEORIES = Page("theories", "Theories", _theories)
