import attrs
import numpy as np
import pytest
from helpers import run

import cuelab

BUILT_IN = [
    kind for kind, each in cuelab.Learner.kinds().items() if each.__module__.startswith("cuelab.")
]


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
    [*BUILT_IN, cuelab.Bayesian(particles=30), cuelab.Bayesian(inference="grid", bins=20)],
    ids=[*BUILT_IN, "particles", "grid"],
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
        self.count = np.zeros((self.subjects, len(self.layout.outcomes)))

    def has(self, fault):
        return self.learner.fault == fault

    def predict(self, trial):
        if self.has("on a probe"):
            self.count += 1
        extras = {
            "others": len(self.count),
            "predictions": np.nan,
            "needs_design": len(self.layout.cues),
        }
        prediction = (self.count + extras.get(self.learner.fault, 0)) / 100
        return prediction[:, 0] if self.has("must return") else prediction

    def learn(self, trial):
        rate = self.learner.rate
        self.count += rate if self.has("shaped") else cuelab.shaped(rate, self.count)

    def follow(self, trials, record=()):
        self.count += self.has("trial by trial")
        return super().follow(trials, record)

    def admit(self, new_cues):
        self.count += bool(new_cues) and self.count.any()
        return True

    def state(self):
        weight = np.inf if self.has("weights") else 0.0
        weights = np.full((*self.count.shape, len(self.layout.cues)), weight)
        wrong = {"Name each axis": ["cue"], "labels": ["cue", "outcome"]}
        axes = wrong.get(self.learner.fault, ["outcome", "cue"])
        return {"weight": cuelab.Variable(weights, axes)}


@attrs.frozen(kw_only=True)
class Counter(cuelab.Learner):
    belief = Counting
    predicts_weights = False
    fault: str = "none"
    rate: float = cuelab.number(1.0, 0, 2)

    @property
    def grows(self):
        return self.fault == "admit"


FAULTS = ["predictions", "weights", "others", "on a probe", "must return", "shaped", "labels"]
FAULTS += ["Name each axis", "trial by trial", "admit", "needs_design"]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_catches_each_fault_of_a_learner(fault):
    with pytest.raises(cuelab.ContractError, match=fault):
        cuelab.check_learner(Counter(fault=fault))


def test_the_check_asks_only_what_a_learner_claims():
    class Foresighted(Counter):
        needs_design = True

    cuelab.check_learner(Counter())
    cuelab.check_learner(Foresighted(fault="needs_design"))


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
