"""A study and its result, in words and small tables."""

import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import pandas as pd

from cuelab import __version__
from cuelab.analysis.cohort.run import Run
from cuelab.analysis.output.document import Document, Element, Heading, table_of, text_of
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.contrasts import PREDICTED
from cuelab.environments.study import Study
from cuelab.learners.parts import Part
from cuelab.protocols import library
from cuelab.protocols.errors import listing

SLIGHT = 0.05  # of an outcome: a prediction clipped by less is not worth a remark
SIMULATED = "Simulated subjects: these are a model's predictions, and not data."
UNTESTED = (
    "A predicted difference is what the model expects of the average subject. It takes a p value "
    "only once the study says how subjects differ, as task.noise_sd, task.bias_sd or a spread does."
)


def setting(value: object) -> str:
    """A parameter's value as it would be typed."""
    match value:
        case Part():
            return value.title
        case Mapping():
            return f"{{{settings(value)}}}"
        case tuple():
            return f"[{', '.join(map(setting, value))}]"
        case float():
            return f"{value:.4g}"
        case bool():
            return str(value).lower()
    return str(value)


def settings(table: Mapping[str, object]) -> str:
    """Parameters as `name = value`, in one line."""
    return listing((f"{key} = {setting(value)}" for key, value in table.items()), 40)


def title(text: str) -> list[Element]:
    """The top of a summary, which says that it is of a simulation."""
    return [Heading(text), SIMULATED]


def provenance(seed: int) -> str:
    """The last line of a summary: what is needed to get the same numbers again."""
    return f"Seed {seed}, cuelab {__version__}."


def merged_remarks(remarks: Mapping[str, Sequence[str]]) -> list[str]:
    """The remarks on several named runs, each once. One that is not true of all names its runs."""
    runs: dict[str, list[str]] = {}
    for name, texts in remarks.items():
        for text in texts:
            runs.setdefault(text, []).append(name)
    merged = []
    for text, names in runs.items():
        if len(names) == len(remarks):
            merged.append(text)
        else:
            merged.append(f"With {'; '.join(names)}: {text}")
    return merged


@cache
def _published_findings() -> set[str]:
    """The descriptions of the library's entries that have a published direction."""
    findings = set()
    for name in library.names():
        entry = tomllib.loads(library.path(name).read_text("utf-8"))
        if entry.get("contrasts"):
            findings.add(" ".join(entry["description"].split()))
    return findings


def design(study: Study) -> list[Element]:
    """The design as it was read."""
    subjects = f"Simulated {study.species} subjects, {study.order} order"
    elements: list[Element] = [Heading(study.name), f"{subjects}, {study.learner.described}."]
    if study.description and study.description in _published_findings():
        elements.append(f"Published finding, which the model may not show: {study.description}")
    elif study.description:
        elements.append(study.description)
    if study.citation:
        elements.append(study.citation)
    return [*elements, "", study.table()]


def parameters(study: Study) -> list[Element]:
    """Every setting of the learner, the task and the spreads."""
    elements: list[Element] = [
        Heading("Parameters"),
        f"learner: {settings(study.learner.settings())}",
        f"task: {settings(study.task.settings())}",
    ]
    for path, spread in study.spread.items():
        elements.append(f"spread of {path}: {settings(spread.settings())}")
    return elements


def describe(study: Study) -> Document:
    """A study before it is run: its design, evidence phases, parameters and contrasts."""
    elements = [*design(study), *diagnostics.design_remarks(study), *parameters(study)]
    if study.contrasts:
        elements += [Heading("Contrasts"), *study.contrasts]
    return Document(*elements)


def _responses(result: Run) -> list[Element]:
    means, task = result.means, result.study.suited_task
    constant = [name for name in ("phase", "outcome") if means[name].nunique() == 1]
    elements: list[Element] = [
        Heading(f"Mean {task.measure}, and the prediction behind it"),
        table_of(means.drop(columns=[*constant, "n"])),
    ]
    low, high = task.unclipped
    prediction = means["prediction"] / result.study.learner.outcome_unit
    if not prediction.between(low - SLIGHT, high + SLIGHT).all():
        elements.append(
            f"Some predictions lie past an end of the scale, so their {task.measure} is clipped."
        )
    return elements


def _rules(result: Run) -> list[Element]:
    if len(result.study.learner.candidates) == 1:
        return []
    table = result.rule_shares.map("{:.0%}".format).reset_index()
    if result.study.evidence_phases:
        for _, factors in result.bayes_factors.groupby("rule", sort=False):
            pair = f"{factors['rule'].iloc[0]} : {factors['against'].iloc[0]}"
            words = zip(factors["log_bayes_factor"], factors["strength"], strict=True)
            table[f"log Bayes factor, {pair}"] = [f"{log:z.2f} ({word})" for log, word in words]
    elements: list[Element] = [Heading("Share of subjects on each rule"), table_of(table)]
    for group in result.groups:
        largest_share = group.by_rule("share")[:, -1].max(axis=1)
        if largest_share.min() < 1:
            elements.append("Subjects averaged over the rules, so the shares are mean weights.")
            break
    return elements


def _statistics(row: Mapping[Any, Any]) -> dict[str, str | float]:
    """A row of the contrasts table, as a paper would give it."""
    shown = {key: row[key] for key in ("learner", "contrast", "groups", "estimate") if key in row}
    if math.isnan(row["p"]):
        return shown | {"test": "needs subjects whose scores differ"}
    df = f"{row['df']:.1f}".removesuffix(".0")
    if row["test"] == "ANOVA F":
        df = f"{row['groups_compared'] - 1}, {df}"
    else:
        shown["95% interval"] = f"{text_of(row['low'])} to {text_of(row['high'])}"
    shown["effect"] = f"{row['effect_measure']} {row['effect_size']:z.2f}"
    shown["test"] = f"{row['test']}({df}) = {row['statistic']:z.2f}"
    shown["p"] = "<0.001" if row["p"] < 0.001 else row["p"]
    return shown


def sources(variability: Iterable[str]) -> list[str]:
    """A sentence for each distinct account of how subjects differ, in a column `variability`."""
    return [
        f"The tests rest on how subjects differ: {text}." for text in dict.fromkeys(variability)
    ]


def contrasts(table: pd.DataFrame, study: Study) -> list[Element]:
    """The contrasts of `study` that have tests, and then those that are only predicted."""
    if table.empty:
        return []
    elements: list[Element] = []
    tested = table[table["test"] != PREDICTED].assign(groups_compared=len(study.groups))
    if len(tested):
        rows = pd.DataFrame(map(_statistics, tested.to_dict("records")))
        elements += [Heading("Contrasts"), table_of(rows), *sources(tested["variability"])]
    predicted = table[table["test"] == PREDICTED]
    if len(predicted):
        rows = predicted.filter(["learner", "contrast", "groups", "estimate"])
        rows = rows.rename(columns={"estimate": PREDICTED})
        elements += [Heading("Predicted differences"), table_of(rows), UNTESTED]
    return elements


def results(result: Run) -> list[Element]:
    """The means, the rules chosen, the contrasts, any remarks, and the seed."""
    return [
        *_responses(result),
        *_rules(result),
        *contrasts(result.contrasts, result.study),
        "",
        *result.remarks,
        provenance(result.seed),
    ]
