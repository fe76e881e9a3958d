"""How strong the evidence between rules is, and whether the particles can be trusted."""

import bisect
from typing import NamedTuple

import numpy as np

from cuelab.analysis.statistics.cells import cell_means
from cuelab.environments.batch import Batch
from cuelab.environments.cohort import Group, run_cohort
from cuelab.environments.study import Study
from cuelab.learners.bayesian.policies import TIE
from cuelab.learners.streams import Array
from cuelab.protocols.errors import listing
from cuelab.protocols.roles import compounds_with_their_elements

_CUTS = np.log([1, 3.2, 10, 100]).tolist()
_LABELS = ("supports the other", "barely worth mentioning", "substantial", "strong", "decisive")

RERUN = 32  # subjects rerun in each group, to measure Monte Carlo error
COLLAPSED = 1.5  # an effective sample size below this is one particle
ASTRAY = 0.3  # Monte Carlo SD, in standard outcomes, beyond which an answer says little
ACCURACY = 0.02  # of a mean prediction that is offered as the theory's own, in standard outcomes
ERRORS = 2.5  # standard errors, for how far a mean may be out


def evidence_label(log_bayes_factor: float) -> str:
    """The strength of evidence, as in Table 2.1 of Rojas (2010), after Kass and Raftery.

    >>> evidence_label(np.log(20))
    'strong'
    """
    return _LABELS[bisect.bisect_right(_CUTS, log_bayes_factor)]


def log_ratios(group: Group, rule: int) -> tuple[Array, Array]:
    """Each subject's log evidence ratio over the evidence phases, and the threshold it must pass.

    The ratio is of `rule` to the first rule. The threshold is the prior log odds against `rule`,
    and with two slots the ratio that single-cue trials alone would give.
    """
    evidence = group.by_rule("evidence")[:, -1]
    threshold = group.by_rule("threshold")[:, -1]
    return evidence[:, rule] - evidence[:, 0], threshold[:, rule] - threshold[:, 0]


def verdict(log_bayes_factor: float, rule: str, against: str) -> tuple[str, str]:
    """Which of two rules a log Bayes factor favours, and how strongly."""
    if abs(log_bayes_factor) < TIE:
        return "neither", "none"
    return rule if log_bayes_factor > 0 else against, evidence_label(abs(log_bayes_factor))


def design_remarks(study: Study) -> list[str]:
    """What the learner makes of the design: the evidence phases, and whatever it ignores."""
    remarks = evidence_remarks(study)
    if study.ignored:
        remarks.append(f"The {study.learner.kind} learner ignores {'; '.join(study.ignored)}.")
    return remarks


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


def _predictions(group: Group) -> Array:
    """`[cell, subject]`, in standard outcomes, for the subjects who are rerun."""
    by_cell = np.array(list(cell_means(group, "prediction").values()))
    return np.asarray(by_cell[:, :RERUN] / group.study.learner.outcome_unit)


def monte_carlo(groups: list[Group]) -> MonteCarlo | None:
    """Rerun some subjects with the same trials and parameters, and other random particles."""
    least = np.concatenate([group.arrays.least_sample for group in groups])
    if not np.isfinite(least).any():
        return None
    study = groups[0].study
    reruns = run_cohort([group.batch.cut(slice(RERUN)) for group in groups], rerun="twin")
    worst = (0.0, 0.0)
    error_of_a_mean = 0.0
    for group, rerun in zip(groups, reruns, strict=True):
        first, second = _predictions(group), _predictions(rerun)
        error = ((first - second) ** 2).mean(axis=1) / 2
        total = np.concatenate([first, second], axis=1).var(axis=1, ddof=1)
        cell = error.argmax()
        sd = float(error[cell] ** 0.5)
        share = float(min(1.0, error[cell] / max(total[cell], 1e-30)))
        worst = max(worst, (sd, share))
        error_of_a_mean = max(error_of_a_mean, ERRORS * sd / study.subjects[group.name] ** 0.5)
    collapsed = float((least < COLLAPSED).mean())
    return MonteCarlo(collapsed, *worst, error_of_a_mean, study.learner.stochastic)


def remarks(study: Study, seed: int) -> list[str]:
    """The `design_remarks`, and the Monte Carlo check on the first subjects of each group."""
    batches = []
    for group, size in study.subjects.items():
        batches.append(Batch.of(study, group, seed, range(min(size, RERUN))))
    check = monte_carlo(run_cohort(batches)) if study.learner.sampled else None
    return [*design_remarks(study), *(check.remarks if check else ())]
