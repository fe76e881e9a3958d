"""Time, sessions, criteria, counterbalancing and treatments, against closed forms."""

import math

import numpy as np
import pytest
from helpers import answers, assert_mean, run

import cuelab
from cuelab import InputError, Study, Timing

RW = "rescorla-wagner"  # on its defaults, a lone cue closes 15% of its gap on each trial


def simulate(groups, learner=RW, **study):
    return cuelab.simulate(Study(groups, learner=learner, **{"subjects": 4} | study), rng=1)


def timeline(text, **timing):
    phase = cuelab.parse_protocol(text).phases[0]
    line = phase.display(phase.trials[0], Timing(**timing)).timeline
    return [(each.name, each.onset, each.offset) for each in line.cues + line.outcomes]


@pytest.mark.parametrize("design", ["20A{0-4}+", "20A{0-4}+ | A?", "20A+ [cue 4 s] | A?"])
def test_a_probe_lasts_as_long_as_its_cue_did_in_training(design):
    def answer(text):
        return cuelab.simulate(Study(text, learner=cuelab.TD()), rng=1).means["prediction"].item()

    assert answer(design) == answer("20A{0-4}+ | A{0-4}?")
    assert answer(design) > answer("20A{0-4}+ | A? [cue 10 s]")


def test_timelines():
    assert timeline("B>X+", gap=2, trace=5) == [("B", 0, 10), ("X", 12, 22), ("outcome", 27, 27)]
    assert timeline("AB- [cue B 4 s]", cue=30) == [("A", 0, 30), ("B", 26, 30)]
    assert timeline("A{2-5}B>(food){3-4}") == [("A", 2, 5), ("B", 0, 10), ("food", 3, 4)]


@pytest.mark.parametrize("order", ["shuffled", "blocks", "alternating", "listed"])
def test_sessions_keep_their_trials(order):
    table = simulate("4A+ / 2B- [3 sessions]", order=order).trials
    assert (table["session"] == (table["trial"] - 1) // 6 + 1).all()
    by_session = table.query("cues == 'A'").groupby("session")["prediction"].mean()
    np.testing.assert_allclose(by_session, 1 - (0.85 ** np.arange(12)).reshape(3, 4).mean(axis=1))


@pytest.mark.parametrize("order", ["shuffled", "blocks", "alternating", "listed"])
def test_a_repeat_counts_as_a_session(order):
    table = simulate("2A+ / B- [3 times]", order=order).trials.query("cues == 'A'")
    assert table["session"].tolist() == [1, 1, 2, 2, 3, 3] * 4


@pytest.mark.parametrize("species", ["human", "rat"])
def test_trials_to_criterion(species):
    study = {"species": species, "subjects": 40, "spread": {"learner.alpha": 0.15}}
    result = simulate("mastery: 2C+ / 2D- [until 90%, at most 6 blocks] | C?", **study)
    # A block passes once C starts it past the midpoint: a rating of 50, or a ratio of 0.25.
    rate = 0.5 * result.subjects["learner.alpha"]
    midpoint = 0.5 if species == "human" else 2 / 3
    needed = np.ceil(np.log(1 - midpoint) / np.log(1 - rate) / 2) + 1
    blocks = np.minimum(needed, 6)
    assert 0 < (needed > 6).sum() < 40
    assert result.criteria["reached"].tolist() == (needed <= 6).tolist()
    assert result.criteria["trials"].tolist() == (4 * blocks).tolist()
    assert result.trials.groupby("subject").size().tolist() == (4 * blocks).tolist()
    assert result.weights.groupby("subject").size().tolist() == (8 * blocks).tolist()
    assert result.responses["trial"].tolist() == (4 * blocks + 1).tolist()
    np.testing.assert_allclose(result.responses["prediction"], 1 - (1 - rate) ** (2 * blocks))


def test_a_small_outcome_lies_below_the_midpoint():
    study = Study("4A=0.3 / 4B+ [until 100%]", learner="rescorla-wagner")
    assert cuelab.simulate(study, rng=1).criteria["reached"].all()


def test_a_criterion_counts_right_choices():
    result = simulate("A>E1 / B>E2 [until 100%] | A?", "null", task="choice", subjects=3000)
    assert_mean(result.criteria["blocks"], 4)  # both guesses are right one time in four


def test_counterbalanced_stimuli_bring_their_salience():
    lists = {"A": ["tone", "click"], "B": ["click", "tone"]}
    learner = {"kind": RW, "alpha": {"tone": 0.6, "click": 0.2}}
    result = simulate("3A+ / 3B+ | A? / AB?", learner, counterbalance=lists)
    table = result.responses.query("cues == 'A'")
    assert table["stimulus"].tolist() == ["tone", "click"] * 2
    np.testing.assert_allclose(table["prediction"], [1 - 0.7**3, 1 - 0.9**3] * 2)
    assert result.responses.query("cues == 'AB'")["stimulus"].iloc[1] == "(click)(tone)"
    assert set(result.weights.query("subject == 2 and cue == 'B'")["stimulus"]) == {"tone"}
    assert result.subjects["stimulus.B"].tolist() == ["click", "tone"] * 2


@pytest.mark.parametrize("learner", [RW, "bayesian"])
def test_an_interval_is_trials_of_the_context_alone(learner):
    test = " | A? / ? [in context K]"
    timed = simulate("5A+ [in context K, cue 10 s, iti 35 s]" + test, learner)
    typed = simulate("3- / A+ [5 times, listed, in context K]" + test, learner)
    np.testing.assert_allclose(answers(timed), answers(typed), atol=1e-12)
    assert timed.trials["trial"].max() == 5
    assert timed.study.ignored == []


def test_a_trial_level_learner_takes_a_sequence_as_a_compound_and_says_so():
    serial, plain = simulate("4B>X+ [trace 3 s] | X? [after 2 days]"), simulate("4BX+ | X?")
    assert answers(serial).equals(answers(plain))
    summary = str(serial.summary())
    assert all(words in summary for words in ("order and times", "trace", "delay"))
    assert "ignores" not in str(plain.summary())


def test_intensities_sizes_and_several_outcomes():
    assert answers(simulate("2A*0.5+ | A?"))["A"].iloc[0] == pytest.approx(2 * (1 - 0.9625**2))
    table = simulate("A>(food)*2&(light) | A?").responses.query("subject == 1")
    assert table["prediction"].tolist() == pytest.approx([0.3, 0.15])
    assert answers(simulate("A+^2 | A?"))["A"].iloc[0] == pytest.approx(0.3)


def test_a_trial_with_no_outcome_is_not_an_omission():
    result = simulate("A+ | 5AB~ | A?")
    assert answers(result)["A"].iloc[0] == pytest.approx(0.15)
    assert result.trials["value"].isna().sum() == 4 * 5
    assert answers(run("AB~ | A+ | B?", kind="van-hamme-wasserman"))["B"].iloc[0] == -0.075


def test_a_treatment_holds_for_its_group_or_phase():
    design = "2A+ | 2A+ [learner.beta=0.1] | A+ | A?"
    result = simulate(
        {"sham": design, "lesion": design}, treatments={"lesion": {"learner.alpha": 0.1}}
    )
    means = result.means["prediction"]
    np.testing.assert_allclose(means, [1 - 0.85**3 * 0.97**2, 1 - 0.95**3 * 0.99**2])


def test_a_treatment_reaches_the_filters():
    frozen = simulate("4A+ | 4B+ [learner.drift_sd=0] | A? / B?", {"prior_sd": 0})
    assert answers(frozen)["A"].iloc[0] > 0.7
    assert answers(frozen)["B"].iloc[0] == 0


@pytest.mark.parametrize(("score", "mean", "rates"), [("cue", 17, 17), ("elevation", 10, 24)])
def test_rates_are_poisson_over_the_cues_length(score, mean, rates):
    learner = {"kind": "null", "start": {"A": 0.5, "K": 0.25}}
    task = {"kind": "rate", "baseline": 2, "gain": 20, "score": score}
    result = simulate("A? [in context K, cue 30 s]", learner, task=task, subjects=4000)
    assert_mean(result.responses["response"], mean)
    assert_mean((result.responses["response"] - mean) ** 2, 2 * rates)


@pytest.mark.parametrize(
    ("groups", "more", "words"),
    [
        ("A{0-10}A{5-15}+", {}, "overlaps"),
        ("A{9-3}+", {}, "ends before it begins"),
        ("A{-2-3}+", {}, "cannot be negative"),
        ("A+ [trace -1 s]", {}, "cannot be negative"),
        ("A{0-99999}+", {}, "limit is 86,400"),
        ("A>B+", {"timing": {"cue": 50_000}}, "phase 1, 'A>B\\+'.*limit is 86,400"),
        ("A+", {"timing": {"cue": {"Q": 3}}}, "unknown cue 'Q'"),
        ("A? [until 90%]", {}, "cannot be judged"),
        ("A>P / B>Q / C- [until 90%]", {"task": "choice"}, "cannot be judged"),
        ("A+ [until 90]", {}, "such as 0.9"),
        ("A+ / B+", {"counterbalance": {"A": ["p", "q"], "B": ["q"]}}, "equally long"),
        ("A+ / B+", {"counterbalance": {"A": ["p"], "B": ["p"]}}, "two of the roles"),
        ({"a": "A+", "b": "A+"}, {"factors": {"f": {"x": ["a"], "y": ["a"]}}}, "exactly one"),
        ("A+ [learner.start=1]", {}, "only at the start"),
        ("A+ [learner.bta=1]", {}, "Did you mean 'learner.beta'"),
    ],
)
def test_a_bad_procedure_names_the_mend(groups, more, words):
    with pytest.raises(InputError, match=words):
        Study(groups, learner=RW, **more)


def test_a_saved_study_says_all_of_it(tmp_path):
    phases = {
        "one": {"trials": "2B>X+ / A*0.5~", "sessions": 3, "context": "K", "trace": 5},
        "two": {"trials": "A+ / B-", "until": 0.9, "most": 7, "cue": {"A": 3}, "delay": 0.5},
        "three": {"trials": "A+", "role": "posttraining", "treatment": {"learner.beta": 0.1}},
    }
    study = Study(
        {"a": phases, "b": phases},
        learner=RW,
        timing={"cue": {"default": 5, "B": 2}, "iti": 60},
        counterbalance={"A": ["tone", "click"]},
        factors={"drug": {"on": ["a"], "off": ["b"]}},
        treatments={"a": {"learner.alpha": 0.1}},
    )
    (tmp_path / "study.toml").write_text(cuelab.to_toml(study), "utf-8")
    assert cuelab.load(tmp_path / "study.toml") == study
    changed = cuelab.load(study, {"timing.cue.A": 7, "groups.a.one.sessions": 2})
    assert changed.timing.length_of("A") == 7
    assert changed.groups["a"].phases[0].sessions == 2
    assert math.isclose(changed.groups["b"].phases[1].delay, 0.5)
