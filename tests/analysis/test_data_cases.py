"""Small files of the kinds that labs have, each with its right result. Every value is invented."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.data.reader import preview, read_data
from cuelab.analysis.data.reading import Reading

CASES = Path(__file__).parents[1] / "cases" / "data"
TRAIN = "train: 6A+ / 6B-"
BLOCKING = cuelab.load("forward-blocking")
CHOICE = {"kind": "choice"}


def read(name, study, **choices):
    study = Study(study) if isinstance(study, str) else study
    return read_data(CASES / name, study, Reading(**choices))


def means(data, *keys):
    return data.means().set_index(list(keys or ["cues"]))["mean"].round(2).to_dict()


def same(first, second):
    pd.testing.assert_frame_equal(*(data.answers.drop(columns="row") for data in (first, second)))


def alpha(data, top=100):
    """Least squares for Rescorla-Wagner's closed form: 1 − (1 − α)ⁿ after n trials of A+."""
    rows = data.answers.query("type == 0")
    before = rows.groupby("subject").cumcount().to_numpy()
    grid = np.linspace(0, 1, 1001)
    errors = top * (1 - (1 - grid[:, None] / 2) ** before) - rows["response"].to_numpy()
    return grid[np.nansum(errors**2, axis=1).argmin()]


def test_the_clean_file():
    data = read("clean-control.csv", TRAIN)
    assert data.notes[0] == "48 responses from 4 subjects."
    assert data.answers["trial"].tolist() == [*range(1, 13)] * 4
    assert data.answers["value"].tolist() == [1, 0] * 24
    assert alpha(data) == pytest.approx(0.496, abs=0.002)


@pytest.mark.parametrize(
    "name", ["signed-trial-types.csv", "trial-resets-by-block.csv", "space-separated.txt"]
)
def test_other_ways_to_save_the_clean_file(name):
    same(read(name, TRAIN), read("clean-control.csv", TRAIN))


def test_restarting_trial_numbers_need_no_column_of_blocks():
    data = read("trial-resets-by-block.csv", TRAIN, columns={"block": ""})
    same(data, read("clean-control.csv", TRAIN))


def test_deleted_timeouts_are_refused_where_the_order_was_random():
    with pytest.raises(
        InputError, match="gaps in 'trial': subject m1 has no row for trial 1, 3, 4"
    ):
        read("timeouts-deleted.csv", TRAIN)


def test_deleted_timeouts_are_restored_where_the_order_was_fixed():
    data = read("timeouts-deleted.csv", Study(TRAIN, order="alternating"))
    assert data.answers["type"].tolist() == [0, 1] * 24
    assert data.answers["response"].isna().sum() == 12
    assert alpha(data) == pytest.approx(0.5, abs=0.02)
    assert "12 trials of 4 subjects had no row" in str(data)


def test_outcome_codes_that_disagree_with_the_design():
    with pytest.raises(InputError, match="row 2: the outcome is 2 where the design has 1"):
        read("outcome-coded-1-2.csv", TRAIN)
    decoded = read("outcome-coded-1-2.csv", TRAIN, codes={"value": {1: 0, 2: 1}})
    same(decoded, read("clean-control.csv", TRAIN))


def test_ratings_that_fill_a_tenth_of_an_unstated_scale():
    with pytest.raises(InputError, match=r"task.scale=\[0, 10\]"):
        read("scale-0-10.csv", TRAIN)
    data = read("scale-0-10.csv", Study(TRAIN, task={"scale": [0, 10]}))
    assert alpha(data, top=10) == pytest.approx(0.479, abs=0.003)


def test_a_pilot_goes_through_the_same_reader():
    with pytest.raises(InputError, match=r"task.scale=\[0, 10\]"):
        cuelab.power(BLOCKING, pilot=CASES / "pilot-0-to-10.csv", rng=1)
    clean, footed = (
        cuelab.power(BLOCKING, pilot=CASES / name, rng=1)
        for name in ("pilot.csv", "pilot-mean-and-sd.csv")
    )
    assert footed.effect_size == clean.effect_size


def test_percentages_are_what_excel_shows():
    assert means(read("percent.xlsx", BLOCKING)) == {"A": 85, "X": 15, "K": 50, "L": 50}


def test_yes_and_no():
    data = read("yes-no.csv", Study("train: 9A+ / 9B-", task=CHOICE))
    typed = pd.read_csv(CASES / "yes-no.csv")
    assert data.answers["response"].tolist() == typed["response"].tolist()
    words = typed.assign(response=typed["response"].map({1: "Yes", 0: "no"}))
    same(read_data(words, data.study), data)


def test_session_means():
    with pytest.raises(InputError, match="4 rows for the 24 trials of A in acq"):
        read("session-means.csv", "acq: 24A+")
    answers = read("session-means.csv", "acq: 6A+ [4 sessions]").answers
    assert answers["averaged"].all()
    assert answers["session"].tolist() == [1, 2, 3, 4] * 6
    assert answers["trial"].isna().all()


def test_none_is_an_answer():
    data = read("answer-none.csv", Study("8A>rash / 8B>fever / 8C-", task=CHOICE))
    assert data.notes[0] == "18 responses from 6 subjects."
    assert means(data, "cues", "outcome")["C", "rash"] == round(1 / 6, 2)


def test_conditions_within_subjects_in_wide_headings():
    data = read("wide-conditions.csv", cuelab.load(CASES / "wide-conditions-design.csv"))
    assert data.subjects == [str(code) for code in range(701, 709)]
    assert means(data, "group", "phase") == {
        ("fwd", "before"): 47.75,
        ("fwd", "after"): 39.25,
        ("rel", "before"): 49.75,
        ("rel", "after"): 91.75,
    }


def test_counts_are_refused_with_advice_that_works():
    design = "20A+ 20B+ | 20A+ 20AX- | B? BX?"
    with pytest.raises(InputError, match=r"--set task\.kind=rate"):
        read("rat-counts.csv", Study(design, species="rat"))
    data = read("rat-counts.csv", Study(design, species="rat", task={"kind": "rate"}))
    assert means(data) == {"B": 12.12, "BX": 7}


def test_a_folder_with_cues_in_two_columns():
    study = Study("12AB>f / 4AC>j | test: A? B? C? BC? AB? AC?", task=CHOICE)
    data = read("one-file-each", study, columns={"cues": "left+right", "response": "key"})
    assert data.notes[0] == "18 responses from 3 subjects."
    assert means(data, "cues", "outcome")["BC", "j"] == 0.67
    assert data.answers["row"].iloc[-1] == "w3.csv, row 7"


@pytest.mark.parametrize("columns", [{}, {"cues": "food"}])
def test_a_counterbalancing_key(columns):
    key = CASES / "counterbalanced-key.csv"
    data = read("counterbalanced.csv", "8A+ | 8AX+ / 8KL+", key=key, columns=columns)
    assert means(data) == {"A": 94, "K": 50.5, "X": 16.33}


def test_practice_rows():
    study = "8A+ | 8AX+"
    with pytest.raises(InputError, match='--where "phase!=warmup"'):
        read("practice-rows.csv", study)
    data = read("practice-rows.csv", study, where="phase!=warmup")
    assert means(data) == {"A": 86.17, "X": 16.33}
    assert "Left out 6 rows: --where phase!=warmup (rows 2, 5, 8, 11, 14, 17)." in data.notes


def test_mean_and_sd_at_the_foot():
    data = read("pilot-mean-and-sd.csv", BLOCKING)
    same(data, read("pilot.csv", BLOCKING))
    assert "Left out 2 rows: means and other statistics (rows 14, 15)." in data.notes


def test_an_open_quotation_mark():
    with pytest.raises(InputError, match="row 4: a quotation mark"):
        read("pilot-open-quote.csv", BLOCKING)


def test_qualtrics():
    data = read("qualtrics.csv", BLOCKING)
    assert data.subjects == ["R_1", "R_2"]
    assert means(data) == {"A": 85, "X": 15, "K": 50, "L": 51}
    with pytest.raises(InputError, match=r"Q1_2 \(How likely is X\).*--columns A=NAME"):
        read("qualtrics-numbered.csv", BLOCKING)
    columns = {"A": "Q1_1", "X": "Q1_2", "K": "Q1_3", "L": "Q1_4"}
    same(read("qualtrics-numbered.csv", BLOCKING, columns=columns), data)


def test_jspsych():
    assert means(read("jspsych.csv", BLOCKING)) == {"A": 90, "X": 20}
    assert means(read("jspsych.csv", BLOCKING, columns={"cues": "stimulus"}, where="cue!=")) == {
        "A": 90,
        "X": 20,
    }


def test_gorilla_does_not_count_where_a_slider_starts():
    data = read("gorilla.csv", BLOCKING)
    assert data.answers[["subject", "response"]].to_numpy().tolist() == [["101", 90]]


def test_a_workbook_with_a_codebook():
    with pytest.raises(InputError, match=r'several sheets \(Data, Codebook\).*--sheet "Data"'):
        read("codebook.xlsx", BLOCKING)
    assert means(read("codebook.xlsx", BLOCKING, sheet="data")) == {"A": 90, "X": 20}


def test_a_preview_needs_no_design():
    seen = preview(CASES / "codebook.xlsx")
    assert seen.sheets == ["Data", "Codebook"]
    assert (seen.columns, seen.rows) == (["subject", "A", "X"], [["1", "90", "20"]])
    assert preview(CASES / "one-file-each").total == 18
