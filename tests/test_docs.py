"""The manual's commands and code run as they are printed, and so do the examples."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT

import cuelab

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# .ci/run installs and runs pytest, and test_app.py runs the app.
ELSEWHERE = {
    "pip install .",
    'pip install ".[dev]"',
    'pip install ".[app]"',
    'pip install ".[benchmarks]"',
    "pytest -n auto",
    "cuelab app",
}


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, command):
    text, script = page.read_text("utf-8"), ""
    for block in re.finditer(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        language, code = block.groups()
        if language in ("toml", "csv"):  # it is the next file of its kind that the page names
            Path(re.search(rf"\w+\.{language}", text[block.start(2) :])[0]).write_text(
                code, "utf-8"
            )
        elif language == "python":
            script += code
        elif language == "sh":
            for line in re.split(r" && |\n", code.strip()):
                program, *arguments = shlex.split(line)
                if program == "python":  # a benchmark, of which one part is enough
                    part = {"benchmarks/targets.py": "growth", "benchmarks/features.py": "noisy-OR"}
                    assert python(ROOT / arguments[0], part[arguments[0]]).count("\n|") > 1
                elif line not in ELSEWHERE:
                    assert program == "cuelab"
                    status, _, err = command(*arguments)
                    assert status == 0, (line, err)
        elif language == "powershell":  # the same commands as a block that has been run
            assert "&&" not in code
            assert f"```sh\n{code.replace(' ; ', ' && ')}```" in text
        else:
            assert language == "text"
    if script:
        Path("page.py").write_text(script, "utf-8")
        python("page.py")
    if page.name == "replication.md":
        claims = pd.read_csv("replication/claims.csv")
        assert len(list(Path("replication").glob("*.png"))) == 17
        for row in claims.itertuples():
            assert re.search(rf"{re.escape(row.claim)} \|.*\| \**{row.verdict}\**[. ]", text), (
                row.claim
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([^)"#]*)#?([^)"]*)', page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_says_what_to_type_in_powershell():
    assert "```powershell" in PAGES[0].read_text("utf-8")


def test_the_study_file_page_has_every_key():
    text = (ROOT / "docs" / "study-file.md").read_text("utf-8")
    parts = [
        cuelab.Bayesian,
        cuelab.Mackintosh,
        cuelab.PearceKayeHall,
        cuelab.VanHammeWasserman,
        cuelab.Rating,
        cuelab.Suppression,
        cuelab.Choice,
    ]
    keys = {key for part in parts for key in part.fields()} | set(cuelab.Study.__annotations__)
    assert {key for key in keys if not re.search(rf"`\[?{key}\]?`", text)} == set()


@pytest.mark.parametrize(
    "example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "contrast" in python(example)


def test_the_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", ())
        for kind in out.get("data", ())
    ]
    assert shown.count("image/png") == 2
    assert "Extinction took" in notebook.cells[-1].outputs[0].text
