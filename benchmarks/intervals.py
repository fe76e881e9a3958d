"""How often a fit's 95% intervals hold the truth: python benchmarks/intervals.py [CASE] [COUNT]

Each simulated experiment draws true values, runs 30 subjects, and fits their responses.
"""

import sys
import time
from typing import NamedTuple

import numpy as np
import pandas as pd

import cuelab

EXPERIMENTS = 200
SUBJECTS = 30
DESIGN = "6A+ / 4B- | 4AX+ / 4KL+ | test: 2A? / 2X? / 2K?"
ALPHA = "learner.alpha"


class Case(NamedTuple):
    ranges: dict[str, tuple[float, float]]  # of the true values, all of which are fitted
    tests_only: bool = False  # whether the data lack the training trials and their order
    task: str = "rating"


NOISE = {"task.noise_sd": (8, 20)}
CASES = {
    "pooled": Case({ALPHA: (0.1, 0.8), **NOISE}),
    "tests": Case({ALPHA: (0.1, 0.8), **NOISE, "task.bias_sd": (0.05, 0.2)}, tests_only=True),
    "choices": Case({ALPHA: (0.1, 0.8), "task.lapse": (0.05, 0.3)}, task="choice"),
    "population": Case({ALPHA: (0.3, 0.6), f"spread.{ALPHA}": (0.05, 0.15), **NOISE}),
    "identical": Case({ALPHA: (0.3, 0.6), f"spread.{ALPHA}": (0, 0), **NOISE}),
    "ridge": Case({ALPHA: (0, 1), "learner.beta": (0, 1), **NOISE}),  # only their product shows
}


def experiment(case: Case, number: int) -> pd.DataFrame:
    """The estimates and intervals of one experiment, beside the truth."""
    rng = np.random.default_rng(number)
    truth = {path: rng.uniform(*ends) for path, ends in case.ranges.items()}
    study = cuelab.Study(DESIGN, subjects=SUBJECTS, learner="rescorla-wagner", task=case.task)
    result = cuelab.simulate(cuelab.load(study, truth), rng=rng, threads=1)
    data = result.responses if case.tests_only else pd.concat([result.trials, result.responses])
    fix = [] if "task.bias_sd" in truth else ["task.bias_sd"]
    table = cuelab.fit(study, data, list(truth), fix=fix, rng=rng).table
    return table.assign(truth=table["parameter"].map(truth))


def report(name: str, count: int) -> None:
    start = time.process_time()
    table = pd.concat(experiment(CASES[name], number) for number in range(count))
    seconds = (time.process_time() - start) / count
    for parameter, rows in table.groupby("parameter", sort=False):
        covered = rows["truth"].between(rows["low"], rows["high"]).mean()
        error = (rows["estimate"] - rows["truth"]).median()
        width = (rows["high"] - rows["low"]).median()
        cells = [name, f"`{parameter}`", f"{covered:.1%}", f"{error:.3f}", f"{width:.3f}"]
        print("|", " | ".join(cells), f"| {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    words = sys.argv[1:]
    count = next((int(word) for word in words if word.isdigit()), EXPERIMENTS)
    print("| case | parameter | covered | median error | median width | CPU seconds a fit |")
    print("|---|---|---|---|---|---|")
    for name in [word for word in words if word in CASES] or CASES:
        report(name, count)
