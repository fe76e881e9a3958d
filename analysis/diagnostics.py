"""How strong the evidence between rules is, and whether the particles can be trusted."""

import bisect
from typing import NamedTuple

import numpy as np

from cuelab.analysis.cells import cell_means
from cuelab.environments.block import Block
from cuelab.environments.cohort import Group, run_cohort
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import listing
from cuelab.protocols.roles import compounds_with_their_elements

_CUTS = np.log([1, 3.2, 10, 100]).tolist()
_LABELS = ("supports the other", "barely worth mentioning", "substantial", "strong", "decisive")

TWINS = 32  # subjects rerun in each group, to measure Monte Carlo error
COLLAPSED = 1.5  # an effective sample size below this is one particle
ASTRAY = 0.3  # Monte Carlo SD, in standard outcomes, beyond which an answer says little
ACCURACY = 0.02  # of a mean prediction that is offered as the theory's own, in standard outcomes
ERRORS = 2.5  # standard errors, for how far a mean may be out


def evidence_label(log_bayes_factor: float) -> str:
    """The strength of evidence, in the words of Table 2.1 (after Kass and Raftery).

    >>> evidence_label(np.log(20))
    'strong'
    """
    return _LABELS[bisect.bisect_right(_CUTS, log_bayes_factor)]


def log_ratios(group: Group, rule: int, baseline: int = 0) -> tuple[Array, Array]:
    """Each subject's log evidence ratio over the evidence phases, and the threshold it must pass.

    The threshold is the prior log odds against `rule`, and with two slots the ratio that
    single-cue trials alone would give.
    """
    learner, arrays = group.environment.study.learner, group.arrays
    counts = np.array([learner.counts(name, role) for name, role, _ in group.environment.phases])
    raw = np.diff(arrays.log_evidence, axis=1, prepend=0)[:, counts].sum(axis=1)
    threshold = raw - arrays.counted[:, -1] - np.log(learner.rule_odds)
    return raw[:, rule] - raw[:, baseline], threshold[:, rule] - threshold[:, baseline]


def evidence_remarks(study: Study) -> list[str]:
    """Which phases chose between the rules. Nothing, where no phase could tell them apart."""
    if len(study.learner.candidates) == 1:
        return []
    if study.evidence_phases:
        return [f"Evidence phases: {listing(study.evidence_phases)}."]
    for protocol in study.groups.values():
        for phase in protocol.phases:
            if compounds_with_their_elements(phase):
                return [
                    "No phase counted as evidence, so the prior chose between the rules. To "
                    f'count {phase.name}, give it role = "pretraining", or set learner.evidence '
                    "to its name."
                ]
    return []


class MonteCarlo(NamedTuple):
    """What a rerun of the same subjects with other random particles shows."""

    collapsed: float  # the share of subjects left with one effective particle on some trial
    sd: float  # of the least steady prediction between reruns, in standard outcomes
    share: float  # of that prediction's variance between subjects
    error: float  # how far the least steady group mean may be out, in standard outcomes
    intended: bool  # whether the study asks for few particles

    @property
    def failed(self) -> bool:
        if not self.intended:
            return self.error > ACCURACY
        return self.share > 0.5 and (self.sd > ASTRAY or self.collapsed > 0.25)

    @property
    def remarks(self) -> list[str]:
        if not self.failed:
            return []
        if not self.intended:
            return [
                f"These means cannot be given to within {ACCURACY} of an outcome: Monte Carlo "
                f"error may move one by {self.error:.3f}. That happens where a subject's evidence "
                "is nearly even between two rules, or where no trial tests how a compound's "
                "strength is shared between its cues. More subjects narrow it."
            ]
        return [
            "The spread between subjects is mostly Monte Carlo failure. A subject rerun with new "
            f"particles moves by an SD of {self.sd:.2f} outcomes, and {self.collapsed:.0%} of "
            "subjects fell to one effective particle. Raise learner.particles, or leave it out "
            "for the theory's own answer."
        ]


def monte_carlo(blocks: list[Block], groups: list[Group]) -> MonteCarlo | None:
    """Rerun some subjects with the same trials and parameters, and other random particles."""
    least = np.concatenate([group.arrays.sample_size.min(axis=1) for group in groups])
    if not np.isfinite(least).any():
        return None
    study = groups[0].environment.study
    few = [block.cut(slice(TWINS)) for block in blocks]
    worst, of_mean = (0.0, 0.0), 0.0
    for group, twin in zip(groups, run_cohort(few, twin="twin"), strict=True):
        first, second = (
            np.array(list(cell_means(g, "prediction").values())) for g in (group, twin)
        )
        first = first[:, :TWINS]
        error = ((first - second) ** 2).mean(axis=1) / 2
        total = np.concatenate([first, second], axis=1).var(axis=1, ddof=1)
        cell = error.argmax()
        share = min(1.0, error[cell] / max(total[cell], 1e-30))
        sd = float(error[cell] ** 0.5 / study.learner.outcome_unit)
        worst = max(worst, (sd, float(share)))
        of_mean = max(of_mean, ERRORS * sd / study.subjects[group.environment.group] ** 0.5)
    return MonteCarlo(float((least < COLLAPSED).mean()), *worst, of_mean, study.learner.stochastic)


def remarks(study: Study, seed: int) -> list[str]:
    """Which phases counted, and the Monte Carlo check on the first subjects of each group."""
    blocks = []
    for group, size in study.subjects.items():
        blocks.append(Block.of(study, group, seed, range(min(size, TWINS))))
    check = monte_carlo(blocks, run_cohort(blocks))
    return [*evidence_remarks(study), *(check.remarks if check else ())]
