"""The posteriors that run on compiled kernels: particle filters and Kalman filters."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import ClassVar

import numpy as np

from cuelab.learners.bayesian.kernels import kalman, particles
from cuelab.learners.bayesian.kernels.cloud import Clouds
from cuelab.learners.bayesian.kernels.scratch import Scratch, aligned
from cuelab.learners.bayesian.model import Answers, Lessons, Model
from cuelab.learners.bayesian.posterior import Hypothesis, Posterior, weight_and_sd
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.belief import Belief
from cuelab.learners.state import Trace
from cuelab.learners.streams import GOLDEN, Array, Stream
from cuelab.learners.trials import Presentation, Trials
from cuelab.protocols.errors import InputError

DRAWS = 2000  # at least, from a Kalman filter's posterior
NEVER_SAMPLED = 1e30  # compiled arithmetic assumes that no number is infinite
_BY_CUE = ("prior_mean", "prior_sd", "drift_sd", "low", "high")  # the model's arrays


class Filter(Posterior):
    """A posterior that is a cloud of points. Its kernel runs whole stretches of trials at once."""

    kernel: ClassVar[Callable[..., None]]
    gaussian: ClassVar[bool]  # whether each point is the mean of a Kalman filter

    @property
    def model(self) -> Model:
        return self.learner.model

    def begin(self) -> None:
        self.clouds = self._new_clouds(self.layout.cues, self.model)
        count = int(self.model.particles.max())
        slots = self.layout.members.shape[1]
        exact = max(count, len(self.layout.cues), slots**2) if self.gaussian else 0
        self.scratch = Scratch.of(count, slots, exact)
        self.draw_prior(self.clouds, self.model)

    def _new_clouds(self, cues: list[str], model: Model) -> Clouds:
        layout = self.layout
        keys = self.stream.over(layout.outcomes, cues).keys
        lanes = keys.shape[:2]  # a cloud for each subject and outcome
        precision = np.float64 if self.gaussian else np.float32
        points = aligned(*lanes, len(cues) + 1, int(model.particles.max()), dtype=precision)
        points[:, :, -1] = 0
        points[..., model.particles.min() :] = 0  # a rule in NumPy sees whole rows

        weighted = bool((model.ess_threshold < 1).any())
        importance = np.ones((*lanes, len(cues), weighted * points.shape[-1]), np.float32)
        links = np.empty((*lanes, 2, len(cues)), np.int64)
        links[:] = np.arange(len(cues))

        # A covariance needs columns only for the cues that training will link.
        column = np.zeros(len(cues), np.int64)
        if self.gaussian and cues is layout.cues:
            for cluster in layout.clusters:
                column[cluster] = np.arange(len(cluster))
        covariance = np.zeros((*lanes, len(cues), self.gaussian * (column.max() + 1)))
        return Clouds(
            points, importance, links, keys, covariance, column, layout.members, layout.sizes
        )

    @abstractmethod
    def draw_prior(self, clouds: Clouds, model: Model) -> None:
        """Fill new `clouds` with the prior."""

    def admit_under(self, hypothesis: Hypothesis, columns: list[int]) -> None:
        """Give spare `columns` to new cues, whose model alone is the `hypothesis`."""
        fresh = self._new_clouds([self.layout.cues[column] for column in columns], hypothesis.model)
        self.draw_prior(fresh, hypothesis.model)
        self.clouds.points[:, :, columns] = fresh.points[:, :, :-1]
        self.clouds.keys[..., columns] = fresh.keys
        if self.gaussian:
            own = self.clouds.column[columns]
            self.clouds.covariance[:, :, columns, own] = fresh.covariance[..., 0]
        for name in _BY_CUE:
            getattr(self.model, name)[..., columns] = getattr(hypothesis.model, name)

    def _run(self, trials: Trials, *, record: bool) -> Answers:
        given = (trials.display, trials.value, trials.teaches, trials.measured, trials.baseline)
        lessons = Lessons(*(np.array(array, order="C") for array in given))
        subjects, count, outcomes = trials.value.shape
        moments = np.empty((subjects, count, 2 * record, outcomes, len(self.layout.cues)))
        least = np.minimum(self.least_sample, NEVER_SAMPLED)
        answers = Answers(*Trace.blank(trials)[:3], least, moments)
        type(self).kernel(self.clouds, self.model, lessons, answers, self.scratch)
        self.least_sample = np.where(least < NEVER_SAMPLED, least, np.inf)
        return answers

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        wanted = [name for name in ("weight", "sd") if name in record and trials.watched.any()]
        answers = self._run(trials, record=bool(wanted))
        state = {}
        if wanted:
            watched = slice(None) if trials.watched.all() else trials.watched
            both = weight_and_sd(answers.moments[:, watched])
            state = {name: both[name] for name in wanted}
        return Trace(answers.prediction, answers.before, answers.log_evidence, state)

    def predict(self, trial: Presentation) -> Array:
        return self._run(Trials.one(trial, teaches=False), record=False).prediction[:, 0]

    def learn(self, trial: Presentation) -> Array:
        return self._run(Trials.one(trial, teaches=True), record=False).log_evidence[:, 0]

    def moments(self) -> Array:
        nothing = np.zeros((self.subjects, len(self.layout.outcomes)))
        first = np.zeros(self.subjects, np.int64)
        idle = Presentation(self.layout, first, nothing, nothing == 0, first > 0)
        return self._run(Trials.one(idle, teaches=True), record=True).moments[:, 0]


class KalmanFilter(Filter):
    """Exact for linear-sum, and a mixture of Kalman filters for the max rules."""

    kernel = kalman.follow
    gaussian = True

    def draw_prior(self, clouds: Clouds, model: Model) -> None:
        cues = np.arange(len(clouds.column))
        clouds.points[:, :, :-1] = model.prior_mean[:, None, :, None]
        clouds.covariance[:, :, cues, clouds.column] = model.prior_sd[:, None] ** 2

    def particles(self, rule: str | None = None) -> Array:
        """Draws from the posterior, in mirrored pairs about each filter's mean."""
        subject = 0
        clouds, filters = self.clouds, self.model.particles[subject]
        pairs = filters * -(-DRAWS // (2 * filters))
        means = clouds.points[subject, :, :-1, :filters]
        noise = Stream(clouds.keys[subject]).across(np.arange(pairs, dtype=np.uint64) * GOLDEN)
        normal, order = noise.normal(), noise.child("order").keys
        draws = np.empty((*means.shape[:2], 2 * pairs))
        for outcome, clusters in enumerate(clouds.links[subject, :, 0]):
            for cluster in np.unique(clusters):
                cues = np.flatnonzero(clusters == cluster)
                covariance = clouds.covariance[subject, outcome, cues][:, clouds.column[cues]]
                variances, axes = np.linalg.eigh(covariance)
                spread = (axes * np.sqrt(np.maximum(variances, 0))) @ normal[outcome, cues]
                centres = means[outcome, cues][:, order[outcome, cues[0]].argsort() % filters]
                draws[outcome, cues] = np.hstack([centres + spread, centres - spread])
        return draws


class ParticleFilter(Filter):
    """The particle filter, under a built-in rule."""

    kernel = particles.follow
    gaussian = False

    def draw_prior(self, clouds: Clouds, model: Model) -> None:
        if model.drifts_all:
            # Every trial moves every cue, so they are one cluster: the joint filter of §4.3.2.
            # With separate clusters, few particles would lean along directions that no trial tests.
            cluster, following = clouds.links.transpose(2, 0, 1, 3)
            cluster[:], following[:] = 0, np.roll(following, -1, axis=-1)
        particles.draw_prior(clouds, model, self.scratch)

    def particles(self, rule: str | None = None) -> Array:
        """Weighted particles are thinned to equal weights, at evenly spaced quantiles."""
        subject = 0
        count = self.model.particles[subject]
        points = self.clouds.points[subject, :, :-1, :count].copy()
        if self.model.ess_threshold[subject] < 1:
            for outcome, cue in np.ndindex(points.shape[:2]):
                cluster = self.clouds.links[subject, outcome, 0, cue]
                reach = self.clouds.importance[subject, outcome, cluster, : count - 1].cumsum()
                points[outcome, cue] = points[
                    outcome, cue, reach.searchsorted(np.arange(count) + 0.5)
                ]
        return np.asarray(points)


class CustomParticleFilter(ParticleFilter):
    """The same filter, with a rule in NumPy called between its compiled stages."""

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        return Belief.follow(self, trials, record)

    def _rule(self, subjects: Array) -> Rule:
        """The rule of some subjects. Where they differ, its parameters broadcast as weights do."""
        return self.learner.rule.of_subjects(subjects[:, None, None])

    def _alike(self, compound: Array, among: Array) -> Iterator[tuple[Array, Array, Array]]:
        """The subjects who see each compound, its cues, and those cues padded to `slots`."""
        for shown in np.unique(compound[among]):
            members, size = self.layout.members[shown], self.layout.sizes[shown]
            subjects = np.flatnonzero(among & (compound == shown))
            yield subjects, members[:size], members[: max(size, self.model.slots)]

    def _checked(self, values: Array, weights: Array) -> Array:
        if np.shape(values) != weights.shape[1:] or not (np.asarray(values) < np.inf).all():
            raise InputError(
                f"the rule {self.learner.rule.kind} must give one number, and never NaN, for each "
                "particle. cuelab.check_rule(rule) shows what is wrong."
            )
        return values

    def predict(self, trial: Presentation) -> Array:
        compound = trial.display
        _, outcomes, _, size = self.clouds.points.shape
        prediction = np.empty((len(compound), outcomes))
        for subjects, cues, _ in self._alike(compound, np.ones(len(compound), bool)):
            sample = np.zeros((len(cues) + 1, len(subjects), outcomes, size), np.float32)
            particles.assemble_each(self.clouds, self.model, subjects, cues, self.scratch, sample)
            weights, importance = sample[:-1], sample[-1]
            values = self._checked(self._rule(subjects).predict(weights), weights)
            prediction[subjects] = np.average(values, axis=-1, weights=importance)
        return prediction

    def learn(self, trial: Presentation) -> Array:
        value = trial.outcome
        clouds, model, out = self.clouds, self.model, np.zeros((2, *value.shape))
        out[1] = np.inf
        for subjects, cues, units in self._alike(trial.display, trial.learns):
            particles.drift_each(clouds, model, subjects, cues, self.scratch)
            weights = clouds.points[subjects, :, units[:, None]]
            given = (
                value[subjects, :, None],
                model.hidden_sd[subjects, None, None],
                model.outcome_sd[subjects, None, None],
            )
            rule = self._rule(subjects)
            values = rule.log_likelihood(weights, *(part.astype(np.float32) for part in given))
            values = np.maximum(self._checked(values, weights), -1e30).astype(np.float32, order="C")
            particles.update_each(clouds, model, subjects, cues, values, self.scratch, out)
        self.least_sample = np.minimum(self.least_sample, out[1].min(axis=1))
        return np.asarray(out[0].sum(axis=1))
