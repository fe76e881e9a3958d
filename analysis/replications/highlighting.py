"""Figures 4.3 to 4.5: highlighting. Every trial has two cues, so two slots change nothing."""

import numpy as np
from matplotlib.axes import Axes

from cuelab.analysis.plots.curves import band, weights_of
from cuelab.analysis.plots.style import PALETTE
from cuelab.analysis.replications.claims import (
    BESIDE,
    RUNS,
    SLIGHT,
    TESTED,
    Bench,
    Claim,
    Estimate,
    Replication,
    answers,
    first_runs,
    paired_bars,
)
from cuelab.analysis.result import Result
from cuelab.environments.files import load

CURVES = "Linear-sum. Mean of 25 runs, with bands of ± 1 SD."


def _run(bench: Bench, runs: int = TESTED, particles: int = 1500, **learner: object) -> Result:
    return bench.run("highlighting", runs, None, particles=particles, **learner)


def _effect(result: Result) -> Estimate:
    """Highlighting is a stronger answer to A than to BC."""
    answer = answers(result)
    return Estimate.of(answer["A"] - answer["BC"])


def _curves(result: Result, ax: Axes, title: str, *, legend: bool = True) -> None:
    shown = first_runs(result)
    weights = {cue: weights_of(shown, 0, cue) for cue in "ABC"}
    weights["BC"] = weights["B"] + weights["C"]
    for shade, (name, runs) in zip(PALETTE, weights.items(), strict=False):
        band(ax, runs, shade, name)
    ax.set(title=title, xlabel="trial", ylabel="mean weight", ylim=(-1, 1))
    if legend:
        ax.legend(**BESIDE)


@Replication(
    "fig4.3", "Highlighting", 2, "particles (1500)", "Mean of 25 runs ± 1 SD.", has_slots=False
)
def rules(bench: Bench, axes: list[Axes]) -> list[Claim]:
    linear = _run(bench, rules=["linear-sum"])
    logical = _run(bench, rules=["noisy-logic"])
    effects = {"linear-sum": _effect(linear), "noisy-logic": _effect(logical)}
    _curves(linear, axes[0], "linear-sum")
    series = {}
    for cues in ("A", "BC"):
        series[cues] = np.array([answers(linear)[cues][:RUNS], answers(logical)[cues][:RUNS]])
    paired_bars(axes[1], list(effects), series)
    axes[1].set_ylabel("prediction of the first outcome")
    axes[1].legend(**BESIDE)
    return [
        Claim(
            "Linear-sum and noisy-logic both show highlighting (A − BC)",
            effects,
            [effect.above(SLIGHT) for effect in effects.values()],
            "Noisy-logic shows none.",
        )
    ]


@Replication(
    "fig4.4", "Highlighting and the number of particles", 2, "particles", CURVES, has_slots=False
)
def particle_counts(bench: Bench, axes: list[Axes]) -> list[Claim]:
    few = _run(bench, particles=1000)
    many = _run(bench, particles=18_000)
    _curves(few, axes[0], "1,000 particles", legend=False)
    _curves(many, axes[1], "18,000 particles")
    effects = {
        "1,000 particles": _effect(few),
        "18,000 particles": _effect(many),
        "1,000 with no bounds": _effect(_run(bench, particles=1000, bounds=None)),
        "1,000 with drift on present cues": _effect(_run(bench, particles=1000, drift="present")),
    }
    return [
        Claim(
            "Highlighting comes from having few particles, and vanishes at 18,000 (A − BC)",
            effects,
            [effects["18,000 particles"].near()],
            "It comes from the bounds and from drift on absent cues. No trial "
            "constrains A − BC, so without bounds its mean is 0 at any number of particles.",
        )
    ]


@Replication(
    "fig4.5", "Highlighting and hidden noise", 2, "particles (1500)", CURVES, has_slots=False
)
def hidden_noise(bench: Bench, axes: list[Axes]) -> list[Claim]:
    _curves(_run(bench, RUNS), axes[0], "hidden_sd 0.1", legend=False)
    spread = {"distribution": "uniform", "low": 0.01, "high": 1}
    varied = load("highlighting", {"spread.learner.hidden_sd": spread})
    _curves(bench.run(varied, RUNS, particles=1500), axes[1], "hidden_sd drawn from 0.01 to 1")
    effects = {}
    for sd in (0.01, 0.1, 0.3, 0.6, 1):
        effects[f"hidden_sd {sd:g}"] = _effect(_run(bench, hidden_sd=sd))
    return [
        Claim(
            "Highlighting is present for any hidden_sd from 0.01 to 1 (A − BC)",
            effects,
            [effect.above(SLIGHT) for effect in effects.values()],
        )
    ]
