"""Contract checks. The tests run them on every built-in part, and you can run them on yours."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from cuelab.analysis.result import simulate
from cuelab.environments.study import Study
from cuelab.environments.tasks import Task
from cuelab.learners.bayesian.learner import Bayesian
from cuelab.learners.bayesian.policies import Evidence, Policy
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Array, Stream

DESIGN = "pretraining: 3A+ / 3B+ / 3AB+ | 3AX+ / 3CD- | A? / X? / CD?"


class ContractError(AssertionError):
    """A part does not do what the rest of cuelab relies on."""


def _require(holds: Any, promise: str) -> None:
    if not np.all(holds):
        raise ContractError(promise)


def _pure(
    function: Callable[[Array], Array], given: Array, shape: tuple[int, ...], name: str
) -> Array:
    """Call `function`, which must give finite numbers, treat subjects apart and change nothing."""
    before = given.copy()
    values = np.asarray(function(given))
    _require(values.shape == shape, f"{name} must return the shape {shape}, not {values.shape}.")
    _require(np.isfinite(values), f"{name} must return finite numbers.")
    _require(given == before, f"{name} must not change its argument.")
    _require(function(given) == values, f"{name} must not draw random numbers of its own.")
    return values


def check_rule(rule: Rule) -> None:
    """Raise a `ContractError` that says what is wrong with `rule`, if anything is."""
    low, high = rule.support or (-2, 3)
    for cues in (1, 2, 5):
        weights = (
            np.random.default_rng(cues).uniform(low, high, (cues, 3, 2, 16)).astype(np.float32)
        )
        values = _pure(rule.predict, weights, weights.shape[1:], "predict")
        _require(
            np.isclose(rule.predict(weights[::-1]), values, atol=1e-5),
            "predict must not depend on the cues' order.",
        )
        _require(
            np.isclose(rule.predict(weights[:, :1]), values[:1], atol=1e-5),
            "predict must combine along the first axis only.",
        )
        _pure(
            lambda w: rule.log_likelihood(w, 1.0, 0.6, 0.1),
            weights,
            weights.shape[1:],
            "log_likelihood",
        )
        few = weights[:, 0, 0]
        outcomes, step = (
            (np.arange(2.0), 1)
            if rule.binary
            else (values[0, 0].mean() + np.arange(-20, 20, 0.1), 0.1)
        )
        total = step * sum(
            np.exp(rule.log_likelihood(few, outcome, 0.6, 0.3)) for outcome in outcomes
        )
        _require(np.abs(total - 1) < 0.01, "the likelihood must sum to 1 over outcomes.")
        _require(
            not rule.binary or ((values >= 0) & (values <= 1)).all(),
            "a binary rule must predict from 0 to 1.",
        )
    check_learner(Bayesian(rules=[rule]))


def check_policy(policy: Policy) -> None:
    """Raise a `ContractError` that says what is wrong with `policy`, if anything is."""
    scores = np.random.default_rng(0).normal(0, 5, (4, 2, 3))
    prior = np.array([0.2, 0.5, 0.3])

    def weigh(log_evidence: Array) -> Array:
        return policy.weigh(Evidence(log_evidence, prior, np.array([False, True])))

    shares = _pure(weigh, scores, scores.shape, "weigh")
    _require(
        (shares >= 0) & np.isclose(shares.sum(axis=-1, keepdims=True), 1),
        "shares must be 0 or more, and sum to 1.",
    )
    _require(
        np.isclose(weigh(scores - 1000), shares),
        "weigh must depend only on differences in log evidence.",
    )
    _require(np.isclose(weigh(scores[:1]), shares[:1]), "weigh must treat each subject alone.")
    check_learner(Bayesian(policy=policy))


def check_task(task: Task) -> None:
    """Raise a `ContractError` that says what is wrong with `task`, if anything is."""
    for outcomes in (1, 3):
        prediction = np.random.default_rng(outcomes).uniform(-2, 3, (5, 8, outcomes))
        keys = Stream.of_subjects(0, "check", np.arange(prediction.size)).keys.reshape(
            prediction.shape
        )

        def respond(given: Array, keys: Array = keys) -> Array:
            return task.respond(given, Stream(keys[: len(given)]))

        _pure(task.expect, prediction, prediction.shape, "expect")
        responses = _pure(respond, prediction, prediction.shape, "respond")
        _require(
            (task.limits[0] <= responses) & (responses <= task.limits[1]),
            "responses must lie within the limits.",
        )
        _require(
            np.isclose(respond(prediction[:1]), responses[:1]),
            "respond must treat each subject alone.",
        )


def check_learner(learner: Learner) -> None:
    """Raise a `ContractError` that says what is wrong with `learner`, if anything is."""
    study = Study(DESIGN, subjects=4, learner=learner)
    whole = simulate(study, rng=1)
    prediction = whole.responses["prediction"].to_numpy()
    _require(np.isfinite(prediction), "predictions must be finite.")
    _require(np.isfinite(whole.weights[["mean", "sd"]]), "weights must be finite.")
    alone = simulate(study, rng=1, subjects=1).responses["prediction"]
    _require(
        np.isclose(alone, prediction[: len(alone)]), "a subject must not depend on the others."
    )
    probed = attrs.evolve(study, groups=DESIGN.replace("3AX+", "3AX+ / 2AB?"))
    later = simulate(probed, rng=1).responses.query("phase == 'phase 3'")["prediction"]
    _require(np.isclose(later, prediction), "a probe must change nothing.")
