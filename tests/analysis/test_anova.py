import numpy as np
import pandas as pd
import pytest
from anova_cases import CASES, CROSSED, case
from helpers import ROOT
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.statistics.bayes_factor import default_bayes_factor
from cuelab.analysis.statistics.factorial import Factorial, usual_analyses

RW = {"kind": "rescorla-wagner"}
NOISY = {"noise_sd": 10}
SESSIONS = "training: 2A+ / 2B- [4 sessions] | test: A? / B? / C?"


@pytest.mark.parametrize("name", CASES)
def test_anovas_match_afex(name):
    reference = pd.read_csv(ROOT / "tests" / "reference" / "anova.csv")
    expected = reference[reference["case"] == name].drop(columns="case").set_index("effect")
    analysis, means = case(name)
    found = analysis.table(means).set_index("effect")
    assert set(found.index) == set(expected.index)
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, rtol=1e-6)


A = [1.5, 2.9, 0.4, 6.1]
B = [3.2, 5.5, 4.1, 7.9, 6.0, 4.4, 8.3]
C = [0.1, -1, 2.2, 0.7, 1.3]


# Log Bayes factors from ttestBF and anovaBF, in BayesFactor 0.9.12-4.4.
@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([A], 0.3039448535),
        ([B], 4.844850982),
        ([0.4 + np.sin(np.arange(1, 501) ** 2)], 64.56834399),
        ([A, B], 0.5293969086),
        ([A, C], 0.05102389832),
        ([A, B, C], 3.088631629),
    ],
)
def test_bayes_factors_match_r(samples, expected):
    found = default_bayes_factor([np.array(sample) for sample in samples])
    assert np.log(found) == pytest.approx(expected, abs=1e-4)


def test_every_effect_is_rejected_one_time_in_twenty_under_the_null_learner():
    cohorts, sizes = (
        2000,
        dict(zip([f"g{n}" for n in range(1, 7)], [6, 12, 8, 14, 7, 9], strict=True)),
    )
    study = Study(
        dict.fromkeys(sizes, "training: A+ / B- [3 sessions]"),
        subjects={group: cohorts * size for group, size in sizes.items()},
        factors=CROSSED,
        learner="null",
        task={"noise_sd": 10, "bias_sd": 0.1},
    )
    analysis = Factorial.of(study, "training")
    means = cuelab.simulate(study, rng=1).means_in(analysis.cells)
    assert len(analysis.effects) == 15
    for name in analysis.effects:
        effect = analysis.effect(name)
        scores = []
        for group, weights in effect.weights.items():
            own = sum(np.outer(means[cell], weight) for cell, weight in weights.items())
            scores.append(own.reshape(cohorts, sizes[group], -1))
        rate = np.mean(effect.test(scores).p < 0.05)
        assert abs(rate - 0.05) < 4 * np.sqrt(0.05 * 0.95 / cohorts), (name, rate)


def test_an_anova_of_two_by_two_is_the_t_test_on_the_table_of_responses():
    study = Study(dict.fromkeys("ab", SESSIONS), learner=RW, task=NOISY, subjects={"a": 5, "b": 9})
    result = cuelab.simulate(study, rng=1)
    wide = result.responses.pivot(index=["group", "subject"], columns="cues", values="response")
    score = wide["A"] - (wide["B"] + wide["C"]) / 2
    table = result.anova(cues="A, mean(B, C)").set_index("effect")
    assert table.loc["group:cues", "p"] == pytest.approx(stats.ttest_ind(score["a"], score["b"])[1])


def factors(groups, phase=None, **settings):
    analysis = Factorial.of(Study(groups, task=NOISY, **settings), phase)
    return analysis.between | analysis.within, " ".join(analysis.notes)


def test_what_enters_by_default():
    assert factors(SESSIONS) == ({"cues": ["A", "B", "C"]}, "")
    assert factors(SESSIONS, "training")[0] == {"cues": ["A", "B"], "session": list("1234")}
    assert factors("A+ | now: A? | later: A? [after 9 days]")[0] == {"phase": ["now", "later"]}
    assert factors("A+ | now: A? | later: A? / B?")[0] == {"cues": ["A", "B"]}
    found, notes = factors({"a": "A+ | A? / B? / C?", "b": "A+ | B? / A?"})
    assert found == {"group": ["a", "b"], "cues": ["A", "B"]}
    assert "not every group has them: C" in notes
    groups = {"a": "t: A+ [3 sessions]", "b": "t: A+ [2 sessions]", "c": "u: A+"}
    found, notes = factors(groups, "t")
    assert found == {"group": ["a", "b"], "session": ["1", "2"]}
    assert "lack this phase: c" in notes
    assert "after number 2" in notes
    found, notes = factors("t: A+ / B- [until 100%]", "t")
    assert found == {"cues": ["A", "B"]}
    assert "blocks are averaged" in notes
    lone_test = Study("t: A+ [3 sessions] | A?", task=NOISY)
    assert [analysis.name for analysis in usual_analyses(lone_test)] == ["t"]


def test_anovas_that_cannot_be_made_are_refused():
    with pytest.raises(InputError, match="does not say how they differ"):
        cuelab.simulate(SESSIONS, rng=1).anova()
    with pytest.raises(InputError, match="two or more subjects"):
        cuelab.simulate(Study(SESSIONS, task=NOISY, subjects=1), rng=1).anova()
    with pytest.raises(InputError, match="no cue in common"):
        factors({"a": "A+", "b": "B+"})
    confounded = {"x": {"0": ["a"], "1": ["b"]}, "y": {"0": ["a"], "1": ["b"]}}
    with pytest.raises(InputError, match="no group has x = 0 and y = 1"):
        factors(dict.fromkeys("ab", SESSIONS), factors=confounded)
    with pytest.raises(InputError, match="the limit"):
        factors("t: A+ / B- [1500 sessions]", "t")


def test_power_for_an_effect_matches_the_noncentral_f():
    groups = {f"g{number}": f"{count}A+ | A? / B?" for number, count in enumerate((1, 1, 2))}
    task = {"scale": [-400, 400], "range": [-4, 4], "noise_sd": 25}
    study = Study(groups, learner=RW | {"alpha": 1, "beta": 0.5}, task=task)
    found = cuelab.power(study, sizes=[20], effect="cues:group", cohorts=4000, rng=1)
    expected = 0.608159  # R: power.anova.test, for differences of 50, 50 and 75 with an SD of 25√2
    assert found.table["power"].item() == pytest.approx(expected, abs=4 * 0.008)
    assert found.effect_size == pytest.approx(0.1, rel=0.05)


def test_power_finds_no_effect_of_sessions_under_the_null_learner():
    study = Study(dict.fromkeys("ab", SESSIONS), learner="null", task=NOISY)
    found = cuelab.power(study, sizes=[30], effect="group:session", phase="training", rng=1)
    assert found.recommended is None
    assert found.table["power"].item() == pytest.approx(0.05, abs=4 * 0.007)


def test_the_command_writes_the_anovas(command, tmp_path):
    options = [SESSIONS, "--set", "learner.kind=null", "--seed", 1, "--tables", "wide"]
    assert command("run", *options, "--anova").status == 2
    options += ["--set", "task.noise_sd=10", "--out", "out"]
    assert "ANOVA of training" in command("run", *options, "--anova").out
    table = pd.read_csv(tmp_path / "out" / "anova.csv")
    assert list(table.columns[:5]) == ["effect", "F", "df1", "df2", "p"]
    assert set(pd.read_csv(tmp_path / "out" / "anova-training.csv")["phase"]) == {"training"}
    assert command("run", *options, "--anova-phase", "training").status == 0
    assert "cues:session" in set(pd.read_csv(tmp_path / "out" / "anova.csv")["effect"])
    assert not (tmp_path / "out" / "anova-training.csv").exists()
    assert len(pd.read_csv(tmp_path / "out" / "wide.csv")) == 24
