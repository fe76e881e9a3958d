"""The supplement: the number of particles, and primacy."""

import numpy as np
from matplotlib.axes import Axes

from cuelab.analysis.plots.curves import band, weights_of
from cuelab.analysis.plots.style import PALETTE
from cuelab.analysis.replications.claims import BESIDE, Bench, Claim, Estimate, Replication, answers
from cuelab.learners.streams import Array


@Replication(
    "supplement1",
    "Fig. 1: spread against the number of particles",
    1,
    "particles",
    "Noisy-OR after 6A+, 6AX+. Mean of 100 runs ± 1 SD.",
    has_slots=False,
)
def particle_counts(bench: Bench, axes: list[Axes]) -> list[Claim]:
    counts = (10, 30, 100, 300, 1000, 3000, 10000)
    runs = [answers(bench.run("vandorpe2005", particles=count)) for count in counts]
    for index, cue in enumerate("AX"):
        shown = np.array([run[cue][:100] for run in runs])
        positions = np.array(counts) * 1.08**index  # so that the error bars do not overlap
        axes[0].errorbar(
            positions,
            shown.mean(axis=1),
            shown.std(axis=1),
            color=PALETTE[index],
            marker="o",
            capsize=3,
            label=cue,
        )
    axes[0].set(xscale="log", xlabel="particles", ylabel="mean weight", ylim=(0, 1))
    axes[0].legend(**BESIDE)

    few = runs[0]["X"]
    many = runs[-1]["X"]
    estimates = {
        "mean at 10": Estimate.of(few),
        "SD at 10": _sd(few),
        "mean at 10,000": Estimate.of(many),
        "SD at 10,000": _sd(many),
    }
    same_mean = (Estimate.of(few) - Estimate.of(many)).near()
    wider = (_sd(few) - _sd(many)).above()
    text = "Fewer particles leave the mean and widen the spread (X)"
    return [Claim(text, estimates, [same_mean, wider])]


def _sd(runs: Array) -> Estimate:
    """The SD between `runs`, with its standard error for a normal distribution."""
    sd = runs.std(ddof=1)
    return Estimate(sd, sd / np.sqrt(2 * len(runs) - 2))


@Replication(
    "primacy",
    "Primacy (our reading of §2)",
    2,
    "particles (4000)",
    "Mean of 100 runs ± 1 SD, each under the rules it holds at the end of the block.",
    has_slots=False,
)
def primacy(bench: Bench, axes: list[Axes]) -> list[Claim]:
    cases: dict[str, dict[str, object]] = {
        "selecting after the first block": {"policy": "select", "evidence": ["first"]},
        "averaging over all trials": {"policy": "average", "evidence": "all"},
    }
    reason = "Drift lets the later block outweigh the earlier one, which gives recency."
    claims = []
    for ax, (how, learner) in zip(axes, cases.items(), strict=True):
        result = bench.run("primacy", 100, None, **learner)
        ends = {}
        for index, name in enumerate(result.study.groups):
            runs = weights_of(result, index, "C")
            band(ax, runs, PALETTE[index], name)
            ends[name] = Estimate.of(runs[:, -1])
        ax.axhline(0, color="grey", linewidth=0.6)
        ax.set(title=how, xlabel="trial", ylabel="mean weight of C", ylim=(-1, 1))
        first, second = ends.values()
        checks = [first.above(), (-second).above()]
        claims.append(Claim(f"The first block decides the sign of C: {how}", ends, checks, reason))
    axes[-1].legend(**BESIDE)
    return claims
