"""A fit's likelihoods and estimators, against SciPy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import cuelab
from cuelab import Study
from cuelab.analysis.fitting.hierarchy import Hierarchy
from cuelab.analysis.fitting.posterior import sample_posterior
from cuelab.analysis.fitting.search import climb, scattered, search
from cuelab.analysis.fitting.surface import Surface
from cuelab.environments.tasks import Choice, Rate
from cuelab.learners.streams import Stream

HELD = ["task.noise_sd", "task.bias_sd"]


def log_likelihood(study, data, fix):
    return cuelab.fit(study, data, fix=fix, bootstrap=0, rng=1).scores["log_likelihood"].item()


def constant(start, design="A- | A?", **task):
    return Study(design, subjects=6, learner={"kind": "null", "start": start}, task=task)


def one_each(responses):
    return pd.DataFrame({"subject": range(len(responses)), "A": responses})


def test_ratings_are_censored_at_the_ends_of_the_scale():
    normal = stats.norm(70, 30)
    expected = normal.logcdf(0) + normal.logpdf([40, 85]).sum() + 2 * normal.logsf(100)
    found = log_likelihood(constant(0.7, noise_sd=30), one_each([0, 40, 85, 100, 100]), HELD)
    assert found == pytest.approx(expected)


def test_repeated_tests_are_multivariate_normal():
    study = constant(0.5, "A- | 3A? / B?", noise_sd=3, bias_sd=0.04)
    data = cuelab.simulate(study, rng=2).responses[1:]
    expected = 0
    for _, y in data.groupby(["subject", "cues"])["response"]:
        expected += stats.multivariate_normal.logpdf(
            y, np.full(len(y), 50), 16 + 9 * np.eye(len(y))
        )
    assert log_likelihood(study, data, HELD) == pytest.approx(expected, abs=1e-3)


def test_yes_and_no_are_bernoulli():
    fix = ["task.slope", "task.bias", "task.lapse"]
    data = one_each([1, 1, 1, 0])
    plain = log_likelihood(constant(0.7, kind="choice"), data, fix)
    assert plain == pytest.approx(np.log(0.7**3 * 0.3))
    yes = 0.1 + 0.8 * stats.logistic.cdf(4 * (0.7 + 0.1 - 0.5))
    study = constant(0.7, kind="choice", slope=4, bias=0.1, lapse=0.2)
    assert log_likelihood(study, data, fix) == pytest.approx(np.log(yes**3 * (1 - yes)))


def test_a_lasting_bias_in_counts_is_integrated_out():
    study = constant(0.5, "A- | 2A?", kind="rate", baseline=12, gain=30, bias_sd=0.1)
    counts = np.array([[3, 6], [8, 7], [4, 2]])
    data = pd.DataFrame({"subject": range(3), "A_1": 6 * counts[:, 0], "A_2": 6 * counts[:, 1]})

    def joint(bias, own):
        return stats.poisson.pmf(own, (27 + 30 * bias) / 6).prod() * stats.norm.pdf(bias, 0, 0.1)

    expected = sum(np.log(integrate.quad(joint, -0.8, 0.8, (own,))[0]) for own in counts)
    found = log_likelihood(study, data, ["task.baseline", "task.gain", "task.bias_sd"])
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("task", "prediction"),
    [
        (Choice(lapse=0.3), [0.9, 0.2, 0.4]),
        (Choice(bias=0.2, none=0.5, lapse=0.1), [0.3, 0.6]),
        (Choice(mapping="luce", none=0.2), [0.3, 0.6]),
        (Choice(slope=3, bias=-0.2), [0.8]),
        (Rate(), [0.3]),
    ],
)
def test_a_task_responds_as_its_probabilities_say(task, prediction):
    count = 20_000
    prediction = np.tile(prediction, (count, 1, 1))
    noise = Stream.of_subjects(1, "main", np.arange(count)).over(1, prediction.shape[-1])
    seen, times = np.unique(task.respond(prediction, noise), axis=0, return_counts=True)
    chance = np.exp(task.log_probability(seen, prediction[: len(seen)]))[:, 0]
    assert chance.sum() == pytest.approx(1, abs=1e-3)
    assert (np.abs(times - count * chance) < 4.5 * np.sqrt(count * chance) + 1).all()


@pytest.mark.parametrize("sd", [0.0, 0.3, 5.0])
def test_a_population_is_integrated_exactly_where_it_is_normal(sd):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(7, 2)) + 1  # so that a subject's two parameters are correlated
    covariance = np.eye(7) + sd**2 * design @ design.T
    responses = rng.multivariate_normal(np.zeros(7), covariance, 5)

    def given(sets, deviates):
        return stats.norm.logpdf(responses, sets[:, None] * deviates @ design.T).sum(axis=-1)

    hierarchy = Hierarchy(given, 5, 2)
    hierarchy.centre(np.array([1.2 * sd + 0.1]))
    expected = stats.multivariate_normal.logpdf(responses, cov=covariance)
    assert hierarchy(np.array([[sd]]))[0] == pytest.approx(expected)


def test_a_climb_follows_a_curved_valley():
    def terms(sets):  # Rosenbrock's, whose peak is at (0.75, 0.75) when scaled
        x, y = 4 * sets.T - 2
        return -np.column_stack([100 * (y - x**2) ** 2, (1 - x) ** 2])

    surface = Surface(terms, np.arange(2), np.full(2, 1e-7))
    peak = climb(surface, np.array([[0.2, 0.75]]), close=1e-8, most=200).best
    assert peak == pytest.approx([0.75, 0.75], abs=0.005)


def test_the_posterior_on_a_ridge_matches_a_grid():
    rng = np.random.default_rng(0)
    responses = rng.normal(0.2, 0.08, 40)

    def terms(sets):
        return stats.norm.logpdf(responses, sets.prod(axis=1, keepdims=True), 0.1)

    surface = Surface(terms, np.arange(40), np.full(2, 1e-4))
    peaks = search(surface, scattered(48, 2, rng), 6)
    posterior = sample_posterior(surface, peaks, np.zeros(40), 1000, rng)
    grid = (np.indices((300, 300)).reshape(2, -1).T + 0.5) / 300
    weights = np.exp(terms(grid).sum(axis=1))
    exact = np.quantile(grid, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")
    np.testing.assert_allclose(posterior.interval(posterior.sets), exact, atol=0.03)
