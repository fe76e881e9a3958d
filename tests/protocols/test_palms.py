"""PALMS files give PALMS's numbers. reference/palms_*.csv are from running PALMS 1.0.2."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, answers, assert_mean, final_weights

import cuelab
from cuelab import InputError

CASES = ROOT / "tests" / "cases" / "designs"

# Each reference file's model, the key that its `phases` design sets for A and B, and our state
# variable for each of its columns.
REFERENCES = {
    "rw": ("Rescorla Wagner", "alpha", {}),
    "pearce_kaye_hall": ("Pearce Kaye Hall", "salience", {"alpha": "alpha"}),
    "mackintosh_extended": ("Mackintosh Extended", "alpha", {"alpha": "alpha"}),
    "hybrid": (
        "Le Pelley's Hybrid",
        "alpha_mack",
        {"alpha_mack": "alpha", "alpha_hall": "alpha_hall"},
    ),
    "mlab": ("MLAB Model", "alpha", {"alpha": "alpha"}),
}


@pytest.fixture
def load(tmp_path):
    def load(text, settings=None, name="file.rw"):
        (tmp_path / name).write_text(text, "utf-8")
        return cuelab.load(tmp_path / name, settings)

    return load


def as_typed(rows):
    """The group's line for some reference rows, less the `lambda=0` that PALMS ignored."""
    cells = []
    for _, phase in rows.groupby("phase"):
        own = phase.iloc[0][["phase_beta", "phase_lambda"]].dropna()
        parts = [f"{key[6:]}={value}" for key, value in own.items() if value]
        cells.append("/".join([*parts, *(phase["cues"] + phase["sign"])]))
    return "|".join(["group", *cells])


@pytest.mark.parametrize("design", ["plain", "phases"])
@pytest.mark.parametrize("name", REFERENCES)
def test_each_model_trial_by_trial(name, design, load):
    model, key, variables = REFERENCES[name]
    table = pd.read_csv(ROOT / "tests" / "reference" / f"palms_{name}.csv")
    rows = table[table["design"] == design].dropna(axis="columns", how="all")
    rows = rows.reindex(columns=rows.columns.union(["phase_beta", "phase_lambda"]))
    text = f"@model={model}\n"
    if design == "phases":
        text += f"@configural_cues=True;{key}_A=0.6;{key}_B=0.3\n"
    result = cuelab.simulate(load(text + as_typed(rows)), subjects=1)

    ours = {"V": result.weights.pivot(index="trial", columns="cue", values="mean")}
    for prefix, variable in variables.items():
        state = result.attention if variable == "alpha" else result.state(variable)
        ours[prefix] = state.pivot(index="trial", columns="cue", values=variable)
    for prefix, values in ours.items():
        theirs = rows[[f"{prefix}_{cue.replace('&', '')}" for cue in values.columns]]
        assert theirs.shape == {"plain": (38, 4), "phases": (19, 3)}[design]
        np.testing.assert_allclose(values, theirs, atol=1e-9, rtol=0)


def test_a_file_brings_its_learner(load):
    text = "@model=Pearce Kaye Hall # a note\n"
    text += "@alpha=0.4;alpha_B^1=0.6;salience=0.5;beta=0.8;lamda=1\n"
    text += "g|2a++/b^1||rand/lambda=0.5/beta=0.1/2A+/B^1- # another\n"
    study = load(text)
    assert str(study.groups["g"]) == (
        "phase 1: 2A+^2 / B1- [listed] | phase 3: 2A=0.5 / B1- [shuffled, learner.beta=0.1]"
    )
    assert study.learner == cuelab.PearceKayeHall(
        alpha={"default": 0.4, "B1": 0.6},
        salience={"default": 0.5},
        beta=0.8,
        gamma=0.2,
        as_palms=True,
    )
    assert load(cuelab.to_toml(study), name="saved.toml") == study


def test_older_keys(load):
    older = load("@adaptive_type=MLAB Model;betap=0.7;lamda=0.5\ng|4A+")
    assert older == load("@model=MLAB Model;beta=0.7;lambda=0.5\ng|4A+")
    assert (older.learner.kind, older.learner.beta) == ("mlab", 0.7)


def test_a_suffix_gives_one_group_configural_cues():
    result = cuelab.simulate(CASES / "palms-group-suffix.rw", rng=1, subjects=200)
    for group, element, compound in (("parts", 0.32, 0.65), ("wholes", 0.66, 0.30)):
        table = result.weights.query("group == @group and trial == 90")
        final = table.pivot(index="subject", columns="cue", values="mean")
        assert ("P&Q" in final) == (group == "wholes")
        # PALMS's own means are rounded, and are of 200 orders too.
        assert_mean(final["P"], element, 0.015)
        assert_mean(final.sum(axis="columns"), compound, 0.015)


def test_a_large_lambda():
    result = cuelab.simulate(CASES / "palms-large-lambda.rw", subjects=1)
    assert answers(result).iloc[0].tolist() == pytest.approx([7.51, 0.48], abs=0.005)
    assert final_weights(result).iloc[0].tolist() == pytest.approx([7.51, 0.48], abs=0.005)


def test_a_large_lambda_moves_attention_by_its_own_size(load):
    study = load(
        "@model=Pearce Kaye Hall;alpha=0.5;salience=0.5;beta=0.4;gamma=0.5;lambda=8\ng|2A+"
    )
    result = cuelab.simulate(study, subjects=1)
    # V is 0.5 × 0.5 × 0.4 × 8, and then alpha is 0.5 × 8 + 0.5 × 0.5.
    strength = 0.8 + 0.5 * 4.25 * 0.4 * 8
    assert answers(result)["A"].item() == pytest.approx(strength)
    assert answers(result, "response")["A"].item() == pytest.approx(100 * strength / 8)


def test_attention_may_pass_1():
    result = cuelab.simulate(CASES / "palms-attention-above-1.rw", subjects=1)
    assert list(result.study.groups) == ["Group #1"]
    assert result.attention["alpha"].max() > 1
    assert answers(result)["A"].item() == pytest.approx(0.2934, abs=5e-5)


@pytest.mark.parametrize("model", ["Mackintosh Extended", "Le Pelley's Hybrid"])
def test_a_phases_beta_leaves_unreinforced_trials_alone(model, load):
    def inhibitor(last):
        study = load(f"@model={model}\ng|8A+|8AX-|{last}")
        return answers(cuelab.simulate(study, subjects=1))["X"].item()

    assert inhibitor("B+") < inhibitor("beta=0.9/4X-/B+") == inhibitor("4X-/B+") < 0


@pytest.mark.parametrize("model", ["Pearce Kaye Hall", "Mackintosh Extended", "Le Pelley's Hybrid"])
def test_two_plus_signs_double_beta_and_not_betan(model, load):
    def strength(last):
        study = load(f"@model={model}\ng|20A+|{last}")
        return answers(cuelab.simulate(study, subjects=1))["A"].item()

    assert strength("lambda=0.01/2A++") == strength("lambda=0.01/2A+") < strength("B-")
    assert strength("2A++") == pytest.approx(strength("beta=0.6/2A+"))


def test_settings_hold_for_the_groups_under_them(load):
    study = load("@alpha=0.2\nfirst|AB+\n@alpha=0.4;alpha_B=0.6;lambda=0.5\nsecond|AB+")
    found = answers(cuelab.simulate(study, subjects=1))
    np.testing.assert_allclose(found, [[0.1, 0.1], [0.1, 0.15]])
    assert load(cuelab.to_toml(study), name="saved.toml") == study


def test_the_bugs_of_palms_are_not_kept(load):
    study = load("@configural_cues=False;alpha=0.5\ng|D^1+/AB+|lambda=0/C+|beta=0/E+")
    found = answers(cuelab.simulate(study, subjects=1)).iloc[0].to_dict()
    assert found == {"A": 0.25, "B": 0.25, "C": 0, "D1": 0.25, "E": 0}
    assert not study.learner.configural


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@model=Hybrid of my own\ng|beta=0.1/4A++", "unknown model"),
        ("@alpah=0.1;lambda=8\ng|4A+", "Did you mean 'alpha'"),
        ("g|4A+\n@model=MLAB Model\nh/cc|4AB+", "different models"),
    ],
)
def test_the_advice_for_a_file_that_cannot_run_works(text, cause, load):
    with pytest.raises(InputError, match=f"{cause}.*--set learner.kind=rescorla-wagner"):
        load(text)
    for kind in ("rescorla-wagner", "bayesian"):
        assert len(cuelab.simulate(load(text, {"learner.kind": kind}), subjects=1).responses)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("g|4A+\n@alpha=0.1", "no group follows"),
        ("@alpha_A=0,5\ng|4A+", "line 1: alpha_A must be a number"),
        ("@configural_cues=maybe\ng|4A+", "True or False"),
        ("alpha=0.1\ng|4A+", "line 1: this line has no trials"),
        ("g|4A+\ng/cc|4A+", "line 2: the group 'g' has a line already"),
        ("g|4A?", "not a PALMS trial"),
    ],
)
def test_a_mistake_is_named(text, cause, load):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_real_palms_files(peer_designs, load):
    expected = pd.read_csv(peer_designs / "expected_parse_palms.csv")
    assert expected["file"].nunique() == 6
    for name, rows in expected.groupby("file"):
        study = cuelab.load(peer_designs / name)
        assert len(cuelab.simulate(study, subjects=2).responses)
        assert load(cuelab.to_toml(study), name="saved.toml") == study
        usual = 1 if "lamda=1" in (peer_designs / name).read_text() or "MLAB" in str(study) else 0.8
        for row in rows.dropna(subset="runs").itertuples():
            (phase,) = (p for p in study.groups[row.group].phases if p.name == f"phase {row.phase}")
            size = usual if pd.isna(row.lamda) else row.lamda
            theirs = cuelab.parse_trials(row.runs.replace("^", ""))
            assert tally(phase.trials, 1) == tally(theirs, size)
            assert (phase.order == "shuffled") == row.random
            assert phase.treatment == (() if pd.isna(row.beta) else (("learner.beta", row.beta),))


def tally(trials, size):
    return Counter((frozenset(t.cues), t.value * size) for t in trials for _ in range(t.count))
