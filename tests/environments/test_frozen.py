"""Seeded tables do not change. After a change that is meant, run this file to renew them.

Particle filters are left out, since their rounding differs between processors.
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import cuelab

FILE = Path(__file__).parents[1] / "reference" / "frozen.csv"
DESIGN = {
    "first": {"trials": "2A+@70% / AB- / 1+ / B?", "repeat": 3, "context": "K"},
    "second": {"trials": "3AX=0.5 / 3C+", "order": "blocks"},
    "test": {"trials": "2A? / AX? / ?", "context": "K"},
}
LEARNERS = {
    "kalman": {"rules": ["linear-sum"]},
    "rescorla-wagner": {"kind": "rescorla-wagner", "configural": True},
    "mackintosh": "mackintosh",
    "pearce-kaye-hall": "pearce-kaye-hall",
    "van-hamme-wasserman": "van-hamme-wasserman",
}
TASKS = {
    "rating": {"noise_sd": 5, "bias_sd": 0.1},
    "suppression": {"kind": "suppression", "baseline": 20},
    "choice": "choice",
}


def fingerprints():
    """Each table's numbers, summed with weights that make their order matter."""
    rows = []
    for learner, task in itertools.product(LEARNERS, TASKS):
        parts = {"learner": LEARNERS[learner], "task": TASKS[task]}
        study = cuelab.Study({"g": DESIGN}, subjects=5, spread={"task.bias_sd": 0.02}, **parts)
        result = cuelab.simulate(study, rng=3)
        columns = [result.responses["response"], result.trials["response"], result.weights["mean"]]
        rows.append([learner, task, *(each @ np.cos(np.arange(len(each))) for each in columns)])
    return pd.DataFrame(rows, columns=["learner", "task", "responses", "trials", "weights"])


def test_seeded_tables_are_as_they_were():
    pd.testing.assert_frame_equal(fingerprints(), pd.read_csv(FILE), rtol=1e-9)


if __name__ == "__main__":
    fingerprints().to_csv(FILE, index=False)
