"""The theories of attention. tests/protocols/test_palms.py matches them to PALMS."""

import numpy as np
import pytest
from helpers import answers, protocols, run
from hypothesis import given

import cuelab

KINDS = ["pearce-kaye-hall", "mackintosh-extended", "le-pelley", "mlab"]


def learner(kind, **values):
    return cuelab.Learner.read({"kind": kind, **values})


@pytest.mark.parametrize("kind", KINDS)
def test_the_contract(kind):
    cuelab.check_learner(learner(kind))


@pytest.mark.parametrize("kind", KINDS)
def test_a_cue_has_one_attention_whatever_the_outcomes(kind):
    table = run("6AX>E1 / 6BX>E2 / 3A-", kind=kind).attention
    spans = table.groupby(["subject", "trial", "cue"])["alpha"].agg(np.ptp)
    assert spans.max() == 0
    assert table["alpha"].nunique() > 10


@pytest.mark.parametrize("kind", ["pearce-kaye-hall", "mlab"])
@given(protocol=protocols(values=(-1, 0, 1)))
def test_the_outcomes_sign_makes_no_other_difference(kind, protocol):
    def reverse(_, trial):
        return cuelab.Trial(trial.cues, -trial.value, count=trial.count)

    usual = answers(run(protocol, order="listed", kind=kind))
    mirrored = answers(run(protocol.map_trials(reverse), order="listed", kind=kind))
    np.testing.assert_allclose(mirrored, -usual, atol=1e-12)


@pytest.mark.parametrize("kind", ["mackintosh-extended", "le-pelley"])
def test_an_outcome_below_0_is_refused_with_advice_that_works(kind):
    with pytest.raises(cuelab.InputError, match=r"below 0.*pearce-kaye-hall"):
        run("4A=-1", kind=kind)
    assert len(run("4A>(reward) / 4B>(shock)", kind=kind).responses)


@pytest.mark.parametrize("kind", KINDS)
def test_each_subject_has_its_own_parameters(kind):
    base = learner(kind)
    paths = [each.path for each, _ in base.parameters() if not each.shared]
    base = base.changed(dict.fromkeys(paths, 0.3))
    spread = {f"learner.{path}": 0.1 for path in paths}
    design = "5A+ / 5AX- / 3BX+^2 | 4X- / 2AB+"
    study = cuelab.Study(design, subjects=3, learner=base, spread=spread, order="listed")
    cohort = answers(cuelab.simulate(study, rng=1))
    assert cohort["A"].nunique() == 3
    for number in (1, 2, 3):
        subject = study.subject(number=number, rng=1)
        for _ in cuelab.Environment(design, order="listed").run(subject):
            pass
        assert subject.weights() == pytest.approx(cohort.iloc[number - 1].to_dict())


@pytest.mark.parametrize(
    ("kind", "name"),
    [("pearce-kaye-hall", "salience"), ("le-pelley", "alpha_hall"), ("mlab", "alpha")],
)
def test_a_cue_that_comes_late_takes_its_own_value(kind, name):
    values = {name: {"C": 0.7}}
    subject = cuelab.Subject(learner(kind, **values))
    for trials in ("2A+", "2AB+", "3C+", "BC-"):
        subject.learn(trials)
    whole = answers(run("2A+ | 2AB+ | 3C+ | BC-", 1, kind=kind, **values))
    assert subject.weights() == pytest.approx(whole.iloc[0].to_dict())


def test_salience_multiplies_the_rate_and_not_attention():
    result = run("AB+", 1, kind="pearce-kaye-hall", salience={"B": 0.25})
    assert answers(result).iloc[0].to_dict() == pytest.approx({"A": 0.1, "B": 0.025})
    assert result.attention["alpha"].tolist() == pytest.approx([0.65, 0.65])


def test_a_surprising_omission_raises_the_hybrids_second_attention():
    values = {"kind": "le-pelley", "start": 0.8, "alpha_hall": 0.6, "gamma": 0.5}
    assert run("A-", 1, **values).state("alpha_hall")["alpha_hall"].item() == pytest.approx(0.7)
    assert run("A-", 1, **values, as_palms=True).state("alpha_hall")["alpha_hall"].item() == 0.5


def test_the_hybrid_shows_learned_irrelevance():
    groups = {
        "irrelevant": "20X+ / 20X- / 20AX+ / 20AX- | 8A+ | A?",
        "preexposed": "40X- / 40AX- | 8A+ | A?",
        "novel": "8A+ | A?",
    }
    mean = answers(run(groups, 100, kind="le-pelley"))["A"].groupby("group").mean()
    assert mean["irrelevant"] + 0.05 < mean["preexposed"] < mean["novel"] - 0.05
