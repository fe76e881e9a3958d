"""The "bins" method of §3.4: a cluster's posterior as a table of probabilities."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from cuelab.learners.bayesian.model import LOGIC, MAX, SUM, UNBOUNDED, Model
from cuelab.learners.bayesian.rules import CompiledRule, NoisyMax, Rule
from cuelab.learners.layout import Layout
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, listing

MAX_LINKED = 3
MAX_CELLS = 4_000_000
MAX_BINS = 2000
FEWEST_BINS = 64  # between bounds
REACH = 6.5  # either side of an unbounded weight's prior, in units of the largest SD or of 1
LEAK = 1e-3  # the most probability that the ends of an unbounded axis may hold


def _axis(model: Model, subject: int, cue: int, bins: int | None) -> Array:
    """The centres of a cue's bins: narrower than any SD that shapes its posterior."""
    prior_sd, drift_sd = model.prior_sd[subject, cue], model.drift_sd[subject, cue]
    low, high, fewest = model.low[cue], model.high[cue], FEWEST_BINS
    if high == UNBOUNDED:
        reach = REACH * (max(1, prior_sd, drift_sd) if drift_sd else prior_sd + 0.2)
        low, high = model.prior_mean[subject, cue] + np.array([-reach, reach + 1])
        fewest = 0
    noise = np.hypot(model.outcome_sd[subject], model.hidden_sd[subject] / np.sqrt(MAX_LINKED))
    if model.rule == LOGIC:
        noise = 1
    # With no drift a posterior keeps narrowing, so it needs finer bins.
    width = (
        0.9 * min(noise, drift_sd) if drift_sd else min(noise / 4, 1 if model.uniform else prior_sd)
    )
    needed = max(fewest, (high - low) / max(width, 1e-9))
    if bins is None and needed > MAX_BINS:
        raise InputError('these SDs are too narrow for a grid. Use inference = "particles".')
    count = bins or 2 * int(np.ceil(needed / 2))
    return np.asarray(low + (np.arange(count) + 0.5) * (high - low) / count)


def _cells(sizes: Sequence[int], names: Sequence[str]) -> int:
    if len(sizes) > MAX_LINKED or np.prod(sizes) > MAX_CELLS:
        raise InputError(
            f"a grid holds up to {MAX_LINKED} cues together, in {MAX_CELLS:,} cells, and "
            f'{listing(names)} need more. Use inference = "particles", or "kalman" if there '
            "are no bounds."
        )
    return int(np.prod(sizes))


def grid_cells(model: Model, layout: Layout, bins: int | None) -> int:
    """The size of the largest table that a subject will need."""
    sizes = [len(_axis(model, 0, cue, bins)) for cue in range(len(layout.cues))]
    return max(
        _cells([sizes[cue] for cue in cues], [layout.cues[cue] for cue in cues])
        for cues in (*layout.clusters, *layout.compounds)
    )


def _blur(axis: Array, sources: Array, sd: float, *, reflects: bool) -> Array:
    """`[bin, source]`: where N(source, sd²) puts its probability, reflected at any bounds."""
    step = axis[1] - axis[0]
    low, width = axis[0] - step / 2, step * len(axis)
    images = sources[None]
    if reflects:
        turns = np.ceil(min(3 * sd / width, 50)) + 1
        shifts = 2 * width * np.arange(-turns, turns + 1)[:, None]
        sources = low + (sources - low) % (2 * width)
        images = np.concatenate([sources + shifts, 2 * low - sources + shifts])
    distance = ((axis[:, None] - images[:, None]) / max(sd, 1e-9)) ** 2
    density = np.exp(-0.5 * (distance - distance.min(axis=(0, 1)))).sum(axis=0)
    return np.asarray(density / density.sum(axis=0))


def _points(axes: Sequence[Any], slots: int) -> Array:
    points = np.meshgrid(*axes, indexing="ij")
    return np.array([*points, *[np.zeros_like(points[0])] * (slots - len(axes))])


def _likelihood(
    rule: Rule, axes: Sequence[Any], slots: int, *outcome_and_sds: float
) -> tuple[Array, float]:
    """The likelihood in every cell, relative to the greatest, and the log of that."""
    log = rule.log_likelihood(_points(axes, slots), *outcome_and_sds)
    return np.maximum(np.exp(log - log.max()), 1e-200), float(log.max())


_shared_likelihood = functools.lru_cache(8)(_likelihood)  # between blocks of subjects


@attrs.frozen(eq=False)
class Cluster:
    """Never changed once made, so subjects with the same history share one."""

    cues: tuple[int, ...]
    table: Array | None  # an axis for each cue; None for a cue that still has its prior


class Weight(NamedTuple):
    cluster: Cluster
    owed: int  # drifts since the cluster's table was made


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
        self.rule, self.model, self.subject, self.layout = rule, model, subject, layout
        self.axes = [_axis(model, subject, cue, bins) for cue in range(len(layout.cues))]
        self.fresh = tuple(Weight(Cluster((cue,), None), 0) for cue in range(len(self.axes)))
        self.drift = functools.lru_cache(16)(self._drift)
        self.likelihood = functools.lru_cache(16)(self._likelihood)
        self.values = functools.lru_cache(16)(self._values)

    def _drift(self, cue: int, times: int, *, from_prior: bool) -> Array:
        axis, model, at = self.axes[cue], self.model, (self.subject, cue)
        variance = times * model.drift_sd[at] ** 2
        reflects = model.high[cue] < UNBOUNDED
        if not from_prior:
            return _blur(axis, axis, variance**0.5, reflects=reflects)
        if model.uniform:
            return np.full(len(axis), 1 / len(axis))
        sd = (variance + model.prior_sd[at] ** 2) ** 0.5
        mean, step = model.prior_mean[at], axis[1] - axis[0]
        if sd < step / 2 and axis[0] < mean < axis[-1]:  # two bins share it, and keep its mean
            return np.asarray(np.maximum(1 - np.abs(axis - mean) / step, 0))
        return _blur(axis, np.array([mean]), sd, reflects=reflects)[:, 0]

    def _values(self, cues: tuple[int, ...]) -> Array:
        return self.rule.predict(_points([self.axes[cue] for cue in cues], 1))

    def _likelihood(self, cues: tuple[int, ...], value: float) -> tuple[Array, float]:
        axes = tuple(tuple(self.axes[cue].tolist()) for cue in cues)
        sds = self.model.hidden_sd[self.subject], self.model.outcome_sd[self.subject]
        # A user's rule may have changed since the last run, so only ours are remembered.
        table = _shared_likelihood if isinstance(self.rule, CompiledRule) else _likelihood
        return table(self.rule, axes, self.model.slots, value, *sds)

    def joint(self, weights: Sequence[Weight], cues: Sequence[int]) -> Array:
        """The table of `cues`, which are in order, with the drift that they are owed."""
        _cells([len(self.axes[cue]) for cue in cues], [self.layout.cues[cue] for cue in cues])
        joint = np.ones([1] * len(cues))
        for cluster in dict.fromkeys(weights[cue].cluster for cue in cues):
            kept = [cue for cue in cluster.cues if cue in cues]
            if cluster.table is None:
                table = self.drift(kept[0], weights[kept[0]].owed, from_prior=True)
            else:
                table = cluster.table.sum(
                    tuple(i for i, c in enumerate(cluster.cues) if c not in cues)
                )
                for axis, cue in enumerate(kept):
                    if weights[cue].owed and self.model.drift_sd[self.subject, cue]:
                        blur = self.drift(cue, weights[cue].owed, from_prior=False)
                        table = np.moveaxis(np.tensordot(blur, table, (1, axis)), 0, axis)
            joint = joint * table.reshape([len(self.axes[c]) if c in kept else 1 for c in cues])
        return joint

    def update(
        self, weights: Sequence[Weight], cues: tuple[int, ...], value: float
    ) -> tuple[Cluster, float]:
        linked = tuple(sorted({other for cue in cues for other in weights[cue].cluster.cues}))
        likelihood, log_scale = self.likelihood(cues, value)
        shape = [len(self.axes[cue]) if cue in cues else 1 for cue in linked]
        table = self.joint(weights, linked) * likelihood.reshape(shape)
        evidence = table.sum()
        for axis, cue in enumerate(linked):
            if (
                self.model.high[cue] == UNBOUNDED
                and table.take([0, -1], axis).sum() > LEAK * evidence
            ):
                raise InputError(
                    f"the weight of {self.layout.cues[cue]} spreads past the ends of the grid. "
                    'Give it wide bounds, as in bounds = [-20, 20], or use inference = "kalman".'
                )
        return Cluster(linked, table / evidence), float(np.log(evidence) + log_scale)

    def predict(self, weights: Sequence[Weight], cues: tuple[int, ...]) -> float:
        if len(cues) == 1 and self.model.rule in (SUM, MAX):
            return self.moments(weights, cues)[0]
        return float(np.vdot(self.joint(weights, cues), self.values(cues)))

    def moments(self, weights: Sequence[Weight], cues: tuple[int, ...]) -> tuple[float, float]:
        (cluster, owed), model, at = weights[cues[0]], self.model, (self.subject, cues[0])
        if cluster.table is None and model.high[cues[0]] == UNBOUNDED:  # it may be under a bin wide
            return model.prior_mean[at], np.hypot(
                model.prior_sd[at], owed**0.5 * model.drift_sd[at]
            )
        axis, table = self.axes[cues[0]], self.joint(weights, cues)
        mean = float(table @ axis)
        return mean, float(table @ (axis - mean) ** 2) ** 0.5
