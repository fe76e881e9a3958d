"""Defaults give the right answer."""

import attrs
import numpy as np
import pytest
from helpers import answers, assert_mean, run

import cuelab
from cuelab import InputError, Protocol, Study
from cuelab.protocols import library, roles


def means(study, column="prediction", **options):
    table = cuelab.simulate(study, rng=1, **options).responses
    return table.groupby(["group", "cues", "outcome"])[column].mean()


def test_a_blocked_cue_is_rated_as_a_new_one():
    # The exact weight of X is 0.011, where a hundred particles rate it 12 points above N.
    rating = means("48A+ | 24AX+ | X? / N?", "response")
    assert rating["main", "X"].item() - rating["main", "N"].item() < 1.5


@pytest.mark.parametrize("seed", range(5))
def test_upward_unblocking_has_its_sign_under_every_seed(seed):
    assert cuelab.simulate("unblocking-upward", rng=seed).contrasts["estimate"].item() > 0.1


def test_a_count_means_the_sources_filter():
    assert cuelab.load("8A+").learner.method == "kalman"
    assert cuelab.load("8A+", {"learner.bounds": [0, 1]}).learner.method == "particles"
    for settings in ({"learner.particles": 100}, {"spread.learner.particles": 10}):
        learner = cuelab.load("8A+", settings).learner
        assert (learner.method, learner.count, learner.stochastic) == ("particles", 100, True)
    assert cuelab.Bayesian(particles=100, inference="kalman").method == "kalman"
    assert cuelab.load("beckers2005-exp2").learner.particles == 100


@pytest.mark.parametrize("rule", ["linear-sum", "noisy-max"])
def test_the_default_subject_has_draws_from_its_posterior(rule):
    subject = cuelab.Subject(cuelab.Bayesian(rules=[rule]), rng=1).learn("8A+").learn("8AX+")
    many = cuelab.Bayesian(rules=[rule], particles=200_000)
    filtered = cuelab.Subject(many, rng=1).learn("8A+").learn("8AX+").particles()
    draws = subject.particles()
    assert draws["X"].mean() == pytest.approx(subject.weights()["X"], abs=1e-9)
    ours, theirs = (np.cov(cloud["A"], cloud["X"]) for cloud in (draws, filtered))
    # A variance from 1,000 pairs has a standard error of 4.5%.
    np.testing.assert_allclose(ours, theirs, atol=4.5 * 0.045 * theirs.max())


def test_a_mean_that_cannot_be_trusted_is_said_to_be_so():
    # Bounds leave only particles, which wander along A - X, since no trial tests it.
    wandering = run("400AX+", 6, rules=["linear-sum"], bounds=[-3, 3])
    assert "cannot be given" in " ".join(wandering.remarks)
    assert run("8A+ | 8AX+", 24, rules=["noisy-max"]).remarks == []


def numbered(protocol):
    phases = enumerate(protocol.phases)
    return Protocol([attrs.evolve(phase, name=f"Phase {n}") for n, phase in phases])


@pytest.mark.parametrize("name", sorted(set(library.names()) - {"primacy"}))
def test_phase_names_change_no_mean(name):
    study = cuelab.load(name, {"contrasts": [], "learner.particles": 100, "subjects": 4})
    renamed = attrs.evolve(study, groups={g: numbered(p) for g, p in study.groups.items()})
    np.testing.assert_array_equal(means(renamed), means(study))


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ("G+ / H+ / GH++ | A+ | AX+", ["pretraining", "training", "training"]),
        ("A+ | G+ / H+ / GH++ | AX+", ["training", "posttraining", "training"]),
        ("G+ / H+ / GH+ | I+ / J+ / IJ+ | A+", ["pretraining", "pretraining", "training"]),
        ("G+ / H+ / GH++ | GX+", ["training", "training"]),
        ("G+ / GH++ | A+", ["training", "training"]),
        ("A+ / B+ / AB- | A?", ["training", "training"]),
        ("Pre-training: A+ | late POST training: B+", ["pretraining", "posttraining"]),
    ],
)
def test_roles_are_read_from_the_trials(design, expected):
    assert list(roles.roles(cuelab.parse_protocol(design)).values()) == expected


def test_a_stated_role_stands():
    phases = {"pretraining": {"trials": "G+ / H+ / GH+", "role": "training"}, "b": "A+"}
    assert Study({"g": phases}).evidence_phases == ()
    assert Study({"g": {"a": {"trials": "A+", "role": "pretraining"}}}).evidence_phases == ("a",)


def test_evidence_is_mentioned_only_where_a_phase_could_give_some():
    assert run("8A+ | 8AX+").remarks == []
    assert "No phase counted" in run("8A+ / 8B+ / 8AB-").remarks[0]
    assert run("G+ / H+ / GH+ | A+", 24).remarks[0] == "Evidence phases: phase 1."


def test_an_unreinforced_test_is_the_measure():
    groups = {"blocking": "12A+ | 4AX+ | Test: 4X-", "control": "12B+ | 4AX+ | Test: 4X-"}
    table = cuelab.simulate(Study(groups, species="rat"), rng=1).responses
    assert set(table["phase"]) == {"Test"}
    assert len(table) == 2 * 24 * 4
    first = table[table["trial"] == 17].groupby("group")["response"].mean()
    assert first["blocking"] - first["control"] == pytest.approx(0.16, abs=0.01)


def test_an_added_phase_takes_no_name_of_the_users():
    study = Study({"a": "Test: A+ | more: B+", "b": "Final test: A+ | more: B+"})
    assert {group.phases[-1].name for group in study.protocols.values()} == {"final final test"}


@pytest.mark.parametrize("kind", ["bayesian", "rescorla-wagner"])
def test_suppression_is_measured_against_the_context(kind):
    phases = {
        "training": {"trials": "10+ / 10- / 4T+", "context": "K"},
        "test": {"trials": "T? / N? / ?", "context": "K"},
    }
    result = cuelab.simulate(Study({"g": phases}, species="rat", learner=kind), rng=1)
    pressing = np.maximum(1 - answers(result), 0)
    ratio = (pressing["T"] / (pressing["T"] + pressing["K"])).fillna(0.5)
    np.testing.assert_allclose(answers(result, "response")["T"], ratio)
    np.testing.assert_allclose(answers(result, "response")["N"], 0.5)


def test_presses_before_the_cue_are_suppressed_by_the_context():
    learner = {"kind": "null", "start": {"K": 0.5, "T": 0.25}}
    phases = {"test": {"trials": "T?", "context": "K"}}
    study = Study({"g": phases}, species="rat", learner=learner, task={"baseline": 400})
    assert_mean(cuelab.simulate(study, rng=1, subjects=500).responses["response"], 1 / 3)


PREDICTIVENESS = {
    "one": {
        "trials": "AV>O1 / BV>O2 / AW>O1 / BW>O2 / CX>O2 / DX>O1 / CY>O2 / DY>O1",
        "repeat": 14,
        "order": "blocks",
    },
    "two": {"trials": "AX>O3 / BY>O4 / CV>O3 / DW>O4", "repeat": 4, "order": "blocks"},
    "test": "AC? / BD? / VX? / WY?",
}


@pytest.mark.parametrize("task", ["rating", "choice"])
def test_learned_predictiveness(task):
    def effect(kind):
        study = Study({"g": PREDICTIVENESS}, learner=kind, task=task, subjects=1000)
        table = cuelab.simulate(study, rng=1).responses
        if task == "choice":
            assert table.query("outcome in ['O1', 'O2']")["response"].sum() == 0
        wide = table.pivot(index="subject", columns=["cues", "outcome"], values="response")
        return wide["AC", "O3"] + wide["BD", "O4"] - wide["VX", "O3"] - wide["WY", "O4"]

    assert_mean(effect("rescorla-wagner"), 0, 1e-9)
    shown = effect("mackintosh")
    assert shown.mean() > 4.5 * shown.sem() + 1e-6


@pytest.mark.parametrize("kind", ["mackintosh", "pearce-kaye-hall"])
def test_a_cue_has_one_attention(kind):
    table = run("3AB>E1 / 2AC>E2", kind=kind).attention
    assert (table.groupby(["subject", "trial", "cue"], observed=True)["alpha"].nunique() == 1).all()


def test_the_outcomes_on_offer():
    def offer(**second):
        phases = {"a": "A>P", "b": {"trials": "B>Q", **second}, "c": "A?"}
        study = Study({"g": phases})
        return list(roles.outcomes_on_offer(study.groups["g"], study.outcomes).values())

    assert offer() == [("P",), ("Q",), ("Q",)]
    assert offer(outcomes=["P", "Q"]) == [("P",), ("P", "Q"), ("P", "Q")]
    with pytest.raises(InputError, match="unknown outcome 'R'"):
        offer(outcomes=["R", "Q"])


def test_pearce_kaye_hall_is_symmetric_in_the_outcomes_sign():
    design = "60A={0} / 60B={0} | 40AB={0} / 9AX- | 5X- / 3A-"
    good, bad = (
        answers(run(design.format(size), order="alternating", kind="pearce-kaye-hall"))
        for size in (1, -1)
    )
    np.testing.assert_allclose(bad, -good)


def test_what_is_left_unset_comes_from_the_species():
    def of_rats(learner):
        return Study("A+", species="rat", learner=learner).learner

    assert of_rats(cuelab.Bayesian(particles=500)) == of_rats({"particles": 500})
    assert of_rats(cuelab.Bayesian(particles=500)).drift_sd == 0.6
    assert of_rats(cuelab.Bayesian(drift_sd=0.3)).drift_sd == 0.3
    assert of_rats({"drift_sd": {"A": 0.1}}).drift_sd == {"default": 0.6, "A": 0.1}


@pytest.mark.parametrize(
    ("design", "low"),
    [
        ("A+ / AX-", -100),
        ("A++ | AX+", -100),
        ("A+ / B+ | ABX+", -100),
        ("AX+ / BX-", -100),
        ("A+ | AX+ / KL+ / Z-", 0),
        ("A+ / B+ / AB++", 0),
        ("A+@50% | A-", 0),
    ],
)
def test_the_scale_shows_an_inhibitor_where_there_can_be_one(design, low):
    assert Study(design).suited_task.limits == (low, 100)
    assert Study(design, task={"scale": [0, 10]}).suited_task.limits == (0, 10)


def test_an_inhibitor_is_rated_below_zero():
    result = run("20A+ / 20AX-", kind="rescorla-wagner")
    assert (answers(result)["X"] < -0.3).all()
    np.testing.assert_allclose(answers(result, "response"), 100 * answers(result))


@pytest.mark.parametrize("kind", ["rescorla-wagner", "van-hamme-wasserman"])
def test_rates_that_cannot_converge_are_refused(kind):
    with pytest.raises(InputError, match="cannot converge on a compound of 14 cues"):
        run("20ABCDEFGHIJKLMN+", kind=kind)
    assert answers(run("200ABCDEFGHIJKLM+ | A?", kind=kind))["A"].iloc[0] == pytest.approx(
        1 / 13, abs=1e-4
    )
