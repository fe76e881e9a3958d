"""Figures 3.2, 3.12 and 4.2: blocking."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from cuelab.analysis.plots.curves import weights_of
from cuelab.analysis.plots.particles import cloud
from cuelab.analysis.plots.style import PALETTE
from cuelab.analysis.replications.claims import (
    BESIDE,
    RUNS,
    SLIGHT,
    Bench,
    Claim,
    Estimate,
    Replication,
    answers,
    paired_bars,
)
from cuelab.environments.study import Study

ORDERS = Study({"forward": "8A+ | 8AX+", "backward": "8AX+ | 8A+"})
RULES = ("linear-sum", "noisy-max")


def _exact(bench: Bench, study: Study, group: str, cue: str, **learner: object) -> Estimate:
    """A group's answer to a `cue`, on the grid."""
    result = bench.run(study, 1, None, inference="grid", **learner)
    return Estimate.of(answers(result, group)[cue])


def _draw_orders(bench: Bench, axes: list[Axes]) -> None:
    trial = np.arange(1, 17)
    for ax, rule in zip(axes, RULES, strict=True):
        exact = bench.run(ORDERS, 1, rules=[rule], inference="grid")
        sampled = bench.run(ORDERS, RUNS, rules=[rule])
        for group, name in enumerate(ORDERS.groups):
            shade = PALETTE[group]
            for cue, dashes in (("A", "-"), ("X", "--")):
                line = weights_of(exact, group, cue)[0]
                ax.plot(trial, line, dashes, color=shade, label=f"{cue}, {name}")
                runs = weights_of(sampled, group, cue)
                ax.errorbar(trial, runs.mean(axis=0), runs.std(axis=0), fmt=".", color=shade)
        ax.set(
            title=rule, xlabel="trial", ylabel="mean weight", xticks=trial[1::2], ylim=(-0.1, 1.1)
        )
    axes[-1].legend(**BESIDE)


def _order_and_rule_matter(bench: Bench) -> Claim:
    weights = {}
    for rule in RULES:
        for order in ORDERS.groups:
            weights[f"{order}, {rule}"] = _exact(bench, ORDERS, order, "X", rules=[rule])
    checks = []
    for rule in RULES:
        difference = weights[f"backward, {rule}"] - weights[f"forward, {rule}"]
        checks.append(difference.above())
    for order in ORDERS.groups:
        difference = weights[f"{order}, noisy-max"] - weights[f"{order}, linear-sum"]
        checks.append(difference.above())
    text = "Blocking is stronger forward than backward, and under linear-sum (weight of X)"
    return Claim(text, weights, checks)


def _long_training(bench: Bench) -> Claim:
    study = Study({"main": "8A+ | 300AX+"})
    a = _exact(bench, study, "main", "A", rules=["noisy-max"])
    x = _exact(bench, study, "main", "X", rules=["noisy-max"])
    fall = -(a - 1)
    return Claim(
        "Under noisy-max, A falls to 0.5 after many AX+ trials (300)",
        {"A": a, "X": x},
        [fall.above(SLIGHT), a.near(0.5)],
        "A falls, but A and X settle together above 0.5.",
    )


def _no_drift(bench: Bench) -> Claim:
    learner = {"rules": ["noisy-max"], "drift_sd": 0, "prior_sd": 1}
    forward = _exact(bench, ORDERS, "forward", "X", **learner)
    backward = _exact(bench, ORDERS, "backward", "X", **learner)
    difference = forward - backward
    return Claim(
        "Without drift, order does not matter (§3.6.2; noisy-max, wide prior)",
        {"X, forward − backward": difference},
        [difference.near(margin=1e-6)],
    )


@Replication(
    "fig3.2",
    "Forward and backward blocking",
    2,
    "grid",
    "Lines: the grid. Points: 25 runs of 4000 particles, ± 1 SD.",
)
def orders(bench: Bench, axes: list[Axes]) -> list[Claim]:
    _draw_orders(bench, axes)
    return [_order_and_rule_matter(bench), _long_training(bench), _no_drift(bench)]


class _Blocking(NamedTuple):
    """The weight of B in each group."""

    blocked: Estimate
    control: Estimate

    @property
    def effect(self) -> Estimate:
        return self.control - self.blocked


def _blocking(bench: Bench, rule: str, **learner: object) -> _Blocking:
    study = Study({"blocked": "15A+ | 15AB+", "control": "15AB+"})
    learner = {"rules": [rule], "preset": "noisy-or", **learner}
    blocked = _exact(bench, study, "blocked", "B", **learner)
    control = _exact(bench, study, "control", "B", **learner)
    return _Blocking(blocked, control)


def _draw_blocking(ax: Axes, title: str, cases: dict[str, _Blocking]) -> None:
    blocked = np.array([[case.blocked.mean] for case in cases.values()])
    control = np.array([[case.control.mean] for case in cases.values()])
    paired_bars(ax, list(cases), {"blocked": blocked, "control": control})
    ax.set(title=title, ylabel="mean weight of B", ylim=(0, 1))


@Replication(
    "fig3.12",
    "Blocking under noisy-OR and the max rules",
    2,
    "grid",
    "15 trials a phase, on the grid.",
)
def noisy_or(bench: Bench, axes: list[Axes]) -> list[Claim]:
    by_rule = {rule: _blocking(bench, rule) for rule in ("noisy-or", "max", "noisy-max")}
    variants = {
        "uniform prior": _blocking(bench, "noisy-or", prior="uniform"),
        "drift 0.4": _blocking(bench, "noisy-or", drift_sd=0.4),
    }
    _draw_blocking(axes[0], "Table 3.1's set", by_rule)
    _draw_blocking(axes[1], "noisy-or, with one change", variants)
    axes[1].legend(**BESIDE)

    under_noisy_or = {"Table 3.1": by_rule["noisy-or"].effect}
    for name, variant in variants.items():
        under_noisy_or[name] = variant.effect
    under_max = {}
    is_weak = []
    for rule in ("max", "noisy-max"):
        effect = by_rule[rule].effect
        under_max[rule] = effect
        is_weak += [effect.above(), effect.near(margin=0.15)]
    return [
        Claim(
            "Noisy-OR shows no blocking (B, control − blocked)",
            under_noisy_or,
            [effect.near() for effect in under_noisy_or.values()],
            "It depends on the prior and the drift. From a prior near 0, a blocked cue has no "
            "reason to rise.",
        ),
        Claim(
            "The max rules show weak blocking (B, control − blocked, under 0.15)",
            under_max,
            is_weak,
        ),
    ]


@Replication(
    "fig4.2",
    "Particles in forward blocking",
    5,
    "particles",
    "One run of 6000 particles under linear-sum.",
)
def clouds(bench: Bench, axes: list[Axes]) -> list[Claim]:
    design = "8A+ | 8AX+"
    many = bench.run(design, rules=["linear-sum"], particles=6000)
    for ax, trials in zip(axes, (0, 4, 8, 12, 16), strict=True):
        cloud(ax, many.subject(after=trials), "AX", "linear-sum", "outcome")
        ax.set(title=f"after {trials} trials", xlim=(-2, 3.5), ylim=(-2.75, 2.75))

    reference = Estimate.of(answers(many)["X"])
    weights = {}
    checks = []
    for count in (100, 500):
        few = bench.run(design, rules=["linear-sum"], particles=count)
        weight = Estimate.of(answers(few)["X"])
        weights[f"{count} particles"] = weight
        checks.append((weight - reference).near())
    weights["6000 particles"] = reference
    text = "With 100 or 500 particles the mean is close to that with 6000 (§4.3.2; weight of X)"
    return [Claim(text, weights, checks)]
