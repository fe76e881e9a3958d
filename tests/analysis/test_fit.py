import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import assert_mean
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.fitting.data import read_data
from cuelab.protocols import library

SPICER = pd.read_csv(library.FOLDER / "spicer2021.csv")
RW = cuelab.load("spicer2021", {"learner.kind": "rescorla-wagner"})
MAPPING = ["task.slope", "task.midpoint"]


def fit(study, data, free=(), **options):
    return cuelab.fit(study, data, free, **{"bootstrap": 0, "rng": 1} | options)


def estimates(found):
    return found.table.set_index("parameter")["estimate"]


@pytest.fixture(scope="module")
def with_start():
    return fit(RW, "spicer2021", ["learner.alpha", "learner.start", *MAPPING], bootstrap=40)


def test_spicers_published_fits(with_start):
    # The paper has no response noise, which at the ends of a scale pulls the means inward.
    published = fit(
        RW, "spicer2021", fix=["task.noise_sd", "task.bias_sd"], free=["learner.alpha", *MAPPING]
    )
    assert published.scores["r_squared"].item() == pytest.approx(0.71, abs=0.005)
    assert published.scores[["log_likelihood", "AIC", "BIC"]].isna().all(axis=None)
    assert with_start.scores["r_squared"].item() == pytest.approx(1.00, abs=0.005)
    start = with_start.table.set_index("parameter").loc["learner.start"]
    assert start.low < 0.43 < start.high


def test_the_bayesian_learner_fits_and_the_null_learner_loses():
    scores = fit("spicer2021", "spicer2021", learners=["bayesian", "null"]).scores.set_index(
        "learner"
    )
    assert scores.loc["bayesian", "r_squared"] >= 0.99
    assert (scores.loc["bayesian", ["AIC", "BIC"]] < scores.loc["null", ["AIC", "BIC"]] - 100).all()


def test_the_saved_study_reproduces_the_fit(with_start, tmp_path):
    with_start.save(tmp_path)
    result = cuelab.simulate(tmp_path / "study.toml", subjects=2000)
    model = with_start.means.set_index("cues")["model"]
    for cell, responses in result.cells.items():
        assert_mean(
            responses, model[cell.label], 0.03
        )  # the fit averages over 15 values of the bias


def test_power_from_the_fit_is_near_the_datas_own(with_start):
    means = SPICER.pivot_table(index="ppt", columns="cue", values="rating")
    effect = (means["Y"] - means["X"]).mean() / (means["Y"] - means["X"]).std()
    needed = next(
        n
        for n in range(2, 50)
        if stats.nct.sf(stats.t.isf(0.025, n - 1), n - 1, effect * n**0.5) >= 0.8
    )
    assert needed == 10
    assert cuelab.power(
        with_start.study, "Y - X", cohorts=4000, rng=1
    ).recommended == pytest.approx(needed, rel=0.3)
    assert cuelab.power(
        with_start.study, "Y - X", pilot="spicer2021", rng=1
    ).effect_size == pytest.approx(effect, abs=0.1)


def test_the_likelihood_is_the_multivariate_normal():
    study = Study(
        "A- | 3A? / B?",
        subjects=6,
        learner={"kind": "null", "start": 0.5},
        task={"noise_sd": 3, "bias_sd": 0.04},
    )
    data = cuelab.simulate(study, rng=2).responses[1:]
    found = fit(study, data, fix=["task.noise_sd", "task.bias_sd"])
    cells = (values.to_numpy() for _, values in data.groupby(["subject", "cues"])["response"])
    expected = sum(
        stats.multivariate_normal.logpdf(y, np.full(len(y), 50), 16 + 9 * np.eye(len(y)))
        for y in cells
    )
    assert found.scores["log_likelihood"].item() == pytest.approx(expected, abs=1e-3)


def test_the_scores_and_the_interval_of_a_mean_match_r():
    ratings = [52, 47, 58, 44, 55, 49, 61, 50]
    data = pd.DataFrame({"subject": range(8), "A": ratings})
    study = Study("A- | A?", learner={"kind": "null", "start": 0.5}, task={"noise_sd": 5})
    found = fit(study, data, ["learner.start"], bootstrap=400)
    scores = found.scores[["log_likelihood", "AIC", "BIC", "parameters", "noise_aside"]].iloc[0]
    # logLik, AIC and BIC of lm(ratings ~ 1) in R 4.2.2
    assert scores.tolist() == pytest.approx([-24.7511, 53.5022, 53.6611, 2, 1], abs=0.02)
    assert found.means[["n", "data", "se"]].iloc[0].tolist() == pytest.approx([8, 52, 2.017778])
    start = found.table.set_index("parameter").loc["learner.start"]
    margin = 1.96 * np.std(ratings) / 8**0.5 / 100
    assert (start.low, start.high) == pytest.approx((0.52 - margin, 0.52 + margin), abs=0.006)
    assert not start.at_bound


@pytest.mark.parametrize("fix", [[], ["task.noise_sd"]])
@pytest.mark.parametrize("learners", [["null", "rescorla-wagner"], ["rescorla-wagner", "null"]])
def test_the_fitted_study_is_the_best_learners(learners, fix):
    data = cuelab.simulate(truth(), rng=2).responses
    found = fit(truth(task={}), data, learners=learners, fix=fix)
    assert found.study.learner.kind == "rescorla-wagner"


def test_the_likelihood_of_choices_is_bernoulli():
    study = Study("A- | A?", learner={"kind": "null", "start": 0.7}, task="choice")
    data = pd.DataFrame({"subject": range(4), "A": [1, 1, 1, 0]})
    found = fit(study, data, fix=["learner.start"])
    assert found.scores["log_likelihood"].item() == pytest.approx(np.log(0.7**3 * 0.3))


def truth(**changes):
    learner = {"kind": "rescorla-wagner", "alpha": 0.2}
    return attrs.evolve(
        Study(
            "6A+ / 3B+ | 3AX+ | A? / B? / X?", subjects=60, learner=learner, task={"noise_sd": 6}
        ),
        **changes,
    )


@pytest.mark.parametrize(
    "task",
    [
        {"noise_sd": 6},
        {"kind": "suppression", "noise_sd": 0.03},
        {"kind": "suppression", "baseline": 40},
        {"kind": "choice"},
    ],
)
def test_a_fit_recovers_the_truth(task):
    study = truth(task=task, subjects=300)
    data = cuelab.simulate(study, rng=2).responses
    start = cuelab.load(study, {"learner.alpha": 0.7})
    alpha = fit(start, data, ["learner.alpha"], bootstrap=30).table.iloc[0]
    assert abs(alpha.estimate - 0.2) < alpha.high - alpha.low < 0.1  # about four standard errors


def test_choices_among_outcomes_may_be_named():
    study = truth(groups="6A>E1 / 3B>E2 | 4A? / 4B? / 4AB?", task="choice")
    table = cuelab.simulate(study, rng=2).responses
    named = (
        table[table["response"] == 1]
        .assign(response=lambda t: t["outcome"])
        .drop(columns="outcome")
    )
    first, second = (fit(study, data, ["learner.alpha"]) for data in (table, named))
    assert first.scores["log_likelihood"].item() == pytest.approx(
        second.scores["log_likelihood"].item()
    )
    assert estimates(first)["learner.alpha"] == pytest.approx(0.2, abs=0.05)


def test_each_subjects_own_order_and_outcomes_are_used():
    study = truth(groups="10A+@50% / 5AB+ | A?", subjects=8, task={"noise_sd": 0.5})
    result = cuelab.simulate(study, rng=2)
    data = pd.concat([result.trials, result.responses]).sample(frac=1, random_state=0)
    data = data[(data["subject"] > 1) | (data["trial"] < 10)]  # one subject stopped early
    own = fit(study, data, ["learner.alpha"])
    assert estimates(own).tolist() == pytest.approx([0.2, 0.5], rel=0.2)
    assert "8 subjects were modelled on their own order" in str(own)
    assert (
        estimates(fit(study, data, ["learner.alpha"], columns={"trial": ""}))["task.noise_sd"] > 3
    )
    with pytest.raises(InputError, match="column 'value'"):
        fit(study, data.drop(columns="value"))


def test_fits_for_each_subject_and_of_the_spread():
    result = cuelab.simulate(
        truth(
            spread={"learner.alpha": 0.05},
            subjects=150,
            task={"noise_sd": 1},
            groups="6A+ / 3B+ | 3A? / 3B?",
        ),
        rng=2,
    )
    start = attrs.evolve(result.study, spread={})
    alone = fit(start, result.responses.query("subject <= 6"), ["learner.alpha"], per_subject=True)
    each = alone.table
    alphas = each.query("parameter == 'learner.alpha'")["estimate"].to_numpy(float)
    mean, sd = alphas.mean(), alphas.std(ddof=1)
    assert alone.study.learner.alpha == pytest.approx(mean)
    assert alone.study.spread["learner.alpha"].sd == pytest.approx(sd)
    assert f"learner.alpha {mean:.3f} {sd:.3f}" in " ".join(str(alone).split())
    assert alone.scores["parameters"].item() == len(each)
    np.testing.assert_allclose(
        each.query("parameter == 'learner.alpha'")["estimate"],
        result.subjects["learner.alpha"][:6],
        atol=0.02,
    )
    spread = fit(start, result.responses, ["learner.alpha", "spread.learner.alpha"]).study.spread[
        "learner.alpha"
    ]
    assert spread.sd == pytest.approx(0.05, abs=4.5 * 0.05 / np.sqrt(2 * 150))


def test_the_number_of_particles_can_be_fitted():
    study = Study(
        "4AX+ | 2A? / 2X?",
        subjects=300,
        learner={"particles": 20},
        task={"noise_sd": 2, "range": [-1, 2]},
    )
    found = fit(
        cuelab.load(study, {"learner.particles": 200}),
        cuelab.simulate(study, rng=2).responses,
        ["learner.particles"],
    )
    assert 10 < found.study.learner.particles < 40


def test_one_sd_is_held_and_a_bound_is_reported():
    study = truth(learner={"inference": "kalman"})
    sds = [f"learner.{name}_sd" for name in ("prior", "drift", "hidden", "outcome")]
    found = fit(study, cuelab.simulate(study, rng=2).responses, sds)
    assert "learner.hidden_sd" not in estimates(found)
    assert "only the ratios" in str(found)
    assert "3 free parameters, noise aside, for 3 means" in str(found)
    assert fit(truth(), cuelab.simulate(truth(), rng=2).responses, ["learner.alpha=0.4:0.9"]).table[
        "at_bound"
    ][0]


LONG = "subject,cues,response\ns1,A,90\ns1,X,12.5\ns2,A,80\ns2,X,\n"
SMALL = Study("8A+ | 8AX+")


def read(folder, text, **columns):
    (folder / "data.csv").write_text(text, "utf-8")
    data = read_data(folder / "data.csv", SMALL, columns)
    return [
        (a.subject, a.type, a.response) for a in data.answers if not np.isnan(a.response)
    ], " ".join(data.notes)


@pytest.mark.parametrize(
    "text",
    [
        "Pilot, "
        "May\n\nSubject;Cues;RESPONSE;rt\ns1;a;90;1\n;;;\ns1;X?;12,5;1\ns2;A;80;1\ns2;X;NA;1\n",
        "subject,age,A,X\ns1,20,90,12.5\ns2,21,80,\n",
        "subject\tA_1\tx 1\ns1\t90\t12.5\ns2\t80\tn/a\n",
    ],
)
def test_data_read_the_same_however_they_are_laid_out(text, tmp_path):
    answers, notes = read(tmp_path, text)
    assert answers == read(tmp_path, LONG)[0]
    assert "3 responses from 2 subjects. Missing responses, left out: 1" in notes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("response", "rating", "row 1: there is no column 'response'.*--columns response=NAME"),
        ("s1,X", "s1,Q", "row 3: the design has no probe of Q"),
        ("80", "180", "row 4: the response 180 is off the scale"),
        ("80", "high", "row 4: the response 'high' is not a number"),
        ("12.5", "12,5", "row 3: there are more cells"),
        ("s2,A", ",A", "row 4: the subject or the cue is missing"),
    ],
)
def test_bad_data_name_the_row_and_the_cause(old, new, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, LONG.replace(old, new))


def test_one_answer_to_each_test_is_not_taken_for_ten():
    means = SPICER.pivot_table(index="ppt", columns="cue", values="rating").reset_index()
    found = fit(RW, means, ["learner.alpha", "learner.start", *MAPPING], columns={"subject": "ppt"})
    assert len(found.study.groups["main"].phases[-1]) == 6
    assert cuelab.power(found.study, "Y - X", rng=1).effect_size < 2  # ten answers would give 4
