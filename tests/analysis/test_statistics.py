"""Every statistic that is printed, against an independent value.

Figures marked R are from t.test, anova, prop.test, lm and cor in R 4.2.2.
"""

import numpy as np
import pandas as pd
import pytest
from helpers import run

import cuelab
from cuelab import Study
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document
from cuelab.analysis.planning.recover import Recovery
from cuelab.analysis.statistics import significance
from cuelab.analysis.statistics.cells import standard_error
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.significance import Sample, significant, wilson_interval
from cuelab.analysis.theories.phenomena import Scoreboard, verdict_on

A = np.array([3.1, 4.7, 2.2, 5.9, 4.4, 3.8])
B = np.array([1.5, 2.9, 0.4, 6.1])
C = np.array([5.2, 7.7, 6.1, 4.9, 8.3])
RW = {"kind": "rescorla-wagner"}

# R: the estimate, its interval, the effect size, the statistic, its df and p.
TESTS = [
    ([B], [2.725, -1.20798306, 6.65798306, 1.10249219, 2.20498437, 3, 0.11463695]),
    ([A, B], [1.29166667, -2.39971446, 4.9830478, 0.7073534, 0.9612655, 4.11092983, 0.38948398]),
    ([A, B, C], [3.715, np.nan, np.nan, 0.47862095, 5.50794, 12, 0.020087]),
]


def words(document):
    return " ".join(str(document).split())


@pytest.mark.parametrize(("scores", "expected"), TESTS)
def test_tests_match_r(scores, expected):
    found = [value for value in significance.test_samples(scores) if not isinstance(value, str)]
    np.testing.assert_allclose(found, expected, rtol=3e-5)


@pytest.mark.parametrize(("scores", "expected"), TESTS)
def test_a_cohort_is_significant_from_its_p_up(scores, expected):
    p = expected[-1]
    longer = [np.append(each, 99.0)[None] for each in scores]
    samples = [Sample.of_first(each, np.array([each.size - 1])) for each in longer]
    assert significant(samples, 1.001 * p)
    assert not significant(samples, 0.999 * p)


def test_a_one_sided_test_halves_p_in_the_positive_direction_only():
    half = 0.11463695 / 2  # R
    assert significant([Sample.of(B)], 1.001 * half, one_sided=True)
    assert not significant([Sample.of(B)], 0.999 * half, one_sided=True)
    assert not significant([Sample.of(-B)], 0.9, one_sided=True)


def test_a_unanimous_cohort_is_significant_only_if_it_shows_a_difference():
    ones, zeros = Sample.of(np.ones(5)), Sample.of(np.zeros(5))
    for samples in ([ones], [ones, zeros], [zeros, ones], [ones, ones, zeros]):
        assert significant(samples, 0.05)
    for samples in ([zeros], [ones, ones], [ones, ones, ones]):
        assert not significant(samples, 0.05)
    assert not significant([zeros, ones], 0.05, one_sided=True)


def test_intervals_and_standard_errors_match_r():
    assert significance.test_samples([B], 0.999).high == pytest.approx(18.69692354)
    assert wilson_interval(0, 50) == pytest.approx((0, 0.0713475991))
    assert wilson_interval(8, 50) == pytest.approx((0.0833742068, 0.2851421606))
    assert wilson_interval(50, 50) == pytest.approx((0.9286524009, 1))
    assert standard_error(np.array([52, 47, 58, 44, 55, 49, 61, 50])) == pytest.approx(2.01777813)
    assert np.isnan(significance.test_samples([A, B[:1]]).p)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("X - Y in b", "-1.21 to 6.66 d_z 1.10 paired t(3) = 2.20 0.115"),
        ("X by a - b", "a - b 1.29 -2.40 to 4.98 d 0.71 Welch t(4.1) = 0.96 0.389"),
        ("X by group", "eta² 0.48 ANOVA F(2, 12) = 5.51 0.020"),
    ],
)
def test_the_summary_prints_rs_figures(text, printed):
    groups = {"a": A, "b": B, "c, d": C}
    study = Study(dict.fromkeys(groups, "X+ | X? / Y?"), learner=RW, task={"noise_sd": 1})
    contrast = Contrast.parse(text, study)
    means = {}
    for weights in contrast.weights.values():
        for cell in weights:
            means[cell] = groups[cell.group] * (cell.label == "X")
    table = pd.DataFrame([contrast.row(means)])
    assert printed in words(Document(*summary.contrasts(table, study)))


def test_means_and_pooled_contrasts_match_the_table_of_responses():
    study = Study({"a": "4A+ | 3A? / B?", "b": "2A+ | B? / 2A?"}, learner=RW, task={"noise_sd": 9})
    result = cuelab.simulate(study, rng=1, subjects={"a": 5, "b": 8})
    each = result.responses.groupby(["group", "cues", "subject"], observed=True)["response"].mean()
    expected = each.groupby(["group", "cues"], observed=True).agg(["mean", "sem"])
    found = result.means.set_index(["group", "cues"]).loc[expected.index]
    np.testing.assert_allclose(found[["mean", "se"]], expected)
    scores = each.xs("A", level="cues") - each.xs("B", level="cues")
    pooled = result.contrast("A - B").iloc[0]
    assert (pooled.estimate, pooled.df) == pytest.approx((scores.mean(), 12))
    assert "<0.001" in str(cuelab.simulate(cuelab.load(study, {"contrasts": "A - B"}), rng=1))


def test_rule_shares_and_bayes_factors_match_the_table_of_models():
    result = cuelab.simulate("beckers2005-exp2", rng=1, subjects=20)
    models = result.models.query("group == 'additive'")
    last = models[models["phase"] == models["phase"].iloc[-1]]
    share = last.query("rule == 'linear-sum'")["weight"].mean()
    evidence = models.query("phase == 'pretraining'").groupby("rule", observed=True)["log_evidence"]
    ratio = evidence.mean()["noisy-max"] - evidence.mean()["linear-sum"]
    assert f"additive {share:.0%} {1 - share:.0%} {ratio:.2f} (" in words(result)
    assert result.bayes_factors["favours"].tolist() == ["linear-sum", "noisy-max"]
    assert "mean weights" not in words(result)
    assert "mean weights" in words(run("8A+", policy="average"))


def test_the_accuracy_of_recovery_matches_r():
    pairs = {"true": [0.1, 0.2, 0.4, 0.5, 0.9], "estimate": [0.3, 0.1, 0.5, 0.45, 2]}
    table = pd.DataFrame({"learner": "rw", "parameter": "alpha", **pairs})
    text = words(Recovery(table, 1, pd.DataFrame(), []))
    assert "rank correlation bias RMSE" in text
    assert "alpha 0.800 0.250 0.504" in text


def test_the_scoreboards_verdicts():
    for numbers, verdict in [
        ((0.2, 0.1, 0.3), "shown"),
        ((0.2,), "shown"),
        ((-0.2, -0.3, -0.1), "reversed"),
        ((0.005, 0.004, 0.006), "absent"),
        ((0.02, -0.01, 0.05), "absent"),
        ((0.05, -0.05, 0.15), "unclear"),
    ]:
        assert verdict_on(significance.Test(*numbers)) == verdict
    verdicts = {"phenomenon": list("ppqr"), "verdict": ["shown", "absent", "shown", "shown"]}
    board = Scoreboard(pd.DataFrame({"learner": "rw", **verdicts}), 1)
    assert "p no q yes r yes shown, of 3 2" in words(board)


STATISTICS = ["low", "high", "effect_size", "statistic", "df", "p"]


@pytest.mark.parametrize("learner", [RW, {}])
def test_random_orders_and_outcomes_alone_give_no_test(learner, tmp_path):
    study = Study("6A+ / 6B+@50% / 2AB+", learner=learner, contrasts="A - B", subjects=8)
    result = cuelab.simulate(study, rng=1)
    result.save(tmp_path, tables=["responses"])
    compared = cuelab.compare(study, ["bayesian", "mackintosh"], rng=1)
    swept = cuelab.sweep(study, {"subjects": [6, 8]}, rng=1)
    saved = pd.read_csv(tmp_path / "contrasts.csv")
    for table in (result.contrast("A - B"), saved, compared.contrasts, swept.table):
        assert table["estimate"].abs().min() > 1
        assert table[STATISTICS].isna().all(axis=None)
    report = (tmp_path / "report.html").read_text("utf-8")
    for text in (words(result), words(compared), words(swept), report):
        assert "predicted difference" in text
        assert not any(word in text for word in ("d_z", "95%", "paired t", "no effect"))


@pytest.mark.parametrize(
    ("settings", "source"),
    [
        ({"learner.particles": 50}, "particles"),
        ({"task.noise_sd": 5}, "response noise"),
        ({"task.bias_sd": 0.1}, "biases"),
        ({"species": "rat", "task.baseline": 20}, "presses"),
        ({"task.kind": "choice"}, "choices"),
        ({"spread.learner.drift_sd": 0.1}, "the spread of learner.drift_sd"),
    ],
)
def test_a_test_names_how_subjects_differ(settings, source):
    result = cuelab.simulate(cuelab.load("forward-blocking", settings), rng=1)
    row = result.contrasts.iloc[0]
    assert row.p < 0.05
    assert source in row.variability
    assert f"how subjects differ: {row.variability}." in words(result)


def test_a_comparison_tests_only_the_learners_whose_subjects_differ():
    found = cuelab.compare("beckers2005-exp2", ["bayesian", "rescorla-wagner"], rng=1)
    tested, predicted = words(found).split("Contrasts")[1].split("Predicted differences")
    assert "Welch t" in tested
    assert "rescorla-wagner" not in tested
    assert "rescorla-wagner" in predicted
    assert "With bayesian: Evidence phases: pretraining." in predicted
    first = [result.means["mean"][0] for result in found.results.values()]
    assert f"additive A {first[0]:.1f} {first[1]:.1f}" in words(found)


def test_only_a_library_description_is_called_the_published_finding():
    rats = cuelab.load("beckers2006-exp1")
    assert f"Published finding, which the model may not show: {rats.description}" in words(
        summary.describe(rats)
    )
    assert "Evidence phases: pretraining." in words(summary.describe(rats))
    for study in (cuelab.load(rats, {"description": "My idea."}), cuelab.load("vandorpe2005")):
        assert study.description in words(summary.describe(study))
        assert "Published" not in words(summary.describe(study))


POOR = Study(
    "pretraining: 2G+ / 2H+ / 2GH++ | compound: 40AX+ | A? / X?",
    learner={"particles": 3},
    task={"noise_sd": 10},
    contrasts="A - X",
    subjects=12,
)
COMMANDS = {
    "run": lambda: cuelab.simulate(POOR, rng=1),
    "compare": lambda: cuelab.compare(POOR, ["bayesian"], rng=1),
    "power": lambda: cuelab.power(POOR, cohorts=10, rng=1),
    "sweep": lambda: cuelab.sweep(POOR, {"task.noise_sd": [5, 10, 15]}, rng=1),
    "design": lambda: cuelab.design(POOR, {"compound": [39, 40]}, rng=1),
    "fit": lambda: cuelab.fit(
        POOR, COMMANDS["run"]().responses, ["task.noise_sd"], bootstrap=0, rng=1
    ),
    "recover": lambda: cuelab.recover(POOR, ["task.noise_sd"], experiments=2, rng=1),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_summary_says_simulated_and_what_counted_and_when_particles_fail(command):
    found = COMMANDS[command]().summary()
    assert str(found).splitlines()[1].startswith("Simulated")
    assert words(found).count("Evidence phases: pretraining.") == 1
    assert words(found).count("mostly Monte Carlo failure") == 1
