"""The "bins" method of Rojas (2010, §3.4): a cluster's posterior as a table of probabilities."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from cuelab.learners.bayesian.model import LOGIC, MAX, SUM, UNBOUNDED, Model
from cuelab.learners.bayesian.rules import CompiledRule, NoisyMax, Rule
from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, listing

MAX_LINKED = 3
MAX_POINTS = 4_000_000
MAX_BINS = 2000
FEWEST_BINS = 64  # between bounds
REACH = 6.5  # either side of an unbounded weight's prior, in units of the largest SD or of 1
LEAK = 1e-3  # the most probability that the ends of an unbounded axis may hold


def _axis(model: Model, subject: int, cue: int, bins: int | None) -> Array:
    """The centres of a cue's bins."""
    if model.high[cue] == UNBOUNDED:
        reach = _reach(model, subject, cue)
        low = model.prior_mean[subject, cue] - reach
        high = model.prior_mean[subject, cue] + (reach + 1)  # an outcome draws a weight up by 1
        fewest = 0
    else:
        low, high = model.low[cue], model.high[cue]
        fewest = FEWEST_BINS
    if bins is None:
        needed = max(fewest, (high - low) / _widest_bin(model, subject, cue))
        if needed > MAX_BINS:
            raise InputError('these SDs are too narrow for a grid. Use inference = "particles".')
        bins = 2 * int(np.ceil(needed / 2))
    return np.asarray(low + (np.arange(bins) + 0.5) * (high - low) / bins)


def _reach(model: Model, subject: int, cue: int) -> float:
    """How far an unbounded weight can go from its prior mean."""
    prior_sd = float(model.prior_sd[subject, cue])
    drift_sd = float(model.drift_sd[subject, cue])
    if drift_sd:
        return REACH * max(1, prior_sd, drift_sd)
    return REACH * (prior_sd + 0.2)


def _widest_bin(model: Model, subject: int, cue: int) -> float:
    """A bin is narrower than any SD that shapes the cue's posterior."""
    noise = np.hypot(model.outcome_sd[subject], model.hidden_sd[subject] / np.sqrt(MAX_LINKED))
    if model.rule == LOGIC:
        noise = 1
    drift_sd = model.drift_sd[subject, cue]
    if drift_sd:
        width = 0.9 * min(noise, drift_sd)
    elif model.uniform:  # with no drift a posterior keeps narrowing, so it needs finer bins
        width = min(noise / 4, 1)
    else:
        width = min(noise / 4, model.prior_sd[subject, cue])
    return float(max(width, 1e-9))


def _table_size(cues: Sequence[int], axes: Sequence[Array], layout: Layout) -> int:
    """The number of points in a table of these `cues`, if that is within the limits."""
    size = math.prod(len(axes[cue]) for cue in cues)
    if len(cues) > MAX_LINKED or size > MAX_POINTS:
        names = [layout.cues[cue] for cue in cues]
        raise InputError(
            f"a grid holds up to {MAX_LINKED} cues together, in {MAX_POINTS:,} points, and "
            f'{listing(names)} need more. Use inference = "particles", or "kalman" if there '
            "are no bounds."
        )
    return size


def largest_table(model: Model, layout: Layout, bins: int | None) -> int:
    """The number of points in the largest table that a subject will need."""
    axes = [_axis(model, 0, cue, bins) for cue in range(len(layout.cues))]
    largest = 0
    for cues in (*layout.clusters, *layout.compounds):
        largest = max(largest, _table_size(cues, axes, layout))
    return largest


def _blur(axis: Array, sources: Array, sd: float, *, reflects: bool) -> Array:
    """`[bin, source]`: where N(source, sd²) puts its probability, reflected at any bounds."""
    step = axis[1] - axis[0]
    low = axis[0] - step / 2
    width = step * len(axis)
    images = sources[None]
    if reflects:  # each source has a row of mirror images beyond the bounds
        turns = np.ceil(min(3 * sd / width, 50)) + 1
        shifts = 2 * width * np.arange(-turns, turns + 1)[:, None]
        sources = low + (sources - low) % (2 * width)
        images = np.concatenate([sources + shifts, 2 * low - sources + shifts])
    distance = ((axis[:, None] - images[:, None]) / max(sd, 1e-9)) ** 2
    density = np.exp(-0.5 * (distance - distance.min(axis=(0, 1)))).sum(axis=0)
    return np.asarray(density / density.sum(axis=0))


def _points(axes: Sequence[ArrayLike], slots: int) -> Array:
    """`[slot, bin, bin, ...]`: the weights at each point of a table. An empty slot's is 0."""
    points = list(np.meshgrid(*axes, indexing="ij"))
    while len(points) < slots:
        points.append(np.zeros_like(points[0]))
    return np.array(points)


def _likelihood(
    rule: Rule,
    axes: Sequence[ArrayLike],
    slots: int,
    outcome: float,
    hidden_sd: float,
    outcome_sd: float,
) -> tuple[Array, float]:
    """The likelihood at every point, relative to the greatest, and the log of the greatest."""
    log_likelihood = rule.log_likelihood(_points(axes, slots), outcome, hidden_sd, outcome_sd)
    greatest = float(log_likelihood.max())
    relative = np.exp(log_likelihood - greatest)
    return np.maximum(relative, 1e-200), greatest


_shared_likelihood = functools.lru_cache(8)(_likelihood)  # between batches of subjects


@attrs.frozen(eq=False)
class Cluster:
    """The joint posterior of linked cues. It never changes, so subjects can share one."""

    cues: tuple[int, ...]
    table: Array | None  # an axis for each cue; None for a cue that still has its prior


class Weight(NamedTuple):
    """One cue's posterior. Drift is applied only when the weight is next needed."""

    cluster: Cluster
    owed: int  # drifts since the cluster's table was made


def linked_to(weights: Sequence[Weight], cues: Sequence[int]) -> tuple[int, ...]:
    """`cues`, and all the others in their clusters, in order."""
    linked: set[int] = set()
    for cue in cues:
        linked.update(weights[cue].cluster.cues)
    return tuple(sorted(linked))


class Bins:
    """The arithmetic for all subjects who have the same parameters."""

    def __init__(
        self, rule: Rule, model: Model, subject: int, layout: Layout, bins: int | None
    ) -> None:
        rule = rule.of_subjects(subject)
        if isinstance(rule, NoisyMax):
            rule = attrs.evolve(rule, temperature=float(model.temperature[subject]))
        if isinstance(rule, CompiledRule):
            rule = attrs.evolve(rule, bounds=None)  # the model has them, and a table has no hash
        self.rule = rule
        self.model = model
        self.subject = subject
        self.layout = layout
        self.axes = []
        self.fresh = []  # the weights before any trial
        for cue in range(len(layout.cues)):
            self.axes.append(_axis(model, subject, cue, bins))
            self.fresh.append(Weight(Cluster((cue,), None), owed=0))
        self.prior = functools.lru_cache(16)(self._prior)
        self.drift = functools.lru_cache(16)(self._drift)
        self.likelihood = functools.lru_cache(16)(self._likelihood)
        self.predictions = functools.lru_cache(16)(self._predictions)

    def _is_bounded(self, cue: int) -> bool:
        return bool(self.model.high[cue] < UNBOUNDED)

    def _prior(self, cue: int, drifts: int) -> Array:
        """`[bin]`: a cue's prior, after some `drifts`."""
        axis = self.axes[cue]
        if self.model.uniform:
            return np.full(len(axis), 1 / len(axis))
        mean = self.model.prior_mean[self.subject, cue]
        variance = drifts * self.model.drift_sd[self.subject, cue] ** 2
        sd = (variance + self.model.prior_sd[self.subject, cue] ** 2) ** 0.5
        step = axis[1] - axis[0]
        if sd < step / 2 and axis[0] < mean < axis[-1]:  # two bins share it, and keep its mean
            return np.asarray(np.maximum(1 - np.abs(axis - mean) / step, 0))
        return _blur(axis, np.array([mean]), sd, reflects=self._is_bounded(cue))[:, 0]

    def _drift(self, cue: int, drifts: int) -> Array:
        """`[bin after, bin before]`: where some `drifts` take a cue's weight."""
        axis = self.axes[cue]
        variance = drifts * self.model.drift_sd[self.subject, cue] ** 2
        return _blur(axis, axis, variance**0.5, reflects=self._is_bounded(cue))

    def _predictions(self, cues: tuple[int, ...]) -> Array:
        """The outcome that the rule predicts at each point of the table of `cues`."""
        axes = [self.axes[cue] for cue in cues]
        return self.rule.predict(_points(axes, slots=1))

    def _likelihood(self, cues: tuple[int, ...], outcome: float) -> tuple[Array, float]:
        axes = tuple(tuple(self.axes[cue].tolist()) for cue in cues)  # an array has no hash
        slots = self.model.slots
        hidden_sd = self.model.hidden_sd[self.subject]
        outcome_sd = self.model.outcome_sd[self.subject]
        # A user's rule may have changed since the last run, so only ours are remembered.
        if isinstance(self.rule, CompiledRule):
            return _shared_likelihood(self.rule, axes, slots, outcome, hidden_sd, outcome_sd)
        return _likelihood(self.rule, axes, slots, outcome, hidden_sd, outcome_sd)

    def _within(self, table: Array, own: Sequence[int], cues: Sequence[int]) -> Array:
        """A `table` of its `own` cues, shaped to multiply one of more `cues`."""
        shape = [1] * len(cues)
        for cue in own:
            shape[cues.index(cue)] = len(self.axes[cue])
        return table.reshape(shape)

    def _marginal(self, cluster: Cluster, kept: list[int], weights: Sequence[Weight]) -> Array:
        """The table of the `kept` cues of a `cluster`, with the drift that they are owed."""
        if cluster.table is None:
            return self.prior(kept[0], weights[kept[0]].owed)
        others = [axis for axis, cue in enumerate(cluster.cues) if cue not in kept]
        table: Array = cluster.table.sum(tuple(others))
        for axis, cue in enumerate(kept):
            if weights[cue].owed and self.model.drift_sd[self.subject, cue]:
                drift = self.drift(cue, weights[cue].owed)
                drifted = np.tensordot(drift, table, (1, axis))
                table = np.moveaxis(drifted, 0, axis)
        return table

    def joint(self, weights: Sequence[Weight], cues: Sequence[int]) -> Array:
        """The table of `cues`, which are in order. Separate clusters are independent."""
        _table_size(cues, self.axes, self.layout)
        kept_of: dict[Cluster, list[int]] = {}
        for cue in cues:
            kept_of.setdefault(weights[cue].cluster, []).append(cue)
        joint = np.ones([1] * len(cues))
        for cluster, kept in kept_of.items():
            table = self._marginal(cluster, kept, weights)
            joint = joint * self._within(table, kept, cues)
        return joint

    def update(
        self, weights: Sequence[Weight], cues: tuple[int, ...], outcome: float
    ) -> tuple[Cluster, float]:
        """Bayes' rule: the posterior of all that `cues` are linked to, and log P(`outcome`)."""
        linked = linked_to(weights, cues)
        likelihood, log_scale = self.likelihood(cues, outcome)
        table = self.joint(weights, linked) * self._within(likelihood, cues, linked)
        evidence = table.sum()
        for axis, cue in enumerate(linked):
            if self._is_bounded(cue):
                continue
            at_the_ends = table.take([0, -1], axis).sum()
            if at_the_ends > LEAK * evidence:
                raise InputError(
                    f"the weight of {self.layout.cues[cue]} spreads past the ends of the grid. "
                    'Give it wide bounds, as in bounds = [-20, 20], or use inference = "kalman".'
                )
        return Cluster(linked, table / evidence), float(np.log(evidence) + log_scale)

    def predict(self, weights: Sequence[Weight], cues: tuple[int, ...]) -> float:
        """The outcome that is expected after `cues`."""
        if len(cues) == 1 and self.model.rule in (SUM, MAX):
            mean, _ = self.moments(weights, cues)
            return mean
        return float(np.vdot(self.joint(weights, cues), self.predictions(cues)))

    def moments(self, weights: Sequence[Weight], cues: tuple[int, ...]) -> tuple[float, float]:
        """The mean and SD of the weight of the one cue in `cues`."""
        (cue,) = cues
        cluster, owed = weights[cue]
        if cluster.table is None and not self._is_bounded(cue):  # it may be under a bin wide
            drift = owed**0.5 * self.model.drift_sd[self.subject, cue]
            sd = np.hypot(self.model.prior_sd[self.subject, cue], drift)
            return self.model.prior_mean[self.subject, cue], sd
        axis = self.axes[cue]
        table = self.joint(weights, cues)
        mean = float(table @ axis)
        variance = float(table @ (axis - mean) ** 2)
        return mean, variance**0.5
