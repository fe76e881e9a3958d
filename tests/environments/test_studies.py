import numpy as np
import pytest
from helpers import ROOT, learners, protocols
from hypothesis import given
from hypothesis import strategies as st

import cuelab
from cuelab import InputError, Study
from cuelab.environments.cohort import plan
from cuelab.environments.limits import work_of
from cuelab.protocols import library


def reread(study, folder):
    (folder / "study.toml").write_text(cuelab.to_toml(study), "utf-8")
    return cuelab.load(folder / "study.toml")


@pytest.mark.parametrize("name", library.names())
def test_every_library_entry_runs_and_saves_whole(name, tmp_path):
    study = cuelab.load(name)
    assert study.description
    assert study.citation
    assert reread(study, tmp_path) == study
    result = cuelab.simulate(study, rng=1, subjects=2)
    assert np.isfinite(result.responses["response"]).all()
    assert name == "vandorpe2005" or len(result.contrasts)


@given(
    protocols(),
    learners,
    st.sampled_from(["human", "rat"]),
    st.sampled_from(['a "b".c', "=1+1", "größe 0"]),
)
def test_a_study_file_round_trips(tmp_path, protocol, learner, species, name):
    phases = {name: {"trials": "A+ / 2+", "context": "K", "repeat": 3}, "last": "A?"}
    spread = {"task.bias_sd": {"distribution": "uniform", "low": 0, "high": 0.2}}
    study = Study(
        {name: protocol, "b": phases},
        species=species,
        learner=learner,
        spread=spread,
        subjects={name: 3, "b": 4},
        seed=5,
    )
    again = reread(study, tmp_path)
    assert again == study
    assert list(again.groups) == list(study.groups)


def test_a_file_in_format_1_opens_whole():
    study = cuelab.load(ROOT / "tests" / "reference" / "format-1.toml")
    assert (study.seed, study.species, study.subjects) == (7, "rat", {"paired": 5, "control": 4})
    assert study.learner.drift_sd == {"default": 0.6, "A": 0.2}
    assert study.spread["learner.particles"].distribution == "lognormal"
    assert study.task.baseline == 30
    assert study.groups["paired"].phases[0].context == "K"


def test_settings():
    study = cuelab.load(
        "beckers2005-exp2",
        {
            "learner.drift_sd.A": 0.5,
            "trials.compound.AX+": 2,
            "trials.elemental": 0,
            "subjects.additive": 5,
            "groups.additive.test": "X? / K?",
        },
    )
    assert study.learner.drift_sd == {"default": 0.3, "A": 0.5}
    assert str(study.groups["additive"]).endswith(
        "8Z- | compound: 2AX+ / 8KL+ / 8Z- | test: X? / K?"
    )
    assert study.subjects == {"additive": 5, "subadditive": 24}


def test_presets_give_way_to_the_next_and_own_values_stay():
    rat = cuelab.load(cuelab.load("8A+", {"learner.hidden_sd": 0.2}), {"species": "rat"})
    assert (rat.learner.drift_sd, rat.learner.hidden_sd, rat.task.kind) == (0.6, 0.2, "suppression")
    assert rat.learner.rule_odds == pytest.approx([3.2 / 4.2, 1 / 4.2])
    assert cuelab.load(rat, {"learner.preset": "wide-prior"}).learner.drift_sd == 0.6
    assert cuelab.load("highlighting", {"learner.preset": "human"}).learner.bounds is None
    assert (
        cuelab.load("highlighting", {"learner.kind": "Rescorla Wagner"}).learner
        == cuelab.RescorlaWagner()
    )
    assert cuelab.Bayesian.preset("human") == cuelab.Bayesian()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("Pre-training", True),
        ("late POST training", True),
        ("pretrainingB", True),
        ("training", False),
    ],
)
def test_evidence_phases_go_by_name(name, counts):
    assert Study({"g": {name: "A+"}}).evidence_phases == (name,) * counts


def test_runaway_strengths_are_refused():
    with pytest.raises(InputError, match="without limit"):
        cuelab.simulate(Study("200ABCDEF+", learner={"kind": "rescorla-wagner", "alpha": 1}))


def test_a_run_records_a_seed_that_repeats_it():
    first = cuelab.simulate("4A+")
    assert first.responses.equals(cuelab.simulate("4A+", rng=first.seed).responses)
    assert first.seed != cuelab.simulate("4A+", rng=np.random.default_rng(1)).seed


def test_a_few_subjects_are_not_taken_for_cheap():
    # Each trial is a step in Python, whose cost two subjects pay as fully as two hundred.
    def work(subjects):
        study = cuelab.Study("1000A+ / 1000AB-", learner="rescorla-wagner", subjects=subjects)
        return work_of(plan(study, 1))

    assert work(2) > work(200) / 3
