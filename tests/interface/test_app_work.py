"""What the app keeps and runs, without a browser."""

import re
import threading
import time

import attrs
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

import cuelab
from cuelab.app.layout import PAGES
from cuelab.app.pages.module import plan_of
from cuelab.app.panels.controls import Controls
from cuelab.app.work import sources
from cuelab.app.work.advice import for_the_page
from cuelab.app.work.form import Form
from cuelab.app.work.mistakes import check
from cuelab.app.work.sheet import Sheet
from cuelab.app.work.views import View
from cuelab.app.work.worker import Worker
from cuelab.app.work.workspace import Shelf
from cuelab.environments.threads import stop_if_cancelled
from cuelab.protocols import library

PAGE = {page.name: page for page in PAGES}
EVERYTHING = """
name = "Everything"
description = "All that a file can say."
citation = "Unpublished"
species = "rat"
order = "blocks"
seed = 7
contrasts = ["X by a - b", "A - X"]
subjects = { a = 5, b = 6 }
learner = { alpha = { default = 0.2, tone = 0.4 }, kind = "rescorla-wagner", configural = true }
task = { kind = "rating", scale = [1, 9], noise_sd = 0.5, bias_sd = 0.1 }
timing = { cue = { default = 8, A = 4 }, iti = 60 }
counterbalance = { A = ["tone", "click"], X = ["click", "tone"] }
factors = { drug = { saline = ["a"], muscimol = ["b"] } }
treatments = { b = { learner.beta = 0.1 } }
figure = { title = "Mine" }
fit = { parameters = ["learner.beta"], estimates = [0.5], draws = [[0.4], [0.6]] }
data = { file = "ratings.csv", key = "key.csv", where = ["phase!=practice"] }
[spread]
learner.beta = { distribution = "uniform", low = 0.1, high = 0.5 }
learner.alpha = 0.05
[groups.a]
first = { trials = "4A+", sessions = 2, context = "K", trace = 5, role = "pretraining" }
test = { trials = "A? / X?", delay = 14 }
[groups.b]
second = { trials = "2AX+ / 2B-", until = 0.9, most = 3 }
test = "A? / X?"
"""


def form_of(*rows, **boxes):
    return Form(Sheet(rows), sources.blank().boxes | boxes)


def run(workspace, name):
    plan = plan_of(PAGE[name], workspace)
    assert plan.work, plan
    return plan.work(lambda done, total: None)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("name", library.names())
def test_a_library_design_survives_the_form_and_its_link(name):
    study = cuelab.load(name)
    form = sources.of_link(sources.link_of(sources.of_library(name)))
    assert form.study() == attrs.evolve(study, seed=study.seed or 1)
    assert not check(form).marks


def test_everything_in_a_file_survives(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(EVERYTHING)
    study = sources.of_file(path).study()
    assert study.data == {"file": "ratings.csv", "key": "key.csv", "where": ["phase!=practice"]}
    assert attrs.evolve(study, data={}) == attrs.evolve(cuelab.load(path), data={})


def test_a_learners_inner_parts_and_tables_survive():
    settings = {
        "learner.rules": [{"kind": "noisy-max", "name": "soft"}, "linear-sum"],
        "learner.policy": "average",
        "learner.rule_prior": {"soft": 3.0},
        "learner.evidence": ["elemental"],
        "learner.bounds": {"A": [0, 1]},
        "learner.drift_sd.X": 0.05,
        "seed": 3,
    }
    study = cuelab.load("forward-blocking", settings)
    assert sources.of_study(study).study() == study


@pytest.mark.parametrize("kind", cuelab.Learner.known())
def test_every_parameter_of_every_learner_has_a_control(kind):
    form = sources.blank().typed("learner", kind)
    html = str(Controls(form, check(form)).all())
    learner = form.study().learner
    assert learner == cuelab.Learner.read(kind).for_species("human")
    for parameter, _ in learner.parameters():
        assert f"/{parameter.path}&quot;]" in html or parameter.limits.low == parameter.limits.high


def test_a_class_of_ones_own_just_appears_and_its_faults_lock_nobody_out():
    @attrs.frozen(kw_only=True)
    class Stubborn(cuelab.Learner.named("rescorla-wagner")):
        kind = "stubborn"
        grudge: float = cuelab.number(0.5, 0, 1, about="How long it sulks.")

        def check_design(self, protocols):
            return 1 / self.grudge

    form = sources.blank().typed("learner", "stubborn").typed("learner/stubborn/grudge", "0.9")
    assert "How long it sulks." in str(Controls(form, check(form)).all())
    assert form.study().learner == Stubborn(grudge=0.9)
    assert "ZeroDivisionError" in check(form.typed("learner/stubborn/grudge", "0")).problem
    Stubborn.__abstractmethods__ = frozenset({"belief"})  # so that no other test meets it


def test_switching_learner_or_species_keeps_what_was_tuned():
    form = sources.of_library("forward-blocking")
    form = form.typed("learner/bayesian/prior_sd", "0.5").typed("task/rating/noise_sd", "12")
    form = form.typed("spread/learner.prior_sd", "0.1")
    tuned = form.study()
    assert tuned.learner.particles is None  # nobody asked for a count

    other = form.typed("learner", "mackintosh").typed("species", "rat")
    assert other.study().task == tuned.task
    assert other.study().spread == {}
    rat = other.typed("learner", "bayesian")
    assert rat.study().learner == cuelab.Bayesian(prior_sd=0.5).for_species("rat")
    assert rat.typed("species", "human").study() == tuned


def test_phases_may_have_any_name_and_a_dash_skips_one():
    form = form_of(
        ["group", "n", "Day 1-4", "notes", "n"],
        ["a", "4", "8A+", "8AX+", "X?"],
        ["b", "4", "-", "8AX+", "X?"],
    )
    checked = check(form)
    assert not checked.marks
    assert checked.study.phases == ("Day 1-4", "notes", "n")
    assert str(checked.study.groups["b"]) == "notes: 8AX+ | n: X?"


@pytest.mark.parametrize(
    ("cell", "text", "marked"),
    [
        ((2, 3), "8BX", {(2, 3)}),
        ((2, 3), "8a+", {(1, 2), (2, 3)}),  # A and a
        ((2, 3), "8BX>(food)", {(2, 2), (2, 3)}),  # one outcome is named and the others are not
        ((2, 3), "8BX=40", {(2, 3)}),
        ((2, 0), "a", {(1, 0), (2, 0)}),
        ((0, 3), "first", {(0, 2), (0, 3)}),
        ((1, 1), "0", {(1, 1)}),
    ],
)
def test_a_mistake_marks_its_cells(cell, text, marked):
    form = form_of(
        ["group", "n", "first", "second", "test"],
        ["a", "4", "8A-", "-", "X?"],
        ["b", "4", "8B+", "8BX+", "X?"],
    )
    checked = check(Form(form.sheet.typed(*cell, text), form.boxes))
    assert checked.study is None
    assert set(checked.marks) == marked


@pytest.mark.parametrize(
    ("box", "text"),
    [
        ("learner/bayesian/prior_sd", "-1"),
        ("learner/bayesian/prior_sd", "0,5"),
        ("learner/bayesian/prior_sd.Q", "1"),
        ("task/rating/noise_sd", "500"),
        ("spread/learner.drift_sd", "wide"),
        ("seed", ""),
        ("others", "[timing"),
        ("others", "species = 'rat'"),
    ],
)
def test_a_mistake_marks_its_box(box, text):
    checked = check(sources.blank().typed("learner/bayesian/drift_sd", "0.2").typed(box, text))
    assert checked.study is None
    assert set(checked.marks) == {box}


def test_a_contrast_that_does_not_suit_stops_nothing_and_is_not_lost():
    form = sources.of_library("forward-blocking").typed("contrasts", "Q - X\nK - X")
    checked = check(form)
    assert checked.study.contrasts == ("K - X",)
    assert "Q" in checked.marks["contrasts"]
    assert form.study().contrasts == ("Q - X", "K - X")


@given(
    st.sampled_from([(0, 2), (1, 0), (1, 1), (1, 2)]), st.text("8AaX+-?/>()[]=*. ,{}", max_size=9)
)
def test_whatever_is_typed_gives_a_study_or_a_message(cell, text):
    form = sources.blank()
    checked = check(Form(form.sheet.typed(*cell, text), form.boxes))
    assert (checked.study is None) == bool(checked.marks or checked.problem)


@pytest.mark.parametrize(
    ("name", "text", "cell", "typed"),
    [
        ("a.csv", "group,first,test\na,8A+,A?\nb,8A,A?\n", (2, 2), "8A"),
        ("a.toml", 'groups = "first: 8A | test: A?"', (1, 2), "8A"),
        (
            "a.toml",
            EVERYTHING.replace('"4A+"', '"4A"'),
            (1, 2),
            "4A [2 sessions, in context K, pretraining, trace 5 s]",
        ),
    ],
)
def test_a_file_with_a_typo_opens_with_that_cell_marked(tmp_path, name, text, cell, typed):
    path = tmp_path / name
    path.write_text(text)
    form = sources.of_file(path)
    assert set(check(form).marks) == {cell}
    assert form.sheet.rows[cell[0]][cell[1]] == typed

    mended = Form(form.sheet.typed(*cell, typed.replace("A", "A+", 1)), form.boxes)
    path.write_text(re.sub(r"([48]A)(?=[ ,\"])", r"\1+", text))
    loaded = cuelab.load(path)
    assert mended.study() == attrs.evolve(loaded, seed=loaded.seed or 1, data=mended.study().data)


@pytest.mark.parametrize("text", ["groups = 3", "groups = [", 'lerner = 1\ngroups = "8A"', ""])
def test_a_file_with_another_fault_is_refused_in_the_librarys_words(tmp_path, text):
    path = tmp_path / "a.toml"
    path.write_text(text)
    with pytest.raises(cuelab.InputError) as ours:
        sources.of_file(path)
    with pytest.raises(cuelab.InputError, match=re.escape(str(ours.value))):
        cuelab.load(path)


@pytest.mark.parametrize("cut", [0, 10, -5])
def test_a_damaged_link_is_refused(cut):
    with pytest.raises(cuelab.InputError, match="cut short"):
        sources.of_link(sources.link_of(sources.blank())[:cut])


def test_a_block_is_pasted_where_the_caret_is_and_the_table_grows():
    sheet = sources.blank().sheet.pasted(1, 0, [["a", "4A+", "4B+", "A?"], ["b", "4C+", "", "A?"]])
    assert sheet.rows[1:] == (("a", "24", "4A+", "4B+", "A?"), ("b", "24", "4C+", "", "A?"))


def test_a_phases_setting_leaves_its_trials_and_other_settings_alone():
    sheet = Sheet([["group", "n", "p"], ["a", "1", "4 A+, 4B- [cue A 3 s, learner.beta=0.1]"]])
    sheet = sheet.with_setting(1, 2, "cue", 8).with_setting(1, 2, "sessions", 3)
    assert sheet.rows[1][2] == "4 A+, 4B- [3 sessions, cue A 3 s, cue 8 s, learner.beta=0.1]"
    assert sheet.setting(1, 2, "cue") == 8
    assert "sessions" not in sheet.with_setting(1, 2, "sessions", None).rows[1][2]


def test_only_a_change_of_trials_ends_a_published_designs_claim():
    form = sources.of_library("beckers2006-exp1")
    assert sources.with_sheet(form, form.sheet.typed(1, 1, "30")).boxes == form.boxes
    edited = sources.with_sheet(form, form.sheet.typed(1, 3, "2A+")).study()
    assert (edited.name, edited.citation, edited.description) == (
        f"{form['name']} (edited)",
        "",
        "",
    )


def test_a_shelf_brings_back_work_and_its_undo_and_leaves_a_damaged_file_alone(tmp_path):
    work = Shelf(tmp_path).open(None)
    first = work.form
    for text in ("M", "Mi", "Mine"):
        work.change(work.form.typed("name", text), "name")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "work.json").write_text("{")

    again = Shelf(tmp_path).open("../other")
    assert (again.key, again.form["name"]) == (work.key, "Mine")
    again.undo()
    assert again.form == first
    again.redo()
    assert again.form == work.form
    assert (tmp_path / "other" / "work.json").read_text() == "{"


def test_a_folder_that_cannot_be_written_is_reported_and_the_change_stands(tmp_path):
    (tmp_path / "file").touch()
    work = Shelf(tmp_path / "file").open(None)
    with pytest.raises(cuelab.InputError, match="cannot be saved"):
        work.change(work.form.typed("name", "Mine"))
    assert work.form["name"] == "Mine"


def test_a_job_is_cancelled_only_once_it_has_stopped():
    begun, may_look = threading.Event(), threading.Event()

    def work(_):
        begun.set()
        may_look.wait()
        stop_if_cancelled()
        return View.of_words(["finished"])

    worker = Worker()
    worker.start("slow", work)
    assert begun.wait(60)
    worker.cancel()
    state = worker.status.state
    may_look.set()
    assert state == "cancelling"
    wait_for(lambda: worker.status.state == "cancelled")
    assert worker.view is None


def test_the_files_that_a_study_names_are_never_opened(tmp_path):
    private = tmp_path / "private.csv"
    private.write_text("subject,cues,response\nsecret,A,1\n")
    table = f"[data]\nfile = '{private}'\nkey = '{private}'"
    shelf = Shelf(tmp_path / "studies")
    work = shelf.add(sources.blank().typed("others", table))
    work.choose("power", "from", "pilot")
    for name in ("data", "fit", "power"):
        assert plan_of(PAGE[name], work).work is None

    mine = tmp_path / "mine.csv"
    mine.write_text("subject,cues,response\n1,A,80\n2,A,90\n")
    work.take_file("data", mine)
    private.unlink()  # so that to open it would be an error
    view = run(work, "data")
    assert not view.problem
    assert "2 responses from 2 subjects" in view.html


def test_theories_are_compared_as_they_were_tuned(tmp_path):
    form = sources.of_library("forward-blocking").typed("learner/rescorla-wagner/alpha", "0.02")
    html = run(Shelf(tmp_path).add(form), "theories").html
    settings = {"learner.kind": "rescorla-wagner", "learner.alpha": 0.02}
    tuned = cuelab.simulate(cuelab.load("forward-blocking", settings), rng=1)
    assert f">{tuned.means['mean'][0]:.1f}<" in html


@pytest.mark.slow
@pytest.mark.parametrize("kind", cuelab.Learner.known())
def test_every_learner_shows_its_state(tmp_path, kind):
    form = form_of(["group", "n", "first", "test"], ["a", "2", "2AB+", "A?"], learner=kind)
    view = run(Shelf(tmp_path).add(form), "state")
    assert view.description.endswith(view.offers["state"][0])
    assert ("particles" in view.offers["state"]) == (kind == "bayesian")


def test_advice_names_no_option_of_the_command_line():
    options = set()
    for folder in ("protocols", "environments", "analysis/data", "analysis/fitting"):
        for path in (ROOT / folder).rglob("*.py"):
            options |= set(re.findall(r"--[a-z][\w-]+", for_the_page(path.read_text("utf-8"))))
    assert not options
