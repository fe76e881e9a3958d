"""The baseline: the benchmark's cohort as a particle filter written by hand in JAX.

    python benchmarks/jax_filter.py SUBJECTS PARTICLES

It prints the median seconds of a run after compiling, and what the last run found. It needs only
JAX. Each choice was the fastest of those tried: float32, one subject after another, a resampler
with no search, and a thread for each rule.
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

CUES = "GHAXKL"
TRIALS = [shown for shown in ("G", "H", "GH", "A", "AX", "KL") for _ in range(8)]  # all reinforced
PAIRS = np.array([[CUES.index(shown[0]), CUES.index(shown[-1])] for shown in TRIALS])
IS_COMPOUND = PAIRS[:, 0] != PAIRS[:, 1]
PRIOR_SD, DRIFT_SD, HIDDEN_SD, OUTCOME_SD, TEMPERATURE = 0.05, 0.3, 0.6, 0.3, 0.4


def linear_sum(first, second):
    return first + second


def noisy_max(first, second):
    return second + (first - second) * jax.nn.sigmoid((first - second) / TEMPERATURE)


def ancestors(key, importance):
    """Systematic resampling: mark where each particle's offspring end, and count the marks."""
    count = len(importance)
    reach = jnp.cumsum(importance)
    ends = (reach[:-1] * (count / reach[-1]) + jax.random.uniform(key)).astype(jnp.int32)
    return jnp.cumsum(jnp.zeros(count, jnp.int32).at[ends].add(1, mode="drop"))


def one_subject(rule, particles, key):
    """The mean weights and the log evidence after each trial."""

    def trial(weights, given):
        key, (first, second), is_compound = given
        for_noise, for_resampling = jax.random.split(key)
        noise = jax.lax.cond(
            is_compound,
            lambda: jax.random.normal(for_noise, (4, particles)),
            lambda: jnp.repeat(jax.random.normal(for_noise, (2, particles)), 2, 0),
        )
        weights = weights.at[:, first].add(DRIFT_SD * noise[0])
        weights = weights.at[:, second].add(is_compound * DRIFT_SD * noise[1])
        effect = weights[:, first] + HIDDEN_SD * noise[2]
        other = weights[:, second] + HIDDEN_SD * noise[3]
        error = 1 - jnp.where(is_compound, rule(effect, other), effect)
        log_likelihood = -0.5 * (error / OUTCOME_SD) ** 2 - np.log(OUTCOME_SD * (2 * np.pi) ** 0.5)
        importance = jnp.exp(log_likelihood - log_likelihood.max())
        mean = importance @ weights / importance.sum()
        log_evidence = log_likelihood.max() + jnp.log(importance.mean())
        return weights[ancestors(for_resampling, importance)], (mean, log_evidence)

    keys = jax.random.split(key, len(TRIALS) + 1)
    prior = PRIOR_SD * jax.random.normal(keys[0], (particles, len(CUES)))
    return jax.lax.scan(trial, prior, (keys[1:], PAIRS, IS_COMPOUND))[1]


@partial(jax.jit, static_argnums=(0, 1, 2))
def under_one_rule(rule, subjects, particles, seed):
    keys = jax.random.split(jax.random.key(seed), subjects)
    return jax.lax.map(partial(one_subject, rule, particles), keys)


def cohort(subjects, particles, seed):
    def run(rule):
        return jax.device_get(under_one_rule(rule, subjects, particles, seed))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, (linear_sum, noisy_max)))


if __name__ == "__main__":
    size = [int(word) for word in sys.argv[1:3]]
    cohort(*size, 0)
    times = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        found = cohort(*size, 1 + len(times))
        times.append(time.perf_counter() - start)
    final = [means[:, -1, CUES.index("X")].mean().item() for means, _ in found]
    print(json.dumps({"seconds": statistics.median(times), "weight_of_x": final}))
