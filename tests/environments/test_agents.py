"""Subjects in environments: stepping, cohorts and chunks all give the same numbers."""

import runpy

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import BUILT_IN, ROOT, protocols, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

import cuelab
from cuelab import Environment, InputError, Phase, Protocol, Study, Subject
from cuelab.environments.batch import Batch
from cuelab.environments.driver import Driver
from cuelab.learners.growing import GrowingBelief

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "hidden_layer.py"))
LEARNERS = {kind: {"kind": kind} for kind in BUILT_IN} | {
    "particles": {"particles": 20, "slots": 2, "policy": "average"},
    "network": EXAMPLE["Network"](),
}
RICH = Phase(
    "mixed",
    cuelab.parse_trials("2A>B+@60% / C*0.5- / AC~ / A? / +"),
    sessions=2,
    context="K",
    delay=1,
    timing={"cue": 4, "iti": 9},
)
LAST = Phase("test", cuelab.parse_trials("A? / BC? / D?"))


def study_of(protocol, learner, species="human"):
    groups = {"g": Protocol([*protocol.phases, RICH, LAST])}
    task = {"noise_sd": 0.05, "bias_sd": 0.1}
    return Study(groups, subjects=3, learner=LEARNERS[learner], task=task, species=species)


@pytest.mark.parametrize("learner", LEARNERS)
@settings(max_examples=3)
@given(protocols(values=(0, 1)), st.sampled_from(["human", "rat"]), seeds)
def test_a_stepped_subject_is_the_subject_in_the_cohort(learner, protocol, species, seed):
    study = study_of(protocol, learner, species)
    result = cuelab.simulate(study, rng=seed)
    table = pd.concat([result.trials, result.responses]).query("subject == 2").sort_values("trial")
    subject = Subject(study.learner, species=species, rng=seed, group="g", number=2)
    steps = []
    for step in Environment(study.groups["g"], study.task).run(subject):
        steps.append(attrs.asdict(step))
        subject.probe("AC")  # which changes nothing
    steps = pd.DataFrame(steps)
    for column in ("phase", "session", "trial", "cues"):
        assert steps[column].tolist() == table[column].tolist()
    for column in ("prediction", "response", "value"):
        np.testing.assert_allclose(steps[column].astype(float), table[column], atol=1e-9)


@pytest.mark.parametrize("learner", LEARNERS)
@settings(max_examples=3)
@given(protocols(values=(0, 1)), st.integers(1, 7), seeds)
def test_chunks_change_no_number(learner, protocol, longest, seed):
    study = study_of(protocol, learner)
    batch = Batch.of(study, "g", seed, range(3))

    def responses(longest):
        visit = study.environment().visit(batch.stream)
        given = (batch.individuals, study.suited_task, np.ones(visit.kind.shape, bool))
        for _ in Driver(visit, batch.new_belief(), *given).steps(longest):
            pass
        return visit.response

    np.testing.assert_allclose(responses(longest), responses(None), atol=1e-9)


def test_a_studys_own_subject_has_what_it_drew():
    study = Study(
        "4A+ / 4B- [until 75%] | A? / B?",
        learner={"kind": "rescorla-wagner", "alpha": {"tone": 0.6}},
        spread={"learner.beta": 0.1, "task.bias_sd": 0.1},
        counterbalance={"A": ["tone", "click"]},
        seed=4,
    )
    last = list(study.environment().run(study.subject(number=3)))[-1]
    row = cuelab.simulate(study).responses.query("subject == 3").iloc[-1]
    assert (last.trial, last.cues, last.response) == (row.trial, row.cues, row.response)


def test_a_loop_of_ones_own_meets_what_the_protocol_would_give():
    chamber = cuelab.PavlovianChamber("a: 6A+@50% [listed, in context K]", {"baseline": 20})
    first, second = (Subject(species="rat", rng=3) for _ in range(2))
    assert list(chamber.run(first)) == [
        chamber.present(second, "A+@50%", phase="a") for _ in "123456"
    ]


def test_a_subject_answers_as_its_species_does():
    person, rat = (Subject("rescorla-wagner", species=s).learn("A+") for s in ("human", "rat"))
    assert (person.respond("A"), rat.respond("A")) == pytest.approx((15, 0.85 / 1.85))
    assert Subject(species="rat").learner.drift_sd == 0.6


def test_a_protocol_can_be_learned_and_simulated():
    protocol = cuelab.parse_protocol("G+ / H+ / GH+ | 4A+ / 4B- | 4AX+ | X?")
    answer = cuelab.simulate(protocol, rng=1).responses["prediction"][0]
    assert Subject(rng=1).learn(protocol).probe("X") == pytest.approx(answer, abs=1e-12)


def test_a_subject_comes_to_know_named_outcomes():
    subject = Subject("rescorla-wagner").learn("A-").learn("A>E1").learn("A>E2")
    assert subject.probe("A", "E1") == pytest.approx(0.15 * 0.85)
    with pytest.raises(InputError, match="all be named"):
        subject.learn("A+")


@pytest.mark.parametrize("learner", ["bayesian", "rescorla-wagner", {"particles": 10}])
def test_a_subject_who_meets_new_compounds_seldom_relives_its_history(learner, monkeypatch):
    rebuilt, rebuild = [], GrowingBelief._rebuild
    monkeypatch.setattr(GrowingBelief, "_rebuild", lambda *a: rebuilt.append(rebuild(*a)))
    trials = [f"A{i}B{i // 2}+" for i in range(128)]
    stepped = Subject(learner, rng=1)
    for trial in trials:
        stepped.learn(trial)
    assert len(rebuilt) <= 9
    assert stepped.weights() == Subject(learner, rng=1).learn(" / ".join(trials)).weights()


def test_a_refused_trial_leaves_the_subject_as_it_was():
    subject = Subject("rescorla-wagner").learn("A+")
    with pytest.raises(InputError, match="cannot converge"):
        subject.learn("ABCDEFGHIJKLMN+")
    assert subject.learn("A+").weights() == pytest.approx({"A": 1 - 0.85**2})


def test_state_comes_out_by_its_axes():
    network = EXAMPLE["Network"](units=3)
    result = cuelab.simulate(Study("2A+ / 2AB-", subjects=2, learner=network), rng=1)
    table = result.state("inward")
    assert list(table)[2:] == ["phase", "trial", "trial_type", "cue", "unit", "inward", "id"]
    last = table.query("subject == 2 and trial == 4").set_index(["cue", "unit"])["inward"]
    assert result.subject(number=2).state()["inward"].to_dict() == last.to_dict()
    alone = result.weights.query("trial == 4")["mean"].tolist()
    assert alone == pytest.approx(result.responses.sort_values(["subject", "cues"])["prediction"])
    lines = cuelab.state_plot(result, "inward", only={"cue": "B"}).axes[0].lines
    mean = table.query("cue == 'B' and unit == 1").groupby("trial")["inward"].mean()
    assert lines[0].get_ydata() == pytest.approx(mean.to_numpy())


def test_a_plugin_works_in_the_commands(command):
    plugin = ["--plugin", ROOT / "examples" / "hidden_layer.py"]
    own = [*plugin, "--set", "learner.kind=network", "--set", "task.noise_sd=10", "--seed", 1]
    assert command("run", "forward-blocking", *own, "--out", "out").status == 0
    assert len(pd.read_csv("out/state-inward.csv")) == 24 * 24 * 4 * 8
    assert command("fit", "out/study.toml", "out/responses.csv", *plugin).status == 0
    assert command("power", "forward-blocking", *own, "--cohorts", 50).status == 0


def test_a_broken_plugin_is_named_with_its_line(command, tmp_path):
    (tmp_path / "mine.py").write_text("import cuelab\n1 / 0\n")
    status, _, err = command("list", "--plugin", "mine.py")
    assert (status, "mine.py, line 2: ZeroDivisionError" in err) == (2, True)


@pytest.mark.parametrize(("taught", "cue"), [("20A+ / 20AX-", "X"), ("8A=-1", "A")])
def test_a_lone_subject_rates_an_inhibitor_below_zero(taught, cue):
    subject = cuelab.Subject("rescorla-wagner", rng=1).learn(taught)
    assert subject.probe(cue) < -0.2
    assert subject.respond(cue) == pytest.approx(100 * subject.probe(cue))


def test_an_environment_says_what_it_takes():
    with pytest.raises(cuelab.InputError, match="give a subject"):
        cuelab.Environment("A+").run("rat")
    with pytest.raises(cuelab.InputError, match="one trial"):
        cuelab.Environment().present(cuelab.Subject(), ["A+"])
