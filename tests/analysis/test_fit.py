"""`fit` on real and simulated data."""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.protocols import library

CASES = Path(__file__).parents[1] / "cases" / "data"  # invented data
SPICER = pd.read_csv(library.FOLDER / "spicer2021.csv")
RW = cuelab.load("spicer2021", {"learner.kind": "rescorla-wagner"})
MAPPING = ["task.slope", "task.midpoint"]
NO_NOISE = ["task.noise_sd", "task.bias_sd"]
ALPHA = "learner.alpha"


def fit(study, data, free=(), **options):
    return cuelab.fit(study, data, free, **{"bootstrap": 0, "rng": 1} | options)


def estimates(found):
    return found.table.set_index("parameter")["estimate"]


def row(found, parameter):
    return found.table.set_index("parameter").loc[parameter]


def assert_near(estimate, truth):
    """Within the interval's width, which is about four standard errors."""
    assert abs(estimate.estimate - truth) < estimate.high - estimate.low


def truth(**changes):
    learner = {"kind": "rescorla-wagner", "alpha": 0.2}
    design = "6A+ / 3B+ | 3AX+ | A? / B? / X?"
    return attrs.evolve(
        Study(design, subjects=60, learner=learner, task={"noise_sd": 6}), **changes
    )


def every_trial(study):
    result = cuelab.simulate(study, rng=2)
    return pd.concat([result.trials, result.responses])


@pytest.fixture(scope="module")
def with_start():
    return fit(RW, "spicer2021", [ALPHA, "learner.start", *MAPPING], bootstrap=1000)


def test_spicers_published_fits(with_start):
    # The paper has no response noise, which at the ends of a scale pulls the means inward.
    plain = fit(RW, "spicer2021", fix=NO_NOISE)
    assert plain.scores["r_squared"].item() == pytest.approx(0.71, abs=0.005)
    assert plain.scores[["log_likelihood", "AIC", "BIC", "held_out"]].isna().all(axis=None)
    assert "The fit misses the effect Y - X" in str(plain)
    started = fit(RW, "spicer2021", [ALPHA, "learner.start", *MAPPING], fix=NO_NOISE)
    assert estimates(started)["learner.start"] == pytest.approx(0.43, abs=0.01)
    assert with_start.scores["r_squared"].item() == pytest.approx(1.00, abs=0.005)
    assert row(with_start, "learner.start").low < 0.43 < row(with_start, "learner.start").high
    assert with_start.contrasts["verdict"].item() == "agrees"


def test_rivals_are_equally_free_and_the_null_learner_loses():
    found = fit("spicer2021", "spicer2021", learners=["bayesian", "rescorla-wagner", "null"])
    scores = found.scores.set_index("learner")
    assert (scores["r_squared"][:2] > 0.99).all()
    assert scores.loc["null", "log_likelihood"] == pytest.approx(scores["chance"].iloc[0], abs=0.5)
    assert (scores["held_out"] < scores["log_likelihood"]).all()
    assert scores["held_out"].idxmin() == scores["AIC"].idxmax() == "null"
    assert scores["best_for"].sum() == pytest.approx(41)
    assert scores.loc["null", "best_for"] < 8
    assert "No better than chance: null" in str(found)


def test_a_loose_parameter_looks_so_whatever_the_seed():
    first, second = (
        row(fit("spicer2021", "spicer2021", bootstrap=1000, rng=seed), "learner.drift_sd")
        for seed in (1, 2)
    )
    assert first.high > 5 * first.low
    assert (first.low, first.high) == pytest.approx((second.low, second.high), rel=0.3)


def test_parameters_on_a_ridge_are_named():
    found = fit(truth(), every_trial(truth()), [ALPHA, "learner.beta"], bootstrap=1000)
    alpha = row(found, ALPHA)
    assert alpha.loose
    assert alpha.trades_against == "learner.beta"
    assert alpha.low < 0.15 and alpha.high > 0.8  # only alpha × beta = 0.1 shows
    assert not row(found, "task.noise_sd").loose
    assert "The data do not fix learner.alpha, learner.beta" in str(found)


def test_the_saved_study_reproduces_the_fit(with_start, tmp_path):
    with_start.save(tmp_path)
    result = cuelab.simulate(tmp_path / "study.toml", subjects=2000)
    model = with_start.means.set_index("cues")["model"]
    for cell, responses in result.cells.items():
        assert_mean(responses, model[cell.label], 0.03)
    again = fit(tmp_path / "study.toml", None, [ALPHA, "learner.start", *MAPPING])
    assert again.scores["AIC"].item() == pytest.approx(with_start.scores["AIC"].item(), abs=0.5)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "data:image/png" in page
    assert "Y - X" in page


def test_power_from_the_fit_is_near_the_datas_own(with_start):
    means = SPICER.pivot_table(index="ppt", columns="cue", values="rating")
    effect = (means["Y"] - means["X"]).mean() / (means["Y"] - means["X"]).std()
    sizes = np.arange(2, 50)
    power = stats.nct.sf(stats.t.isf(0.025, sizes - 1), sizes - 1, effect * sizes**0.5)
    assert sizes[power >= 0.8][0] == 10
    found = cuelab.power(with_start.study, "Y - X", cohorts=4000, rng=1)
    assert found.recommended == pytest.approx(10, rel=0.3)
    piloted = cuelab.power(with_start.study, "Y - X", pilot="spicer2021", rng=1)
    assert piloted.effect_size == pytest.approx(effect, abs=0.1)


def test_the_scores_and_the_interval_of_a_mean_match_r():
    ratings = [52, 47, 58, 44, 55, 49, 61, 50]
    data = pd.DataFrame({"subject": range(8), "A": ratings})
    study = Study("A- | A?", learner={"kind": "null", "start": 0.5}, task={"noise_sd": 5})
    found = fit(study, data, ["learner.start"], bootstrap=1000)
    scores = found.scores[["log_likelihood", "AIC", "BIC", "parameters", "noise_aside"]].iloc[0]
    # logLik, AIC and BIC of lm(ratings ~ 1) in R 4.2.2
    assert scores.tolist() == pytest.approx([-24.7511, 53.5022, 53.6611, 2, 1], abs=0.02)
    assert found.means[["n", "data", "se"]].iloc[0].tolist() == pytest.approx([8, 52, 2.017778])
    start = row(found, "learner.start")
    interval = np.array(stats.ttest_1samp(ratings, 0).confidence_interval()) / 100
    assert (start.low, start.high) == pytest.approx(interval, abs=0.012)
    band = found.means[["low", "high"]].iloc[0]  # a new mean errs as much as this one again
    assert band.tolist() == pytest.approx(52 + np.array([-1, 1]) * 2.365 * 2.018 * 2**0.5, abs=1.2)


def test_intervals_widen_when_subjects_differ_more_than_the_model_says():
    study = truth(spread={ALPHA: 0.07}, subjects=40, groups="30A+ | A?", task={"noise_sd": 2})
    alpha = row(fit(attrs.evolve(study, spread={}), every_trial(study), bootstrap=1000), ALPHA)
    assert alpha.high - alpha.low == pytest.approx(2 * 2.02 * 0.07 / 40**0.5, rel=0.35)


@pytest.mark.parametrize("fix", [[], ["task.noise_sd"]])
@pytest.mark.parametrize("learners", [["null", "rescorla-wagner"], ["rescorla-wagner", "null"]])
def test_the_fitted_study_is_the_best_learners(learners, fix):
    data = cuelab.simulate(truth(), rng=2).responses
    found = fit(truth(task={}), data, learners=learners, fix=fix)
    assert found.study.learner.kind == "rescorla-wagner"


@pytest.mark.parametrize(
    "task",
    [
        {"noise_sd": 6},
        {"noise_sd": 40},  # a third of the ratings are censored
        {"kind": "suppression", "noise_sd": 0.03},
        {"kind": "suppression", "baseline": 40},
        {"kind": "choice"},
        {"kind": "choice", "slope": 6, "bias": 0.1, "lapse": 0.1},
        {"kind": "rate"},
        {"kind": "rate", "score": "elevation"},
    ],
)
def test_a_fit_recovers_the_truth(task):
    study = truth(task=task, subjects=300)
    data = cuelab.simulate(study, rng=2).responses
    alpha = row(fit(cuelab.load(study, {ALPHA: 0.7}), data, [ALPHA], bootstrap=200), ALPHA)
    assert_near(alpha, 0.2)
    assert alpha.high - alpha.low < 0.1


@pytest.mark.parametrize("kind", cuelab.Learner.known())
@pytest.mark.slow
def test_every_learner_fits_its_own_responses(kind):
    study = Study(
        "4A+ / 4B- | 2AX+ | A? / B? / X?",
        subjects=8,
        learner=kind,
        task={"noise_sd": 5, "scale": [0, 100]},
    )
    data = cuelab.simulate(study, rng=2).responses
    at_truth = fit(study, data, ["task.noise_sd"]).scores["log_likelihood"].item()
    assert fit(study, data).scores["log_likelihood"].item() > at_truth - 1


def test_choices_among_outcomes_may_be_named():
    study = truth(groups="6A>E1 / 3B>E2 | 4A? / 4B? / 4AB?", task="choice")
    table = cuelab.simulate(study, rng=2).responses
    chosen = table[table["response"] == 1]
    named = chosen.assign(response=chosen["outcome"]).drop(columns="outcome")
    first, second = (fit(study, data, [ALPHA], fix="task.lapse") for data in (table, named))
    assert first.scores["BIC"].item() == pytest.approx(second.scores["BIC"].item())
    assert estimates(first)[ALPHA] == pytest.approx(0.2, abs=0.05)


def test_each_subjects_own_order_and_outcomes_are_used():
    study = truth(groups="10A+@50% / 5AB+ | A?", subjects=8, task={"noise_sd": 0.5})
    data = every_trial(study).sample(frac=1, random_state=0)
    data = data[(data["subject"] > 1) | (data["trial"] < 10)]  # one subject stopped early
    own = fit(study, data, [ALPHA])
    assert estimates(own).tolist() == pytest.approx([0.2, 0.5], rel=0.2)
    assert "own order of training trials: 8" in str(own)
    unordered = data.drop(columns=["trial", "value"]).query("subject > 1")
    assert estimates(fit(study, unordered, [ALPHA]))["task.noise_sd"] > 3


@pytest.fixture(scope="module")
def varied():
    study = truth(spread={ALPHA: 0.05}, subjects=50, groups="12A+ | A?", task={"noise_sd": 8})
    return cuelab.simulate(study, rng=2)


def test_a_hierarchical_fit_finds_the_population_and_shrinks_its_subjects(varied):
    study = attrs.evolve(varied.study, spread={})
    found = fit(study, varied.trials, [f"spread.{ALPHA}"], bootstrap=1000)
    assert_near(row(found, ALPHA), 0.2)
    assert_near(row(found, f"spread.{ALPHA}"), 0.05)
    assert row(found, f"spread.{ALPHA}").low > 0.03
    assert found.study.spread[ALPHA].sd == estimates(found)[f"spread.{ALPHA}"]
    assert found.population["estimate"].tolist() == pytest.approx(
        estimates(found)[[ALPHA, f"spread.{ALPHA}"]], rel=0.01
    )

    true = varied.subjects[ALPHA].to_numpy()
    shrunken = found.subjects
    alone = fit(study, varied.trials, per_subject=True).table.query("parameter == @ALPHA")
    assert np.corrcoef(shrunken["estimate"], true)[0, 1] > 0.85
    assert shrunken["estimate"].std() < alone["estimate"].std()
    assert ((shrunken["low"] < true) & (true < shrunken["high"])).mean() > 0.85


def test_subjects_scrambled_within_trials_have_no_spread(varied):
    rng = np.random.default_rng(0)
    response = varied.trials.groupby("trial")["response"].transform(rng.permutation)
    study = attrs.evolve(varied.study, spread={})
    found = fit(study, varied.trials.assign(response=response), [f"spread.{ALPHA}"])
    assert estimates(found)[f"spread.{ALPHA}"] < 0.02


def test_errors_of_estimation_are_not_taken_for_individual_differences():
    study = truth(subjects=40, groups="8A+ | A?", task={"noise_sd": 15})
    found = fit(study, cuelab.simulate(study, rng=2).trials, per_subject=True)
    alphas = found.table.query("parameter == @ALPHA")["estimate"]
    assert found.study.spread[ALPHA].sd < alphas.std() / 2
    assert f"{ALPHA} {alphas.mean():.3f} {alphas.std():.3f}" in " ".join(str(found).split())
    assert found.scores["parameters"].item() == len(found.table) == 80


def test_parameters_may_differ_by_group():
    groups = dict.fromkeys(["slow", "fast"], "6A+ / 3B+ | A? / B?")
    study = truth(groups=groups, subjects=30, treatments={"fast": {ALPHA: 0.35}})
    data = cuelab.simulate(study, rng=2).responses
    found = fit(attrs.evolve(study, treatments={}), data, by_group=[ALPHA], bootstrap=1000)
    difference = found.differences.iloc[0]
    assert difference.groups == "slow - fast"
    assert_near(difference, -0.15)
    assert difference.high < -0.1
    assert found.study.treatments["fast"][ALPHA] == estimates(found)[f"{ALPHA} in fast"]


def test_published_means_fit_as_their_subjects_do():
    data = cuelab.simulate(truth(), rng=2).responses
    means = data.groupby("cues")["response"].agg(mean="mean", se="sem", n="size").reset_index()
    whole, published = (fit(truth(), each, bootstrap=1000) for each in (data, means))
    assert estimates(published).tolist() == pytest.approx(estimates(whole).tolist(), rel=0.03)
    assert row(published, ALPHA).high == pytest.approx(row(whole, ALPHA).high, abs=0.004)
    assert published.study.subjects == {"main": 60}
    bare = fit(truth(task={}), means.drop(columns="se"))
    assert estimates(bare).tolist() == pytest.approx([estimates(whole)[ALPHA]], rel=0.03)
    assert bare.scores["AIC"].isna().all()


@pytest.mark.slow
def test_the_number_of_particles_can_be_fitted():
    task = {"noise_sd": 2, "range": [-1, 2]}
    study = Study("4AX+ | 2A? / 2X?", subjects=300, learner={"particles": 20}, task=task)
    start = cuelab.load(study, {"learner.particles": 200})
    found = fit(start, cuelab.simulate(study, rng=2).responses, ["learner.particles"])
    assert 10 < found.study.learner.particles < 40


def test_one_sd_is_held_and_a_bound_is_reported():
    study = truth(learner={})
    sds = [f"learner.{name}_sd" for name in ("prior", "drift", "hidden", "outcome")]
    found = fit(study, cuelab.simulate(study, rng=2).responses, sds)
    assert "learner.hidden_sd" not in estimates(found)
    assert "only the ratios" in str(found)
    assert "3 free parameters, noise aside, for 3 means" in str(found)
    data = cuelab.simulate(truth(), rng=2).responses
    assert row(fit(truth(), data, [f"{ALPHA}=0.4:0.9"]), ALPHA).at_bound


@pytest.mark.parametrize(
    ("learner", "path"),
    [
        ("rescorla-wagner", "task.slope"),  # the mapping is linear
        ("rescorla-wagner", "learner.beta_off"),  # the outcome always comes
        ("rescorla-wagner", "spread.task.midpoint"),
        ("bayesian", "learner.temperature"),  # no phase is evidence for noisy-max
    ],
)
def test_a_parameter_with_no_effect_is_refused(learner, path):
    study = truth(learner=learner)
    with pytest.raises(InputError, match=f"{path} has no effect"):
        fit(study, cuelab.simulate(study, rng=2).responses, [path])


def test_values_that_run_away_are_passed_over():
    learner = {"kind": "rescorla-wagner", "alpha": 0.05, "beta": 1}
    study = truth(groups="4ABCDE+ | A? / ABC?", learner=learner)
    data = cuelab.simulate(study, rng=2).responses
    assert_near(row(fit(study, data, [f"{ALPHA}=0:0.1"], bootstrap=200), ALPHA), 0.05)
    assert fit(study, data, [ALPHA]).scores["r_squared"].item() > 0.99
    with pytest.raises(InputError, match="runs away at every value"):
        fit(study, data, [f"{ALPHA}=0.5:1"])


def test_one_answer_to_each_test_is_not_taken_for_ten():
    means = SPICER.pivot_table(index="ppt", columns="cue", values="rating").reset_index()
    found = fit(RW, means, [ALPHA, "learner.start", *MAPPING], columns={"subject": "ppt"})
    assert len(found.study.groups["main"].phases[-1]) == 6
    assert cuelab.power(found.study, "Y - X", rng=1).effect_size < 2  # ten answers would give 4


def case(name, design, **task):
    return fit(Study(design, learner="rescorla-wagner", task=task), CASES / name)


@pytest.mark.parametrize(
    ("name", "design", "task", "alpha"),
    [
        ("clean-control.csv", "train: 6A+ / 6B-", {}, 0.496),
        ("signed-trial-types.csv", "train: 6A+ / 6B-", {}, 0.496),
        ("trial-resets-by-block.csv", "train: 6A+ / 6B-", {}, 0.496),
        ("space-separated.txt", "train: 6A+ / 6B-", {}, 0.496),
        ("scale-0-10.csv", "train: 6A+ / 6B-", {"scale": [0, 10]}, 0.479),
        ("session-means.csv", "acq: 6A+ [4 sessions]", {}, 0.2),
    ],
)
def test_files_as_labs_save_them_give_the_true_rate(name, design, task, alpha):
    assert estimates(case(name, design, **task))[ALPHA] == pytest.approx(alpha, abs=0.01)


def test_yes_and_no_are_fitted_better_than_by_a_coin():
    scores = case("yes-no.csv", "train: 9A+ / 9B-", kind="choice").scores
    assert scores["chance"].item() == pytest.approx(54 * np.log(0.5), abs=0.2)
    assert scores["held_out"].item() > scores["chance"].item() + 5


def test_none_is_an_answer():
    means = case("answer-none.csv", "8A>rash / 8B>fever / 8C-", kind="choice").means
    model = means.query("cues == 'C'")["model"]
    assert model.sum() == pytest.approx(1 / 6, abs=0.05)


def test_counts_over_an_unknown_time_are_fitted_as_rates():
    found = case("rat-counts.csv", "20A+ 20B+ | 20A+ 20AX- | B? BX?", kind="rate")
    assert found.means["model"].tolist() == pytest.approx([12.12, 7.00], abs=0.3)
    assert found.study.task.counts == "expected"


def test_power_shows_how_the_fits_uncertainty_moves_the_size():
    study = truth(groups="6A+ / 3B+ | A? / B?", task={"noise_sd": 25}, contrasts=["A - B"])

    def planned(subjects):
        data = cuelab.simulate(study, subjects=subjects, rng=2).responses
        fitted = fit(study, data, bootstrap=1000).study
        return fitted, cuelab.power(fitted, sizes=[10, 60], cohorts=4000, rng=1)

    (fitted, small), (_, large) = planned(12), planned(1200)
    assert small.plausible[0] < small.recommended < small.plausible[1]
    assert small.plausible[1] > 1.8 * small.plausible[0]
    assert large.plausible == pytest.approx([large.recommended] * 2, rel=0.1)
    assert large.table["assurance"].tolist() == pytest.approx(large.table["power"], abs=0.03)
    assert small.table["assurance"][1] < small.table["power"][1]

    changed = cuelab.power(cuelab.load(fitted, {ALPHA: 0.3}), cohorts=100, rng=1)
    assert changed.plausible is None
    assert "learner.alpha changed" in str(changed)
    with pytest.raises(InputError, match="not as `cuelab fit` wrote it"):
        cuelab.power(attrs.evolve(fitted, fit=fitted.fit | {"draws": [[1], []]}))


def test_a_fit_does_not_assume_which_stimuli_a_subject_had():
    study = truth(groups="4A+ / 4B- | A? / B?", counterbalance={"A": ["tone", "click"]})
    data = cuelab.simulate(study, rng=2).responses
    assert estimates(fit(study, data))[ALPHA] == pytest.approx(0.2, abs=0.03)
    with pytest.raises(InputError, match="cannot tell which column"):
        fit(cuelab.load(study, {"learner.alpha.tone": 0.6}), data)


def test_outcomes_that_the_data_do_not_give_are_not_taken_for_noise():
    design = "12A+@75% / 12B+@25% | 4A? / 4B?"
    study = cuelab.load(truth(groups=design, subjects=100, task={"noise_sd": 3}), {ALPHA: 0.4})
    found = fit(study, cuelab.simulate(study, rng=2).responses, fix="task.bias_sd")
    assert estimates(found)["task.noise_sd"] == pytest.approx(3, abs=4 * 3 / (2 * 600) ** 0.5)
    assert estimates(found)[ALPHA] == pytest.approx(0.4, abs=0.1)
