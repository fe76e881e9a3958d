"""The beliefs that run on compiled kernels: particle filters and Kalman filters."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.bayesian.kernels import kalman, particles
from cuelab.learners.bayesian.kernels.cloud import Clouds
from cuelab.learners.bayesian.kernels.scratch import Scratch, aligned
from cuelab.learners.bayesian.model import Model
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.streams import GOLDEN, Array, Stream, keys_of
from cuelab.learners.trials import Layout, Trace, Trials
from cuelab.protocols.errors import InputError

DRAWS = 2000  # at least, from a Kalman filter's posterior


class CloudBelief(Belief):
    """A belief that is a cloud of points. Its kernel runs whole stretches of trials at once."""

    kernel: ClassVar[Callable[..., None]]

    def __init__(self, model: Model, layout: Layout, stream: Stream, *, gaussian: bool) -> None:
        super().__init__(layout)
        keys = stream.across(keys_of(layout.outcomes)).across(keys_of(layout.cues)).keys
        *lanes, cues = keys.shape
        count = int(model.particles.max())
        slots = layout.members.shape[1]
        points = aligned(*lanes, cues + 1, count, dtype=np.float64 if gaussian else np.float32)
        points[:, :, -1] = 0
        points[..., model.particles.min() :] = 0  # a rule in NumPy sees whole rows
        weighted = bool((model.ess_threshold < 1).any())
        importance = np.ones((*lanes, cues, weighted * points.shape[-1]), np.float32)
        links = np.empty((*lanes, 2, cues), np.int64)
        links[:] = np.arange(cues)
        # A covariance needs columns only for the cues that training will link.
        column = np.zeros(cues, np.int64)
        for cluster in layout.clusters if gaussian else ():
            column[cluster] = np.arange(len(cluster))
        covariance = np.zeros((*lanes, cues, gaussian * (column.max() + 1)))
        self.model = model
        self.scratch = Scratch.of(count, slots, gaussian * max(count, cues, slots**2))
        self.clouds = Clouds(
            points, importance, links, keys, covariance, column, layout.members, layout.sizes
        )

    def follow(self, trials: Trials, *, record: bool = False) -> Trace:
        trace = Trace.blank(trials, len(self.layout.cues), record * len(self.quantities))
        trials = Trials(*map(np.ascontiguousarray, trials))
        type(self).kernel(self.clouds, self.model, trials, trace, self.scratch)
        return trace

    def _step(
        self,
        compound: Array,
        *,
        measure: bool = False,
        record: bool = False,
        value: Array | None = None,
        teaches: Array | None = None,
    ) -> Trace:
        value = np.zeros(self.clouds.keys.shape[:2]) if value is None else value
        teaches = np.zeros(len(value), bool) if teaches is None else teaches
        one = (compound, value, teaches, np.full(len(value), measure))
        return CloudBelief.follow(
            self, Trials.plain(*(part[:, None] for part in one)), record=record
        )

    def predict(self, compound: Array) -> Array:
        return self._step(compound, measure=True).prediction[:, 0]

    def learn(self, compound: Array, value: Array, teaches: Array) -> tuple[Array, Array]:
        trace = self._step(compound, value=value, teaches=teaches)
        return trace.log_evidence[:, 0], trace.sample_size[:, 0]

    def describe(self) -> Array:
        return self._step(np.zeros(len(self.clouds.keys), np.int64), record=True).state[:, 0]


class KalmanBelief(CloudBelief):
    """Exact for linear-sum, and a mixture of Kalman filters for the max rules."""

    kernel = kalman.follow

    def __init__(self, model: Model, layout: Layout, stream: Stream) -> None:
        super().__init__(model, layout, stream, gaussian=True)
        clouds = self.clouds
        clouds.points[:, :, :-1] = model.prior_mean[:, None, :, None]
        clouds.covariance[:, :, np.arange(len(layout.cues)), clouds.column] = (
            model.prior_sd[:, None] ** 2
        )

    def particles(self, subject: int) -> Array:
        """Draws from the posterior, in mirrored pairs about each filter's mean."""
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


class ParticleBelief(CloudBelief):
    """The particle filter, under a built-in rule."""

    kernel = particles.follow

    def __init__(self, model: Model, layout: Layout, stream: Stream) -> None:
        super().__init__(model, layout, stream, gaussian=False)
        if model.drifts_all:
            # Every trial moves every cue, so they are one cluster: the joint filter of §4.3.2.
            # With separate clusters, few particles would lean along directions that no trial tests.
            cluster, following = self.clouds.links.transpose(2, 0, 1, 3)
            cluster[:], following[:] = 0, np.roll(following, -1, axis=-1)
        particles.draw_prior(self.clouds, model, self.scratch)

    def particles(self, subject: int) -> Array:
        """Weighted particles are thinned to equal weights, at evenly spaced quantiles."""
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


class CustomParticleBelief(ParticleBelief):
    """The same filter, with a rule in NumPy called between its compiled stages."""

    def __init__(self, rule: Rule, model: Model, layout: Layout, stream: Stream) -> None:
        super().__init__(model, layout, stream)
        self.rule = rule

    def follow(self, trials: Trials, *, record: bool = False) -> Trace:
        return Belief.follow(self, trials, record=record)

    def _alike(self, compound: Array, among: Array) -> Iterator[tuple[Array, Array, Array]]:
        """The subjects who see each compound, its cues, and those cues padded to `slots`."""
        for shown in np.unique(compound[among]):
            members, size = self.layout.members[shown], self.layout.sizes[shown]
            subjects = np.flatnonzero(among & (compound == shown))
            yield subjects, members[:size], members[: max(size, self.model.slots)]

    def _checked(self, values: Array, weights: Array) -> Array:
        if np.shape(values) != weights.shape[1:] or not (np.asarray(values) < np.inf).all():
            raise InputError(
                f"the rule {self.rule.kind} must give one number, and never NaN, for each "
                "particle. cuelab.check_rule(rule) shows what is wrong."
            )
        return values

    def predict(self, compound: Array) -> Array:
        _, outcomes, _, size = self.clouds.points.shape
        prediction = np.empty((len(compound), outcomes))
        for subjects, cues, _ in self._alike(compound, np.ones(len(compound), bool)):
            sample = np.zeros((len(cues) + 1, len(subjects), outcomes, size), np.float32)
            particles.assemble_each(self.clouds, self.model, subjects, cues, self.scratch, sample)
            weights, importance = sample[:-1], sample[-1]
            values = self._checked(self.rule.predict(weights), weights)
            prediction[subjects] = np.average(values, axis=-1, weights=importance)
        return prediction

    def learn(self, compound: Array, value: Array, teaches: Array) -> tuple[Array, Array]:
        clouds, model, out = self.clouds, self.model, np.zeros((2, *value.shape))
        out[1] = np.inf
        for subjects, cues, units in self._alike(compound, teaches):
            particles.drift_each(clouds, model, subjects, cues, self.scratch)
            weights = clouds.points[subjects, :, units[:, None]]
            given = (
                value[subjects, :, None],
                model.hidden_sd[subjects, None, None],
                model.outcome_sd[subjects, None, None],
            )
            values = self.rule.log_likelihood(weights, *(part.astype(np.float32) for part in given))
            values = np.maximum(self._checked(values, weights), -1e30).astype(np.float32, order="C")
            particles.update_each(clouds, model, subjects, cues, values, self.scratch, out)
        return out[0].sum(axis=1), out[1].min(axis=1)
