"""A pool of simulated subjects, whose learning stands in for that of many cohorts.

Learning is dear and answering is cheap. So the learner runs once for each member of a pool, and
a simulated participant is a member's predictions with response noise, bias and task parameters
of their own.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from cuelab.analysis.statistics.cells import probe_cells
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.environments.batch import Batch
from cuelab.environments.cohort import run_cohort
from cuelab.environments.limits import work_of
from cuelab.environments.study import Study
from cuelab.environments.threads import stop_if_cancelled
from cuelab.environments.visit import respond
from cuelab.learners.streams import Array, Stream

FEWEST_ALIKE = 16  # members, where all meet the same trials and differ only by Monte Carlo error
FEWEST = 128  # otherwise: enough to meet a kind of subject that comes up one time in 30
ANSWERS_AT_ONCE = 500_000
REPEATS = 16  # answers from each member, behind the pool's error
RESAMPLES = 200


def all_alike(study: Study) -> bool:
    """Whether a group's subjects all have the same learner and the same training trials."""
    if study.learner.stochastic or any(path.startswith("learner.") for path in study.spread):
        return False
    for protocol in study.protocols.values():
        for phase in protocol.phases:
            taught = [trial for trial in phase.trials if not trial.is_probe]
            if any(trial.probability < 1 for trial in taught):
                return False
            fixed_order = (phase.order or study.order) in ("listed", "alternating")
            if taught and len(phase.trials) > 1 and not fixed_order:
                return False
    return True


def work_for_one(study: Study) -> float:
    """Roughly the nanoseconds that the learner takes for one subject in every group."""
    return work_of([Batch.of(study, group, 0, range(1)) for group in study.groups])


def pool_size(study: Study, work: float, most: int) -> int:
    """As many members as `work` nanoseconds allow, up to `most`, but never too few to trust."""
    fewest = FEWEST_ALIKE if all_alike(study) else FEWEST
    return max(fewest, min(most, int(work / work_for_one(study))))


@attrs.frozen(eq=False)
class Pool:
    """One group's members, on the trials that enter a contrast."""

    study: Study
    group: str
    occasions: Array  # [trial]
    weights: Array  # [trial, outcome]: of each response in a score
    predictions: Array  # [member, 2, trial, outcome]: for the trial, and for its context alone

    @classmethod
    def empty(cls, study: Study, contrast: Contrast, group: str) -> Self:
        """A pool with no members yet, for one `group` of a `contrast`."""
        schedule = study.environment(group).schedule
        cells, probe_of_type = probe_cells(schedule, group)
        by_cell = [contrast.weights[group].get(cell, 0.0) for cell in cells]
        by_probe = np.reshape(by_cell, (-1, len(study.outcomes)))
        probe = probe_of_type[schedule.type]
        occasions = np.flatnonzero(np.isin(probe, np.flatnonzero(by_probe.any(axis=1))))
        probe = probe[occasions]
        weights = by_probe[probe] / np.bincount(probe)[probe, None]  # repeats are averaged
        return cls(study, group, occasions, weights, np.empty((0, 2, *weights.shape)))

    def __len__(self) -> int:
        return len(self.predictions)

    def learn(self, seed: int, members: range) -> Array:
        """Run the learner for `members`, counted from 0, and return their predictions."""
        study = self.study
        batch = Batch.of(study, self.group, seed, members)
        arrays = run_cohort([batch], threads=1)[0].arrays
        both = np.stack([arrays.prediction / study.learner.outcome_unit, arrays.before], axis=1)
        # Each member met the trials in an order of their own.
        met = arrays.occasion
        wanted = met.argsort(axis=1)[:, np.searchsorted(np.sort(met[0]), self.occasions)]
        return np.take_along_axis(both, wanted[:, None, :, None], axis=2)

    def with_members(self, predictions: Sequence[Array]) -> Self:
        """This pool and more members, whose `predictions` came from `learn`."""
        return attrs.evolve(self, predictions=np.concatenate([self.predictions, *predictions]))

    def participants(self, seed: int, numbers: Array) -> Stream:
        """The random numbers of this group's simulated participants."""
        return Stream.of_subjects(seed, self.group, numbers).child("participant")

    def scores(self, members: Array, participants: Stream) -> Array:
        """The scores of `participants`, each of whom has learned what one of `members` did."""
        study = self.study
        schedule = study.environment(self.group).schedule
        scores = np.empty(len(members))
        step = max(1, ANSWERS_AT_ONCE // self.weights.size)
        for start in range(0, len(members), step):
            stop_if_cancelled()
            part = slice(start, start + step)
            stream = Stream(participants.keys[part])
            task = study.individuals(self.group, stream, members[part] + 1).task(study.suited_task)
            prediction, before = self.predictions[members[part]].swapaxes(0, 1)
            occasions = np.broadcast_to(self.occasions, prediction.shape[:2])
            responses = respond(task, schedule, stream, occasions, prediction, before)
            scores[part] = np.einsum("sto,to->s", responses, self.weights)
        return scores

    def sample(self, participants: Stream) -> Array:
        """The scores of `participants`, each of whom is like a member chosen at random."""
        members = participants.child("member").uniform() * len(self)
        return self.scores(members.astype(int), participants)

    def census(self, seed: int, answers: int) -> Array:
        """`[repeat, member]`: about `answers` scores, from every member equally often."""
        repeats = max(2, answers // len(self))
        numbers = np.arange(repeats * len(self))
        participants = self.participants(seed, numbers).child("census")
        return self.scores(numbers % len(self), participants).reshape(repeats, -1)

    def profile(self, seed: int) -> Array:
        """`[repeat, member]`: scores on shared noise, so members differ only by their learning."""
        repeat, member = np.indices((REPEATS, len(self))).reshape(2, -1)
        return self.scores(member, self.participants(seed, repeat)).reshape(REPEATS, -1)


class Effect(NamedTuple):
    """A contrast in the population that some pools stand for.

    Its size is in units of `sd`, such that with n subjects a group the test has a noncentrality
    of size × √n.
    """

    means: Array  # of each group's scores
    sd: float  # between subjects
    size: float
    pool_error: float  # the standard error of `size` that comes of having only these members
    error: float  # the same, with that of averaging over a finite number of answers


def _departures(means: Array, *, between: bool) -> Array:
    """How `means[group, …]` depart from the null hypothesis, as a vector along the first axis."""
    if between:
        return np.asarray(means - means.mean(axis=0))
    return np.asarray(means.sum(axis=0, keepdims=True) / np.sqrt(len(means)))


def _sd(means: Array, variances: Array, *, between: bool) -> Array:
    """The SD that a test meets. If it pools the groups, their differences are part of it."""
    variance = variances.mean(axis=0)
    if not between:
        variance = variance + means.var(axis=0)
    return np.asarray(np.sqrt(np.maximum(variance, 1e-18)))


def _bootstrap_error(
    pools: Sequence[Pool], seed: int, scale: float, *, between: bool, stated: bool
) -> float:
    """How far the effect moves when the members are resampled, in units of the SD `scale`."""
    rng = np.random.default_rng(seed)
    means = np.empty((len(pools), RESAMPLES))
    variances = np.empty_like(means)
    for group, pool in enumerate(pools):
        scores = pool.profile(seed)
        member_mean, member_variance = scores.mean(axis=0), scores.var(axis=0)
        for resample in range(RESAMPLES):
            chosen = rng.integers(len(pool), size=len(pool))
            means[group, resample] = member_mean[chosen].mean()
            variances[group, resample] = member_mean[chosen].var() + member_variance[chosen].mean()
    sizes = _departures(means, between=between) / scale
    if not stated:  # other members would give another SD too
        sd = _sd(means, variances, between=between)
        sizes *= 1 - (sd - sd.mean()) / scale  # scale / sd, to first order
    return float(np.sqrt(sizes.var(axis=1).sum()))


def effect_in(
    pools: Sequence[Pool], seed: int, answers: int, *, between: bool, sd: float | None
) -> Effect:
    """The effect that `pools` show, and its Monte Carlo error.

    Parameters
    ----------
    pools
        One for each group of the contrast.
    seed
        For the response noise.
    answers
        How many scores to average in each group.
    between
        Whether the contrast compares the groups. Otherwise it pools them.
    sd
        The SD between subjects, if it is known from elsewhere.
    """
    scores = [pool.census(seed, answers) for pool in pools]
    means = np.array([each.mean() for each in scores])
    stated = sd is not None
    if sd is None:
        sd = float(_sd(means, np.array([each.var() for each in scores]), between=between))
    size = float(np.linalg.norm(_departures(means, between=between))) / sd

    pool_error = _bootstrap_error(pools, seed, sd, between=between, stated=stated)
    noise = np.mean([each.var(axis=0, ddof=1).mean() / each.size for each in scores])
    directions = len(pools) - 1 if between else 1
    error = float(np.sqrt(pool_error**2 + directions * noise / sd**2))
    return Effect(means, sd, size, pool_error, error)
