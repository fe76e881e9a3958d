"""Print cuelab's speed beside its targets. docs/performance.md has the method.

python benchmarks/targets.py [PART] [--jax-python PYTHON]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from timing import command_seconds, python, seconds

import cuelab

JOB = "8G+ | 8H+ | 8GH+ | 8A+ | 8AX+ | 8KL+"
HUNDRED_TRIALS = "25A+ / 25B- | 24AX+ / 24BY+ | X? / Y?"
ROUNDS = 3  # of two things in turn, so that both meet the same load on the machine
# The most time that a learner may take, as a multiple of Rescorla-Wagner's. The others have 4.
ALLOWED = {"comparator": 10, "kalman-td": 30, "structure": 30, "latent-cause": 30}


def row(name: str, value: float, unit: str, target: float | None = None, *, most=False) -> None:
    wanted = ""
    if target is not None:
        met = value <= target if most else value >= target
        wanted = f"{'at most' if most else 'at least'} {target:g}{unit}{'' if met else ': MISSED'}"
    print(f"| {name} | {value:.3g}{unit} | {wanted} |", flush=True)


def job(subjects: int, particles: int, design: str = JOB) -> cuelab.Study:
    learner = {"particles": particles, "outcome_sd": 0.3}
    return cuelab.Study(design, subjects=subjects, order="listed", learner=learner)


def reading(study: cuelab.Study, *tables: str) -> float:
    def work() -> object:
        result = cuelab.simulate(study, rng=1)
        return [getattr(result, name) for name in ("responses", *tables)]

    return seconds(work)


def ratio(first: cuelab.Study, second: cuelab.Study) -> float:
    return statistics.median(reading(first) / reading(second) for _ in range(ROUNDS))


def jax(jax_python: str) -> None:
    script = Path(__file__).with_name("jax_filter.py")
    for size in ((25, 4000), (1000, 100)):
        study = job(*size)
        rounds = []
        for _ in range(ROUNDS):
            theirs = json.loads(subprocess.check_output([jax_python, script, *map(str, size)]))
            rounds.append((theirs["seconds"], reading(study), reading(study, "weights")))
        baseline, responses, weights = np.median(rounds, axis=0)

        # The two must be doing the same job.
        ours = cuelab.simulate(study, rng=1).weights.query("cue == 'X' and trial == 48")
        found = ours.groupby("rule", observed=True)["mean"].mean()
        np.testing.assert_allclose(found, theirs["weight_of_x"], atol=0.05)

        name = "{:,} subjects × {:,} particles".format(*size)
        row(f"{name}: JAX", 1e3 * baseline, " ms")
        row("cuelab's speed against it, with every weight", baseline / weights, "×", 4.5)
        row("the same, for the responses alone", baseline / responses, "×", 10)


def learners() -> None:
    def study(kind: str) -> cuelab.Study:
        few = {"particles": 100} if kind == "latent-cause" else {}
        return cuelab.Study(HUNDRED_TRIALS, learner={"kind": kind} | few)

    usual = study("rescorla-wagner")
    row("Rescorla-Wagner, 24 subjects of 100 trials", 1e3 * reading(usual), " ms")
    for kind in sorted(set(cuelab.Learner.known()) - {"rescorla-wagner", "null"}):
        row(
            f"`{kind}`, against that",
            ratio(study(kind), usual),
            "×",
            ALLOWED.get(kind, 4),
            most=True,
        )


def peak_bytes(study: cuelab.Study) -> float:
    tracemalloc.start()
    len(cuelab.simulate(study, rng=1).responses)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth() -> None:
    def cues(count: int) -> str:
        return " / ".join(f"4A{i}+ / 4A{i}B{i}+" for i in range(count // 2))

    pairs = {
        "subjects": (job(10_000, 100), job(1000, 100)),
        "particles": (job(20, 50_000), job(20, 5000)),
        "trials": (job(200, 100, JOB.replace("8", "800")), job(200, 100, JOB.replace("8", "80"))),
        "unrelated cues": (job(200, 100, cues(1000)), job(200, 100, cues(100))),
    }
    for name, (large, small) in pairs.items():
        # The allowance over 10 is for timing noise and for leaving the processor's cache.
        row(f"time at 10× the {name}", ratio(large, small), "×", 12, most=True)
        row(f"memory at 10× the {name}", peak_bytes(large) / peak_bytes(small), "×", 10, most=True)


def commands() -> None:
    run = ("run", "beckers2005-exp2")
    row("`cuelab --help`", command_seconds("--help"), " s", 0.3, most=True)
    row("`cuelab run beckers2005-exp2`", command_seconds(*run), " s", 1.5, most=True)
    row("the same with `--out`", command_seconds(*run, "--out", "out"), " s", 3, most=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        start = time.perf_counter()
        python("-m", "cuelab", *run, NUMBA_CACHE_DIR=empty)
        row("the first run, compiling", time.perf_counter() - start, " s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"learners": learners, "growth": growth, "commands": commands}
    parser.add_argument("parts", nargs="*", help=f"only these, of: jax, {', '.join(parts)}")
    parser.add_argument("--jax-python", default=sys.executable, help="a Python that has JAX")
    options = parser.parse_args()
    parts = {"jax": lambda: jax(options.jax_python), **parts}
    print("| measure | measured | target |\n|---|---|---|")
    for part in options.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()
