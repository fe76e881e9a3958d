"""One learner against one set of data: its predictions for many parameter sets at once."""

from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from cuelab.analysis.fitting.data import Answer
from cuelab.analysis.fitting.likelihood import ChoiceLikelihood, Likelihood, Moments
from cuelab.analysis.fitting.scoring import descend
from cuelab.analysis.fitting.space import NOISE, Free, with_estimates
from cuelab.analysis.fitting.twins import Twins, make_twins
from cuelab.environments.cohort import BATCH_BYTES
from cuelab.environments.driver import Driver
from cuelab.environments.individuals import Individuals
from cuelab.environments.limits import check_memory
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice
from cuelab.environments.visit import situated
from cuelab.learners.learner import Runaway
from cuelab.learners.streams import Array, Stream

Subjects = Mapping[tuple[str, str], list[Answer]]

FEW, MANY = 32, 256  # twins in a group: to search with, and for a final estimate or a spread
SCOUTS = 128  # parameter sets tried all over the space
STARTS = 4  # the best of which start a local search
BIAS_NODES = 15
MEAN_KEYS = ["group", "phase", "cues", "outcome", "occurrence"]


def _one_rule(study: Study) -> Study:
    if study.evidence_phases:
        return study
    return attrs.evolve(study, learner=study.learner.without_evidence())


def _bias_nodes(outcomes: int) -> Array:
    """`[node, outcome]`: normal quantiles with variance 1, in another order for each outcome."""
    nodes = ndtri((np.arange(BIAS_NODES) + 0.5) / BIAS_NODES)
    orders = np.random.default_rng(0).permuted(np.tile(nodes, (outcomes, 1)), axis=1)
    return np.asarray(orders.T / nodes.std())


def _all_answers(groups: list[Twins], outcomes: int) -> pd.DataFrame:
    """Every response, with its subject and its cell numbered across the groups."""
    tables, before = [], 0
    for twins in groups:
        cell = (twins.answers["point"] + before) * outcomes + twins.answers["outcome"]
        tables.append(twins.answers.assign(group=twins.group, cell=cell))
        before += len(twins.twin)
    table = pd.concat(tables, ignore_index=True)
    return table.assign(subject=table.groupby(["group", "subject"], sort=False).ngroup())


class Problem:
    """Parameter sets are rows of places from 0 to 1. All share their random numbers."""

    def __init__(
        self, study: Study, subjects: Subjects, free: list[Free], seed: int, count: int = FEW
    ) -> None:
        paths = [each.path for each in free]
        spreads = {each.path: each.start for each in free if each.path.startswith("spread.")}
        for path in paths:
            learner = study.learner.varying(path.removeprefix("learner."))
            study = attrs.evolve(study, learner=learner)
        self.study = study = _one_rule(with_estimates(study, spreads))
        self.free, self.seed = free, seed
        self.learning = np.array(["learner." in path for path in paths], bool)
        biased = study.task.bias_sd or NOISE[1] in paths
        self.bias = _bias_nodes(len(study.outcomes)) if biased else np.zeros((1, 1))

        # Particles make the surface rough, so its slopes are then measured over a longer step.
        sampled = study.learner.sampled
        self.steps = np.where(self.learning & sampled, 0.03, 1e-3)
        self.steps[[each.whole for each in free]] = 0.1

        groups: dict[str, dict[str, list[Answer]]] = {}
        for (group, name), answers in subjects.items():
            groups.setdefault(group, {})[name] = answers
        count = MANY if spreads or "learner.particles" in paths else count
        vary = sampled or bool(study.spread)
        self.twins = [
            make_twins(study, g, real, seed, count, vary=vary) for g, real in groups.items()
        ]
        self.answers = _all_answers(self.twins, len(study.outcomes))
        by_unit = self.answers.groupby(["subject", "cell"])["response"]
        squares = by_unit.var(ddof=0) * by_unit.size()
        self.units = by_unit.agg(n="size", mean="mean").assign(squares=squares).reset_index()

    def likelihood(self, times: Array | None = None) -> Likelihood:
        if isinstance(self.study.task, Choice):
            return ChoiceLikelihood(self.units, 1 / self.answers["outcome"].nunique(), times)
        return Likelihood(self.units, 1e-8 * (np.ptp(self.answers["response"]) or 1) ** 2, times)

    def _individuals(self, twins: Twins, places: Array) -> Individuals:
        stream = Stream(np.tile(twins.stream.keys, len(places)))
        numbers = np.tile(1 + np.arange(len(twins.stream.keys)), len(places))
        given = {
            f.path: np.repeat(f.value(places[:, i]), len(twins.stream.keys))
            for i, f in enumerate(self.free)
        }
        return self.study.individuals(twins.group, stream, numbers, given)

    def _predictions(self, twins: Twins, places: Array) -> Array:
        """`[set, 2, twin, trial, outcome]`, for the trial and its context. NaN if it runs away."""
        individuals = self._individuals(twins, places)
        learner, stream, schedule = individuals.learner(), individuals.stream, twins.replay.schedule
        layout = learner.layout(schedule.displays, schedule.outcomes)
        shape = (len(places), *twins.replay.value.shape)
        memory = check_memory(learner.cost(layout)) + 100 * shape[2]
        if len(places) == 1 or memory * len(stream.keys) < 4 * BATCH_BYTES:
            visit = twins.replay.visit(stream)
            measured = np.tile(twins.measured, (len(places), 1))
            try:
                belief = learner.new_belief(layout, stream.child("inference"))
                Driver(visit, belief, individuals, self.study.suited_task, measured).run()
                return np.stack([visit.prediction.reshape(shape), visit.before.reshape(shape)], 1)
            except Runaway:
                if len(places) == 1:
                    return np.full((1, 2, *shape[1:]), np.nan)
        return np.concatenate(
            [self._predictions(twins, half) for half in np.array_split(places, 2)]
        )

    def _group_moments(self, twins: Twins, places: Array) -> Array:
        # Sets that differ only in the task share one run of the learner.
        _, first, same = np.unique(
            places * self.learning, axis=0, return_index=True, return_inverse=True
        )
        sets, replicates = len(places), twins.twin.shape[1]
        both = self._predictions(twins, places[first])[:, :, twins.twin, twins.position][same]
        prediction, before = both[:, 0], both[:, 1]
        task = self._individuals(twins, places).task(self.study.suited_task)
        # A task takes one row for each value of its parameters: here, each set, point and twin.
        rows = (np.arange(sets)[:, None, None] * len(twins.stream.keys) + twins.twin).ravel()
        kind = np.tile(twins.replay.kind[twins.twin, twins.position].ravel(), sets)[:, None]
        before = before.reshape(len(rows), 1, -1)
        task = situated(task.of_subjects(rows), twins.replay.schedule, kind, before)
        bias = np.reshape(task.bias_sd, (-1, 1, 1)) * self.bias
        shape = (sets, len(twins.twin), replicates * len(self.bias), -1)
        mean, variance = task.moments(prediction.reshape(len(rows), 1, -1) + bias)
        mean, variance = mean.reshape(shape), variance.reshape(shape)
        return np.reshape(
            [mean.mean(axis=2), mean.var(axis=2), variance.mean(axis=2)], (3, sets, -1)
        )

    def moments(self, places: Array) -> Moments:
        size = max(twins.twin.size for twins in self.twins) * len(self.bias)
        parts = np.array_split(places, min(len(places), 1 + len(places) * size // 500_000))
        found = [
            np.concatenate([self._group_moments(twins, part) for twins in self.twins], axis=2)
            for part in parts
        ]
        return Moments(*np.concatenate(found, axis=1))

    def refine(
        self, start: Array, times: Array | None = None, most: int = 20
    ) -> tuple[Array, float]:
        """The optimum nearest to `start`, and its deviance."""
        likelihood = self.likelihood(times)
        if not self.free:
            return start, float(likelihood(self.moments(start[None])).deviance[0])
        return descend(lambda places: likelihood(self.moments(places)), start, self.steps, most)

    def _scouts(self, likelihood: Likelihood) -> Array:
        """The study's own values, then sets spread over the space, all with a likely noise."""
        scouts = qmc.Sobol(len(self.free), rng=self.seed).random(SCOUTS)
        scouts[0] = [each.place(each.start) for each in self.free]
        within = likelihood.squares / max(likelihood.repeats.sum(), 1)
        noise = within**0.5 or self.answers["response"].std(ddof=0) / 2
        for index, each in enumerate(self.free):
            if each.path in NOISE:
                scouts[:, index] = each.place(noise if each.path == NOISE[0] else 0.15)
        return np.asarray(scouts)

    def solve(self) -> list[tuple[Array, float]]:
        """Local optima and their deviances, best first."""
        if not self.free:
            return [self.refine(np.zeros(0))]
        likelihood = self.likelihood()
        scouts = self._scouts(likelihood)
        errors = self.moments(scouts).mean[:, likelihood.cell] - likelihood.mean
        starts = dict.fromkeys([*np.argsort(errors**2 @ likelihood.count)[:STARTS], 0])
        optima = [self.refine(scouts[start], most=60) for start in starts]
        return sorted(optima, key=lambda optimum: optimum[1])

    def values(self, places: Array) -> dict[str, float]:
        return {
            each.path: each.value(place).item()
            for each, place in zip(self.free, places, strict=True)
        }

    def resample(self, places: Array, number: int) -> dict[str, float]:
        """Refit one bootstrap sample of each group's subjects."""
        rng = np.random.default_rng([self.seed, number])
        members = self.answers.groupby("group", sort=False)["subject"].unique()
        drawn = np.concatenate([rng.choice(group, len(group)) for group in members])
        return self.values(self.refine(places, np.bincount(drawn, minlength=len(drawn)))[0])

    def means(self, places: Array) -> pd.DataFrame:
        """Each subject's mean response beside the model's. A test phase has occurrence 0."""
        answers = self.answers.assign(
            model=self.moments(places[None]).mean[0][self.answers["cell"]],
            outcome=np.array(self.study.outcomes)[self.answers["outcome"]],
        )
        keys = [*MEAN_KEYS, "subject"]
        return answers.groupby(keys, sort=False)[["response", "model"]].mean().reset_index()
