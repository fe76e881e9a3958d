"""How the uncertainty of a fit moves the size that a study needs.

*Assurance* is the power averaged over the parameter sets that the data support.
"""

from typing import NamedTuple

import numpy as np

from cuelab.analysis.planning.pool import Effect, Pool
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.environments.study import Study
from cuelab.learners.streams import Array

ANSWERS = 512  # in each group under each set. The sets share their random numbers
SIZES = np.arange(2, 1001)
MIDDLE = (0.1, 0.9)


def scores_under(studies: list[Study], contrast: Contrast, members: int, seed: int) -> object:
    """`[study, mean or variance, group]`, of a `contrast`'s scores from a few `members`."""
    moments = np.empty((len(studies), 2, len(contrast.weights)))
    for row, study in enumerate(studies):
        for column, group in enumerate(contrast.weights):
            pool = Pool.empty(study, contrast, group)
            scores = pool.with_members([pool.learn(seed, range(members))]).census(seed, ANSWERS)
            moments[row, :, column] = scores.mean(), scores.var()
    return moments.tolist()


class Assurance(NamedTuple):
    """The power at each of `SIZES` under each supported set, as `[set, size]`."""

    power: Array

    @classmethod
    def of(
        cls,
        moments: Array,
        effect: Effect,
        *,
        between: bool,
        stated: bool,
        alpha: float,
        one_sided: bool,
    ) -> "Assurance":
        """From the `moments` of `scores_under`: first the estimates', and then each set's.

        They say only how far each set moves the `effect`, which is known far more exactly. A
        `stated` SD does not move. Only a result in the estimates' direction counts.
        """
        from scipy.special import fdtri, ncfdtr, nctdtr, stdtrit

        means = effect.means + moments[1:, 0] - moments[0, 0]
        variance = moments[:, 1].mean(axis=1) + (0 if between else moments[:, 0].var(axis=1))
        sd = np.full(len(means), effect.sd)
        if not stated:
            sd *= np.sqrt((variance[1:] + 1e-18) / (variance[0] + 1e-18))

        groups = means.shape[1]
        freedom = groups * (SIZES - 1) if between else groups * SIZES - 1
        if between and groups > 2:
            noncentrality = np.minimum(np.outer(groups * means.var(axis=1) / sd**2, SIZES), 1e4)
            critical = fdtri(groups - 1, freedom, 1 - alpha)
            return cls(1 - ncfdtr(groups - 1, freedom, noncentrality, critical))

        direction = np.array([1.0, -1.0]) if between else np.ones(groups)
        direction /= np.linalg.norm(direction)
        if not one_sided:
            direction *= np.sign(effect.means @ direction)
        noncentrality = np.clip(np.outer(means @ direction / sd, np.sqrt(SIZES)), -30, 30)
        critical = stdtrit(freedom, 1 - (alpha if one_sided else alpha / 2))
        missed = nctdtr(freedom, noncentrality, critical)  # NaN far out in either tail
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
