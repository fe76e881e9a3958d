import attrs
import numpy as np
import pytest
from helpers import RIVALS, run

import cuelab


class PlainSum(cuelab.Rule):
    def predict(self, weights):
        return weights.sum(axis=0)


class PlainOr(cuelab.Rule):
    binary, support = True, (0, 1)

    def predict(self, weights):
        return 1 - (1 - weights).prod(axis=0)


@pytest.mark.parametrize(
    "name", ["linear-sum", "max", "noisy-max", "noisy-or", "noisy-logic", "plain-sum", "plain-or"]
)
def test_rules(name):
    cuelab.check_rule(cuelab.Rule.read(name))


@pytest.mark.parametrize("name", ["select", "average", "timing"])
def test_policies(name):
    cuelab.check_policy(cuelab.Policy.read(name))


@pytest.mark.parametrize(
    "task",
    [
        cuelab.Rating(noise_sd=9),
        cuelab.Rating(mapping="logistic"),
        cuelab.Suppression(),
        cuelab.Suppression(baseline=5),
        cuelab.Choice(),
        cuelab.Choice(mapping="luce"),
    ],
)
def test_tasks(task):
    cuelab.check_task(task)


@pytest.mark.parametrize(
    "learner",
    [*RIVALS, "null", cuelab.Bayesian(inference="kalman"), cuelab.Bayesian(inference="grid")],
)
def test_learners(learner):
    cuelab.check_learner(cuelab.Learner.read(learner))


def test_the_checks_catch_broken_parts():
    class WrongAxis(cuelab.Rule):
        def predict(self, weights):
            return weights.sum(axis=-1)

    class FirstCue(cuelab.Rule):
        def predict(self, weights):
            return weights[0]

    class Unnormalised(cuelab.Policy):
        def weigh(self, evidence):
            return 2 * evidence.probability

    class Unkeyed(cuelab.Task):
        def expect(self, prediction):
            return prediction + np.random.default_rng().random()

    for check, part, words in [
        (cuelab.check_rule, WrongAxis(), "shape"),
        (cuelab.check_rule, FirstCue(), "order"),
        (cuelab.check_policy, Unnormalised(), "sum to 1"),
        (cuelab.check_task, Unkeyed(), "random"),
    ]:
        with pytest.raises(cuelab.ContractError, match=words):
            check(part)


class Counting(cuelab.Belief):
    """It predicts from the number of trials so far, and can be given a fault."""

    def begin(self):
        self.count = np.zeros((self.subjects, 1))

    def predict(self, trial):
        if self.learner.fault == "probe":
            self.count += 1
        extra = {"others": len(self.count), "predictions": np.nan}.get(self.learner.fault, 0)
        return (self.count + extra) / 100

    def learn(self, trial):
        self.count += 1

    def state(self):
        weight = np.inf if self.learner.fault == "weights" else 0.0
        weights = np.full((self.subjects, 1, len(self.layout.cues)), weight)
        return {"weight": cuelab.Variable(weights, ["outcome", "cue"])}


@attrs.frozen(kw_only=True)
class Counter(cuelab.Learner):
    belief = Counting
    fault: str = "none"


@pytest.mark.parametrize("fault", ["predictions", "weights", "others", "probe"])
def test_the_check_catches_each_fault_of_a_learner(fault):
    cuelab.check_learner(Counter())
    with pytest.raises(cuelab.ContractError, match=fault):
        cuelab.check_learner(Counter(fault=fault))


def test_the_checks_catch_subtler_faults():
    class TooLikely(PlainSum):
        def log_likelihood(self, *arguments):
            return super().log_likelihood(*arguments) + 0.1

    class Overwriting(cuelab.Task):
        def expect(self, prediction):
            return np.abs(prediction, out=prediction)

    class Centred(cuelab.Task):
        def expect(self, prediction):
            return prediction - prediction.mean()

    class Unlimited(cuelab.Task):
        limits = (0, 1)

        def expect(self, prediction):
            return prediction

        def respond(self, prediction, noise):
            return prediction

    class Absolute(cuelab.Policy):
        def weigh(self, evidence):
            sizes = np.abs(evidence.log_evidence)
            return sizes / sizes.sum(axis=-1, keepdims=True)

    for check, part, words in [
        (cuelab.check_rule, TooLikely(), "sum to 1"),
        (cuelab.check_task, Overwriting(), "change its argument"),
        (cuelab.check_task, Centred(), "each subject alone"),
        (cuelab.check_task, Unlimited(), "limits"),
        (cuelab.check_policy, Absolute(), "differences"),
    ]:
        with pytest.raises(cuelab.ContractError, match=words):
            check(part)


@pytest.mark.parametrize(("ours", "theirs"), [("linear-sum", PlainSum()), ("noisy-or", PlainOr())])
@pytest.mark.parametrize("method", [{"ess_threshold": 0.5}, {"slots": 2}, {"inference": "grid"}])
def test_a_rule_in_numpy_gives_the_built_in_rules_numbers(ours, theirs, method):
    first, second = (
        run("3A+ / 3AX+ / 2B- | B? / AX?", 9, rules=[rule], particles=20, **method)
        for rule in (ours, theirs)
    )
    for table, column in (
        ("responses", "prediction"),
        ("weights", "mean"),
        ("models", "log_evidence"),
    ):
        np.testing.assert_allclose(
            getattr(first, table)[column], getattr(second, table)[column], atol=1e-4
        )
