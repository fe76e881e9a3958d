"""Our numbers against other people's. reference/README.md says where they come from."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, answers, assert_mean, final_weights, run

import cuelab

FOLDER = ROOT / "tests" / "reference"
POSTERIORS = pd.read_csv(FOLDER / "posteriors.csv")
SETTINGS = list(POSTERIORS.columns[2:9])
CASES = [rows for _, rows in POSTERIORS.groupby(["design", "rule", *SETTINGS], dropna=False)]
ACCURACY = 0.005  # of the reference


@pytest.mark.parametrize(
    ("rows", "inference"),
    [
        pytest.param(rows, inference, id=f"{inference}-row{rows.index[0] + 2}")
        for rows in CASES
        for inference in ("particles", "kalman", "grid")
        if inference != "kalman" or rows["rule"].iloc[0] in ("linear-sum", "max", "noisy-max")
    ],
)
def test_posteriors(rows, inference):
    row = rows.iloc[0]
    learner = {**row[SETTINGS].dropna(), "rules": [row["rule"]], "inference": inference}
    result = run(
        row["design"], 1 if inference == "grid" else 16, order="listed", particles=20_000, **learner
    )
    # The grid has no Monte Carlo error, and about as much error from its bins as the reference.
    slack = ACCURACY * (2 if inference == "grid" else 1)
    weights = final_weights(result)
    for cue, mean in zip(rows["cue"], rows["mean"], strict=True):
        assert_mean(weights[cue], mean, slack)
    evidence = result.models.groupby("subject")["log_evidence"].last()
    # It is the evidence, and not its log, that a filter estimates without bias.
    assert_mean(np.exp(evidence - row["log_evidence"]), 1, slack)


KALMAN = {"inference": "kalman", "rules": ["linear-sum"], "hidden_sd": 0, "outcome_sd": 1}
PEERS = {
    "calmr_rw_equal": {"kind": "rescorla-wagner", "alpha": 0.3, "beta": 0.5},
    "calmr_rw_unequal": {
        "kind": "rescorla-wagner",
        "alpha": {"A": 0.4, "B": 0.3, "X": 0.2},
        "beta": 0.5,
        "beta_off": 0.25,
    },
    "calmr_mackintosh": {"kind": "mackintosh", "alpha": 0.5, "beta": 0.3, "theta": 0.2},
    "calmr_pearce_kaye_hall": {
        "kind": "pearce-kaye-hall",
        "alpha": 0.5,
        "beta": 0.2,
        "beta_off": 0.1,
        "gamma": 0.3,
    },
    "gershman_kalman_static": KALMAN | {"prior_sd": 1, "drift_sd": 0},
    "gershman_kalman_diffusion": KALMAN | {"prior_sd": 0.99**0.5, "drift_sd": 0.1, "drift": "all"},
}


@pytest.mark.parametrize("name", PEERS)
def test_peers_trial_by_trial(name):
    table = pd.read_csv(FOLDER / f"{name}.csv")
    assert table["design"].nunique() == 8
    for _, peer in table.groupby("design"):
        trials = " / ".join(
            f"{cues}={value}" for cues, value in zip(peer["cues"], peer["outcome"], strict=True)
        )
        result = run(f"{trials} | ABX?", 1, order="listed", **PEERS[name])
        ours = {"V": result.weights.assign(x=lambda t: t["mean"])}
        if "var_A" in peer:
            ours["var"] = result.weights.assign(
                x=lambda t: t["sd"] ** 2 + PEERS[name]["drift_sd"] ** 2
            )
        if "alpha_A" in peer:
            ours["alpha"] = result.attention.assign(x=lambda t: t["alpha"])
        for prefix, values in ours.items():
            wide = values.pivot(index="trial", columns="cue", values="x")[list("ABX")]
            np.testing.assert_allclose(
                wide, peer[[f"{prefix}_{cue}" for cue in "ABX"]], atol=1e-6, rtol=0
            )


def test_the_kalman_mixture_is_accurate():
    x = answers(run("8A+ | 8AX+", 400, rules=["noisy-max"], inference="kalman", particles=4000))[
        "X"
    ]
    assert np.sqrt(((x - 0.331) ** 2).mean()) <= 0.015


@pytest.mark.parametrize("resampling", ["systematic", "multinomial", "stratified", "residual"])
@pytest.mark.parametrize("threshold", [1, 0.5])
@pytest.mark.parametrize("inference", ["particles", "kalman"])
def test_every_resampling_scheme_finds_the_posterior(resampling, threshold, inference):
    learner = {
        "rules": ["noisy-max"],
        "resampling": resampling,
        "ess_threshold": threshold,
        "inference": inference,
    }
    result = run("8A+ | 8X+ | 8AX++", 24, particles=8000, **learner)
    assert_mean(answers(result)["X"], 1.547, ACCURACY)
    assert_mean(
        np.exp(result.models.groupby("subject")["log_evidence"].last() + 19.617), 1, ACCURACY
    )


def test_van_hamme_wasserman_by_hand():
    subject = cuelab.Subject(cuelab.VanHammeWasserman(alpha=0.4, beta=0.5, absent_ratio=0.5))
    subject.learn("B+ / AX+ / A+")
    # A+ has an error of 0.8. X was A's partner and loses 0.5 × 0.4 × 0.5 × 0.8. B never was.
    assert subject.weights() == pytest.approx({"A": 0.2 + 0.16, "B": 0.2, "X": 0.2 - 0.08})


def test_pretraining_chooses_the_rule_in_people():
    result = cuelab.simulate("beckers2005-exp2", rng=1, subjects=2000)
    # From the exact weights, 0.011 and 0.331, with up to a tenth of additive subjects on noisy-max.
    assert_mean(answers(result, group="additive")["X"], 0.04, 0.015)
    assert_mean(answers(result, group="subadditive")["X"], 0.33, 0.01)
    assert result.rule_shares.loc["subadditive", "noisy-max"] == 1


def test_posttraining_averages():
    result = cuelab.simulate("beckers2005-exp4", rng=1, subjects=200)
    models = result.models.set_index("phase")
    assert set(models.loc["compound", "weight"]) == {0, 1}
    np.testing.assert_allclose(models.loc["test", "weight"], models.loc["test", "probability"])
    assert result.contrast("X by subadditive - additive")["low"].item() > 10


def test_rats_choose_their_rule():
    shares = cuelab.simulate("beckers2006-exp1", rng=1, subjects=300).rule_shares
    assert (shares.filter(like="irrelevant", axis=0)["linear-sum"] == 1).all()
    assert (shares.filter(like="subadditive", axis=0)["noisy-max"] > 0.95).all()


def test_the_two_slot_threshold_comes_from_separate_beliefs():
    from cuelab.analysis.statistics.diagnostics import log_ratios

    result = run("pretraining: 8G+ / 8H+ / 8GH++", 1, order="listed", slots=2, inference="grid")
    ratio, threshold = log_ratios(result.groups[0], 1)
    assert (ratio.item(), threshold.item()) == pytest.approx((7.2, 4.4), abs=0.06)
