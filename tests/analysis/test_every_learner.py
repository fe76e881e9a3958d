"""Every built-in learner goes through every analysis once."""

import numpy as np
import pytest

import cuelab

KINDS = cuelab.Learner.kinds()
LEARNERS = [kind for kind in KINDS if KINDS[kind].__module__.startswith("cuelab.")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in LEARNERS if kind != "null"])
def test_a_learner_works_in_every_analysis(kind, tmp_path):
    groups = "training: 3A+ / 2AB- | test: A? / B?"
    task = {"noise_sd": 5, "range": [-1, 2]}
    study = cuelab.Study(groups, learner=kind, task=task, subjects=6, contrasts="A - B", seed=1)
    usual = next(each for each, _ in study.learner.parameters() if each.fitted and each.value)
    path = f"learner.{usual.path}"

    result = cuelab.simulate(study)
    result.save(tmp_path)
    assert cuelab.simulate(tmp_path / "study.toml").responses.equals(result.responses)
    assert cuelab.compare(study, [kind]).results[kind].responses.equals(result.responses)
    assert cuelab.phenomena(["extinction"], [kind], rng=1).board.iloc[0, 0] == "shown"

    swept = cuelab.sweep(study, {path: [usual.value / 2, usual.value]})
    assert swept.table["estimate"].iloc[1] == pytest.approx(result.contrasts["estimate"][0])
    assert cuelab.power(study, sizes=[6], cohorts=100).table["power"].between(0, 1).all()
    assert len(cuelab.design(study, {"training": "2:3"}, budget=6).table) == 2

    fitted = cuelab.fit(study, result.responses.drop(columns="prediction"), [path], bootstrap=0)
    assert np.isfinite(fitted.study.parameter(path).value)
    assert len(cuelab.recover(study, [path], experiments=3).table) >= 3
