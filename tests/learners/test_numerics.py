"""Hand-made random numbers and polynomials, against scipy."""

import numpy as np
import pytest
from helpers import assert_mean
from numba import njit
from scipy import integrate, special, stats

import cuelab
from cuelab.learners.bayesian.kernels import maths, resampling
from cuelab.learners.bayesian.model import RESAMPLING
from cuelab.learners.streams import Stream

add_noise, exp, log, largest = maths.add_noise, maths.exp, maths.log, maths.largest
child, choose, permutation = maths.child, resampling.choose_ancestors, resampling.permutation
RARE = 1e-4  # a true null fails this seldom


@njit
def applied(x):
    return np.array([exp(-abs(v)) for v in x]), np.array([log(abs(v)) for v in x]), largest(x)


@njit
def normals(keys, count, purpose):
    out, bits = np.zeros((len(keys), count), np.float32), np.empty(count, np.uint64)
    for i, key in enumerate(keys):
        add_noise(out[i], np.float32(1), child(key, purpose) if purpose else key, bits)
    return out


@njit
def offspring(scheme, weights, keys):
    n = len(weights)
    counts = np.zeros((len(keys), n))
    for i, key in enumerate(keys):
        bits = np.empty(n + 64, np.uint64)
        marks = np.zeros(n + 64, np.uint32)
        out = np.empty(n + 64, np.uint32)
        choose(scheme, weights, weights.astype(np.float64).sum(), key, bits, marks, out)
        for ancestor in out[:n]:
            counts[i, ancestor] += 1
    return counts


@njit
def permuted(key, count):
    out = np.empty(count, np.uint32)
    permutation(key, out)
    return out


def keys(count):
    return Stream.of_subjects(0, "test", np.arange(count)).keys


def test_exp_log_and_largest():
    x = np.geomspace(1e-6, 50, 100_000).astype(np.float32)
    falling, logs, _ = applied(x)
    np.testing.assert_allclose(falling, np.exp(-x.astype(float)), rtol=5e-6)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), rtol=1e-6, atol=1e-9)
    for sample in (x, -x, x - 25):
        assert applied(sample)[2] == sample.max()


@pytest.mark.parametrize("shape", [(1, 2_000_000), (125_000, 16)])
def test_compiled_noise_is_normal(shape):
    z = normals(keys(shape[0]), shape[1], 0).ravel().astype(float)
    assert stats.kstest(z, "norm").pvalue > RARE
    for power, moment in enumerate([0, 1, 0, 3], 1):
        assert_mean(z**power, moment)
    assert_mean(np.abs(z) > 4, 2 * special.ndtr(-4))


def test_streams_are_independent():
    rows = [normals(keys(20_000), 16, purpose) for purpose in range(3)]
    stream = Stream(keys(20_000))
    others = [stream.child(name).normal()[:, None] for name in ("schedule", "outcomes")]
    z = np.hstack([*rows, *others, np.roll(rows[0], 1, axis=0)[:, :4]]).astype(float)
    for values in (z, z**2):
        pairs = np.corrcoef(values.T)[np.triu_indices(z.shape[1], 1)] * np.sqrt(len(z))
        assert np.abs(pairs).max() < stats.norm.isf(RARE / len(pairs) / 2)


def test_keyed_draws_have_their_distributions():
    stream = Stream(keys(200_000))
    assert stats.kstest(stream.uniform(), "uniform").pvalue > RARE
    assert stats.kstest(stream.normal(), "norm").pvalue > RARE
    few = Stream(keys(2000))
    for rate in (0.0, 0.01, 0.7, 30.0, 5000.0):
        expected = stats.poisson.ppf(few.uniform(), rate) if rate else 0
        np.testing.assert_array_equal(few.poisson(np.array(rate)), expected)


@pytest.mark.parametrize("scheme", RESAMPLING)
def test_resampling_is_unbiased_and_has_its_variance(scheme):
    weights = np.array([0, 3.3, 0.2, 1, 0, 0.05, 2.45, *[0] * 40, 1, 0], np.float32)
    expected = len(weights) * weights / weights.sum(dtype=float)
    counts = offspring(RESAMPLING.index(scheme), weights, keys(20_000))
    assert (counts.sum(axis=1) == len(weights)).all()
    for column, mean in zip(counts.T, expected, strict=True):
        assert_mean(column, mean)
    if scheme == "multinomial":
        assert_mean(
            (counts[:, 1] - expected[1]) ** 2, expected[1] * (1 - expected[1] / len(weights))
        )
    elif scheme == "residual":
        assert (counts >= np.floor(expected)).all()
    else:
        assert np.abs(counts - expected).max() < (1 if scheme == "systematic" else 2)


@pytest.mark.parametrize("count", [1, 2, 12, 97, 100, 4096])
def test_pairing_is_a_permutation(count):
    for key in keys(20):
        assert sorted(permuted(key, count)) == list(range(count))


@pytest.mark.parametrize("weights", [(0.9, 0.1), (0.2, 0.25), (-1.0, 2.0)])
def test_the_two_cue_likelihood_matches_quadrature(weights):
    def density(second, first):
        effects = np.array([first, second])
        outcome = effects @ special.softmax(effects / 0.4)
        return np.exp(
            -0.5 * (((1 - outcome) / 0.3) ** 2 + (((effects - weights) / 0.6) ** 2).sum())
        )

    exact = integrate.dblquad(density, -5, 6, -5, 6, epsabs=1e-6)[0] / (
        0.3 * 0.36 * (2 * np.pi) ** 1.5
    )
    ours = cuelab.NoisyMax(temperature=0.4).log_likelihood(
        np.array(weights)[:, None], 1.0, 0.6, 0.3
    )
    assert ours.item() == pytest.approx(np.log(exact), abs=1e-4)
