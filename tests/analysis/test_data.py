"""The reader of labs' data: formats, layouts, and checks against the design."""

import json

import attrs
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.data.reader import read_data
from cuelab.analysis.data.reading import Reading
from cuelab.analysis.output.csv_writer import write_csv
from cuelab.analysis.planning.variability import in_pilot
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.commands.data_options import reading_of

SMALL = Study("8A+ | 8AX+")
TWO = Study({"blocking": "8A+ | 8AX+ | test: X?", "control": "8B+ | 8AX+ | test: X?"})
LONG = "subject,cues,response\ns1,A,90\ns1,X,12.5\ns2,A,80\ns2,X,\n"
ANSWERS = [["s1", "A", 90], ["s1", "X", 12.5], ["s2", "A", 80]]
RW = {"kind": "rescorla-wagner"}


@pytest.fixture
def read(tmp_path):
    def read_text(text, study=SMALL, name="data.csv", encoding="utf-8", **choices):
        (tmp_path / name).write_text(text, encoding)
        study = Study(study) if isinstance(study, str) else study
        return read_data(tmp_path / name, study, Reading(**choices))

    return read_text


def answered(data, *columns):
    table = data.labelled().dropna(subset="response")
    return table[list(columns or ["subject", "cues", "response"])].to_numpy().tolist()


def trials(cues, numbers=None, subject="s1", phase="train"):
    """Rows of training trials, from a cue for each."""
    numbers = numbers or range(1, len(cues) + 1)
    rows = [(subject, phase, n, cue, 50) for n, cue in zip(numbers, cues, strict=True)]
    return pd.DataFrame(rows, columns=["subject", "phase", "trial", "cues", "response"])


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        "Pilot\n\nSubject;Cues;RESPONSE;rt\ns1;a;90;1\n;;;\ns1;X?;12,5;1\ns2;A;80;1\ns2;X;NA;1",
        "Subject:,all\nparticipant,cue,rating\ns1,A,90\ns1,X,12.5\ns2,A,80\ns2,X,.\n",
        "subject,age,A,X\ns1,20,90,12.5\ns2,21,80,\nM,20.5,85,12.5\nStd. Dev.,1,7,\n",
        "subject\tA_1\tx 1\ns1\t90\t12.5\ns2\t80\tn/a\n",
        "name,rating_A,test.X,A_rt\ns1,90,12.5,1\ns2,80,,1\n,Mean,12.5,1\n",
        '"subject" "A" "X"\n"1" "s1" 90 12,5\n"2" "s2" 80 NA\n',
        "subject   A     X \n     s1  90  12.5 \n     s2  80    NA \n",
        "subject,stimulus,response\ns1,img/A.png,90%\ns1,<b>X</b>,12.5 %\ns2,(A),80\ns2,X,\n",
    ],
)
def test_data_read_the_same_however_they_are_laid_out(text, read):
    data = read(text)
    assert answered(data) == ANSWERS
    assert data.notes[0] == "3 responses from 2 subjects."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding, read):
    assert read(LONG.replace("s1", "Zoë"), encoding=encoding).subjects == ["Zoë", "s2"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("response", "score", "there is no column 'response'.*--columns response=NAME"),
        ("subject", "who", "there is no column 'subject'"),
        ("s1,X", "s1,Q", "row 3: the design has no probe of Q"),
        ("80", "999", 'row 4: the response 999 is off the scale.*--codes "response.999="'),
        ("80", "high", "row 4: the response 'high' is not a number"),
        ("12.5", "12,5", "row 3: there are more cells"),
        ("s2,A", ",A", "row 4: the subject or the cue is missing"),
        (LONG, "subject,A,X\n1,90,20\n1,80,10\n", "row 3: subject 1 has a row above too"),
        (LONG, "subject,A,Y\n1,90,20\n2,80,10\n", "the column Y looks like a cue"),
        (LONG, "subject,A,X\n1,90,20\n,85,15\n", "row 3: the subject or the cue is missing"),
        (LONG, "subject A X\n1 90 20\n2 10\n", "row 3: there are 2 cells where other rows have 3"),
        ("s2,A", "S1,A", "row 4: there are subjects s1 and S1"),
        (LONG, "subject,A,X\n", "no responses"),
        (LONG, "subject,A,X\n1,,\n", "no responses"),
    ],
)
def test_bad_data_name_the_row_and_the_cause(old, new, cause, read):
    with pytest.raises(InputError, match=cause):
        read(LONG.replace(old, new))


def test_a_column_that_only_looks_like_a_cue(read):
    assert len(read("id,A,X,M\n1,90,20,1\n", columns={"M": ""}).answers) == 2


def test_initials_are_no_statistic(read):
    assert read("id,A\nAB,90\nSD,80\nCD,70\nMax,60\n").subjects == ["AB", "SD", "CD", "Max"]


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("ratings")
    for row, cells in enumerate([["subject", "A", "X"], ["s1", 90, 12.5], ["s2"]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.write(2, 1, 0.8, xlwt.easyxf(num_format_str="0%"))
    book.save(tmp_path / "data.xls")
    assert answered(read_data(tmp_path / "data.xls", SMALL)) == ANSWERS


def test_spss_has_labels_and_marks_of_its_own_for_missing_values(tmp_path):
    frame = pd.DataFrame({"id": [1.0, 2, 3], "group": [2.0, 1, 1], "X": [0.0, 100, -99]})
    labels = {"group": {1: "Control", 2: "Blocking"}, "X": {0: "none", 100: "certain"}}
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"X": [-99]})
    found = answered(read_data(path, TWO), "subject", "group", "response")
    assert found == [["1", "blocking", 0], ["2", "control", 100]]
    for test in ("group=1", "group=control"):
        assert read_data(path, TWO, Reading(where=test)).subjects == ["2"]


@pytest.mark.parametrize("name", ["data.sav", "data.xls", "data.xlsx", "data.json"])
def test_a_file_that_is_not_what_its_name_says(name, read):
    with pytest.raises(InputError, match="this is not"):
        read(LONG, name=name)


def test_a_sheet_for_each_subject(tmp_path):
    book = openpyxl.Workbook()
    for title, rows in {"s1": [("A", 90), ("X", 12.5)], "s2": [("A", 80)], "notes": ["ab"]}.items():
        sheet = book.create_sheet(title)
        for row in [("cue", "rating"), *rows]:
            sheet.append(list(row))
    book.save(tmp_path / "data.xlsx")
    assert answered(read_data(tmp_path / "data.xlsx", SMALL, Reading(sheet="s?"))) == ANSWERS


def test_a_folder_names_subjects_by_their_files(tmp_path):
    (tmp_path / "s1.csv").write_text("cue,rating\nA,90\nX,12.5\n")
    (tmp_path / "s2.csv").write_text("rt,rating,cue\n1,80,A\n")
    (tmp_path / "._s1.csv").write_bytes(b"\0")
    assert answered(read_data(tmp_path, SMALL)) == ANSWERS
    assert read_data(tmp_path, SMALL, Reading(where="subject!=s1")).subjects == ["s2"]
    (tmp_path / "s2.csv").write_text("cue,rating\nA,high\n")
    with pytest.raises(InputError, match=r"s2\.csv, row 2: the response 'high'"):
        read_data(tmp_path, SMALL)


def test_psychopy_has_a_column_for_each_component_and_no_phases(read):
    text = (
        "cue,trials.thisN,tests.thisN,ready.keys,guess.response,slider.response,participant,\n"
        ",,,space,,,p1,\nB,0,,,50,,p1,\nA,1,,,None,,p1,\nA,2,,,70,,p1,\nA,,0,,,95,p1,\n"
    )
    columns = {"response": "guess.response+slider.response"}
    data = read(text, "train: 2A+ / B- | test: A?", columns=columns)
    assert answered(data, "phase", "cues", "response")[1:] == [
        ["train", "A", 70],
        ["test", "A", 95],
    ]
    assert data.answers["trial"].tolist()[:3] == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "Zone Type,Response Type,Response\ns1,A,response_slider_endValue,,90\ns1,A,fixation,,1",
        "Response Type,Response\ns1,A,action,40\ns1,A,response,90\ns1,A,continue,",
    ],
)
def test_both_of_gorillas_builders(text, read):
    assert answered(read(f"Participant Private ID,cue,{text}")) == ANSWERS[:1]


def test_jspsych_as_json(read):
    screens = [
        {"trial_type": "instructions"},
        {"trial_type": "survey-text", "cue": "A", "response": {"Q0": "90"}},
        {"trial_type": "html-keyboard-response", "cue": "A", "response": None},
    ]
    text = json.dumps([screen | {"trial_index": i} for i, screen in enumerate(screens)])
    data = read(text, name="s1.json")
    assert answered(data) == ANSWERS[:1]
    assert len(data.answers) == 1


def test_rows_are_chosen_by_text_or_by_number(read):
    text = "id,done,site,A\n1,100,Leeds,90\n2,40,York,80\n3,100.0,Hull,70\n"
    assert read(text, where="done>=100").subjects == ["1", "3"]
    assert read(text, where=["done=100", "site=york|HULL"]).subjects == ["3"]
    assert read(text, where="subject!=2").subjects == ["1", "3"]
    assert "leaves nothing out" in str(read(text, where="site!=Yrok"))
    with pytest.raises(InputError, match=r"leaves no row\. That column holds Leeds, York, Hull"):
        read(text, where="site=Bath")


def test_a_key_for_cues_in_two_columns(read, tmp_path):
    (tmp_path / "key.csv").write_text("version,food,cues\n1,ice cream,A\n1,fig,X\n2,fig,A\n")
    text = "id,version,left,right,rating\n1,1,fig,ice cream,90\n1,1,,fig,20\n2,2,fig,,80\n"
    choices = {"key": tmp_path / "key.csv", "columns": {"cues": "left+right"}}
    data = read(text, "8AX+ | AX? X? A?", **choices)
    assert answered(data) == [["1", "AX", 90], ["1", "X", 20], ["2", "A", 80]]
    with pytest.raises(InputError, match="row 4: the key has no row for version 3, food fig"):
        read(text.replace("2,2,", "2,3,"), "8AX+ | AX? X? A?", **choices)


def test_codes_for_choices_and_outcomes(read):
    study = Study("train: A>(rash) / A>(fever)", task={"kind": "choice"})
    text = "id,phase,trial,cue,key,outcome\n1,train,1,A,f,fever\n1,train,2,A,-1,rash\n"
    codes = {"response": {"f": "rash", -1: ""}}
    answers = read(text, study, columns={"response": "key"}, codes=codes).answers
    assert answers["type"].tolist() == [1, 1, 0, 0]
    assert answers["value"].tolist() == [1, 0, 0, 1]  # fever, then rash
    np.testing.assert_array_equal(answers["response"], [0, 1, np.nan, np.nan])


def test_groups_are_different_people_and_conditions_are_the_same(read):
    text = "subject,group,X\n1,blocking,30\n1,control,60\n"
    assert read(text, TWO).subjects == ["blocking 1", "control 1"]
    assert read(text, TWO, columns={"condition": "group"}).subjects == ["1"]
    between = read("subject,X blocking,X control\n1,30,\n2,,60\n", TWO).answers
    assert between[["subject", "group"]].to_numpy().tolist() == [
        ["1", "blocking"],
        ["2", "control"],
    ]


def test_a_heading_of_two_rows(read):
    text = ",before,,after,\nid,A,B,A,B\n1.0,40,50,90,５５\n"
    data = read(text, "before: A? B? | 4A+ | after: A? B?")
    assert answered(data, "subject", "phase", "response") == [
        ["1", "before", 40],
        ["1", "before", 50],
        ["1", "after", 90],
        ["1", "after", 55],
    ]


def test_published_means(read):
    data = read("group,cue,mean,SD,N\nblocking,X,30,12,16\ncontrol,X,60,10,25\n", TWO)
    assert answered(data, "subject", "n", "se") == [["blocking", 16, 3], ["control", 25, 2]]
    assert data.notes[0] == "2 means of 41 subjects."
    with pytest.raises(InputError, match="a row for each subject"):
        cuelab.power(TWO, "X by group", pilot=data)


def test_session_means_in_wide_headings(read):
    study = "acq: 4A+ [2 sessions] | ext: 4A- [2 sessions]"
    data = read("rat,acq_A_day1,acq_A_day2,ext A day 4,ext A day 3\n1,30,70,20,60\n", study)
    assert answered(data, "phase", "session", "averaged", "response") == [
        ["acq", 1, True, 30],
        ["acq", 2, True, 70],
        ["ext", 1, True, 60],
        ["ext", 2, True, 20],
    ]


def test_training_trials_are_never_taken_for_tests():
    rows = trials("ABABAB").drop(columns="phase")
    assert read_data(rows, Study("train: 3A+ / 3B-")).answers["type"].tolist() == [0, 1] * 3
    with pytest.raises(InputError, match="may be training trials"):
        read_data(rows.query("cues == 'A'"), Study("train: 3A+ / 3B-"))
    only = read_data(rows[::2], Study("train: 3A+ / 3B-"), Reading(columns={"phase": "train"}))
    assert only.answers["type"].tolist() == [0] * 3
    assert only.answers["trial"].isna().all()


def test_trials_numbered_for_each_cue_give_no_order():
    answers = read_data(trials("AABB", [2, 1, 1, 2]), Study("train: 2A+ / 2B-")).answers
    assert answers["trial"].isna().all()
    assert answers.query("type == 0")["row"].tolist() == ["row 3", "row 2"]


@pytest.mark.parametrize(
    ("design", "rows", "cause"),
    [
        ("24A+", trials("AAAA"), "4 rows for the 24 trials of train"),
        ("2A+", trials("AAA"), "3 rows for the 2 trials"),
        ("3A+", trials("AAA", [1, 2, 2]), "has trial 2 twice"),
        ("2A+ / 2B-", trials("AAB").drop(columns="trial"), "1 row for the 2 trials of B"),
        ("2A+ [2 sessions]", trials("AAAA").assign(trial="", day=[1, 2, 2, 2]), "row 5: this sess"),
        ("2A+@50%", trials("AA"), "the outcome of A varies"),
        ("3A+@50%", trials(["A+", "A-"], [1, 3]), "gaps in 'trial'"),
        ("A+ / B-", trials(["A-", "B-"]), r"the trial is A- where the design has A\+"),
        ("2A+ / 2B- [listed]", trials("BAB", [1, 2, 4]), "gaps in 'trial'"),
    ],
)
def test_rows_that_misfit_the_design(design, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_data(rows, Study(f"train: {design}"))


def test_a_subject_who_left_keeps_the_trials_that_it_had():
    rows = pd.concat([trials("ABBA"), trials("BA", subject="s2")])
    data = read_data(rows, Study("train: 2A+ / 2B-"))
    assert data.answers["trial"].tolist() == [1, 2, 3, 4, 1, 2]
    assert "1 subject stopped early in train." in data.notes


def test_training_to_a_criterion_gives_subjects_unequal_trials():
    rows = pd.concat([trials("ABBAAB"), trials("BAB", [1, 2, 4], subject="s2")])
    answers = read_data(rows, Study("train: A+ / B- [until 90%]")).answers
    assert answers["type"].tolist() == [0, 1, 1, 0, 0, 1, 1, 0, 0, 1]
    assert answers["session"].tolist() == [1, 1, 2, 2, 3, 3, 1, 1, 2, 2]


@given(
    st.sampled_from(["shuffled", "blocks", "alternating", "listed"]),
    st.sets(st.integers(0, 19), max_size=4),
    st.sampled_from([0, 1]),
    st.integers(0, 99),
)
def test_deleted_rows_come_back_rightly_or_are_refused(order, deleted, first, seed):
    design = "one: 2A+ / 2B- [2 sessions] | two: 4AX+ / 4AX- / 4C+ | test: X?"
    study = Study(design, order=order, subjects=2, learner=RW, task={"scale": [0, 100]})
    result = cuelab.simulate(study, rng=seed)
    rows = pd.concat([result.trials, result.responses], ignore_index=True)
    rows["trial"] += first - 1
    whole = read_data(rows, study).answers
    try:
        mended = read_data(rows.drop(index=list(deleted)), study).answers
    except InputError as error:
        assert "gaps" in str(error)
        assert order in ("shuffled", "blocks")
        assert len(deleted) > 1
    else:
        kept = ["subject", "type", "trial", "session", "value"]
        pd.testing.assert_frame_equal(mended[kept], whole[kept])
        assert mended["response"].isna().sum() == len(deleted)


@pytest.mark.parametrize(
    ("design", "task"),
    [
        ({"=a": "4NA+@50% / 2B++ / B? [2 sessions] | NA? 2B?", "None": "4N- | N?"}, "rating"),
        ("3A>(rash) / 3A>(fever) / 2B- / 2C>(itch) | A? B?", "rating"),
        ("3A>(rash) / 3A>(fever) / 2B- / 2C>(itch) | A? B?", "choice"),
        ("2A+ / 2B- [until 90%, at most 9 blocks] | 2AB~ | test: 2A-", "choice"),
        ("4B>X+ / 2A*0.5+ / 2- [in context K] | B>X? (tone)?", "rate"),
    ],
)
def test_our_own_tables_read_back_with_no_options(design, task, tmp_path):
    study = Study(design, subjects=3, learner=RW, task={"kind": task, "bias_sd": 0.3})
    result = cuelab.simulate(study, rng=1)
    for table in (result.responses, result.trials):
        write_csv(table, tmp_path / "table.csv")
        found = read_data(tmp_path / "table.csv", study).labelled()
        found["cues"] = found["cues"].str.rstrip("?")
        for column in {"group", "phase", "cues", "outcome", "response"}:
            assert found[column].tolist() == table[column].tolist()
    taught = found["value"].notna()
    assert taught.any()
    assert found["value"][taught].tolist() == result.trials["value"][taught].tolist()


@pytest.mark.parametrize(
    ("design", "task"),
    [
        ({"few": "a: 2A+ / A? [2 sessions] | X?", "more": "a: 2A+ [3 sessions] | Y?"}, "rating"),
        ("3A>(rash) / 3A>(fever) / 2B- [2 times] | 1st test: A? B?", "choice"),
        ("2A+ / 2B- [until 90%, at most 9 blocks] | 2AB~ | test: 2A-", "choice"),
        ("4B>X+ / 2A*0.5+ / 2- [2 sessions, in context K] | B>X? A'? (tone)(light)?", "rate"),
    ],
)
def test_our_own_wide_table_reads_back_with_no_options(design, task, tmp_path):
    study = Study(design, subjects=3, learner=RW, task={"kind": task, "bias_sd": 0.3})
    result = cuelab.simulate(study, rng=1)
    write_csv(result.wide, tmp_path / "wide.csv")
    found = read_data(tmp_path / "wide.csv", study).cell_means()
    written = [
        cell for cell in result.by_session(training=True) if cell.session or not cell.training
    ]
    assert written
    for cell, means in result.means_in(written).items():
        np.testing.assert_allclose(found[cell], means)


def test_a_pilot_serves_a_contrast_on_training_trials():
    study = Study("a: 2A+ [2 sessions]", learner=RW)
    rows = pd.DataFrame({"id": [1, 2, 3], "a_A_s1": [20, 30, 40], "a_A_s2": [60, 60, 60]})
    contrast = Contrast.parse("A[a, session 2] - A[a, session 1]", study)
    assert in_pilot(study, contrast, rows, None)[0] == pytest.approx(10)


def test_a_study_keeps_the_choices(read, tmp_path, monkeypatch):
    options = reading_of(["subject=who"], ["who!=s3"], ["response.-9=,cues.kiwi=A"], None, None)
    text = "who,cue,rating\ns1,kiwi,90\ns1,X,12.5\ns2,A,80\ns2,X,-9\ns3,A,1\n"
    data = read(text, **attrs.asdict(options))
    assert answered(data) == ANSWERS
    again = attrs.evolve(SMALL, data=data.reading.to_table())
    assert answered(read_data(None, again)) == ANSWERS
    with pytest.raises(InputError, match="data: unknown key 'colums'"):
        read_data(None, attrs.evolve(SMALL, data={"colums": {}}))


def test_the_shipped_ratings():
    data = read_data("spicer2021", cuelab.load("spicer2021"))
    assert data.notes[0] == "2,460 responses from 41 subjects."
