"""Designs, settings and lessons as people type them: read as meant, or refused with the mend."""

import pytest

import cuelab
from cuelab.environments.settings import change, parse_settings
from cuelab.protocols.errors import InputError
from cuelab.protocols.notation import parse_protocol

RW = "rescorla-wagner"


def phase_of(text):
    return parse_protocol(text).phases[0]


def with_settings(study, *settings):
    return change(study, parse_settings(settings))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("context = K", "in context K"),
        ("context: K", "in context K"),
        ("in context (K)", "in context K"),
        ("ITI: 2 min.", "iti 120 s"),
        ("iti=120s", "iti 120 s"),
        ("trace 500 ms", "trace 0.5 s"),
        ("cue (tone) 30 s", "cue tone 30 s"),
        ("after 2 weeks", "after 14 days"),
        ("learner.beta=1e-3", "learner.beta=0.001"),
        ("outcomes O1 / O2/O3", "outcomes O1 / O2 / O3"),
        ("in context box 1, 2 sessions", "2 sessions, in context (box 1)"),
    ],
)
def test_notes_read_as_meant(typed, meant):
    assert phase_of(f"(tone)- [{typed}]").notes == meant.split(", ")


@pytest.mark.parametrize(
    ("typed", "mend"),
    [
        ("A+ [in context K for 6 sessions]", "comma between"),
        ("A+ [in context K shuffled]", "comma between"),
        ("A+ [cue 10 s trace 5 s]", "comma between"),
        ("A+ [trace 0,5 s]", "numbers without one"),
        ("A+ [2 sessions] / B-", "after its last trial"),
        ("A+^1,5B+", "decimal point"),
        ("A+^28B-", "where this number ends"),
        ("A>(food)*2,5B>(food)", "decimal point"),
        ("A*0,5+", "decimal point"),
        ("A+&+", "time of its own"),
    ],
)
def test_what_could_mean_two_things_is_refused(typed, mend):
    with pytest.raises(InputError, match=mend):
        parse_protocol(typed)


@pytest.mark.parametrize("name", ["box, left", "wooden blocks", "a/b", "day 2 sessions", "= K"])
def test_any_name_in_a_note_prints_as_it_reads(name):
    phase = cuelab.Phase(
        "p", [cuelab.Trial("A", 0)], context=name, outcomes=[name, "O"], timing={"cue": {name: 3}}
    )
    assert phase_of(f"p: {phase}") == phase


def test_a_setting_finds_the_phase_or_group_that_it_spells():
    study = cuelab.Study(
        {"0.5 mg": "Day 1.5: 4A+ / 4B+ | 4A-", "Lesion": "4A+"},
        learner=RW,
        timing={"iti": 3},
        treatments={"Lesion": {"learner.alpha": 0.2, "learner.beta": 0.2}},
    )
    study = with_settings(
        study,
        "groups.0.5 mg.phase-2=4B-",
        "groups.0.5 mg.day 1.5.sessions=2",
        "trials.day 1.5.A+=2",
        "treatments.lesion.learner.beta=0.1",
        "treatments.0.5 mg.learner.beta=0.3",
        "timing.ITI=4",
    )
    assert str(study.groups["0.5 mg"]) == "Day 1.5: 2A+ / 4B+ [2 sessions] | phase 2: 4B-"
    assert study.treatments == {
        "Lesion": {"learner.alpha": 0.2, "learner.beta": 0.1},
        "0.5 mg": {"learner.beta": 0.3},
    }
    assert study.timing.iti == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": {"g": {"p": {"trials": "A+ [2 sessions]", "sessions": 3}}}}, "both as a key"),
        ({"counterbalance": {"A": ["tone", "click"], "a": ["x", "y"]}}, "given twice"),
        ({"counterbalance": {"A": ["B", "C"]}}, "also a cue"),
        ({"treatments": {"g": {"task.noise_sd": 1}, "G": {"task.bias_sd": 1}}}, "given twice"),
        ({"subjects": {"g": 3, "G": 4}}, "given twice"),
        ({"timing": {"cue": (1, 2)}}, "number of seconds"),
    ],
)
def test_nothing_that_a_study_states_is_dropped(arguments, message):
    with pytest.raises(InputError, match=message):
        cuelab.Study(**{"groups": {"g": "A+ / B+"}, **arguments})


@pytest.mark.parametrize("how", [{"phase": "pretraining"}, {"role": "pretraining"}])
@pytest.mark.parametrize("trials", ["G+ / H+ / GH+ [4 sessions]", "4(a:b)+ / 4H+ / 4(a:b)H+"])
def test_a_lesson_keeps_its_phase_whatever_its_text(trials, how):
    subject = cuelab.Subject(rng=1).learn(trials, **how)
    assert subject.probability["noisy-max"] > 0.6


def test_a_subject_learns_a_list_or_a_phase():
    expected = cuelab.Subject(RW).learn("2A+ / B+").weights()
    assert cuelab.Subject(RW).learn(["2A+", cuelab.Trial("B")]).weights() == expected
    assert cuelab.Subject(RW).learn(phase_of("2A+ / B+")).weights() == expected
    for mistake in (8, None, cuelab.Study("A+")):
        with pytest.raises(InputError, match="a subject learns trials"):
            cuelab.Subject(RW).learn(mistake)


def test_one_outcome_needs_no_list():
    assert cuelab.Subject(RW, outcomes="food").outcomes == ("food",)


def test_a_cue_in_another_case_is_not_taken_for_a_new_one():
    subject = cuelab.Subject(RW).learn("8(tone)+")
    with pytest.raises(InputError, match="has met tone"):
        subject.probe("(Tone)")
