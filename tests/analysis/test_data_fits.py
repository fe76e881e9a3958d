"""From a lab's file to an estimate, through the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases" / "data"
TRAIN = "train: 6A+ / 6B-"


@pytest.fixture
def fit(command):
    def run(design, name, *options):
        status, out, err = command(
            "fit", design, CASES / name, "--set", "learner.kind=rescorla-wagner",
            "--bootstrap", 0, "--seed", 1, "--out", "fit", *options,
        )  # fmt: skip
        assert status == 0, err
        return out + err

    return run


def alpha():
    return pd.read_csv("fit/fit.csv", index_col="parameter")["estimate"]["learner.alpha"]


@pytest.mark.parametrize(
    ("design", "name", "options", "right", "within"),
    [
        (TRAIN, "clean-control.csv", [], 0.496, 0.002),
        (TRAIN, "timeouts-deleted.csv", ["--set", "order=alternating"], 0.5, 0.02),
        (TRAIN, "outcome-coded-1-2.csv", ["--codes", "value.1=0,value.2=1"], 0.496, 0.002),
        (TRAIN, "scale-0-10.csv", ["--set", "task.scale=[0, 10]"], 0.479, 0.005),
        ("acq: 6A+ [4 sessions]", "session-means.csv", [], 0.2, 0.02),
    ],
)
def test_the_learning_rate(design, name, options, right, within, fit):
    out = fit(design, name, *options)
    assert out.index("The data as read") < out.index("Estimates")
    assert alpha() == pytest.approx(right, abs=within)


def test_yes_and_no_are_fitted_better_than_by_a_coin(fit):
    fit("train: 9A+ / 9B-", "yes-no.csv", "--set", "task.kind=choice")
    assert pd.read_csv("fit/fit-scores.csv")["log_likelihood"].item() > 54 * np.log(0.5)


@pytest.mark.parametrize(
    ("design", "name", "options", "shown"),
    [
        ("8A>rash / 8B>fever / 8C-", "answer-none.csv", ["--set", "task.kind=choice"], "0.167"),
        (CASES / "wide-conditions-design.csv", "wide-conditions.csv", [], "from 8 subjects"),
        (
            "20A+ 20B+ | 20A+ 20AX- | B? BX?",
            "rat-counts.csv",
            ["--set", "species=rat", "--set", "task.kind=rate"],
            "12.1",
        ),
        (
            "12AB>f / 4AC>j | test: A? B? C? BC? AB? AC?",
            "one-file-each",
            ["--set", "task.kind=choice", "--columns", "cues=left+right,response=key"],
            "18 responses from 3 subjects",
        ),
    ],
)
def test_other_kinds_of_data_are_fitted(design, name, options, shown, fit):
    assert shown in fit(design, name, *options)
    assert np.isfinite(pd.read_csv("fit/fit-scores.csv")["log_likelihood"].item())


def test_a_fit_runs_again_from_its_study_file(fit, command):
    key = CASES / "counterbalanced-key.csv"
    first = fit("8A+ | 8AX+ / 8KL+", "counterbalanced.csv", "--key", key, "--where", "subject!=c1")
    status, again, _ = command("fit", "fit/study.toml", "--bootstrap", 0)
    assert status == 0
    assert "15 responses from 5 subjects" in again
    assert again.partition("Fit:")[0] == first.partition("Fit:")[0]
