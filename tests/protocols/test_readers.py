import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cuelab
from cuelab import InputError
from cuelab.protocols.sheets import read_rows, read_text

CASES = Path(__file__).parents[1] / "cases" / "designs"  # invented designs
CLEAN = "group,n,training,test\nblocking,10,8A+ / 8AX+,X?\ncontrol,12,,AX+ / X?\n"
SAVED = {
    "semicolons": "group;n;training;test\nblocking;10;8A+, 8AX+;X?\ncontrol;12;;AX+, X?\n",
    "tabs": CLEAN.replace(",", "\t"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Blocking, second try\n\n" + CLEAN,
    "title and semicolons": "Blocking, second try, May\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": ",,,,,\n,GROUP,N,training,,test\n\n"
    ",blocking,10,8A+ / 8AX+,,X?\n,,,,,\n,control,12,–,,AX+ / X?\n",
    "no heading for the groups": CLEAN.replace("group", ""),
    "numbered rows": '"","Group","n","training","test"\n'
    '"1","blocking",10,"8A+ / 8AX+","X?"\n"2","control",12,NA,"AX+ / X?"\n',
    "a column of notes": CLEAN.replace("test", "test,Notes").replace("X?", "X?,ask again"),
    "a column for each group": "Phase,blocking,control\nn,10,12\n"
    "training,8A+ / 8AX+,\ntest,X?,AX+ / X?\n",
    "a column for each group, under a title": "Blocking\n,blocking,control,Notes\nN,10,12,\n"
    "training,8A+ / 8AX+,,daily\ntest,X?,AX+ / X?,\n",
    "a second row of headings": CLEAN.replace("test\n", "test\n,rats,Days 1-4,Day 5\n"),
    "a heading over two others": "group,n,Phases,\n,,training,test\n" + CLEAN.split("\n", 1)[1],
    "headings a row higher": ",n,,test\ngroup,,training,\n" + CLEAN.split("\n", 1)[1],
    "a total and footnotes": CLEAN + "Total,22,,\n\nNote. X is a tone\n+ = shock\n",
    "sizes in scientific format": CLEAN.replace(",10,", ",1.0E+01,"),
    "groups headed as animals": CLEAN.replace("group", "Animals"),
    "a line break in a cell": CLEAN.replace("8A+ / 8AX+", '"8A+\n8AX+"'),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
}


def load(folder, text, name="design.csv", *arguments, **options):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return cuelab.load(folder / name, *arguments, **options)


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_is_saved(how, tmp_path):
    study = load(tmp_path, SAVED[how])
    assert str(study.groups["blocking"]) == "training: 8A+ / 8AX+ | test: X?"
    assert study == load(tmp_path, CLEAN)


def test_a_workbook_with_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Blocking"],
        [],
        ["Group", "N", "training", "test"],
        ["blocking", 10, "8A+ / 8AX+", "X?"],
        ["control", 12.0, None, "AX+ / X?"],
    ):
        book.active.append(row)
    book.create_sheet("notes").append(["nothing here"])
    book.save(tmp_path / "design.xlsx")
    assert cuelab.load(tmp_path / "design.xlsx") == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("group,a\ng,8A+, 8B-\n", "no heading"),
        ("g,8A+\nh,8B+\n", "no header"),
        ("group,a\ng,8A+\ng,8B+\n", "row 3"),
        ("group,a\ng,8A+ / Ham+\n", "row 2: column 'a'"),
        ("P1,P2\n10A>(US)/5B,1#A\n", "first column holds trials"),
        ("one,two\n8A+,8AX+\n", "first column holds trials"),
        ("group,a\ng,10A>B\nh,10AB\n", "--dialect calmr"),
        (b"group,a\n\x81\x8d,8A+\n", "Save it again as UTF-8"),
        ("group,a\ng,8A+\n".encode("utf-16-le"), "Save it again as UTF-8"),
        ("group,g,h\nlight,8A+,8B+\nboth,8AX+,8AX+\nlast,X?,X?\n", "groups or phases"),
        ("Phase,g,h\nPhase 1,8A+,8B\nTest,X?,X?\n", "column 3: row 'Phase 1'"),
        ("group,a,b\n,8A+,8B+\nh,8A+,8C+\n", "row 2: the group has no name"),
        ("group,Phase 2,Phase 1\ng,8AX+,8A+\n", "'Phase 2' stands before 'Phase 1'"),
        ("group,a\ng,8A+\ncontrol,\n", "row 3: this group has no trials"),
        ("Blocking,Control\n8A+,8B+\nX?,X?\n", "first column holds trials"),
        ("", "no table"),
    ],
)
def test_an_ambiguous_table_names_the_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def design(study):
    return {name: str(protocol) for name, protocol in study.groups.items()}


def workbook(folder, rows, merged=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def rewritten(path, folder, replacements):
    """A workbook with its XML changed, as another program would have saved it."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "other.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            for pattern, replacement in replacements.items():
                text = re.sub(pattern, replacement, text)
            new.writestr(name, text)
    return folder / "other.xlsx"


BLOCKING = "Phase 1: 8A+ | Phase 2: 8AX+ | Test: X?"
CONTROL = "Phase 1: 8B+ | Phase 2: 8AX+ | Test: X?"
FRENCH = {"Bloqué": BLOCKING, "Contrôle": CONTROL.replace("8B+", "8B-")}
RIGHT = {
    "merged.xlsx": {"blocking": BLOCKING, "control": CONTROL},
    "merged-heading.xlsx": {"blocking": BLOCKING, "control": CONTROL},
    "transposed.csv": {"Blocking": BLOCKING, "Control": CONTROL},
    "windows-1252.csv": FRENCH,
    "utf-16.txt": FRENCH,
}


@pytest.mark.parametrize("name", RIGHT)
def test_tables_as_spreadsheets_save_them(name):
    assert design(cuelab.load(CASES / name)) == RIGHT[name]


def test_days_as_headings():
    study = cuelab.load(CASES / "days-as-headings.csv")
    assert design(study)["control"] == "Days 1-4: 8B+ | Days 5-8: 8AX+ | Test: X?"
    assert study.subjects == {"blocking": 16, "control": 14}


@pytest.mark.parametrize("corner", ["Group", "Treatment", ""])
@pytest.mark.parametrize("heading", ["Days 1–4", "Sessions 1 - 12", "Phase-1", "Training (1-4)"])
def test_a_range_in_a_heading_is_no_trial(corner, heading, tmp_path):
    study = load(tmp_path, f"{corner},{heading},Test\ng,8A+,A?\n")
    assert design(study) == {"g": f"{heading}: 8A+ | Test: A?"}


@pytest.mark.parametrize(
    "heading", ["Sample size", "N per group", "No. of rats", "Number of participants", "n (rats)"]
)
def test_headings_for_sizes(heading, tmp_path):
    assert load(tmp_path, CLEAN.replace(",n,", f",{heading},")) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "Group,Training,Test\nExtinction,8A+,A?\nTest,8B+,A?\n",
        "Phase,Training,Test\nDay 1,8A+,A?\nDay 7,8B+,A?\n",
        "Group,a,b\nStage 1 lesion,8A+,8B+\nsham,8A+,8B+\n",
        "Phase,1,2\npaired,8A+,A?\nnaive,,A?\n",
    ],
)
def test_groups_that_sound_like_phases_stay_groups(text, tmp_path):
    names = [line.split(",")[0] for line in text.splitlines()[1:]]
    assert list(load(tmp_path, text).groups) == names


def test_merged_titles_headings_and_tall_rows(tmp_path):
    rows = [
        ["Experiment 1"],
        ["Group", "n", "Training", None, "Extinction", None],
        [None, None, "Day 1", "Day 2", "Day 1", "Day 2"],
        ["g", 9, "8A+", None, "4A-", "2A-"],
        [],
        ["h", None, "8B+", "8C+", None, "3A-"],
    ]
    merged = ["A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "A4:A5", "B4:B6", "C4:D5", "E4:E6"]
    study = cuelab.load(workbook(tmp_path, rows, merged))
    phases = "Training Day 1: {} | Training Day 2: {} | Extinction Day 1: {} | Extinction Day 2: {}"
    assert design(study) == {
        "g": phases.format("8A+", "8A+", "4A-", "2A-"),
        "h": phases.format("8B+", "8C+", "4A-", "3A-"),
    }
    assert study.subjects == {"g": 9, "h": 9}


def test_a_merge_to_the_end_of_the_sheet_stops_with_the_table(tmp_path):
    path = rewritten(CASES / "merged.xlsx", tmp_path, {"C2:C3": "C2:C1048576"})
    assert design(cuelab.load(path)) == RIGHT["merged.xlsx"]


def test_a_formula_needs_its_value(tmp_path):
    with pytest.raises(InputError, match="cell C3 has a formula"):
        cuelab.load(CASES / "formula.xlsx")
    zeros = {r"</f><v ?/>|</f><v></v>": "</f><v>0</v>"}
    with pytest.raises(InputError, match="cell C3 has a formula"):
        read_rows(rewritten(CASES / "formula.xlsx", tmp_path, zeros))
    calculated = rewritten(CASES / "formula.xlsx", tmp_path, zeros | {'fullCalcOnLoad="1"': ""})
    assert read_rows(calculated)[2].cells == ["control", "8B+", "0", "0"]


def test_a_formula_gives_its_saved_value_even_if_that_is_empty(tmp_path):
    saved = {
        r'<c r="C3".*?</c>': '<c r="C3" t="str"><f>C2</f><v>8AX+</v></c>',
        r'<c r="D3".*?</c>': '<c r="D3" t="str"><f>""</f><v></v></c>',
    }
    study = cuelab.load(rewritten(CASES / "formula.xlsx", tmp_path, saved))
    assert design(study)["control"] == "Phase 1: 8B+ | Phase 2: 8AX+"


def test_a_percentage_reads_as_it_is_shown(tmp_path):
    formats = {"A2": "0%", "B2": "0.0%", "C2": "0%", "D2": '0"%"', "E2": r"0\%"}
    path = workbook(tmp_path, [list("abcdef"), [0.07, 0.555, 1, 90, 90, 0.9]], formats=formats)
    assert read_rows(path)[1].cells == ["7%", "55.5%", "100%", "90", "90", "0.9"]


@pytest.mark.parametrize(
    ("comments", "row"),
    [
        (["fine", '"too long', "fine", "fine"], 3),
        (["fine", "fine", "fine", '"too long'], 5),
        (['"too long', "fine", '"dull', "fine"], 2),
        (['"', "fine", '"', "fine"], 2),
        (['"two\nlines"', '"too long', "fine", "fine"], 3),
    ],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_an_open_quotation_mark_swallows_no_rows(comments, row, end, tmp_path):
    lines = [f"{number},90,20,{comment}" for number, comment in enumerate(comments)]
    (tmp_path / "pilot.csv").write_text("\n".join(["subject,A,X,comment", *lines]) + end)
    with pytest.raises(InputError, match=f"row {row}: a quotation mark"):
        read_rows(tmp_path / "pilot.csv")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["8A+", "X?", "8B–", "8×A’+", "é", "größe", "µ", "°"]), max_size=9))
@example(["µ", "8A+", "8A−"])
@example(["对照", "контроль"])
def test_text_reads_the_same_in_each_of_excels_encodings(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        data = ",".join(words).encode(encoding, errors="replace")
        path.write_bytes(data)
        assert read_text(path) == data.decode(encoding)


def test_a_cell_gives_its_phase_a_role_and_outcomes(tmp_path):
    cell = "4A>O3 [2 times, blocks, in context K, pretraining, outcomes O3 / O4]"
    phase = load(tmp_path, f'group,first,second\ng,"{cell}",4B>O4\n').groups["g"].phases[0]
    assert (phase.role, phase.order, phase.outcomes) == ("pretraining", "blocks", ("O3", "O4"))
    assert str(phase) == cell
    with pytest.raises(InputError, match="Did you mean 'pretraining'"):
        load(tmp_path, "group,first\ng,8A+ [pretrainig]\n")


def test_a_studys_data_files_are_beside_it_wherever_it_is_saved(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path)
    text = 'groups = "8A+"\n[data]\nfile = "raw/rats.csv"\nkey = "key.csv"\n'
    study = load(Path("lab"), text, "study.toml")
    folder = (tmp_path / "lab").resolve()
    assert study.data == {"file": str(folder / "raw" / "rats.csv"), "key": str(folder / "key.csv")}
    assert load(tmp_path, cuelab.to_toml(study), "saved.toml").data == study.data
    bundled = load(tmp_path, 'groups = "8A+"\ndata.file = "spicer2021"\n', "study.toml")
    assert bundled.data == {"file": "spicer2021"}
