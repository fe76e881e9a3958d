"""How the uncertainty of a fit moves the size that a study needs.

*Assurance* is the power averaged over the parameter sets that the data support.
"""

from typing import NamedTuple

import numpy as np

from cuelab.analysis.fitting.uncertainty import Uncertainty
from cuelab.analysis.jobs.runner import Job
from cuelab.analysis.planning.pool import Effect, Hypothesis, Pool, sd_in_test, work_for_one
from cuelab.environments.study import Study
from cuelab.learners.streams import Array

ANSWERS = 512  # in each group under each set. The sets share their random numbers
WORK = 2e7  # nanoseconds of learning under each set
SETS_AT_ONCE = 10
SIZES = np.unique(np.geomspace(2, 1000, 250).round().astype(int))  # every one up to 40
MIDDLE = (0.1, 0.9)


def _moments(studies: list[Study], hypothesis: Hypothesis, members: int, seed: int) -> object:
    """`[study, group, mean or variance, score]`, from pools of a few `members`."""
    moments = []
    for study in studies:
        for group in hypothesis.weights:
            pool = Pool.empty(study, hypothesis, group)
            scores = pool.with_members([pool.learn(seed, range(members))]).census(seed, ANSWERS)
            moments.append([scores.mean(axis=(0, 1)), scores.var(axis=(0, 1))])
    return np.reshape(moments, (len(studies), len(hypothesis.weights), 2, -1)).tolist()


def supported_effects(
    study: Study,
    fit: Uncertainty,
    hypothesis: Hypothesis,
    effect: Effect,
    job: Job,
    *,
    stated: bool,
) -> Array:
    """`[set, direction]`: the departure from the null `hypothesis` in SDs, the study's own first.

    Small pools show only how far each set of the `fit` moves the `study`'s own `effect`, which is
    known far more exactly. A `stated` SD does not move.
    """
    studies = [study, *fit.studies(study)]
    members = int(np.clip(WORK / work_for_one(study), 8, 128 if study.spread else 32))
    calls = []
    for start in range(0, len(studies), SETS_AT_ONCE):
        calls.append((studies[start : start + SETS_AT_ONCE], hypothesis, members, job.seed))
    moments = np.concatenate(job.map("supported sets", _moments, calls))
    means, variances = moments[:, :, 0], moments[:, :, 1]

    sd = np.ones(len(studies)) if stated else sd_in_test(hypothesis, means, variances)
    means = effect.means.reshape(means[0].shape) + means - means[0]
    departures = (hypothesis.across_groups @ means).reshape(len(studies), -1)
    return np.asarray(departures / (effect.sd * sd / sd[0])[:, None])


class Assurance(NamedTuple):
    """The power at each of `SIZES` under each supported set, as `[set, size]`."""

    power: Array

    @classmethod
    def of(
        cls, effects: Array, hypothesis: Hypothesis, alpha: float, *, one_sided: bool
    ) -> "Assurance":
        """From `supported_effects`, by the noncentral t or F of a test at the level `alpha`.

        Where the test has a direction, only a result in that of the study's own effect counts.
        """
        from scipy.special import fdtri, ncfdtr, nctdtr, stdtrit

        own, others = effects[0], effects[1:]
        subjects = len(hypothesis.weights) * SIZES
        freedom = (subjects - len(set(hypothesis.samples))) * np.size(hypothesis.constant)
        if len(own) > 1:
            noncentrality = np.minimum(np.outer((others**2).sum(axis=1), SIZES), 1e3)
            critical = fdtri(len(own), freedom, 1 - alpha)
            missed = ncfdtr(len(own), freedom, noncentrality, critical)
        else:
            direction = 1 if one_sided else np.sign(own)
            noncentrality = np.clip(direction * others * np.sqrt(SIZES), -30, 30)
            critical = stdtrit(freedom, 1 - (alpha if one_sided else alpha / 2))
            missed = nctdtr(freedom, noncentrality, critical)
        # SciPy gives NaN far out in either tail.
        return cls(np.where(np.isnan(missed), noncentrality > critical, 1 - missed))

    def at(self, sizes: list[int]) -> Array:
        """The assurance at some `sizes`, or NaN past the largest that it covers."""
        return np.asarray(np.interp(sizes, SIZES, self.power.mean(axis=0), right=np.nan))

    def sizes_needed(self, target: float) -> tuple[float, float]:
        """The middle 80% of the sizes at which the sets reach a `target`. One may be infinite."""
        reached = self.power >= target
        needed = np.where(reached.any(axis=1), SIZES[reached.argmax(axis=1)], np.inf)
        low, high = np.quantile(needed, MIDDLE, method="inverted_cdf")
        return float(low), float(high)

    def advice(self, target: float) -> str:
        """What the uncertainty means for reaching a `target`, in words."""
        beyond = f"more than {SIZES[-1]:,}"
        low, high = (f"{n:.0f}" if n < np.inf else beyond for n in self.sizes_needed(target))
        assured = SIZES[self.power.mean(axis=0) >= target]
        return (
            f"The fit is uncertain. Under the middle 80% of the parameter sets that its data "
            f"support, the size needed runs from {low} to {high}. Assurance is the power averaged "
            f"over those sets, and it reaches {target:g} with "
            f"{assured[0] if len(assured) else beyond} subjects a group."
        )
