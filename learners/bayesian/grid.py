"""A batch of subjects on the grid. Those with the same history share their tables."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from cuelab.learners.bayesian.bins import Bins, Cluster, Weight, linked_to
from cuelab.learners.bayesian.posterior import Hypothesis, Posterior
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation
from cuelab.protocols.errors import InputError

Answer = TypeVar("Answer")


class _Answers(Generic[Answer]):
    """What one method of `Bins` has given on this trial, for subjects in the same state."""

    def __init__(self) -> None:
        self.known: dict[tuple[object, ...], Answer] = {}

    def of(
        self,
        method: Callable[..., Answer],
        weights: list[Weight],
        cues: tuple[int, ...],
        *outcome: float,
    ) -> Answer:
        state = [weights[cue] for cue in linked_to(weights, cues)]
        key = (cues, outcome, *state)
        if key not in self.known:
            self.known[key] = method(weights, cues, *outcome)
        return self.known[key]


class GridPosterior(Posterior):
    """Sums over bins. It draws no random numbers, so it checks the methods that do."""

    def begin(self) -> None:
        rule, model, bins = self.learner
        self.drifts_all = model.drifts_all
        own_rule = np.arange(self.subjects) * (rule.subjects > 1)  # if subjects' rules differ
        parameters = np.column_stack(
            [
                model.hidden_sd,
                model.outcome_sd,
                model.temperature,
                model.prior_mean,
                model.prior_sd,
                model.drift_sd,
                own_rule,
            ]
        )
        grid_for: dict[tuple[float, ...], Bins] = {}
        self.grids = []  # [subject]
        self.weights = []  # [subject][outcome][cue]
        for subject, row in enumerate(parameters.tolist()):
            key = tuple(row)
            if key not in grid_for:
                grid_for[key] = Bins(rule, model, subject, self.layout, bins)
            grid = grid_for[key]
            self.grids.append(grid)
            self.weights.append([list(grid.fresh) for _ in self.layout.outcomes])

    def adopt(self, learner: Hypothesis) -> None:
        raise InputError(
            "a grid is laid out for one set of parameters, so a phase cannot change them. "
            "Leave out learner.inference."
        )

    def predict(self, trial: Presentation) -> Array:
        answers: _Answers[float] = _Answers()
        prediction = np.empty((self.subjects, len(self.layout.outcomes)))
        for subject, grid in enumerate(self.grids):
            cues = self.layout.compounds[trial.display[subject]]
            for outcome, weights in enumerate(self.weights[subject]):
                prediction[subject, outcome] = answers.of(grid.predict, weights, cues)
        return prediction

    def learn(self, trial: Presentation) -> Array:
        answers: _Answers[tuple[Cluster, float]] = _Answers()
        log_evidence = np.zeros(self.subjects)
        for subject in np.flatnonzero(trial.learns):
            cues = self.layout.compounds[trial.display[subject]]
            grid = self.grids[subject]
            for weights, outcome in zip(self.weights[subject], trial.outcome[subject], strict=True):
                self._drift(weights, cues)
                cluster, evidence = answers.of(grid.update, weights, cues, outcome)
                log_evidence[subject] += evidence
                for cue in cluster.cues:
                    weights[cue] = Weight(cluster, owed=0)
        return log_evidence

    def _drift(self, weights: list[Weight], present: tuple[int, ...]) -> None:
        drifting = present
        if self.drifts_all:
            drifting = tuple(range(len(weights)))
        for cue in drifting:
            cluster, owed = weights[cue]
            weights[cue] = Weight(cluster, owed + 1)

    def moments(self) -> Array:
        answers: _Answers[tuple[float, float]] = _Answers()
        moments = np.empty((self.subjects, 2, len(self.layout.outcomes), len(self.layout.cues)))
        for subject, grid in enumerate(self.grids):
            for outcome, weights in enumerate(self.weights[subject]):
                for cue in range(len(weights)):
                    moments[subject, :, outcome, cue] = answers.of(grid.moments, weights, (cue,))
        return moments
