import numpy as np
import pytest
from helpers import answers, protocols, run, seeds
from hypothesis import given

import cuelab
from cuelab.learners.structure.learner import Structure

ONE_SITUATION = {"hazard": 0, "drift": 0, "completion": 0}


def subject(**parameters):
    return cuelab.Subject(Structure(**parameters))


def last_prediction(design):
    return list(cuelab.Environment(design, order="alternating").run(subject()))[-1].prediction


def test_it_keeps_the_contract():
    cuelab.check_learner(Structure())


def summed(first, second):
    return len(set(first) & set(second))


def similar(first, second):
    return summed(first, second) ** 2 / (len(first) * len(second))


@pytest.mark.parametrize("prior", [0, 0.3, 1])
def test_in_one_situation_it_is_an_average_of_two_gaussian_processes(prior):
    shown = ["A", "A", "AX", "KL", "AX", "AKL", "X"]
    sizes = np.array([1, 1, 1, 2, 1, 2, 0.5])
    rat = subject(prior_sd=0.7, outcome_sd=0.4, configural_prior=prior, **ONE_SITUATION)
    rat.learn([cuelab.Trial(list(cues), size) for cues, size in zip(shown, sizes, strict=True)])
    for probe in ["X", "K", "AK", "XL"]:
        means, beliefs = [], []
        for kernel, belief in (summed, 1 - prior), (similar, prior):
            gram = 0.49 * np.array([[kernel(a, b) for a in shown] for b in shown])
            gram += 0.16 * np.eye(len(shown))
            solved = np.linalg.solve(gram, sizes)
            means.append(0.49 * np.array([kernel(probe, cues) for cues in shown]) @ solved)
            beliefs.append(belief * np.exp(-sizes @ solved / 2) / np.sqrt(np.linalg.det(gram)))
        assert rat.probe(probe) == pytest.approx(np.average(means, weights=beliefs))


def test_acquisition_is_gradual():
    curve = [step.prediction for step in cuelab.Environment("20A+").run(subject())]
    assert (np.diff(curve) > 0).all()
    assert curve[1] < 0.5 < curve[4] < 0.85 < curve[-1]


def test_blocking_outlasts_long_compound_training():
    rat = subject().learn("20A+ | 500AX+ / 500KL+")
    assert rat.probe("K") - rat.probe("X") > 0.1


@pytest.mark.parametrize(
    "test", ["A? [in context K]", "A? [in context M]", "A? [in context L, after 7 days]"]
)
def test_an_extinguished_response_returns_elsewhere_and_later(test):
    before = "15A+ [in context K] | 20A- [in context L] | "
    if "days" in test:
        before = before.replace("context K", "context L")
    assert last_prediction(before + test) - last_prediction(before + "A? [in context L]") > 0.1


def test_an_outcome_is_worth_less_after_a_trace_and_nothing_before_its_cue():
    delay = last_prediction("20A+ | A?")
    assert last_prediction("20A+ [trace 20 s] | A?") < 0.5 * delay
    assert last_prediction("20A{5-15}+{0} | A?") == 0


def test_exposure_links_cues_and_is_no_omission():
    assert subject().learn("10A+ | 20A~").probe("A") == subject().learn("10A+").probe("A")
    assert subject().learn("10AB~ | 10A+").probe("B") > 0.05


def test_outcomes_are_learned_apart_and_an_unused_one_changes_nothing():
    design = "8A>O1 / 8B>O2 / 8AB>O1 [alternating]"
    two = subject().learn(design)
    three = cuelab.Subject(Structure(), outcomes=["O3"]).learn(design)
    assert two.probe("A", outcome="O1") > 0.7 > 0.1 > two.probe("A", outcome="O2")
    assert three.probe("B", outcome="O2") == pytest.approx(two.probe("B", outcome="O2"))
    assert three.probe("B", outcome="O3") == 0


def test_subjects_can_differ_in_every_parameter():
    paths = [each.path for each, _ in Structure().parameters() if each.path != "outcome_unit"]
    assert len(paths) == 12
    design = "6AB+ [in context K] | 6B>A- [in context L] | A? [in context K]"
    for path in paths:
        spread = {f"learner.{path}": getattr(Structure(), path) / 4}
        study = cuelab.Study(design, subjects=3, learner="structure", spread=spread)
        assert cuelab.simulate(study, rng=1).responses["prediction"].nunique() == 3, path


def test_a_negative_outcome_is_refused():
    with pytest.raises(cuelab.InputError, match="Name two outcomes"):
        run("4A=-1", kind="structure")


@given(protocols(), seeds)
def test_predictions_are_never_negative_and_beliefs_sum_to_1(protocol, seed):
    assert (answers(run(protocol, rng=seed, kind="structure")) >= 0).all(axis=None)
    state = cuelab.Subject("structure", rng=seed).learn(protocol).state()
    assert state["rule_belief"].sum() == pytest.approx(1)
    assert state["situation_belief"].sum() == pytest.approx(1)
