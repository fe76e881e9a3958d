"""A batch of subjects on the grid. Those with the same history share their tables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cuelab.learners.bayesian.bins import Bins, Weight
from cuelab.learners.bayesian.posterior import Hypothesis, Posterior
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation
from cuelab.protocols.errors import InputError


class GridPosterior(Posterior):
    """Sums over bins. It draws no random numbers, so it checks the methods that do."""

    def begin(self) -> None:
        rule, model, bins = self.learner
        layout = self.layout
        self.drifts_all = model.drifts_all
        parameters = np.column_stack(
            [
                model.hidden_sd,
                model.outcome_sd,
                model.temperature,
                model.prior_mean,
                model.prior_sd,
                model.drift_sd,
                np.arange(self.subjects) * (rule.subjects > 1),
            ]
        )
        _, first, kind = np.unique(parameters, axis=0, return_index=True, return_inverse=True)
        grids = [Bins(rule, model, subject, layout, bins) for subject in first]
        self.grids = [grids[index] for index in kind]
        self.weights = [[list(grid.fresh) for _ in layout.outcomes] for grid in self.grids]

    def adopt(self, learner: Hypothesis) -> None:
        raise InputError(
            "a grid is laid out for one set of parameters, so a phase cannot change them. "
            "Leave out learner.inference."
        )

    @staticmethod
    def _once(
        known: dict[Any, Any],
        method: Callable[..., Any],
        weights: list[Weight],
        cues: tuple[int, ...],
        *more: float,
    ) -> Any:
        """Call a `Bins` method, unless another subject has just done so from the same state."""
        key = (cues, more, *(weights[other] for cue in cues for other in weights[cue].cluster.cues))
        if key not in known:
            known[key] = method(weights, cues, *more)
        return known[key]

    def predict(self, trial: Presentation) -> Array:
        known: dict[Any, Any] = {}
        return np.array(
            [
                [
                    self._once(known, grid.predict, weights, self.layout.compounds[shown])
                    for weights in lanes
                ]
                for grid, lanes, shown in zip(self.grids, self.weights, trial.display, strict=True)
            ]
        )

    def learn(self, trial: Presentation) -> Array:
        known: dict[Any, Any] = {}
        log_evidence = np.zeros(self.subjects)
        for subject in np.flatnonzero(trial.learns):
            cues = self.layout.compounds[trial.display[subject]]
            update = self.grids[subject].update
            for weights, outcome in zip(self.weights[subject], trial.outcome[subject], strict=True):
                for cue in range(len(weights)) if self.drifts_all else cues:
                    weights[cue] = Weight(weights[cue].cluster, weights[cue].owed + 1)
                cluster, evidence = self._once(known, update, weights, cues, outcome)
                log_evidence[subject] += evidence
                for cue in cluster.cues:
                    weights[cue] = Weight(cluster, 0)
        return log_evidence

    def moments(self) -> Array:
        known: dict[Any, Any] = {}
        moments = [
            [
                [self._once(known, grid.moments, weights, (cue,)) for cue in range(len(weights))]
                for weights in lanes
            ]
            for grid, lanes in zip(self.grids, self.weights, strict=True)
        ]
        return np.moveaxis(np.array(moments), -1, 1)
