"""The primitive of every fit: a log likelihood for each set of parameters and each subject."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuelab.analysis.fitting.free import BIAS_SD, NOISE_SD, Free
from cuelab.analysis.fitting.histories import Histories
from cuelab.analysis.fitting.predictions import Predictions, Predictor, Values, as_run
from cuelab.analysis.fitting.sample import Sample
from cuelab.analysis.fitting.scoring import ExactScoring, Moments, Nodes, NormalScoring, Scoring
from cuelab.analysis.fitting.surface import IMPOSSIBLE
from cuelab.environments.study import Study
from cuelab.environments.tasks import Task
from cuelab.environments.visit import situated
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, listing

LEVEL = "level"  # in place of a learner's parameters: one prediction for every trial
NUMBERS_AT_ONCE = 400_000
FEW_NODES, MANY_NODES, MOST_NODES = 3, 15, 101
FEWEST_REPLICATES, MANY_REPLICATES, MOST_REPLICATES = 4, 256, 1024

# By group and then path, each value as `[set, cluster]`, or as `[set, 1]` if all share it.
ValuesByGroup = dict[str, dict[str, Array]]


class Precision(NamedTuple):
    """How finely a likelihood is worked out."""

    replicates: int  # in a group, over all of its histories
    nodes: int
    scatter: float  # the variance of the responses about the model, for least squares


class _Group:
    """One group's part of a likelihood."""

    def __init__(self, predictor: Predictor, scoring: Scoring, nodes: Nodes) -> None:
        self.predictor = predictor
        self.histories = predictor.histories
        self.scoring = scoring
        self.nodes = nodes

    def _own(self, values: Values, owner: str) -> dict[str, Array]:
        """The `values` of the learner or of the task, by history in place of cluster."""
        own = {path: value for path, value in values.items() if path.startswith(owner)}
        for path, value in own.items():
            if value.shape[1] > 1:
                own[path] = value[:, self.histories.cluster]
        return own

    def _predict(self, values: Values, sets: int) -> Predictions:
        if LEVEL not in values:
            return self.predictor(self._own(values, "learner."), sets)
        zero = np.zeros((sets, len(self.histories.history), len(self.histories.schedule.outcomes)))
        return Predictions(zero + values[LEVEL][..., None], zero, zero)

    def _task(self, values: Values, points: Array, before: Array) -> Task:
        """The task, with a row for each set and point."""
        histories, study = self.histories, self.predictor.study
        sets = len(before) // len(points)
        stated = dict(study.treatments.get(self.predictor.group, {}).items())
        changes: dict[str, object] = {p: v for p, v in stated.items() if p.startswith("task.")}
        for path, value in self._own(values, "task.").items():
            if value.shape[1] > 1:
                changes[path] = value[:, histories.history[points]].ravel()
            else:
                changes[path] = np.repeat(value, len(points))
        kind = np.tile(histories.kind[points], sets)
        changes = _with_treatments(changes, study.suited_task, histories, kind)
        task = study.suited_task.changed({p.removeprefix("task."): v for p, v in changes.items()})
        return situated(task, histories.schedule, kind[:, None], before)

    def responding(self, values: Values, sets: int, points: Array) -> Iterator[tuple[Task, Array]]:
        """For a few sets at a time: the task, and the predictions at some `points`.

        Predictions are `[set and point, node, outcome]`.
        """
        outcomes = len(self.histories.schedule.outcomes)
        size = max(len(self.histories.answers), len(points) * outcomes)
        step = max(1, NUMBERS_AT_ONCE // (size * len(self.nodes.weights)))
        # The learner takes more sets at a time than the task, because its runs have a fixed cost.
        for many in _chunks(sets, max(step, 4 * NUMBERS_AT_ONCE // size)):
            theirs = {path: value[many] for path, value in values.items()}
            predictions = self._predict(theirs, many.stop - many.start)
            for few in _chunks(len(predictions.mean), step):
                mean, sd, before = (
                    each[few].take(points, axis=1).reshape(-1, 1, outcomes) for each in predictions
                )
                own = {path: value[few] for path, value in theirs.items()}
                task = self._task(own, points, before)
                if len(self.nodes.weights) > 1:
                    bias = np.reshape(task.bias_sd, (-1, 1, 1))
                    mean = mean + np.sqrt(sd**2 + bias**2) * self.nodes.deviates
                yield task, mean

    def terms(self, values: Values, sets: int) -> Array:
        """`[set, term]`."""
        parts = []
        with np.errstate(all="ignore"):
            for task, prediction in self.responding(values, sets, self.scoring.points):
                parts.append(self.scoring.terms(task, prediction))
        return np.asarray(np.fmax(np.concatenate(parts), IMPOSSIBLE))

    def moments(self, values: Values, sets: int) -> Array:
        """`[moment, set, answer]`."""
        answers = self.histories.answers
        measure, outcome = answers["measure"].to_numpy(), answers["outcome"].to_numpy()
        parts = []
        for task, prediction in self.responding(values, sets, np.arange(len(self.histories.kind))):
            moments = Moments.of(task, prediction, self.nodes, self.histories)
            parts.append(np.array(moments)[:, :, measure, outcome])
        return np.concatenate(parts, axis=1)


def _chunks(count: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _with_treatments(
    changes: dict[str, object], task: Task, histories: Histories, kind: Array
) -> dict[str, object]:
    """`changes` to a `task`, and those that phases make on trials of the types `kind`."""
    changes = dict(changes)
    for index, (phase, _) in enumerate(histories.schedule.types):
        for path, value in phase.treatment:
            if path.startswith("task."):
                usual = changes.get(path, getattr(task, path.removeprefix("task.")))
                changes[path] = np.where(kind == index, value, np.asarray(usual))
    return changes


def _check_stimuli(study: Study) -> None:
    """Data give each cue's role, and not the stimulus that played it."""
    stimuli = {name for names in study.counterbalance.values() for name in names}
    named = set(study.learner.named_cues())
    for path in set(study.spread).union(*study.treatments.values()):
        named.add(path.rpartition(".")[2])
    if stimuli & named:
        raise InputError(
            f"the study gives {listing(sorted(stimuli & named))} parameters of their own, and a "
            "fit cannot tell which column of [counterbalance] each subject had. Remove those "
            "parameters, or make each column a group whose cues are the stimuli themselves."
        )


class Likelihood:
    """How likely each subject's responses are, under many sets of parameters at once.

    Parameters
    ----------
    study : Study
        The design, the learner and the task.
    sample : Sample
        The responses.
    free : list of Free
        The parameters that will be given values.
    seed : int
        For the orders, outcomes and particles that the data leave unknown.
    cluster : array, optional
        `[person]`: those with the same number will be given the same values. By default, all.
    precision : Precision, optional
        By default it is rough, for a first search.

    Attributes
    ----------
    person : array
        `[term]`: whose it is.
    has_noise : bool
        Whether responses may stray from the model's. If not, the terms are only sums of squares.
    sampled : bool
        Whether the learner draws random numbers, which makes the likelihood rough.
    """

    def __init__(
        self,
        study: Study,
        sample: Sample,
        free: Sequence[Free],
        seed: int,
        *,
        cluster: Array | None = None,
        precision: Precision | None = None,
    ) -> None:
        _check_stimuli(study)
        self.study, self.sample, self.free, self.seed = study, sample, free, seed
        self.cluster = np.zeros(len(sample.people), int) if cluster is None else cluster
        for path in (*study.spread, *(each.path for each in free)):
            learner = study.learner.varying(path.removeprefix("learner."))
            if learner is not study.learner:
                study = attrs.evolve(study, learner=learner)
        study = as_run(study)
        self.sampled = study.learner.sampled
        self.stochastic = study.learner.stochastic
        rough = Precision(
            MANY_REPLICATES // 4 if self.stochastic else FEWEST_REPLICATES, FEW_NODES, 0
        )
        self.precision = precision or rough._replace(scatter=sample.given["response"].var(ddof=0))

        stated = {each.path for each in free}.union(*study.treatments.values())
        noisy = NOISE_SD in stated or bool(study.task.noise_sd)
        self.biased = BIAS_SD in stated or bool(study.task.bias_sd)
        self.has_noise = noisy or self.biased or bool(study.task.chance)
        single = (sample.given[["trials", "n"]] == 1).all(axis=None)
        censored = single and noisy and not (self.biased or study.task.chance)
        self.exact = bool(censored or (sample.discrete and not noisy))

        self.groups = {group: self._group(study, group) for group in sample.answers}
        person = np.concatenate([group.scoring.person for group in self.groups.values()])
        self._order = person.argsort(kind="stable")
        self.person = person[self._order]

    def _group(self, study: Study, group: str) -> _Group:
        schedule = study.environment(group).schedule
        histories = Histories.of(self.sample.answers[group], schedule, self.cluster)
        replicates = 1
        unknown = self.sampled or not histories.are_complete
        if unknown and self.precision.replicates > 1:
            replicates = max(FEWEST_REPLICATES, -(-self.precision.replicates // len(histories)))
        count = self.precision.nodes if replicates > 1 else 1
        nodes = Nodes.of(MANY_NODES if self.biased else count, len(schedule.outcomes))
        scoring: Scoring
        if self.exact:
            scoring = ExactScoring(histories, nodes)
        else:
            scatter = None if self.has_noise else self.precision.scatter
            scoring = NormalScoring(histories, nodes, scatter)
        return _Group(Predictor(study, group, histories, replicates, self.seed), scoring, nodes)

    def uses(self, path: str) -> bool:
        """Whether the parameter at `path` is still there, once needless rules are dropped."""
        try:
            next(iter(self.groups.values())).predictor.study.parameter(path)
        except InputError:
            return False
        return True

    def terms(self, values: ValuesByGroup, sets: int) -> Array:
        """`[set, term]`: the independent terms of the log likelihood, under `sets` of `values`."""
        parts = [group.terms(values[name], sets) for name, group in self.groups.items()]
        return np.hstack(parts)[:, self._order]

    def moments(self, values: ValuesByGroup, sets: int) -> Moments:
        """`[set, answer]`: what the model expects of each answer, under `sets` of `values`."""
        parts = [group.moments(values[name], sets) for name, group in self.groups.items()]
        return Moments(*np.concatenate(parts, axis=2))

    def needed(self, values: ValuesByGroup, sets: int) -> Precision:
        """The precision that likely `sets` of `values` call for. The first is the best.

        Replicates should add under a tenth to the variance of a group's mean, and they need more
        nodes the more of the responses' scatter they explain.
        """
        given = self.sample.given
        mean, between, _ = self.moments(values, sets)
        weight = (given["n"] * given["trials"]).to_numpy()
        errors = (given["response"].to_numpy() - mean[0]) ** 2
        shaping = sum(each.shapes_means for each in self.free)
        scatter = float(weight @ errors / max(len(errors) - shaping, 1))
        if self.biased:
            unbiased = {name: own | {BIAS_SD: np.zeros((sets, 1))} for name, own in values.items()}
            between = self.moments(unbiased, sets).between
        share = float(np.nanmax(between.mean(axis=1)) / max(errors.mean(), 1e-300))

        if share < 1e-9:
            return Precision(1, 1, scatter)
        people = max(self.sample.sizes.values())
        wanted = MANY_REPLICATES if self.stochastic else 10 * min(share, 1) * people
        most = MANY_REPLICATES if self.sampled else MOST_REPLICATES
        replicates = int(np.clip(wanted, FEWEST_REPLICATES, most))

        # Nodes that lie further apart than the noise would make the exact likelihood bumpy.
        beside_noise = share / max(1 - share, 0.1) * (2 * given["repeat"].mean() + 1)
        nodes = MANY_NODES
        if beside_noise < 0.2:
            nodes = 1 if beside_noise < 0.03 else FEW_NODES
        elif beside_noise > 0.5 and self.exact:
            nodes = int(np.clip(NUMBERS_AT_ONCE // 4 // len(given), MANY_NODES, MOST_NODES))
        return Precision(replicates, nodes, scatter)
