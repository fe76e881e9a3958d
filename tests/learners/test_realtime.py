import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import cuelab
from cuelab import InputError, Study, Subject, simulate
from cuelab.learners.realtime import representations
from cuelab.learners.realtime.kalman_td import KalmanTD
from cuelab.learners.realtime.td import TD

BOTH = pytest.mark.parametrize("kind", [TD, KalmanTD])
FORMS = ["serial-compound", "microstimuli", "presence"]


def reference(name):
    return pd.read_csv(ROOT / "tests" / "reference" / "realtime" / f"{name}.csv")


def run(design, learner, subjects=1, **study):
    study = Study(design, subjects=subjects, order="listed", learner=learner, **study)
    return simulate(study, rng=1)


def course(result, name, outcome="outcome"):
    """Trials by times."""
    table = result.state(name).query("outcome == @outcome")
    return table.pivot(index="trial", columns="time", values=name).to_numpy()


def predictions(result):
    return result.responses["prediction"].to_numpy()


def steps_design(length):
    """B in steps 1 to 4, A in steps 3 to 6 and reward in step 6, in trials of this `length`."""
    return (
        f"6B{{0-4}}A{{2-6}}+{{6}} [trace {length - 6} s] | "
        f"4A{{2-6}}- [trace {length - 6} s] | 1B{{0-4}}- [trace {length - 4} s]"
    )


@pytest.mark.parametrize(("form", "column"), [(FORMS[0], "V_csc"), (FORMS[1], "V_micro")])
def test_td_matches_ccnlab(form, column):
    result = run(steps_design(8), TD(alpha=0.3, trace_decay=0, representation=form))
    expected = reference("ccnlab_td")[column]
    assert course(result, "value")[:, :8].ravel() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("form", "column"), [(FORMS[0], "csc"), (FORMS[1], "micro")])
def test_kalman_td_matches_gershman(form, column):
    result = run(steps_design(7), KalmanTD(noise_variance=1, joined=True, representation=form))
    expected = reference("gershman_kalman_td")
    assert course(result, "value").ravel() == pytest.approx(expected[f"V_{column}"], abs=1e-9)
    # His error belongs to the step that is left, and ours to the moment that is reached.
    errors = course(result, "error").ravel()
    assert errors[1:] == pytest.approx(expected[f"error_{column}"][:-1], abs=1e-9)


def test_microstimuli_match_gershman():
    levels = representations.microstimuli(6, 6, 0.08, 0.985).level.reshape(6, 6)
    assert levels == pytest.approx(reference("gershman_microstimuli").to_numpy()[2:, 1:], rel=1e-9)


def like_calmr(alpha):
    """Its rate is α β, its γ and σ are for a bin of 0.5 s, and its US pays 1 in every bin."""
    return TD(alpha=alpha * 0.4, gamma=0.95**2, trace_decay=0.9**2, step=0.5)


def test_td_matches_calmr():
    design = "8A{0-1}=2{2-3} | 4B{0-1}A{2-3}- | 1A{0-1}-"
    values = course(run(design, like_calmr(0.05)), "value")[:, :6]
    expected = reference("calmr_td").query("design == 'default' and trial <= 13")
    expected = expected["V_US"].to_numpy().reshape(13, 6)
    assert values[:4] == pytest.approx(expected[:4], abs=1e-6)
    # calmr adds what is left of the last trial's traces, about 1.5e-5 of them, and that builds up.
    assert values[:9] == pytest.approx(expected[:9], abs=3e-6)
    # Where a cue is on in a trial's last bin, calmr decays its traces once too often.
    ours, theirs = values[9, 5] - values[8, 5], expected[9, 5] - expected[8, 5]
    assert ours * 0.95 * 0.9 == pytest.approx(theirs, abs=1e-6)


def test_td_matches_calmr_until_its_traces_cross_a_short_interval():
    values = course(run("2A{0-2}+{2-2.5}", like_calmr(0.5)), "value")
    expected = reference("calmr_td").query("design == 'delay' and trial == 2")["V_US"]
    assert values[1, 0] == pytest.approx(expected.iloc[0], abs=1e-9)


@BOTH
def test_second_order_conditioning_needs_the_serial_order(kind):
    def after(trials):
        return Subject(kind()).learn("20A+").learn(trials).probe("B")

    assert after("4B>A-") > 0.1
    assert after("4B>C-") == 0
    assert after("4BA-") < 0
    assert after("4B>A~") == after("4B>A-")


@BOTH
def test_the_error_moves_to_the_cue_and_dips_at_an_omission(kind):
    error = course(run("40A+ | 1A-", kind()), "error")
    assert error[0].tolist() == [0] * 10 + [1]
    assert error[39, 0] > 0.75
    assert np.abs(error[39, 1:]).max() < 0.05
    assert error[40, 10] < -0.95


@BOTH
def test_twenty_trials_come_near_the_discounted_outcome(kind):
    asymptote = np.mean(0.98 ** np.arange(10))
    assert Subject(kind()).learn("400A+").probe("A") == pytest.approx(asymptote)
    assert 0.95 * asymptote < Subject(kind()).learn("20A+").probe("A") < asymptote


@BOTH
def test_untimed_designs_give_the_usual_effects(kind):
    def x(design):
        return Subject(kind()).learn(design).probe("X")

    assert x("20A+ | 20AX+") < 0.1 < 0.4 < x("20C+ | 20AX+") < 0.5
    assert x("first: 40A+ / 40AX-") < -0.5


@BOTH
@pytest.mark.parametrize("form", FORMS)
def test_contract_and_subjects_who_differ(kind, form):
    cuelab.check_learner(kind(representation=form))
    design = "4A>O1 / 4B>A>O2 / 2AB~ [in context K, iti 20 s] | A? / B?"
    study = Study(
        design, subjects=3, learner=kind(representation=form), spread={"learner.gamma": 0.01}
    )
    result = simulate(study, rng=1)
    table = result.responses.query("cues == 'A' and outcome == 'O1'")
    assert table["prediction"].nunique() == 3
    for number, expected in zip(table["subject"], table["prediction"], strict=True):
        rat = study.subject(None, number, rng=1)
        steps = [step for step in study.environment().run(rat) if step.is_probe]
        assert any(step.prediction["O1"] == pytest.approx(expected) for step in steps)


@pytest.mark.parametrize("form", FORMS)
def test_td_hardly_depends_on_the_step(form):
    design = "10A+ | 4B>A- | A? / B?"
    coarse, fine = (predictions(run(design, TD(representation=form, step=s))) for s in (1, 0.1))
    assert coarse == pytest.approx(fine, abs=0.02)
    assert np.abs(coarse - fine).max() > 1e-4


@BOTH
def test_outcomes_are_learned_apart(kind):
    both = run("6A>O1 / 6AB>O2 | AB?", kind()).responses.set_index("outcome")["prediction"]
    assert both["O1"] == pytest.approx(predictions(run("6A+ / 6AB- | AB?", kind()))[0])
    assert both["O2"] == pytest.approx(predictions(run("6A- / 6AB+ | AB?", kind()))[0])


def test_a_long_interval_takes_strength_from_the_context():
    def context(iti):
        weights = run(f"30A+ [in context K, iti {iti} s]", TD()).weights
        return weights.query("cue == 'K'")["mean"].iloc[-1]

    assert context(10) > context(300) + 0.1 > 0.1


def test_a_trace_interval_weakens_conditioning():
    delay, trace = (predictions(run(f"20A+ [trace {s} s] | A?", TD()))[0] for s in (0, 10))
    assert 0.1 < trace < delay / 2


def test_a_configural_cue_solves_negative_patterning():
    subject = Subject(TD(configural=True)).learn("first: 150A+ / 150B+ / 150AB-")
    assert subject.probe("AB") < 0.1 < 0.8 < subject.probe("A")


@BOTH
def test_a_weight_is_the_prediction_for_its_cue(kind):
    subject = Subject(kind(representation="microstimuli")).learn("5B>A+")
    assert subject.weights()["A"] == pytest.approx(subject.probe("A"))


@pytest.mark.parametrize(
    ("design", "learner", "message"),
    [
        ("4A+ [cue 0.25 s]", TD(), "learner.step=0.25"),
        ("4A+ [cue 2000 s]", TD(step=0.01), "limit is 100,000"),
        ("4AB+ [cue 1500 s]", KalmanTD(), "limit is 2,000.*use td"),
        ("4ABC+", TD(alpha=0.7), "cannot converge"),
    ],
)
def test_refusals_name_the_mend(design, learner, message):
    with pytest.raises(InputError, match=message):
        run(design, learner)
