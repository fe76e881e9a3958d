"""calmr's design tables."""

import pandas as pd
import pytest
from helpers import ROOT

import cuelab
from cuelab import InputError

CASES = ROOT / "tests" / "cases" / "designs"


@pytest.fixture
def load(tmp_path):
    def load(text, name="design.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return cuelab.load(tmp_path / name, **options)

    return load


def design(study):
    return {name: str(protocol) for name, protocol in study.groups.items()}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("4A>(US)/2B", "2A+ / B- [2 times, listed]"),
        ("!4A(US)/2#B", "2A+ / B? [2 times, blocks]"),
        ("3F>T>(US)/1#F>T", "3F>T+ / F>T? [listed]"),
        ("3F>T(US)/2B>A", "3F>T+ / 2B>A- [listed]"),
        ("3(US)/2A", "3(no cue)+ / 2A- [listed]"),
        ("3(US)>A", "3A{10-20}+{0}"),
        ("3A>(US)>(US)", "3A{0-10}+{10}&+{20}"),
        ("3A>(US1)(US2)", "3A>(US1)&(US2)"),
        ("3(T_lo)(US_big)/2(T_hi)(US_small)", "3T+ / 2T+ [listed]"),
        ("!3A>B/2AB/1#A", "3A>B~ / 2AB~ / A? [shuffled]"),
    ],
)
def test_a_cell(theirs, ours, load):
    study = load(f"group,p\ng,{theirs}\n", dialect="calmr")
    assert design(study) == {"g": f"p: {ours}"}
    assert load(cuelab.to_toml(study), "saved.toml") == study
    assert len(cuelab.simulate(study, subjects=1).responses)


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("old-flags", {"Exp": "P1: A+ / B- [10 times, blocks] | P2: A? / B? [listed]"}),
        ("variants", {"split": "Train: 12T+ | Test: T?"}),
        ("row-names", {"E": "p1: 8L+ | p2: L?", "C": "p1: 8M+ | p2: L?"}),
    ],
)
def test_tables_that_are_easily_misread(name, right):
    assert design(cuelab.load(CASES / f"calmr-{name}.csv")) == right


@pytest.mark.parametrize("corner", ["", '"",', "X,", "...1,", "Unnamed: 0,"])
def test_row_numbers_under_any_heading_or_none(corner, load):
    study = load(f"{corner}cond,p1,p2\n1,E,8L(US),1#L\n2,C,,1#L\n")
    assert design(study) == {"E": "p1: 8L+ | p2: L?", "C": "p2: L?"}


@pytest.mark.parametrize("text", [",p1,p2\n1,8A+,A?\n2,,A?\n", ",n,p\n1,8,A+\n2,9,B+\n"])
def test_numbers_may_name_the_groups(text, load):
    assert list(load(text).groups) == ["1", "2"]


def test_each_group_has_its_own_flags(load):
    study = load("group,p,r,q,s\ng,2A(US)/1B,True,,FALSE\nh,2A(US)/1B,FALSE,,TRUE\n")
    assert design(study) == {"g": "p: 2A+ / B- [shuffled]", "h": "p: 2A+ / B- [listed]"}
    with pytest.raises(InputError, match="'WAHR' is a word"):
        load("group,p,r\ng,2A(US)/1B,WAHR\n")


def test_a_design_with_no_outcome_shows_links():
    result = cuelab.simulate(cuelab.load(CASES / "calmr-two-outcomes.csv", dialect="calmr"))
    assert design(result.study) == {"both": "p1: 8L>MN~", "one": "p1: 8L>N~"}
    assert "every prediction is 0" in str(result.summary())
    assert result.state("link")["link"].max() > 0.1


def test_the_dialect_is_advised_only_where_it_works(load):
    with pytest.raises(InputError, match="--dialect calmr"):
        load("group,a\ng,10A>B\nh,10AB\n")
    assert len(cuelab.simulate(load("group,a\ng,10A>B\nh,10AB\n", dialect="calmr")).responses)
    for cell in ("8A1 8B1", "8aA"):
        with pytest.raises(InputError, match=r"\(a test\) to each\.$"):
            load(f"group,a\ng,{cell}\n")


def periods(trial):
    """A trial's stimuli as calmr names them, with any outcome left out of the sequence."""
    cues = {(cue.period, cue.name) for cue in trial.stimuli if cue.name != "no cue"}
    return cues, {name.replace("outcome", "US") for name in (each.name for each in trial.outcomes)}


def their_periods(text):
    stimuli = set()
    for period, names in enumerate(text.split(">")):
        stimuli |= {(period, name.split("_")[0]) for name in names.split()}
    outcomes = {name for _, name in stimuli} & {"US", "Pellet", "Sucrose"}
    return {each for each in stimuli if each[1] not in outcomes}, outcomes


def test_real_calmr_files(peer_designs, load):
    expected = pd.read_csv(peer_designs / "expected_parse_calmr.csv", dtype={"group": str})
    assert expected["file"].nunique() == 11
    for name, rows in expected.groupby("file"):
        dialect = "calmr" if "directional_models_1" in name else None  # it has no mark of calmr's
        study = cuelab.load(peer_designs / name, dialect=dialect)
        ours = []
        for group, protocol in study.groups.items():
            for phase, trial in protocol.trials:
                count = trial.count * phase.repeat
                shuffled = phase.order in ("blocks", "shuffled")
                ours.append((group, phase.name, periods(trial), count, trial.is_probe, shuffled))
        assert ours == [
            (row.group, row.phase, their_periods(row.periods), row.count, row.probe, row.random)
            for row in rows.itertuples()
        ]
        assert len(cuelab.simulate(study, subjects=2).responses)
        assert load(cuelab.to_toml(study), "saved.toml") == study
