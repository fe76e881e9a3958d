"""A pool of simulated subjects, whose learning stands in for that of many cohorts.

Learning is dear and answering is cheap. So the learner runs once for each member of a pool, and
a simulated participant is a member's predictions with response noise, bias and task parameters
of their own. Under a criterion, a subject's answers decide its training, so there a participant
keeps the member's answers too.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import attrs
import numpy as np

from cuelab.analysis.statistics.cells import Cells, Totals
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.factorial import AnovaEffect
from cuelab.environments.batch import Batch
from cuelab.environments.cohort import run_cohort
from cuelab.environments.limits import load_of
from cuelab.environments.study import Study
from cuelab.environments.threads import stop_if_cancelled
from cuelab.environments.visit import respond
from cuelab.learners.streams import Array, Stream
from cuelab.protocols.errors import InputError

Hypothesis: TypeAlias = Contrast | AnovaEffect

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
            if phase.until is not None:
                return False
            taught = [trial for trial in phase.trials if not trial.is_probe]
            if any(trial.probability < 1 for trial in taught):
                return False
            fixed_order = (phase.order or study.order) in ("listed", "alternating")
            if taught and len(phase.trials) > 1 and not fixed_order:
                return False
    return True


def work_for_one(study: Study) -> float:
    """Roughly the nanoseconds that the learner takes for one subject in every group."""
    batches = [Batch.of(study, group, 0, range(1)) for group in study.groups]
    return sum(load_of(batch, "responses").work for batch in batches)


def pool_size(study: Study, work: float, most: int) -> int:
    """As many members as `work` nanoseconds allow, up to `most`, but never too few to trust."""
    fewest = FEWEST_ALIKE if all_alike(study) else FEWEST
    return balanced(study, max(fewest, min(most, int(work / work_for_one(study)))))


def _versions(study: Study) -> int:
    """How many ways of counterbalancing the subjects take in turn."""
    return max(map(len, study.counterbalance.values()), default=1)


def balanced(study: Study, size: int) -> int:
    """`size`, raised until every way of counterbalancing has as many subjects."""
    return size + -size % _versions(study)


def _like(study: Study, places: Array, members: int, uniform: Array) -> Array:
    """Random members, each counterbalanced as the subject in that one of `places` is."""
    versions = _versions(study)
    return np.asarray((uniform * (members // versions)).astype(int) * versions + places % versions)


@attrs.frozen(eq=False)
class Pool:
    """One group's members, on the trials that enter a hypothesis.

    A score is one number for a contrast. For an effect of an ANOVA it has one more axis.
    """

    study: Study
    group: str
    hypothesis: Hypothesis
    cells: Cells
    occasions: Array  # [trial]
    # [member, 4, trial, outcome]: the prediction, the same for the context alone, the member's
    # own response, and the session, which is 0 for a trial that did not happen.
    predictions: Array

    @classmethod
    def empty(cls, study: Study, hypothesis: Hypothesis, group: str) -> Self:
        """A pool with no members yet, for one `group` of a `hypothesis`."""
        schedule = study.environment(group).schedule
        cells = Cells(schedule, group)
        row = cells.row_of_type[schedule.type]
        any_session = np.zeros(len(schedule), bool)
        for shuffle in schedule.shuffles:
            any_session[shuffle.where] = shuffle.mixes_sessions
        wanted = np.zeros(len(schedule), bool)
        for cell in hypothesis.weights[group]:
            in_session = any_session | (cell.session is None) | (schedule.session == cell.session)
            wanted |= (row == cells.row(cell)) & in_session
        occasions = np.flatnonzero(wanted)
        nobody = np.empty((0, 4, len(occasions), len(study.outcomes)))
        return cls(study, group, hypothesis, cells, occasions, nobody)

    def __len__(self) -> int:
        return len(self.predictions)

    def learn(self, seed: int, members: range) -> Array:
        """Run the learner for `members`, counted from 0, and return their predictions."""
        schedule = self.cells.schedule
        batch = Batch.of(self.study, self.group, seed, members)
        is_test = schedule.tests[schedule.type[self.occasions]]
        learned = np.empty((len(members), *self.predictions.shape[1:]))
        for detail, wanted in (("responses", is_test), ("trials", ~is_test)):
            if not wanted.any():
                continue
            arrays = run_cohort([batch], detail, threads=1)[0].arrays
            prediction = arrays.prediction / self.study.learner.outcome_unit
            session = (arrays.session * arrays.happened)[..., None]
            parts = np.broadcast_arrays(prediction, arrays.before, arrays.response, session)
            # Each member met the trials in an order of their own.
            met = arrays.occasion
            at = met.argsort(axis=1)[:, np.searchsorted(np.sort(met[0]), self.occasions[wanted])]
            learned[:, :, wanted] = np.take_along_axis(np.stack(parts, 1), at[:, None, :, None], 2)
        return learned

    def with_members(self, predictions: Sequence[Array]) -> Self:
        """This pool and more members, whose `predictions` came from `learn`."""
        return attrs.evolve(self, predictions=np.concatenate([self.predictions, *predictions]))

    def participants(self, seed: int, numbers: Array) -> Stream:
        """The random numbers of this group's simulated participants."""
        return Stream.of_subjects(seed, self.group, numbers).child("participant")

    def _responses(self, members: Array, stream: Stream) -> Array:
        """`[participant, trial, outcome]`, under the task as each phase's treatment leaves it."""
        schedule = self.cells.schedule
        if schedule.criterion_phases:
            return np.asarray(self.predictions[members, 2])
        individuals = self.study.individuals(self.group, stream, members + 1)
        prediction, before = self.predictions[members, :2].swapaxes(0, 1)
        treatments = [schedule.types[kind][0].treatment for kind in schedule.type[self.occasions]]
        responses = np.empty(prediction.shape)
        for treatment in set(treatments):
            under = np.array([each == treatment for each in treatments])
            task = individuals.task(self.study.suited_task, treatment)
            occasions = np.broadcast_to(self.occasions[under], (len(members), under.sum()))
            given = (occasions, prediction[:, under], before[:, under])
            responses[:, under] = respond(task, schedule, stream, *given)
        return responses

    def scores(self, members: Array, participants: Stream) -> Array:
        """The scores of `participants`, each of whom has learned what one of `members` did."""
        weights = self.hypothesis.weights[self.group]
        kinds = self.cells.schedule.type[self.occasions]
        scores = []
        step = max(1, ANSWERS_AT_ONCE // self.predictions[0, 0].size)
        for start in range(0, len(members), step):
            stop_if_cancelled()
            part = slice(start, start + step)
            responses = self._responses(members[part], Stream(participants.keys[part]))
            session = self.predictions[members[part], 3, :, 0].astype(int)
            totals = Totals(self.cells, kinds[None], session, responses)
            means = np.column_stack([totals.mean(cell) for cell in weights])
            if np.isnan(means).any():
                raise InputError(
                    f"'{self.hypothesis.text}' names a block that some subjects never have, as "
                    "they meet the criterion sooner. Name an earlier one, or the whole phase."
                )
            scores.append(means @ np.array(list(weights.values())))
        return np.asarray(np.concatenate(scores) + self.hypothesis.constant)

    def sample(self, participants: Stream, size: int | None = None) -> Array:
        """The scores of `participants`, each of whom is like a member chosen at random.

        They come in cohorts of this `size`, and each cohort is counterbalanced in turn.
        """
        count = len(participants.keys)
        places = np.arange(count) % (size or count)
        uniform = participants.child("member").uniform()
        return self.scores(_like(self.study, places, len(self), uniform), participants)

    def census(self, seed: int, answers: int) -> Array:
        """`[repeat, member]`: about `answers` scores, from every member equally often."""
        repeats = max(2, answers // len(self))
        numbers = np.arange(repeats * len(self))
        participants = self.participants(seed, numbers).child("census")
        scores = self.scores(numbers % len(self), participants)
        return scores.reshape(repeats, len(self), *scores.shape[1:])

    def profile(self, seed: int) -> Array:
        """`[repeat, member, score]`, on shared noise, so members differ only by their learning."""
        repeat, member = np.indices((REPEATS, len(self))).reshape(2, -1)
        return self.scores(member, self.participants(seed, repeat)).reshape(REPEATS, len(self), -1)


class Effect(NamedTuple):
    """A hypothesis in the population that some pools stand for.

    Its size is in units of `sd`, such that with n subjects a group the test has a noncentrality
    of size × √n.
    """

    means: Array  # of each group's scores
    sd: float  # between subjects
    size: float
    pool_error: float  # the standard error of `size` that comes of having only these members
    error: float  # the same, with that of averaging over a finite number of answers


def sd_in_test(hypothesis: Hypothesis, means: Array, variances: Array) -> Array:
    """The SD that a test meets, from the `means` and `variances[..., group, score]`.

    Where the test pools groups, their differences are part of it.
    """
    together = np.equal.outer(hypothesis.samples, hypothesis.samples)
    about_sample = means - together / together.sum(axis=1, keepdims=True) @ means
    variance = (variances + about_sample**2).mean(axis=(-2, -1))
    return np.asarray(np.sqrt(np.maximum(variance, 1e-18)))


def _bootstrap_error(pools: Sequence[Pool], seed: int, scale: float, *, stated: bool) -> float:
    """How far the effect moves when the members are resampled, in units of the SD `scale`."""
    rng = np.random.default_rng(seed)
    hypothesis = pools[0].hypothesis
    means = np.empty((RESAMPLES, len(pools), np.size(hypothesis.constant)))
    variances = np.empty_like(means)
    for group, pool in enumerate(pools):
        scores = pool.profile(seed)
        member_mean, member_variance = scores.mean(axis=0), scores.var(axis=0)
        places = np.arange(len(pool))
        for resample in range(RESAMPLES):
            chosen = _like(pool.study, places, len(pool), rng.random(len(pool)))
            means[resample, group] = member_mean[chosen].mean(axis=0)
            variances[resample, group] = member_mean[chosen].var(axis=0)
            variances[resample, group] += member_variance[chosen].mean(axis=0)
    sizes = hypothesis.across_groups @ means / scale
    if not stated:  # other members would give another SD too
        sd = sd_in_test(hypothesis, means, variances)[:, None, None]
        sizes *= 1 - (sd - sd.mean()) / scale  # scale / sd, to first order
    return float(np.sqrt(sizes.var(axis=0).sum()))


def effect_in(pools: Sequence[Pool], seed: int, answers: int, *, sd: float | None) -> Effect:
    """The effect that `pools` show, and its Monte Carlo error.

    Parameters
    ----------
    pools
        One for each group of a hypothesis.
    seed
        For the response noise.
    answers
        How many scores to average in each group.
    sd
        The SD between subjects, if it is known from elsewhere.
    """
    hypothesis = pools[0].hypothesis
    scores = [pool.census(seed, answers) for pool in pools]
    means = np.array([each.mean(axis=(0, 1)) for each in scores])
    by_score = means.reshape(len(pools), -1)
    stated = sd is not None
    if sd is None:
        variances = np.array([each.var(axis=(0, 1)) for each in scores])
        sd = float(sd_in_test(hypothesis, by_score, variances.reshape(by_score.shape)))
    departures = hypothesis.across_groups @ by_score
    size = float(np.linalg.norm(departures)) / sd

    pool_error = _bootstrap_error(pools, seed, sd, stated=stated)
    answered = len(scores[0]) * len(pools[0])
    noise = np.mean([each.var(axis=0, ddof=1).mean() for each in scores]) / answered
    error = float(np.sqrt(pool_error**2 + departures.size * noise / sd**2))
    return Effect(means, sd, size, pool_error, error)
