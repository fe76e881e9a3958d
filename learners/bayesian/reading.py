"""The Bayesian learner's rules, policy and evidence, from what a study file or a user gives."""

from collections.abc import Mapping
from typing import TypeAlias

from cuelab.learners.bayesian.policies import Policy
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.parameters import Limits
from cuelab.protocols.errors import InputError, as_list, clean_name, place

MAX_RULES = 16

Odds: TypeAlias = Mapping[str, float] | tuple[float, ...]  # by the rules' names, or in their order


def read_rules(rules: object) -> tuple[Rule, ...]:
    """One rule or a list, each given as a name, a table or a `Rule`."""
    with place("rules"):
        listed = as_list(rules)
        if not 1 <= len(listed) <= MAX_RULES:
            raise InputError(
                f'list from 1 to {MAX_RULES} rules, such as ["linear-sum", "noisy-max"].'
            )
        return tuple(map(Rule.read, listed))


def read_policy(policy: object) -> Policy:
    """A name, a table or a `Policy`."""
    return Policy.read(policy)


def read_evidence(phases: object) -> str | tuple[str, ...]:
    """The word "auto" or "all", or else the names of phases."""
    if isinstance(phases, str) and phases.casefold() in ("auto", "all"):
        return phases.casefold()
    with place("evidence"):
        return tuple(map(clean_name, as_list(phases)))


def read_rule_prior(odds: object) -> Odds | None:
    """The rules' odds, as a table or a list."""
    if odds is None:
        return None
    limits = Limits(1e-12, 1e12)
    if isinstance(odds, Mapping):
        return {rule: limits.check(f"rule_prior.{rule}", value) for rule, value in odds.items()}
    if isinstance(odds, list | tuple):
        return tuple(limits.check("rule_prior", value) for value in odds)
    raise InputError(f"rule_prior takes odds for each rule, such as [3.2, 1], not {odds!r}.")
