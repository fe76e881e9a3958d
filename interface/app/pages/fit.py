"""The page that fits learners to the data, and makes a fit the study."""

from collections.abc import Sequence

import attrs

from cuelab.analysis.fitting.fit import fit
from cuelab.app import widgets
from cuelab.app.pages.data import pilot_of
from cuelab.app.pages.page import Page, Panel
from cuelab.app.pages.theories import tuned_learners
from cuelab.app.window import Action, Reply
from cuelab.app.work import sources
from cuelab.app.work.form import Form
from cuelab.app.work.views import View, saved_by
from cuelab.app.work.worker import Work
from cuelab.app.work.workspace import Workspace
from cuelab.commands.options import words
from cuelab.environments.cohort import Progress
from cuelab.environments.study import Study
from cuelab.learners.parts import Part

_NAME = "fit"


def _paths(owner: str, *parts: Part) -> list[str]:
    """The paths of the numbers in some `parts` that a fit can search."""
    paths = []
    for part in parts:
        for parameter, _ in part.parameters():
            if not parameter.shared and parameter.limits.low < parameter.limits.high:
                paths.append(f"{owner}.{parameter.path}")
    return list(dict.fromkeys(paths))


def _link(study: Study, name: str) -> str:
    """A fitted study, which calls its data by their `name` and not by the workspace's copy."""
    data = {key: value for key, value in study.data.items() if key != "key"} | {"file": name}
    return sources.link_of(sources.of_study(attrs.evolve(study, data=data)))


def _fit(panel: Panel) -> Work:
    pilot = pilot_of(panel)
    name = panel.workspace.files["data"].name
    learners = tuned_learners(panel, [panel.study.learner.kind])
    panel.new_row()
    paths = [*_paths("learner", *learners.values()), *_paths("task", panel.study.task)]
    free = panel.several("free", "Parameters to fit. With none ticked, the usual ones", paths)
    panel.new_row()
    example = "learner.alpha.X, spread.learner.alpha"
    free += words(panel.text("more", "More to fit: by cue, or a spread", size=32, example=example))
    by_group = []
    if len(panel.study.groups) > 1:
        by_group = words(panel.text("by_group", "To differ by group", size=16, example=paths[0]))
    per_subject = panel.whether("alone", "Each subject alone")
    intervals = not panel.whether("quick", "Leave out the intervals, which is quicker")

    for kind in panel.last.offers["learners"] if panel.last else ():
        panel.after.append(widgets.button(f"Make the {kind} fit the study", ["adopt", kind]))

    def work(progress: Progress) -> View:
        found = fit(
            pilot.study,
            pilot.read(),
            free,
            by_group=by_group,
            learners=learners,
            per_subject=per_subject,
            bootstrap=1000 if intervals else 0,
            progress=progress,
        )
        best_first = sorted(found.studies, key=lambda kind: found.studies[kind] is not found.study)
        links = [_link(found.studies[kind], name) for kind in best_first]
        files = saved_by(found.save, report=True)
        view = View.of("The fit beside the data", found.plot, found.conclusions().elements, files)
        return attrs.evolve(view, offers={"learners": best_first, "links": links})

    return work


def _adopt(work: Workspace, kind: str) -> Reply:
    view = work.worker(_NAME).view
    assert view is not None
    fitted = sources.of_link(view.offers["links"][view.offers["learners"].index(kind)])
    own = (
        f"learner/{kind}/",
        f"task/{fitted.usual_task().kind}/",
        "learner//",
        "task//",
        "spread/",
    )
    others = {box: text for box, text in work.form.boxes.items() if not box.startswith(own)}
    typed = {box: work.form[box] for box in ("name", "description", "citation", "contrasts")}
    work.change(Form(fitted.sheet, {**others, **fitted.boxes, **typed}))
    work.choose("power", "from", "study")
    return Reply(
        f"The study now has the {kind} fit, and Power works from it. Undo takes this back."
    )


def _actions(work: Workspace) -> Sequence[Action]:
    def adopt(kind: str) -> Reply:
        return _adopt(work, kind)

    return [adopt]


FIT = Page(_NAME, "Fit", _fit, button="Fit", actions=_actions)
