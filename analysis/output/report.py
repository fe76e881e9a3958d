"""A run as one self-contained page."""

import base64
import html
from collections.abc import Mapping, Sequence

from cuelab.analysis.cohort.run import Run
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Heading
from cuelab.analysis.statistics.factorial import Factorial
from cuelab.protocols.errors import listing

STYLE = """
.cuelab { overflow-x: auto }
.cuelab h3 { font-size: 1.15rem; margin: 1.6rem 0 .5rem }
.cuelab p { margin: .4rem 0 }
.cuelab table { border-collapse: collapse; margin: .5rem 0; font-variant-numeric: tabular-nums }
.cuelab th { border-bottom: 1px solid #444 }
.cuelab th, .cuelab td { padding: .2rem 1.1rem .2rem 0; vertical-align: top }
.cuelab tr:last-child td { border-bottom: 1px solid #ccc }
"""
_PAGE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
body > .cuelab:first-child h3:first-child { font-size: 1.7rem }
img { display: block; max-width: 100%; max-height: 34rem; margin: 1.2rem 0 }
"""


def image(png: bytes, description: str) -> str:
    """An image tag that holds `png` itself."""
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img alt="{html.escape(description)}" src="{source}">'


def methods(result: Run) -> str:
    """A paragraph for a researcher to adapt."""
    study, learner = result.study, result.study.learner
    sizes = listing(f"{name}: n = {size}" for name, size in study.subjects.items())
    source = f", after {learner.source}" if learner.source else ""
    sentences = [
        f"We simulated {sum(study.subjects.values())} {study.species} subjects ({sizes})",
        f"with cuelab {result.version} (seed {result.seed}).",
        f"Trial order within a phase was {study.order}, unless the design table says otherwise.",
        f"Each subject was a {learner.described}{source},",
        f"with {summary.settings(learner.main_settings())}.",
    ]
    sentences += summary.procedure(study)
    if len(learner.candidates) > 1 and study.evidence_phases:
        sentences.append(f"Evidence between the rules came from {listing(study.evidence_phases)}.")
    if study.spread:
        sentences.append(f"Subjects differed in {listing(study.spread)}.")
    return " ".join([*sentences, f"Predictions were measured as {study.suited_task.described}."])


def page(result: Run, figures: Mapping[str, bytes], analyses: Sequence[Factorial] = ()) -> str:
    """The report on `result`, as HTML. `figures` has each PNG under its description."""
    study = result.study
    images = "".join(image(png, description) for description, png in figures.items())
    before = Document(*summary.design(study), Heading("Figures"))
    after = Document(
        *summary.results(result, analyses),
        *summary.parameters(study),
        Heading("Methods"),
        methods(result),
    )
    return whole_page(study.name, before._repr_html_() + images + after._repr_html_())


def whole_page(title: str, body: str) -> str:
    """A page with our styles. `title` is text, and `body` is HTML."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{html.escape(title)}</title><style>{STYLE}{_PAGE}</style></head>"
        f"<body>{body}</body></html>\n"
    )
