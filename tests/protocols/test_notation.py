import attrs
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cuelab
from cuelab import (
    InputError,
    Phase,
    Protocol,
    Stimulus,
    Study,
    Timing,
    Trial,
    parse_protocol,
    parse_trials,
)
from cuelab.protocols.design import ORDERS
from cuelab.protocols.notation import parse_phase
from cuelab.protocols.printing import design_table

names = st.sampled_from(
    [
        "A",
        "C",
        "S",
        "U",
        "X1",
        "A'",
        "B12''",
        "tone",
        "crème brûlée",
        "x",
        "a/b",
        "CS+",
        "1:2",
        "E1",
    ]
)
cues, counts = st.lists(names, min_size=1, max_size=4, unique=True), st.integers(1, 500)
chances = st.just(1.0) | st.floats(0, 1)
any_trial = st.one_of(
    st.builds(Trial, cues, st.sampled_from([None, 0]), count=counts),
    st.builds(
        Trial,
        cues,
        st.floats(-1e9, 1e9).filter(bool) | st.just(2),
        count=counts,
        probability=chances,
    ),
    st.builds(Trial, cues, count=counts, probability=chances, outcome=names),
)
times = st.integers(0, 9999).map(lambda tenths: tenths / 10)
lengths = times.filter(bool)
sizes = st.sampled_from([1, 1, 0.5, 2, 12.25])


@st.composite
def stimuli(draw, names=names, periods=True):
    found, period = [], 0
    for name in draw(st.lists(names, min_size=1, max_size=3, unique=True)):
        onset = draw(st.none() | times)
        duration = None if onset is None else draw(st.none() | lengths)
        found.append(Stimulus(name, onset, duration, draw(sizes), period=period))
        period += periods and draw(st.booleans())
    return found


timed_trial = st.one_of(
    st.builds(
        Trial, stimuli(), st.just(0), kind=st.sampled_from(["feedback", "exposure", "probe"])
    ),
    st.builds(
        Trial,
        stimuli(),
        outcomes=stimuli(periods=False) | stimuli(st.just("outcome"), periods=False),
        count=counts,
        probability=chances,
        emphasis=sizes,
    ),
)
phases = st.lists(any_trial | timed_trial, min_size=1, max_size=4)


@settings(max_examples=300)
@given(st.lists(phases, min_size=1, max_size=3))
def test_notation_round_trips(lists):
    protocol = Protocol([Phase(f"stage {i}", trials) for i, trials in enumerate(lists)])
    assert parse_protocol(str(protocol)) == protocol


few = st.integers(1, 4)
repeats = st.one_of(
    st.fixed_dictionaries({}, optional={"repeat": few, "sessions": few}),
    st.fixed_dictionaries({"until": st.sampled_from([0.5, 0.875, 1])}, optional={"most": few}),
)
timings = st.fixed_dictionaries(
    {}, optional={"cue": lengths | st.dictionaries(names, lengths), "gap": times, "iti": times}
)
phase_settings = st.fixed_dictionaries(
    {},
    optional={
        "order": st.sampled_from(ORDERS),
        "context": st.sampled_from(["K", "box 2"]),
        "role": st.sampled_from(["pretraining", "training", "posttraining"]),
        "delay": times,
        "timing": timings,
        "treatment": st.just({"learner.beta": 0.125, "task.noise_sd": 3}),
    },
)


@given(phases, repeats, phase_settings)
def test_a_printed_cell_reads_back(trials, repeats, settings):
    assume("until" not in repeats or any(trial.kind == "feedback" for trial in trials))
    phase = Phase("p", trials, **repeats, **settings)
    assert parse_phase("p", str(phase)) == phase


@settings(max_examples=100)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "delay": times,
            "role": st.sampled_from(["pretraining", "training"]),
            "treatment": st.just({"learner.alpha.A": 0.25, "task.noise_sd": 3}),
            "timing": st.builds(
                Timing,
                cue=st.none() | lengths | st.dictionaries(st.sampled_from(["A", "box 2"]), lengths),
                gap=st.none() | times,
                trace=st.none() | times,
                iti=st.none() | times,
            ),
        },
    ),
    st.sampled_from([{}, {"sessions": 6}, {"until": 0.875}, {"until": 1, "most": 30}]),
)
def test_a_phases_notes_read_back(options, rounds):
    protocol = Protocol([Phase("p", parse_trials("A+ / B>X-"), **options, **rounds)])
    assert parse_protocol(str(protocol)) == protocol


@settings(max_examples=500)
@given(st.text("ABab x×018+-?=>@%/,.()|:'″#*~&^{}[]", max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        protocol = parse_protocol(text)
    except InputError:
        return
    assert [phase.trials for phase in parse_protocol(str(protocol)).phases] == [
        p.trials for p in protocol.phases
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("8 x A+", "8A+"),
        ("8×A+", "8A+"),
        ("6 A+", "6A+"),
        ("8A+8B-", "8A+ / 8B-"),
        ("ax+", "AX+"),
        ("8A=0,5", "8A=0.5"),
        ("8A–, 4A’+", "8A- / 4A'+"),
        ("8A=−1 2BC?", "8A=-1 / 2BC?"),
        ("20A+@75%", "20A+@75%"),
        ("A+@0.25", "A+@25%"),
        ("15AB→E1", "15AB>E1"),
        ("5AC>(rash)", "5AC>(rash)"),
        ("8A=1, 5B+", "8A+ / 5B+"),
        ("8x+", "8X+"),
        ("10+", "10+"),
        ("8 x X+", "8X+"),
        ("(tone)A++", "(tone)A++"),
        ("8ax+", "8AX+"),
        ("8xa+", "8XA+"),
    ],
)
def test_reads_as_meant(typed, meant):
    assert " / ".join(map(str, parse_trials(typed))) == meant


@pytest.mark.parametrize(
    ("typed", "mend"),
    [
        ("Ham+", "(Ham)"),
        ("tone+", "(tone)"),
        ("CS+", "(CS)"),
        ("8xA+", "times"),
        ("A+ / a-", "both A and a"),
        ("A+ | a-", "both A and a"),
        ("AA+", "twice"),
        ("8A", "outcome is missing"),
        ("A+/-", "@50%"),
        ("8A=0,5B+", "decimal point"),
        ("10+", "context"),
        ("0A+", "at least 1"),
        ("A+@150%", "100%"),
        ("A+@75", "@75%"),
        ("A>E1&E2+", "sequence"),
        ("(tone+", "partner"),
        ("8(A+ / B-)", "one cue's name"),
        ("99999999999A+", "limit"),
        ("A+ || B+", "no trials"),
        ("A-@50%", "occurs"),
        ("p: A+ | p: B+", "two phases"),
    ],
)
def test_refuses_with_the_mend(typed, mend):
    with pytest.raises(InputError) as error:
        parse_protocol(typed)
    assert mend in str(error.value)


def test_an_error_points_at_its_place():
    with pytest.raises(InputError) as error:
        parse_protocol("8A+ | compound: 8AX+ / 8KL")
    first, text, caret = str(error.value).splitlines()
    assert first.startswith("compound:")
    assert caret.index("^") == len(text)


def test_a_protocol_built_without_strings_is_the_typed_one():
    built = Protocol([Phase("a", [Trial(["A", "X"], count=8)]), Phase("b", [Trial.probe(["X"])])])
    assert built == parse_protocol("a: 8AX+ | b: X?")


def test_a_design_with_no_probe_tests_each_cue_in_its_last_context():
    study = Study({"g": {"test": "A+", "last": {"trials": "AB+ / 2+", "context": "K"}}})
    assert str(study.protocols["g"].phases[-1]) == "A? / B? [in context K]"
    assert study.phases == ("test", "last", "final test")


def test_a_design_table_keeps_each_groups_order():
    groups = {"f": parse_protocol("one: A+ | two: AX+"), "b": parse_protocol("two: AX+ | one: A+")}
    assert design_table(groups) == [
        ["group", "one", "two", "one"],
        ["f", "A+", "AX+", ""],
        ["b", "", "AX+", "A+"],
    ]


def order_of(phase, subject=1):
    trials = cuelab.simulate(Study({"g": {"p": phase}}, learner="null", subjects=40), rng=0).trials
    return "".join(trials[trials["subject"] == subject]["cues"])


def test_orders():
    assert order_of({"trials": "2A+ / B-", "repeat": 2, "order": "listed"}) == "AABAAB"
    assert order_of({"trials": "3A+ / 3B-", "order": "alternating"}) == "ABABAB"
    blocks = {order_of({"trials": "4A+ / 2B-", "order": "blocks"}, n) for n in range(1, 41)}
    assert {"".join(sorted(text[:3]) + sorted(text[3:])) for text in blocks} == {"AABAAB"}
    assert len(blocks) > 4
    assert "AAAABB" in {order_of("4A+ / 2B-", n) for n in range(1, 41)}


def test_parts_are_frozen():
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        Trial("A").count = 2
