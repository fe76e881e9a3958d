"""The belief of a lone subject, who cannot know what it will be shown."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.learner import Learner
from cuelab.learners.state import Trace
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Trials
from cuelab.protocols.errors import InputError
from cuelab.protocols.timing import Display


class _Episode(NamedTuple):
    learner: Learner
    outcomes: tuple[str, ...]
    trials: Trials


class GrowingBelief:
    """Keeps a belief large enough for all that the subject has met.

    Where a belief cannot take in something new, a larger one relives the subject's history.
    Random numbers are keyed, so it arrives at the same state. Its size doubles each time.
    """

    def __init__(self, learner: Learner, stream: Stream) -> None:
        self.first_learner = learner
        self.learner = learner
        self.stream = stream
        self.outcomes: tuple[str, ...] = ()
        self._rows: dict[Display, int] = {}
        self._history: list[_Episode] = []
        self._belief: Belief[Any] | None = None

    @property
    def belief(self) -> Belief[Any]:
        """The belief as it is now."""
        if self._belief is None:
            raise InputError("this subject has met no cue yet. Teach or probe it first.")
        return self._belief

    def meet(self, displays: Iterable[Display], outcomes: tuple[str, ...]) -> Array:
        """Make room for `displays` and `outcomes`. Returns the displays' rows in the layout."""
        displays = list(displays)
        known = len(self._rows)
        fits = self._belief is not None and outcomes == self.outcomes
        try:
            for display in displays:
                if display not in self._rows:
                    self._rows[display] = len(self._rows)
                    fits = fits and self._admit(display)
            if not fits:
                self._rebuild(outcomes)
        except InputError:  # a display that the learner refuses is forgotten
            self._rows = dict(itertools.islice(self._rows.items(), known))
            if known:
                self._rebuild(self.outcomes)
            raise
        return np.array([self._rows[display] for display in displays])

    def _admit(self, display: Display) -> bool:
        layout = self.belief.layout
        cues = self.learner.sees(display)
        if not (layout.roomy and layout.has_room(cues)):
            return False
        return self.belief.admit(layout.add(display, cues))

    def _rebuild(self, outcomes: tuple[str, ...]) -> None:
        learner = self.first_learner
        roomy = learner.grows and not learner.predicts_weights  # whose rows follow the displays
        layout = learner.layout(list(self._rows), outcomes, roomy=roomy)
        belief = learner.new_belief(layout, self.stream)
        for _, alike in itertools.groupby(self._history, key=lambda episode: id(episode.learner)):
            episodes = list(alike)
            belief.adopt(episodes[0].learner)
            belief.follow(Trials.joined([_over(episode, outcomes) for episode in episodes]))
        belief.adopt(self.learner)
        self._belief = belief
        self.outcomes = outcomes

    def adopt(self, learner: Learner) -> None:
        """Go on with the parameters of another `learner`."""
        if learner is not self.learner:
            self.belief.adopt(learner)
            self.learner = learner

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        """Go through `trials`, whose displays are rows from `meet`."""
        trace = self.belief.follow(trials, record)
        if trials.changes_anything:
            self._history.append(_Episode(self.learner, self.outcomes, trials))
        return trace


def _over(episode: _Episode, outcomes: tuple[str, ...]) -> Trials:
    """An episode's trials, on which any newer of `outcomes` is on offer and never comes."""
    trials = episode.trials
    if episode.outcomes == outcomes:
        return trials
    value = np.zeros((*trials.display.shape, len(outcomes)))
    offered = np.ones(value.shape, bool)
    for old, name in enumerate(episode.outcomes):
        if name in outcomes:
            value[..., outcomes.index(name)] = trials.value[..., old]
            offered[..., outcomes.index(name)] = trials.offered[..., old]
    return attrs.evolve(trials, value=value, offered=offered)
