import numpy as np
import pytest
from helpers import answers, assert_mean, run
from scipy import special, stats

import cuelab
from cuelab import Choice, Rating, Study, Suppression
from cuelab.learners.streams import Stream


def expect(task, *predictions):
    return task.expect(np.array(predictions, float).reshape(1, -1, 1)).ravel()


def test_mappings():
    assert expect(Rating(scale=[1, 9], range=[0, 2]), -1, 0.5, 3) == pytest.approx([1, 3, 9])
    assert expect(Rating(mapping="logistic", slope=4, midpoint=0.2), 0.7) == pytest.approx(
        100 * special.expit(2)
    )
    assert expect(Suppression(), -1, 0, 0.5, 1, 2, 3) == pytest.approx([2 / 3, 0.5, 1 / 3, 0, 0, 0])
    prediction = np.array([[[0.6, 0.2, -0.1]]])
    assert Choice(temperature=0.5).expect(prediction) == pytest.approx(
        special.softmax(2 * prediction)
    )
    assert Choice(mapping="luce").expect(prediction).ravel() == pytest.approx(
        [0.75, 0.25, 0], abs=1e-9
    )


def test_the_range_follows_a_negative_scale_or_outcome():
    assert (
        answers(run("A- | A?", kind="null", task={"scale": [-10, 10]}), "response")["A"].iloc[0]
        == 0
    )
    assert answers(run("A=-1 | A?", kind="null"), "response")["A"].iloc[0] == 50


@pytest.mark.parametrize(
    "task",
    [
        Rating(noise_sd=20),
        Suppression(noise_sd=0.1),
        Suppression(baseline=2),
        Suppression(baseline=200),
        Choice(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("prediction", [-0.3, 0.1, 0.8, 1.2])
def test_moments_are_those_of_the_responses(task, prediction):
    predictions = np.full((40_000, 1, 1), prediction)
    responses = task.respond(
        predictions, Stream(Stream.of_subjects(0, "g", np.arange(40_000)).keys[:, None, None])
    ).ravel()
    mean, variance = (moment.item() for moment in task.moments(predictions[:1]))
    assert_mean(responses, mean, 1e-9)
    assert_mean((responses - mean) ** 2, variance, 1e-4 * variance + 1e-9)


def test_a_choice_names_one_outcome():
    table = cuelab.simulate("highlighting-two-outcomes", rng=1).responses
    assert (table.groupby(["subject", "trial"])["response"].sum() == 1).all()
    assert set(table["response"]) == {0, 1}


def test_bias_lasts_and_noise_does_not():
    table = run(
        "A- | 2A? / B?", 4000, kind="null", start=0.5, task={"noise_sd": 5, "bias_sd": 0.1}
    ).responses
    wide = table.sort_values(["subject", "cues"])["response"].to_numpy().reshape(-1, 3) - 50
    assert_mean(wide[:, 0] ** 2, 125)
    assert_mean(wide[:, 0] * wide[:, 1], 100)
    assert_mean(wide[:, 0] * wide[:, 2], 0)


def test_chance_outcomes():
    values = run("20A+@75%", 500, kind="null").trials.groupby("subject")["value"].sum()
    assert_mean(values, 15)
    assert_mean((values - 15) ** 2, 20 * 0.75 * 0.25)


@pytest.mark.parametrize(
    ("spread", "distribution"),
    [
        (0.2, stats.truncnorm(-1.5, 3.5, 0.3, 0.2)),
        ({"distribution": "uniform", "low": 0.1, "high": 0.4}, stats.uniform(0.1, 0.3)),
        (
            {"distribution": "lognormal", "sd": 0.06},
            stats.lognorm(np.log(1.04) ** 0.5, scale=0.3 / 1.04**0.5),
        ),
    ],
)
def test_subjects_draw_their_parameters_and_use_them(spread, distribution):
    study = Study(
        "A+ | A?", subjects=3000, learner="rescorla-wagner", spread={"learner.alpha": spread}
    )
    result = cuelab.simulate(study, rng=1)
    assert stats.kstest(result.subjects["learner.alpha"], distribution.cdf).pvalue > 1e-4
    np.testing.assert_allclose(
        result.responses["prediction"], 0.5 * result.subjects["learner.alpha"]
    )


def test_subjects_differ_on_the_grid_as_they_do_under_kalman():
    study = Study("4A+ | 4AX+", subjects=3, spread={"learner.drift_sd": 0.1})
    grid, kalman = (
        answers(cuelab.simulate(cuelab.load(study, {"learner.inference": name}), rng=1))
        for name in ("grid", "kalman")
    )
    np.testing.assert_allclose(grid, kalman, atol=1e-3)
    assert grid["A"].nunique() == 3


def test_each_subject_has_its_own_number_of_particles():
    result = cuelab.simulate(Study("4A+", subjects=5, spread={"learner.particles": 40}), rng=1)
    counts = [len(result.subject(number=n).particles()["A"]) for n in range(1, 6)]
    assert counts == result.subjects["learner.particles"].tolist()
    assert len(set(counts)) > 1


def test_a_choice_describes_a_setting_of_zero():
    assert "none 0" in cuelab.Choice(none=0).described
    assert "none" not in cuelab.Choice().described
