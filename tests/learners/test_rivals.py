"""HeiDI, the comparator, Pearce's configural model and EXIT.

The reference files come from running other simulators. tests/reference/README.md names them.
"""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import cuelab

KINDS = ["heidi", "comparator", "pearce", "exit"]


def reference(name):
    return pd.read_csv(ROOT / "tests" / "reference" / f"{name}.csv").to_dict("records")


def close(value):
    return pytest.approx(value, abs=1e-9)


def through_calmr_trials(name, learner):
    """Each row with its cues, and a subject as it was before that row's trial."""
    subject = cuelab.Subject(learner)
    subject.probe("ABC")
    for row in reference(name):
        cues = row["type"].removeprefix("#").removesuffix("(US)")
        yield row, cues, subject
        if not row["type"].startswith("#"):
            subject.learn(cues + ("+" if "(US)" in row["type"] else "-"))


def assert_links(subject, row):
    link = subject.state()["link"]
    name = {"US": subject.outcomes[0]}
    for column in (column for column in row if column.startswith("v_")):
        _, source, target = (name.get(word, word) for word in column.split("_"))
        assert link[source, target] == close(row[column])


def test_heidi_gives_calmrs_numbers():
    learner = {"kind": "heidi", "alpha": {"A": 0.4, "B": 0.3, "C": 0.2}, "alpha_outcome": 0.5}
    for row, cues, subject in through_calmr_trials("calmr_heidi_2022", learner):
        assert_links(subject, row)
        if "(US)" not in row["type"]:  # calmr gives no response to a stimulus that is present
            assert subject.probe(cues) == close(row["combined_US"] + row["chained_US"])


def test_the_comparator_gives_calmrs_ungated_numbers():
    for row, cues, subject in through_calmr_trials("calmr_comparator", "comparator"):
        assert_links(subject, row)
        switch = subject.state()["switch"].droplevel("outcome")
        for cue, comparator in ("AB", "BA", "CB"):
            assert switch[cue, comparator] == close(row[f"op_{cue}_{comparator}_US"])
        assert subject.weights() == close({cue: row[f"ungated1_{cue}"] for cue in "ABC"})
        assert subject.probe(cues) == close(sum(row[f"ungated1_{cue}"] for cue in cues))


def test_pearce_gives_learnsims_numbers():
    subject = cuelab.Subject("pearce")
    for row in reference("learnsim_pearce"):
        subject.learn(row["cues"] + "-+"[row["outcome"]])
        for pattern in ("A", "B", "C", "AB", "BC", "ABC"):
            assert subject.probe(pattern) == close(row[f"V_{pattern}"])


def test_exit_gives_catlearns_numbers():
    design = "4AB>E1 | 6AB>E1 / 6AC>E2 | A? / B? / C? / BC? / ABC?"
    subject = cuelab.Subject("exit")
    steps = cuelab.Environment(design, order="alternating").run(subject)
    for row, step in zip(reference("catlearn_exit"), steps, strict=True):
        odds = np.exp(4.42 * (step.prediction["E1"] - step.prediction["E2"]))
        assert odds / (1 + odds) == close(row["p_E1"])
        for outcome in ("E1", "E2"):
            weights = {cue: row[f"w_{cue}_{outcome}"] for cue in "ABC"}
            assert subject.weights(outcome=outcome) == close(weights)
            assert subject.state()["bias"][outcome] == close(row[f"w_bias_{outcome}"])


def predictions(design, learner, subjects=1):
    result = cuelab.simulate(cuelab.Study(design, learner=learner, subjects=subjects), rng=1)
    return result.responses.groupby(["cues", "outcome"])["prediction"].mean().unstack().squeeze(1)


@pytest.mark.parametrize("sign", "-~")
def test_sensory_preconditioning_under_heidi(sign):
    assert predictions(f"10AB{sign} | 10A+ | B?", "heidi")["B"] > 0.1
    assert predictions(f"10A{sign} / 10B{sign} | 10A+ | B?", "heidi")["B"] == 0


def test_release_from_overshadowing_under_the_comparator():
    overshadowed = predictions("10AB+ | A?", "comparator")["A"]
    assert overshadowed < predictions("10A+ | A?", "comparator")["A"] - 0.01
    assert overshadowed < predictions("10AB+ | 10B- | A?", "comparator")["A"] - 0.01


def test_negative_patterning_under_pearce():
    found = predictions("100A+ / 100B+ / 100AB- | A? / B? / AB?", "pearce", 4)
    assert found.to_dict() == pytest.approx({"A": 1, "B": 1, "AB": 0}, abs=0.01)


def test_the_inverse_base_rate_effect_under_exit():
    found = predictions("45AB>(common) / 15AC>(rare) | A? / BC?", "exit", 100)
    assert found.loc["A", "common"] > found.loc["A", "rare"] + 0.1
    assert found.loc["BC", "rare"] > found.loc["BC", "common"] + 0.05


@pytest.mark.parametrize("kind", ["heidi", "comparator"])
def test_a_trial_with_no_outcome_changes_only_the_links_to_cues(kind):
    before, silent, omitted = (
        cuelab.Subject(kind).learn(f"3A+ / B- {more}").state()["link"].unstack()
        for more in ("", "/ AB~", "/ AB-")
    )
    outcome = before.columns.drop(["A", "B"])
    assert silent[outcome].equals(before[outcome])
    assert not omitted[outcome].equals(before[outcome])
    assert silent[["A", "B"]].equals(omitted[["A", "B"]])
    assert silent.loc["A", "B"] > 0


@pytest.mark.parametrize(
    ("kind", "design", "words"),
    [
        ("heidi", "3A=-1 | A?", "no outcomes below 0.*rescorla-wagner"),
        ("heidi", "3ABCDE+ | A?", "cannot converge"),
        ("comparator", " / ".join(f"(c{n})+" for n in range(100)), "room for 100 .* has 101"),
        ("pearce", " / ".join(f"A*{n / 1000}+" for n in range(1, 2002)), "room for 2,000"),
    ],
    ids=["negative", "overshoot", "stimuli", "patterns"],
)
def test_a_design_that_a_learner_cannot_take_is_refused(kind, design, words):
    with pytest.raises(cuelab.InputError, match=words):
        predictions(design, kind)
