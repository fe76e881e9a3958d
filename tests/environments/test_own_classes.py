"""Settings live on objects, so classes that share a name do not become each other."""

import attrs
import numpy as np
import pytest

import cuelab
from cuelab import InputError, Study


def factory(rate):
    class Made(cuelab.Associative):
        def change(self, step):
            return rate * step.error

    return Made()


def test_two_learners_from_one_factory_differ():
    learners = {"slow": factory(0.1), "fast": factory(0.5)}
    found = cuelab.compare("A+ | A?", learners, rng=1)
    assert found.table.groupby("learner")["prediction"].mean().to_dict() == pytest.approx(
        {"slow": 0.1, "fast": 0.5}
    )
    with pytest.raises(InputError, match="name of its own"):
        cuelab.to_toml(found.results["slow"].study)


def test_a_users_class_does_not_replace_ours():
    class Mackintosh(cuelab.Associative):
        def change(self, step):
            return step.error

    assert type(cuelab.load("A+", {"learner.kind": "mackintosh"}).learner) is cuelab.Mackintosh
    theirs = cuelab.load(Study("A+", learner=Mackintosh()), {"learner.alpha": 0.1})
    assert type(theirs.learner) is Mackintosh
    with pytest.raises(InputError, match="name of its own"):
        cuelab.to_toml(theirs)


@attrs.frozen(kw_only=True)
class Ceiling(cuelab.Rule):
    top: float = cuelab.number(2.0, 0)

    def predict(self, weights):
        return np.minimum(weights.sum(axis=0), self.top)


def test_a_rules_own_parameter_is_set_saved_and_spread(tmp_path):
    learner = cuelab.Bayesian(rules=[Ceiling()], particles=200)
    study = cuelab.load(Study("9A++ | A?", learner=learner), {"learner.rules.ceiling.top": 0.4})
    (tmp_path / "study.toml").write_text(cuelab.to_toml(study))
    assert cuelab.load(tmp_path / "study.toml").learner.rules == (Ceiling(top=0.4),)
    result = cuelab.simulate(cuelab.load(study, {"spread.learner.rules.ceiling.top": 0.1}), rng=1)
    # An outcome of 2 drives the weight well past every subject's own ceiling.
    tops = result.subjects["learner.rules.ceiling.top"]
    assert (result.responses["prediction"] <= tops + 1e-6).all()
    assert np.corrcoef(result.responses["prediction"], tops)[0, 1] > 0.7


def test_a_class_that_would_lose_a_value_is_not_saved(tmp_path):
    class Plain(cuelab.Rule):
        def __init__(self, top=2.0):
            self.top = top

        def predict(self, weights):
            return np.minimum(weights.sum(axis=0), self.top)

    result = cuelab.simulate(Study("A+", learner={"rules": [Plain(1)], "particles": 9}))
    with pytest.raises(InputError, match="lose its 'top'"):
        result.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_forgotten_decorator_is_named():
    class Forgetful(cuelab.RescorlaWagner):
        decay: float = cuelab.number(0.1, 0, 1)

    for arguments in ({}, {"decay": 0.2}):
        with pytest.raises(InputError, match=r"@attrs\.frozen"):
            Forgetful(**arguments)
