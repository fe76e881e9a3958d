import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cuelab
from cuelab.analysis.output import folder

TABLES = ("responses", "trials", "weights", "models")


def contents(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()}


def test_a_run_writes_its_files_and_they_rerun_to_the_same_numbers(command):
    first = command(
        "run", "beckers2006-exp1", "--subjects", 3, "--set", "task.baseline=20", "--out", "a"
    )
    assert first.status == 0
    assert command("run", "a/study.toml", "--out", "b").status == 0
    assert {"figure.png", "report.html", "study.toml", *(f"{name}.csv" for name in TABLES)} <= set(
        contents("a")
    )
    assert contents("a") == contents("b")
    result = cuelab.simulate("a/study.toml")
    for name in TABLES:
        saved = pd.read_csv(f"a/{name}.csv", float_precision="round_trip")
        assert saved.to_dict("list") == getattr(result, name).to_dict("list")
    assert "http" not in Path("a/report.html").read_text("utf-8").split("base64")[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["beckers2005-exp9"], "Did you mean"),
        (["missing.toml"], "cannot read"),
        (["8A+ | 8AX"], "phase 2: the outcome is missing"),
        (["8A=100"], "outcome_unit=100"),
        (["8A+", "--subjects", "0"], "subjects must be at least 1"),
        (["8A+", "--subjects", "99999999999"], "limit"),
        (["8A+", "--seed", "-1"], "seed"),
        (["8A+", "--threads", "0"], "threads"),
        (["8A+", "--format", "bmp"], "figure format"),
        (["8A+", "--set", "learner.partcles=5"], "Did you mean 'particles'"),
        (["8A+", "--set", "particles=5"], "learner.particles"),
        (["8A+", "--set", "learner.particles"], "key=value"),
        (["8A+", "--set", "learner.particles=2.5"], "whole number"),
        (["8A+", "--set", "learner.particles=1e12"], "limit"),
        (["8A+", "--set", "learner.drift_sd=nan"], "drift_sd must be a number"),
        (["8A+", "--set", "learner.drift_sd=inf"], "limit"),
        (["8A+", "--set", "learner.hidden_sd=-1"], "hidden_sd must be at least 0"),
        (["8A+", "--set", "learner.drift_sd.Q=1"], "unknown cue 'Q'"),
        (["8A+", "--set", "learner.evidence=first"], "unknown phase"),
        (["8A+", "--set", "learner.rules=max,noisy-or"], "cannot be candidates together"),
        (["8A++", "--set", "learner.rules=noisy-or"], "continuous rule"),
        (["8A+", "--set", "learner.prior=uniform"], "needs bounds"),
        (["8A+", "--set", "learner.rule_prior=[1,2,3]"], "each of the 2 rules"),
        (["8A+", "--set", "task.scale=[5,5]"], "low to high"),
        (["8A+", "--set", "spread.learner.slots=1"], "unknown numeric parameter"),
        (["highlighting", "--set", "learner.inference=kalman"], 'Use "particles" or "grid"'),
        (["8ABCD+", "--set", "learner.inference=grid"], 'Use inference = "particles"'),
        (["renewal", "--set", "task.noise_sd=20"], "runs only from 0 to 1"),
        (["A>E1 / B+"], "name this one too"),
        (["9000A+", "--subjects", "1000000", "--set", "learner.particles=1000000"], "limit"),
        (["beckers2005-exp2", "--subjects=100000", "--tables=weights", "--out=big"], "--tables"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(command, arguments, words):
    status, out, err = command("run", *arguments)
    assert (status, out, err.count("Error")) == (2, "", 1)
    assert words in err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("subjects = 5", "needs groups"),
        ('subjets = 5\n[groups.a]\np = "A+"', "Did you mean 'subjects'"),
        ("[groups.a]\np = A+", "line 2"),
        ("[groups.a]\np = 8", "groups.a: p:"),
        ('[groups.a]\np = { trials = "A+", repeats = 2 }', "Did you mean 'repeat'"),
        ('subjects = { b = 3 }\n[groups.a]\np = "A+"', "unknown group 'b'"),
        ('subjects = true\n[groups.a]\np = "A+"', "whole number"),
        ('learner = 3\n[groups.a]\np = "A+"', "unknown learner"),
        ('format = 2\n[groups.a]\np = "A+"', "newer cuelab"),
        ('[groups.a]\np = "A+"\n[groups.b]\np = "a+"', "both A and a"),
    ],
)
def test_a_bad_study_file_is_named(command, text, words):
    Path("s.toml").write_text(text)
    status, _, err = command("run", "s.toml")
    assert status == 2
    assert err.startswith("Error: s.toml: ")
    assert words in err


def test_out_never_overwrites_what_it_did_not_write(command):
    assert command("run", "2A+", "--out", "out", "--format", "pdf").status == 0
    Path("out/notes.txt").write_text("mine")
    assert command("run", "2B+", "--out", "out").status == 0
    assert "figure.pdf" not in contents("out")  # it showed the earlier run
    Path("out/study.toml").write_text("edited")
    before = contents("out")
    status, _, err = command("run", "2C+", "--out", "out")
    assert (status, contents("out"), before["notes.txt"]) == (2, before, b"mine")
    assert "study.toml" in err
    assert command("run", "2C+", "--out", "out/notes.txt").status == 2


def test_an_interrupted_run_leaves_the_folder_as_it_was(command, monkeypatch):
    command("run", "2A+", "--out", "out")
    before, write = contents("out"), folder.write_csv

    def interrupted(table, path):
        write(table, path)
        if path.name == "weights.csv":
            raise KeyboardInterrupt

    monkeypatch.setattr(folder, "write_csv", interrupted)
    assert command("run", "2B+", "--out", "out").status != 0
    assert contents("out") == before


@pytest.mark.parametrize(
    "words", ["run", "show", "compare", "fit spicer2021", "power", "sweep", "recover", "design"]
)
def test_every_command_with_a_study_takes_particles(command, words):
    name, *data = words.split()
    status, _, err = command(name, "spicer2021", *data, "--particles", 0)
    assert status == 2
    assert "particles must be at least 1" in err


def test_particles_is_the_learners_count(command):
    assert "particles = 37" in command("show", "8A+", "--particles", 37, "--toml").out
    assert (
        "disagree" in command("show", "8A+", "--particles", 3, "--set", "learner.particles=4").err
    )


def test_list_and_show(command):
    assert "beckers2005-exp3-release" in command("list").out
    assert "4C+ / 4D+ / 4CD+" in command("show", "beckers2006-exp1").out
    Path("mine.toml").write_text(command("show", "renewal", "--toml").out, "utf-8")
    assert cuelab.load("mine.toml") == cuelab.load("renewal")


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import cuelab.cli", "numpy"),
        ("import cuelab; cuelab.simulate(cuelab.Study('A+', learner='null'))", "numba"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent, tmp_path):
    check = f"{code}; import sys; print('{absent}' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=tmp_path).strip() == b"False"
