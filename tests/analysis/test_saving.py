"""Finished work is never lost, and what is saved reads back as it was."""

import errno
import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuelab
from cuelab.analysis.cohort import run as cohort_run
from cuelab.analysis.output import csv_writer, folder, saving
from cuelab.analysis.plots import style

QUICK = ["--set", "learner.kind=rescorla-wagner", "--subjects", "3", "--out", "out"]
SWEEP = ["sweep", "forward-blocking", "--vary", "learner.alpha=0.1:0.4:3", *QUICK]
STUDY = cuelab.load("forward-blocking", {"learner.kind": "rescorla-wagner", "task.noise_sd": 5})
GRID = {"learner.alpha": [0.1, 0.2]}
FULL = OSError(errno.ENOSPC, "No space left on device")


def contents(path="out"):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()}


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("module", "name", "error"), [(folder, "write_csv", FULL), (style, "render", KeyboardInterrupt)]
)
def test_a_failed_save_keeps_the_work_and_prints_the_summary(
    command, monkeypatch, module, name, error
):
    with monkeypatch.context() as patch:
        patch.setattr(module, name, raising(error))
        failed = command(*SWEEP)
    assert failed.status != 0
    assert "Seed" in failed.out
    assert list(contents()) == [".cuelab-sweep-unfinished.jsonl"]

    monkeypatch.setattr("cuelab.analysis.jobs.local.LocalWorkers.submit", raising(KeyError))
    again = command(*SWEEP)
    assert again.out.startswith(failed.out)
    assert set(contents()) == {".cuelab.json", "sweep.csv", "sweep.txt", "sweep.png"}


def test_a_run_prints_its_summary_on_a_full_disk(command, monkeypatch):
    monkeypatch.setattr(folder, "write_csv", raising(FULL))
    status, out, err = command("run", "2A+", *QUICK)
    assert (status, "Seed" in out, "No space left" in err) == (2, True, True)


def test_a_disk_that_fills_during_a_job_keeps_what_was_done(tmp_path, monkeypatch):
    def fill(done, total):
        if done == 1:
            monkeypatch.setattr(Path, "open", raising(FULL))

    with pytest.raises(cuelab.InputError, match="No space left"):
        cuelab.sweep(STUDY, GRID, checkpoint=tmp_path, progress=fill)
    monkeypatch.undo()
    reports = []
    cuelab.sweep(STUDY, GRID, checkpoint=tmp_path, progress=lambda done, _: reports.append(done))
    assert reports[0] == 1


def test_work_that_was_finished_but_not_saved_gives_way_to_another_job(tmp_path):
    cuelab.sweep(STUDY, GRID, rng=1, checkpoint=tmp_path)
    assert len(contents(tmp_path)) == 1
    second = cuelab.sweep(STUDY, GRID, rng=2, checkpoint=tmp_path)
    pd.testing.assert_frame_equal(second.table, cuelab.sweep(STUDY, GRID, rng=2).table)


def test_a_second_job_in_a_folder_is_refused(tmp_path):
    refusals = []

    def start_another(done, total):
        if done == 0:
            with ThreadPoolExecutor(1) as elsewhere:
                other = elsewhere.submit(cuelab.sweep, STUDY, GRID, rng=2, checkpoint=tmp_path)
            refusals.append(other.exception())

    cuelab.sweep(STUDY, GRID, rng=1, checkpoint=tmp_path, progress=start_another)
    assert "another cuelab job is using" in str(refusals[0])


@pytest.mark.parametrize("saved_by_the_first_release", [False, True])
def test_a_run_leaves_a_fits_study_alone(command, saved_by_the_first_release):
    cuelab.fit(STUDY, cuelab.simulate(STUDY, rng=1).responses, bootstrap=0, rng=1).save("out")
    if saved_by_the_first_release:
        manifest = json.loads(Path("out/.cuelab.json").read_text())
        del manifest["written by"]
        Path("out/.cuelab.json").write_text(json.dumps(manifest))
    before = contents()
    status, _, err = command("run", "2A+", *QUICK)
    assert (status, contents()) == (2, before)
    assert "results of `fit`" in err


@pytest.mark.parametrize("failing_move", range(6))
def test_a_file_that_cannot_be_moved_leaves_the_folder_as_it_was(
    tmp_path, monkeypatch, failing_move
):
    """Windows will not move or replace a table while Excel has it open."""
    out = folder.Folder(tmp_path)
    out.write("run", {"a.csv": "old", "b.csv": "old"})
    moves, replace = iter(range(99)), Path.replace

    def move(source, target):
        if next(moves) == failing_move:
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(cuelab.InputError, match="Close any of its files"):
        out.write("run", {"c.csv": "new", "a.csv": "new", "b.csv": "new"})
    left = contents(tmp_path)
    del left[".cuelab.json"]
    assert left == {"a.csv": b"old", "b.csv": b"old"}
    assert out.write("run", {"a.csv": "new"}) == ["a.csv"]


KILLED_WHILE_SAVING = """
import os, sys
from cuelab.analysis.output import folder
from cuelab.cli import main

def write_csv(table, path):
    path.write_text("half a table")
    os.kill(os.getpid(), {})

folder.write_csv = write_csv
main()
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_run_leaves_nothing_for_long(command, name):
    script = KILLED_WHILE_SAVING.format(int(getattr(signal, name)))
    done = subprocess.run([sys.executable, "-c", script, "run", "2A+", *QUICK], check=False)
    assert done.returncode != 0
    assert Path("out").exists() == (name == "SIGKILL")
    assert command("run", "2A+", *QUICK).status == 0
    assert [name for name in contents() if name.startswith(".")] == [".cuelab.json"]


CACHED = """
from cuelab.learners.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_an_emptied_cache_file_is_rebuilt(tmp_path):
    (tmp_path / "cached.py").write_text(CACHED)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        return subprocess.check_output([sys.executable, "cached.py"], cwd=tmp_path, env=settings)

    run()
    for pattern in ("*.nbi", "*.nbc"):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(b"")
        assert run().split() == [b"42", b"0"]
    assert run().split() == [b"42", b"1"]


def test_a_summary_prints_under_a_windows_code_page(tmp_path, monkeypatch):
    study = cuelab.Study({"Ω": "2A+", "b": "A+", "c": "A-"}, learner="null", task={"noise_sd": 5})
    result = cuelab.simulate(cuelab.load(study, {"contrasts": ["A by group"]}), rng=1)
    with (tmp_path / "log").open("w", encoding="cp1252") as log, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", log)
        print(result.summary(), result)
    assert "-----" in (tmp_path / "log").read_text("cp1252")
    assert "Ω" in result.summary().text()


def test_no_name_reads_back_as_missing(tmp_path):
    names = sorted(pd._libs.parsers.STR_NA_VALUES - {""})
    csv_writer.write_csv(pd.DataFrame({"learner": names, "n": 1}), tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv")["learner"]
    assert "null" in names
    assert read.map(csv_writer.as_typed).tolist() == names


ROW = st.tuples(
    st.text('aé,"\n 字', min_size=1),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(),
    st.floats(),
    st.booleans(),
    st.floats(width=32),
    st.sampled_from(["x", None]),
)


@given(rows=st.lists(ROW, min_size=1, max_size=12))
def test_a_table_reads_back_exactly(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=list("abcdefg")).astype({"f": np.float32, "g": "category"})
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_writer, "ROWS_AT_ONCE", 5)
        patch.setattr(csv_writer, "MOST_PAIRS", 9)
        csv_writer.write_csv(table, path)
    read = pd.read_csv(path, float_precision="round_trip", dtype=table.dtypes.to_dict())
    pd.testing.assert_frame_equal(read, table, check_exact=True)


def titled(title):
    figure = style.new_figure(2, 1)
    figure.suptitle(title)
    return figure


def test_a_letter_is_borrowed_from_another_font(caplog):
    figure = titled("\N{CIRCLED LATIN CAPITAL LETTER A}")  # Matplotlib ships it in STIX
    style.render(figure, "png")
    assert len(figure.texts[0].get_fontfamily()) == 2
    assert "boxes" not in caplog.text


def test_a_letter_that_no_font_has_is_named(caplog):
    with caplog.at_level(logging.WARNING, "cuelab"):
        style.render(titled("\U0010fffd"), "png")
    assert "\U0010fffd, so PNG and PDF figures show boxes" in caplog.text


@pytest.mark.parametrize("learner", ["bayesian", "mackintosh", "heidi"])
@pytest.mark.parametrize("piece", [7, 150])  # part of a subject, and several subjects
def test_a_long_table_is_written_in_pieces_and_only_on_request(
    learner, piece, tmp_path, monkeypatch
):
    design = "3A+ / 3B- / A? [until 80%, at most 3 blocks] | 2AX+ / X? | B?"
    study = cuelab.Study({"a": design, "b": "2A+ | A?"}, learner=learner, subjects=5)
    tables = ["trials", "weights", "state"]
    names = cuelab.simulate(study, rng=1).save(tmp_path / "whole", tables=tables)

    monkeypatch.setattr(cohort_run, "SMALL", 0)
    monkeypatch.setattr(cohort_run, "PIECE", piece)
    monkeypatch.setattr(saving, "MOST_UNASKED_ROWS", 10)
    result = cuelab.simulate(study, rng=1)
    result.save(tmp_path / "pieces", tables=tables)
    for name in (name for name in names if name.endswith(".csv")):
        whole, pieces = (pd.read_csv(tmp_path / way / name) for way in ("whole", "pieces"))
        pd.testing.assert_frame_equal(whole, pieces, rtol=1e-6)

    assert not {"trials.csv", "weights.csv"} & set(result.save(tmp_path / "usual"))
    assert "weights.csv would have" in " ".join(saving.left_out(result, None))
