"""Policies: how a subject turns the evidence for its candidate rules into one answer."""

from abc import ABC, abstractmethod

import attrs
import numpy as np

from cuelab.learners.parts import Part
from cuelab.learners.streams import Array

TIE = 1e-3


@attrs.frozen(eq=False)
class Evidence:
    """What the evidence phases have shown so far.

    Parameters
    ----------
    log_evidence : array
        `[subject, ..., rule]`: log P(those trials | rule).
    prior : array
        `[rule]`: each rule's probability before any trial.
    late : array
        `[subject, ...]`: whether any of the evidence came in a posttraining phase.
    """

    log_evidence: Array
    prior: Array
    late: Array

    @property
    def probability(self) -> Array:
        """P(rule | data) ∝ P(data | rule) P(rule)."""
        score = self.log_evidence + np.log(self.prior)
        odds = np.exp(score - score.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


class Policy(Part, ABC):
    """How a subject combines its rules' answers. Subclass this and write `weigh`.

    Examples
    --------
    >>> import cuelab
    >>> class Sceptic(cuelab.Policy):
    ...     def weigh(self, evidence):
    ...         return (evidence.probability + evidence.prior) / 2
    >>> cuelab.check_policy(Sceptic())
    """

    @abstractmethod
    def weigh(self, evidence: Evidence) -> Array:
        """The share of each rule, `[..., rule]`, given the `evidence`, summing to 1."""


@attrs.frozen
class Select(Policy):
    """The most probable rule. A tie goes to the highest prior, and then to the first listed."""

    def weigh(self, evidence: Evidence) -> Array:
        score = evidence.log_evidence + np.log(evidence.prior)
        best = score >= score.max(axis=-1, keepdims=True) - TIE
        winner = (best * evidence.prior).argmax(axis=-1)
        all_to_one_rule = np.eye(len(evidence.prior))
        return np.asarray(all_to_one_rule[winner])


@attrs.frozen
class Average(Policy):
    """Every rule, in proportion to its posterior probability (Eq. 3.16, normalised)."""

    def weigh(self, evidence: Evidence) -> Array:
        return evidence.probability


@attrs.frozen
class Timing(Policy):
    """Select, unless evidence came in a posttraining phase: then average (§3.5.2)."""

    def weigh(self, evidence: Evidence) -> Array:
        selected = Select().weigh(evidence)
        if not evidence.late.any():
            return selected
        return np.where(evidence.late[..., None], Average().weigh(evidence), selected)
