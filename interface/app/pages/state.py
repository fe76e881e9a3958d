"""The page that shows a learner's own state, from the variables that it reports."""

from collections.abc import Callable
from functools import partial

import attrs
from matplotlib.figure import Figure

from cuelab.analysis.plots.causes import cause_plot
from cuelab.analysis.plots.links import links_plot
from cuelab.analysis.plots.particles import particle_clouds
from cuelab.analysis.plots.state import state_plot
from cuelab.analysis.plots.within_trial import within_trial_plot
from cuelab.analysis.result import Result
from cuelab.app.pages.cohort import probed_cues
from cuelab.app.pages.page import Page, Panel
from cuelab.app.work.limits import cohort
from cuelab.app.work.mistakes import complaint
from cuelab.app.work.views import View
from cuelab.app.work.worker import Work
from cuelab.environments.cohort import Progress

PARTICLES = "particles"

Drawing = Callable[[Result], Figure]

# Figures made for one variable, each by its title. Any variable can be drawn without one.
_SPECIAL: dict[str, tuple[str, Drawing]] = {
    "value and error within a trial": ("error", within_trial_plot),
    "inferred causes": ("posterior", cause_plot),
    "links": ("link", links_plot),
}


def _on_offer(result: Result) -> list[str]:
    """What there is to show of a result, the learner's own variables first."""
    titles = [title for title, (needed, _) in _SPECIAL.items() if needed in result.variables]
    attention = ["alpha"] if result.has_attention else []
    titles += [*result.own_variables, *attention, *result.variables]
    if not complaint(result.subject(after=1).particles):
        titles.insert(0, PARTICLES)
    return list(dict.fromkeys(titles))


def _clouds(panel: Panel) -> Drawing:
    """One subject's particles part of the way through training, and at its two ends."""
    group = panel.one("group", "Group", list(panel.study.groups))
    protocol = panel.study.protocols[group]
    probed = [cue for cue in probed_cues(panel.study) if cue in protocol.cues]
    cues = list(dict.fromkeys([*probed, *protocol.cues]))
    pair = [panel.one("x", "Across", cues), panel.one("y", "Up", cues, cues[:2][-1])]
    last = sum(phase.training_trials for phase in protocol.phases)
    after = [0, panel.count("trial", "After trial", last), last]
    return partial(particle_clouds, cues=pair, after=after, group=group)


def _state(panel: Panel) -> Work:
    # Only a run can say what a learner holds, so the menu is that of the last run.
    offered = panel.last.offers.get("state", []) if panel.last else []
    wanted = panel.one("show", "Show", offered) if offered else ""
    clouds = _clouds(panel if wanted == PARTICLES else panel.unseen())

    def work(progress: Progress) -> View:
        titles = _on_offer(cohort(panel.study, progress))
        title = wanted if wanted in titles else titles[0]
        if title == PARTICLES:
            result, draw = cohort(panel.study, progress), clouds
        else:
            variable, draw = _SPECIAL.get(title, (title, partial(state_plot, variable=title)))
            result = cohort(panel.study, progress, variable)
        view = View.of(f"The learner's state: {title}", partial(draw, result))
        return attrs.evolve(view, offers={"state": titles})

    return work


STATE = Page("state", "Learner's state", _state)
