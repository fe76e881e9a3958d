import re

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.planning.pool import Pool, all_alike, effect_in
from cuelab.analysis.planning.power import power_interval, smallest_size
from cuelab.analysis.statistics.contrasts import Contrast

RW = {"kind": "rescorla-wagner"}


def assert_rate(rate, expected, count):
    assert abs(rate - expected) <= 4.5 * np.sqrt(expected * (1 - expected) / count)


@pytest.mark.parametrize(
    "job", [cuelab.power, cuelab.recover, lambda study: cuelab.design(study, {"compound": "1:2"})]
)
def test_planning_refuses_subjects_with_no_noise(job):
    with pytest.raises(InputError, match="far more alike"):
        job("beckers2005-exp2")


@pytest.mark.parametrize("contrast", ["K - X", "K - X in additive", "K - X by group"])
def test_the_null_learner_is_rejected_one_time_in_twenty(contrast):
    study = cuelab.load("beckers2005-exp2", {"learner.kind": "null", "task.noise_sd": 20})
    for rate in cuelab.power(study, contrast, [16, 32], cohorts=2000, rng=1).table["power"]:
        assert_rate(rate, 0.05, 2000)


@pytest.mark.parametrize("given", [{"task": {"noise_sd": 5}}, {"sd": 50**0.5}])
def test_power_matches_the_noncentral_t(given):
    study = Study(
        "A- | A? / B?",
        learner={"kind": "null", "start": {"A": 0.55, "B": 0.5}},
        task=given.get("task"),
    )
    found = cuelab.power(study, "A - B", [5, 10, 30], cohorts=4000, sd=given.get("sd"), rng=1)
    for n, rate, low, high in found.table.itertuples(index=False):
        cut, shift = stats.t.isf(0.025, n - 1), (n / 2) ** 0.5
        assert_rate(rate, stats.nct.sf(cut, n - 1, shift) + stats.nct.cdf(-cut, n - 1, shift), 4000)
        assert low < rate < high
    assert found.recommended in (17, 18, 19)  # 18 exactly
    assert "d_z = 0.7" in str(found)


def apart(first=0.55, second=0.5, **task):
    """Ratings of A and B that differ by 5, so that a noise of 5 makes d_z √½."""
    learner = {"kind": "null", "start": {"A": first, "B": second}}
    return Study("A- | A? / B?", learner=learner, task=task, contrasts="A - B")


def in_groups(*trials, **task):
    """Groups whose ratings of A are 50, 75 and so on, after 1, 2 or more trials."""
    groups = {f"g{number}": f"{count}A+ | A? / B?" for number, count in enumerate(trials)}
    learner = RW | {"alpha": 1, "beta": 0.5}
    return Study(groups, learner=learner, task={"scale": [-400, 400], "range": [-4, 4], **task})


# From power.t.test and power.anova.test in R 4.2.2.
@pytest.mark.parametrize(
    ("study", "contrast", "options", "size", "expected", "effect"),
    [
        (apart(noise_sd=5), "A - B", {"one_sided": True}, 10, 0.662376, 0.5**0.5),
        (apart(noise_sd=5), "A - B", {"alpha": 0.01}, 30, 0.858275, 0.5**0.5),
        (apart(bias_sd=0.05), "B - A", {}, 10, 0.514351, -(0.5**0.5)),
        (in_groups(1, 1, noise_sd=50), "A - B", {}, 5, 0.514351, 0.5**0.5),
        (in_groups(2, 1, noise_sd=25), "A by group", {}, 20, 0.868953, 1),
        (in_groups(1, 1, 2), "A by group", {"sd": 50 / 3**0.5}, 20, 0.793312, 1 / 7),
    ],
)
def test_power_matches_r(study, contrast, options, size, expected, effect):
    found = cuelab.power(study, contrast, [size], cohorts=6000, rng=1, **options)
    assert_rate(found.table["power"].item(), expected, 6000)
    assert found.effect_size == pytest.approx(effect, rel=0.03)


def test_power_prints_what_it_assumed_and_reaches_its_target():
    found = cuelab.power(apart(), sd=50**0.5, target=0.47, cohorts=6000, rng=1)
    assert "Assumed effect: 5 with an SD of 7.07 between subjects, so d_z = 0.71." in str(found)
    assert "with a power of 0.47 is 10 subjects" in str(found)  # R: 0.514 at 10, and 0.5 at 9.7
    assert "Try larger sizes" in str(cuelab.power(apart(), sd=50, rng=1))
    assert smallest_size({2: 0.9, 3: 0.7, 4: 0.8, 5: 0.9}, 0.8) == 4
    pooled = cuelab.power(in_groups(1, 2, noise_sd=1), "A - B", rng=1)
    assert pooled.effect_size == pytest.approx(62.5 / (12.5**2 + 2) ** 0.5, rel=0.01)


def test_a_one_sided_test_of_the_wrong_sign_has_no_power():
    found = cuelab.power(apart(noise_sd=5), "B - A", one_sided=True, rng=1)
    assert found.table["power"].max() < 0.02
    assert "opposite sign" in str(found)
    assert "larger" not in str(found)


def test_a_pilot_gives_the_sd():
    pilot = pd.DataFrame({"subject": range(4), "A": [51.5, 52.9, 50.4, 56.1], "B": 50})
    found = cuelab.power(apart(), pilot=pilot, rng=1)
    assert "(d_z = 1.10)" in str(found)  # R: 2.725 / 2.4717
    assert found.effect_size == pytest.approx(5 / 2.4717, rel=1e-4)


@pytest.mark.parametrize("chances", [(0.98, 0.02), (1, 0)])
def test_a_unanimous_cohort_is_a_hit(chances):
    found = cuelab.power(apart(*chances, kind="choice"), sizes=[4, 8], rng=1)
    assert found.table["power"].min() > 0.96**4 - 0.05  # the chance that four all score 1
    assert found.recommended <= 4


def test_ratings_at_the_ends_of_the_scale_are_hits():
    assert cuelab.power(apart(1.4, -0.4, bias_sd=0.2), rng=1).recommended <= 3


def test_poisson_presses_are_noise():
    study = apart(0.6, 0.4, kind="suppression", baseline=30)
    before, during = (
        np.random.default_rng(1).poisson([[30, 30], [12, 18]], (4000, 8, 2, 2)).T.swapaxes(0, 1)
    )
    first, second = during / (during + before)
    expected = (stats.ttest_rel(first, second).pvalue < 0.05).mean()
    found = cuelab.power(study, sizes=[8], cohorts=4000, rng=1)
    assert_rate(found.table["power"].item(), expected, 2000)
    assert "Poisson lever presses" in str(found)


@pytest.mark.parametrize(
    ("settings", "sd"),
    [
        ({"learner.kind": "rescorla-wagner", "task.noise_sd": 20}, None),
        ({"learner.kind": "rescorla-wagner"}, 10),
        ({"learner.kind": "rescorla-wagner", "task.noise_sd": 20}, 0.5),
        ({"learner.particles": 20, "task.noise_sd": 5}, None),
        ({"learner.particles": 20}, 1),
        ({"task.noise_sd": 10}, None),
    ],
)
def test_power_invents_no_effect(settings, sd):
    found = cuelab.power(cuelab.load("4KL+ | K? / L?", settings), "K - L", sd=sd, rng=1)
    assert (found.effect_size, found.recommended) == (0, None)
    assert "The model predicts no effect" in str(found)
    assert "larger" not in str(found)
    assert_rate(found.table["power"].iloc[-1], 0.05, 1000)


def test_a_small_effect_is_not_called_none():
    found = cuelab.power(apart(0.505, noise_sd=5), rng=1)
    assert found.effect_size == pytest.approx(0.0707, abs=0.02)


def test_the_bound_on_a_hidden_effect_is_that_of_the_answers_averaged():
    found = cuelab.power(in_groups(1, 1, noise_sd=20), "A by group", rng=1)
    bound = float(re.search(r"is under ([\d.]+),", str(found))[1])
    error = 20 * (2 / 50_000) ** 0.5
    assert 3.2 * error < bound < 6.6 * error


def test_upward_unblocking_needs_about_ten_rats():
    study = cuelab.load("unblocking-upward", {"task.noise_sd": 0.1})
    assert cuelab.power(study, cohorts=2000, rng=1).recommended in (9, 10, 11)


def pool_of(study, seed, members):
    pool = Pool.empty(study, Contrast.parse("A - B", study), "main")
    return pool.with_members([pool.learn(seed, range(members))])


def test_a_pool_gives_the_scores_of_a_run():
    design = "3A=2 / 3AB=2@50% | test: 2A? / 3B? / C? / 2C=2"
    study = Study(design, subjects=9, learner=RW | {"outcome_unit": 2}, species="rat")
    study = cuelab.load(study, {"groups.main.test.context": "C2"})
    pool = pool_of(study, 1, 9)
    (expected,) = Contrast.parse("A - B", study).scores(cuelab.simulate(study, rng=1).cells)
    np.testing.assert_allclose(pool.census(1, 1)[0], expected, atol=1e-6)
    drawn = pool.sample(pool.participants(1, np.arange(500)))
    assert set(drawn.round(5)) == set(pool.census(1, 1)[0].round(5))


def test_each_participant_has_task_parameters_of_their_own():
    study = attrs.evolve(
        apart(noise_sd=4),
        spread={"task.noise_sd": {"distribution": "uniform", "low": 0, "high": 8}},
    )
    scores = pool_of(study, 1, 1).census(1, 40_000)
    assert scores.var() == pytest.approx(2 * 8**2 / 3, rel=0.06)


def test_the_pools_error_is_the_scatter_between_pools():
    study = attrs.evolve(apart(0.7, noise_sd=2), spread={"learner.start.A": 0.08})
    effects = [effect_in([pool_of(study, seed, 100)], seed, 4000, sd=None) for seed in range(80)]
    scatter = np.std([effect.size for effect in effects], ddof=1)
    claimed = np.mean([effect.pool_error for effect in effects])
    assert claimed == pytest.approx(scatter, rel=3.5 / np.sqrt(2 * 80))


@pytest.mark.parametrize(
    ("text", "expected"), [("A - B", 62.5 * 2**0.5), ("A by group", 25 / 2**0.5)]
)
def test_an_effects_size_is_the_noncentrality_for_one_subject_a_group(text, expected):
    study = in_groups(1, 2)
    contrast = Contrast.parse(text, study)
    pools = [Pool.empty(study, contrast, group) for group in study.groups]
    pools = [pool.with_members([pool.learn(1, range(2))]) for pool in pools]
    effect = effect_in(pools, 1, 10, sd=10)
    assert effect.size == pytest.approx(expected / 10)


def test_the_pools_error_widens_the_interval():
    assert power_interval(8, 50, 0) == pytest.approx((0.0833742, 0.2851422))  # R: prop.test
    assert power_interval(10**8, 2 * 10**8, 0.5) == pytest.approx(stats.norm.cdf([-0.98, 0.98]))
    study = attrs.evolve(apart(0.52), spread={"learner.start.A": 0.1})
    found = cuelab.power(study, sizes=[100], cohorts=8000, rng=1)
    assert "a pool of 4,000" in str(found)
    _, rate, low, high = found.table.iloc[0]
    margin = 1.96 * (100 / 4000) ** 0.5 * stats.norm.pdf(stats.norm.ppf(rate))
    assert (high - low) / 2 == pytest.approx(margin, rel=0.2)


def test_subjects_are_alike_only_with_one_learner_and_one_order():
    assert all_alike(Study("8A+ | 8AX+ | A? / X?", task={"noise_sd": 5}))
    assert all_alike(Study("8A+ / 8AX-", order="alternating"))
    assert not all_alike(Study("8A+ / 8AX-"))
    assert not all_alike(Study("8A+@50%"))
    assert not all_alike(Study("8A+", learner={"particles": 100}))
    assert not all_alike(Study("8A+", spread={"learner.drift_sd": 0.1}))


def test_a_contrast_holds_only_if_it_is_positive_and_beyond_chance():
    starts = {"learner.start.A": [0.3, 0.501, 0.7]}
    found = cuelab.sweep(apart(noise_sd=10), starts, rng=1)
    assert found.table["holds"].tolist() == [False, False, True]
    assert "holds at 1 of 3 points (33%)" in str(found)
    assert cuelab.sweep(apart(), starts, rng=1).table["holds"].tolist() == [False, True, True]
    seeds = {"seed": "1:60"}
    by_chance = Study("6A+@50% / 6B+@50%", learner=RW, contrasts="A - B")
    assert cuelab.sweep(by_chance, seeds).share < 0.02
    noisy = cuelab.sweep(apart(0.53, noise_sd=5), seeds).table
    assert noisy["holds"].equals((noisy["p"] < 0.05) & (noisy["estimate"] > 0))


def test_a_sweep_checks_both_ends_of_its_grid():
    found = cuelab.sweep("40AX+", {"learner.particles": [3000, 1000, 2]}, rng=1)
    (remark,) = found.remarks
    assert remark.startswith("With learner.particles=2: ")


def test_a_designs_scores_are_their_closed_forms(monkeypatch):
    monkeypatch.setattr("cuelab.analysis.planning.design.FRESH_RUNS", 50)
    study = attrs.evolve(in_groups(1, noise_sd=50), subjects=10)
    found = cuelab.design(study, {"phase 1": [1, 2]}, budget=2, contrast="A - B", rng=1)
    best, given = found.judged.itertuples()
    assert (best.trials, given.trials) == (2, 1)
    assert (best.score, given.score) == pytest.approx((1.5 * 0.5**0.5, 0.5**0.5), abs=0.04)
    # d_z has a variance of (1 + d²/2) / n.
    assert given.se == pytest.approx((1.25 / 2000 / 50) ** 0.5, rel=0.45)
    assert_rate(given.power, 0.514351, 1000)  # R
    rivals = ["rescorla-wagner", "null"]
    gaps = cuelab.design(in_groups(2), {"phase 1": [2]}, separate=rivals, rng=1)
    assert gaps.judged["score"][0] == pytest.approx(75 / 2**0.5)


def test_a_design_with_a_unanimous_effect_wins():
    study = Study("train: 2A+ | A? / B?", learner=RW | {"alpha": 1, "beta": 1}, task="choice")
    found = cuelab.design(study, {"train": [0, 2]}, contrast="A - B", rng=1)
    assert found.table["train"].tolist() == [2, 0]


def test_a_sweep_is_the_runs_that_it_stands_for():
    grid = {"trials.elemental": "0,8", "learner": ["rescorla-wagner", "null"]}
    found = cuelab.sweep("forward-blocking", grid, rng=1)
    direct = cuelab.simulate(
        cuelab.load("forward-blocking", {"learner.kind": "rescorla-wagner"}), rng=1
    )
    assert found.table["estimate"][2] == direct.contrasts["estimate"].item()
    assert found.share == 0.25
    assert len(found.plot().axes) == 3  # lines, a heat map and its colour bar
    means = cuelab.sweep(Study("A+", learner=RW), {"learner.alpha": "0:1:3"}, rng=1)
    assert means.table["mean"].tolist() == [0, 25, 50]
    assert means.plot().axes[0].lines[0].get_ydata().tolist() == [0, 25, 50]


def test_recovery_tells_apart_what_the_design_can():
    study = cuelab.load("backward-blocking", {"task.noise_sd": 3, "subjects": 30})
    free = ["learner.alpha=0.1:0.4", "learner.absent_ratio=0.4:1"]
    found = cuelab.recover(
        study, free, learners=["rescorla-wagner", "van-hamme-wasserman"], experiments=5, rng=1
    )
    assert (np.diag(found.confusion) >= 0.8).all()
    assert found.confusion.sum(axis=1).tolist() == pytest.approx([1, 1])
    alpha = found.table.query("parameter == 'learner.alpha'")
    np.testing.assert_allclose(alpha["estimate"], alpha["true"], rtol=0.15)


def test_design_finds_the_optimum_within_its_budget():
    study = cuelab.load(
        "forward-blocking", {"learner.kind": "rescorla-wagner", "task.noise_sd": 10}
    )
    found = cuelab.design(study, {"elemental": "0:30", "compound": "1:30"}, budget=20, rng=1)

    def blocking(elemental, compound):  # K − X, by the closed form of Rescorla-Wagner
        return (1 - 0.85**elemental) * (1 - 0.7**compound) / 2

    best = found.table.iloc[0]
    assert (found.table["training trials"] <= 20).all()
    assert blocking(best["elemental"], best["compound"]) > 0.97 * max(
        blocking(20 - 2 * c, c) for c in range(1, 10)
    )
    assert found.judged["score"][0] != best["search score"]  # it was judged afresh
    assert best["subjects"] > found.table["subjects"].iloc[-1]  # the losers had only a first look


def test_design_separates_two_learners():
    learners = ["rescorla-wagner", "van-hamme-wasserman"]
    found = cuelab.design("backward-blocking", {"elemental": [0, 8]}, separate=learners, rng=1)
    assert found.table["elemental"].tolist() == [8, 0]
    assert found.table["search score"][1] < 1e-9


def test_a_sweep_names_its_outcomes_and_the_panels_that_it_leaves_out():
    study = Study("4A>rash / 4B>fever", learner=RW)
    found = cuelab.sweep(study, {"learner.alpha": [0.1, 0.2], "learner.beta": "0.1:1:10"}, rng=1)
    assert "fever" in str(found.summary())
    assert "of 10 panels" in found.plot().get_supxlabel()
