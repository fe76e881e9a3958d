import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import (
    answers,
    assert_mean,
    bayesians,
    final_weights,
    learners,
    protocols,
    run,
    seeds,
    trials,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cuelab
from cuelab import Phase, Protocol, Study, Subject, Trial
from cuelab.environments import cohort

TABLES = ("responses", "trials", "weights", "models")
NOISY = {"noise_sd": 5, "bias_sd": 0.1, "scale": [0, 100]}


def same(first, second, ignore=()):
    first, second = (t.drop(columns=list(ignore)).reset_index(drop=True) for t in (first, second))
    first, second = (
        t.astype(dict.fromkeys(t.select_dtypes("category"), str)) for t in (first, second)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def with_trial(protocol, trial):
    return Protocol(
        [attrs.evolve(phase, trials=[trial, *phase.trials]) for phase in protocol.phases]
    )


@given(protocols(), learners, seeds)
def test_a_stepped_subject_is_the_subject_in_the_cohort(protocol, learner, seed):
    protocol = Protocol([*protocol.phases, Phase("test", cuelab.parse_trials("A? / BC? / D?"))])
    result = run(protocol, rng=seed, **learner)
    subject = Subject(result.study.learner, rng=seed, number=2)
    for row in result.trials.query("subject == 2").itertuples():
        assert subject.probe(row.cues) == row.prediction
        subject.learn(f"{row.cues}={row.value}", phase=row.phase)
    for row in result.responses.query("subject == 2").itertuples():
        assert subject.probe(row.cues) == pytest.approx(row.prediction, abs=1e-12)
    models = result.models.query("subject == 2 and phase == 'test'").set_index("rule")
    assert subject.log_evidence == pytest.approx(models["log_evidence"].to_dict())
    assert subject.shares == pytest.approx(models["weight"].to_dict())
    assert result.subject(number=2).probe("BC") == pytest.approx(subject.probe("BC"), abs=1e-12)


@given(protocols(), protocols(), learners, seeds)
def test_results_depend_on_no_other_subject_group_or_thread(protocol, other, learner, seed):
    spread = {"task.noise_sd": 2} | (
        {"learner.beta": 0.01} if "kind" in learner else {"learner.particles": 20}
    )
    small = cuelab.simulate(
        Study({"g": protocol}, subjects=3, learner=learner, task=NOISY, spread=spread),
        rng=seed,
        threads=1,
    )
    tables = [getattr(small, name) for name in TABLES]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cohort, "THREAD_WORK", 1)
        study = attrs.evolve(small.study, groups={"other": other, "g": protocol}, subjects=8)
        large = cuelab.simulate(study, rng=seed, threads=4)
        for name, table in zip(TABLES, tables, strict=True):
            same(table, getattr(large, name).query("group == 'g' and subject <= 3"))


@given(
    protocols(), learners, st.sampled_from(["shuffled", "blocks", "alternating", "listed"]), seeds
)
def test_a_probe_changes_nothing(protocol, learner, order, seed):
    plain = with_trial(protocol, Trial(["A"], count=2, probability=0.5)).tested()
    probed = with_trial(plain, Trial.probe(["C", "A", "Q"], 3))
    first, second = (run(p, rng=seed, order=order, task=NOISY, **learner) for p in (plain, probed))
    same(first.responses, second.responses.query("cues != 'CAQ'"), ["trial"])
    same(first.trials, second.trials, ["trial"])
    np.testing.assert_allclose(
        first.models["log_evidence"], second.models["log_evidence"], rtol=1e-12
    )


@given(protocols(), learners, trials(cues="YZ", most=2), seeds)
def test_an_unrelated_cue_changes_no_other_weight(protocol, learner, filler, seed):
    learner = learner if "kind" in learner else learner | {"drift": "present"}
    first, second = (
        run(p, rng=seed, **learner).weights for p in (protocol, with_trial(protocol, filler))
    )
    last = [
        t.groupby(["subject", "rule", "cue"])[["mean", "sd"]].last().to_dict("index")
        for t in (first, second)
    ]
    assert last[0].items() <= last[1].items()


@given(protocols(), bayesians, seeds)
def test_probabilities_sum_to_one_and_an_average_lies_between_its_parts(protocol, learner, seed):
    result = run(protocol, rng=seed, **learner | {"policy": "average", "evidence": "all"})
    np.testing.assert_allclose(
        result.models.groupby(["subject", "phase"])[["probability", "weight"]].sum(), 1
    )
    parts = [
        answers(run(protocol, rng=seed, **learner | {"rules": [rule]})) for rule in learner["rules"]
    ]
    assert (np.min(parts, axis=0) - 1e-9 <= answers(result)).all(axis=None)
    assert (answers(result) <= np.max(parts, axis=0) + 1e-9).all(axis=None)


@settings(max_examples=200)
@given(
    protocols(values=(-3, 0, 3)),
    bayesians,
    st.lists(st.sampled_from([0, 1e-6, 0.3, 1e3]), min_size=5, max_size=5),
    seeds,
)
def test_nothing_is_nan(protocol, learner, sds, seed):
    sds = dict(
        zip(("prior_sd", "drift_sd", "hidden_sd", "temperature", "outcome_sd"), sds, strict=True)
    )
    result = run(protocol, rng=seed, **learner, **sds | {"outcome_sd": sds["outcome_sd"] or 1e-6})
    for name in TABLES:
        assert np.isfinite(getattr(result, name).select_dtypes("number")).all(axis=None)


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=20))
def test_the_suppression_ratio_falls_with_the_weight(weights):
    ratio = cuelab.Suppression().expect(np.sort(weights))
    assert (np.diff(ratio) <= 1e-15).all()
    assert ((ratio >= 0) & (ratio < 1)).all()


@settings(max_examples=10)
@given(
    st.lists(trials(cues="AB", values=(0, 1), most=2), min_size=2, max_size=4),
    st.sampled_from(["linear-sum/kalman", "noisy-max/grid", "noisy-or/grid"]),
)
def test_without_drift_order_does_not_matter(listed, method):
    rule, inference = method.split("/")
    result = run(
        Protocol([Phase("p", listed)]),
        5,
        rules=[rule],
        inference=inference,
        drift_sd=0,
        prior_sd=0.5,
    )
    assert np.ptp(answers(result), axis=0).max() < 1e-9
    assert np.ptp(result.models["log_evidence"]) < 1e-9


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=6))
def test_noisy_max_runs_from_the_max_to_the_mean(weights):
    column = np.array(weights)[:, None]
    assert cuelab.NoisyMax(temperature=1e-4).predict(column) == pytest.approx(
        [max(weights)], abs=2e-4
    )
    assert cuelab.Max().predict(column) == pytest.approx([max(weights)], abs=1e-5)
    assert cuelab.NoisyMax(temperature=1e5).predict(column) == pytest.approx(
        [np.mean(weights)], abs=2e-4
    )


@settings(max_examples=12)
@given(
    protocols(values=(0, 1)),
    st.sampled_from(["linear-sum", "max", "noisy-max"]),
    st.sampled_from([1, 2]),
    st.sampled_from(["present", "all"]),
)
def test_the_inference_methods_agree(protocol, rule, slots, drift):
    protocol = Protocol(
        [*protocol.phases, Phase("test", cuelab.parse_trials("A? / B? / AB? / AC?"))]
    )
    learner = {"rules": [rule], "slots": slots, "drift": drift, "order": "listed"}
    exact = answers(run(protocol, 1, inference="grid", **learner))
    for inference in ("particles", "kalman"):
        sampled = answers(run(protocol, 24, inference=inference, particles=5000, **learner))
        for cues in exact:
            assert_mean(sampled[cues], exact[cues].item(), 0.01)  # the bins' own error


@given(learners, seeds)
def test_outcomes_factorise_unless_they_share_attention(learner, seed):
    assume(learner.get("kind") not in ("mackintosh", "pearce-kaye-hall"))
    learner = learner if "kind" in learner else learner | {"policy": "select"}
    both = run("4AB>E1 / 2AC>E2 / B- | A? / BC?", rng=seed, order="listed", **learner)
    designs = {"E1": "4AB>E1 / 2AC- / B- | A? / BC?", "E2": "4AB- / 2AC>E2 / B- | A? / BC?"}
    alone = {
        name: run(design, rng=seed, order="listed", **learner) for name, design in designs.items()
    }
    for name, result in alone.items():
        same(both.weights[both.weights["outcome"] == name], result.weights)
    np.testing.assert_allclose(
        both.models["log_evidence"], sum(r.models["log_evidence"] for r in alone.values())
    )


@settings(max_examples=6)
@given(st.sampled_from([10, 100, 1000]), seeds)
def test_unbounded_highlighting_has_mean_zero(particles, seed):
    study = cuelab.load("highlighting", {"learner.bounds": None, "learner.particles": particles})
    each = answers(cuelab.simulate(study, rng=seed, subjects=3000))
    assert_mean(each["A"] - each["BC"], 0)
    exact = answers(cuelab.simulate(cuelab.load(study, {"learner.inference": "kalman"}), rng=seed))
    np.testing.assert_allclose(exact["A"], exact["BC"], atol=1e-9)


@given(
    protocols(values=(0, 1)),
    st.sampled_from(["linear-sum", "noisy-max", "noisy-logic"]),
    st.sampled_from(["normal", "uniform"]),
    st.floats(0, 5),
    seeds,
)
def test_bounded_weights_stay_in_bounds(protocol, rule, prior, drift_sd, seed):
    bounds = {"default": [-0.5, 0.25], "A": [0.5, 0.75]}
    subject = Subject(
        cuelab.Bayesian(rules=[rule], bounds=bounds, prior=prior, drift_sd=drift_sd), rng=seed
    )
    for _, trial in protocol.trials:
        for cue, cloud in subject.learn(trial).particles().items():
            low, high = bounds.get(cue, bounds["default"])
            assert low <= cloud.min() <= cloud.max() <= high


@pytest.mark.parametrize("inference", ["particles", "kalman", "grid"])
def test_an_unseen_cue_has_its_prior(inference):
    result = run(
        "4A+ | Q?", inference=inference, prior_mean=0.3, prior_sd=0.05, rules=["noisy-max"]
    )
    np.testing.assert_allclose(result.responses["prediction"], 0.3, atol=1e-6)


def test_a_compound_probe_integrates_over_the_joint_posterior():
    subject = Subject(cuelab.Bayesian(rules=["max"], particles=5000), rng=1).learn("8AX+")
    cloud = subject.particles()
    assert subject.probe("AX") == pytest.approx(np.maximum(cloud["A"], cloud["X"]).mean(), abs=1e-5)
    assert subject.probe("AX") > max(subject.weights().values()) + 0.2


def test_the_outcome_unit_rescales_predictions_and_leaves_ratings():
    plain = run("8A+ | 8AX+", order="listed")
    scaled = run("8A=100 | 8AX=100", order="listed", outcome_unit=100)
    np.testing.assert_allclose(scaled.responses["response"], plain.responses["response"])
    np.testing.assert_allclose(scaled.responses["prediction"], 100 * plain.responses["prediction"])
    np.testing.assert_allclose(scaled.weights["sd"], 100 * plain.weights["sd"])


def test_salience_is_drift_by_cue():
    weights = final_weights(
        run(
            "8AX+",
            1,
            rules=["linear-sum"],
            inference="kalman",
            prior_sd=0,
            drift_sd={"A": 0.6, "X": 0.3},
        )
    )
    assert weights["A"].item() == pytest.approx(4 * weights["X"].item())


@pytest.mark.parametrize("learner", [{"kind": "rescorla-wagner"}, {"inference": "kalman"}])
def test_configural_cues_solve_negative_patterning(learner):
    design = "60A+ / 60B+ / 60AB- | A? / AB?"
    without, solved = (
        answers(run(design, 20, configural=c, **learner)).mean() for c in (False, True)
    )
    assert without["AB"] > without["A"]
    assert solved["A"] > 0.7 > 0.3 > solved["AB"]
