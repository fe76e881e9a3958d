"""A study and its result, in words and small tables."""

import math
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from cuelab import __version__
from cuelab.analysis.cohort.run import Run
from cuelab.analysis.output.document import Document, Element, Heading, table_of, text_of
from cuelab.analysis.output.timelines import is_timed, timelines_as_text
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.contrasts import PREDICTED, Contrast
from cuelab.analysis.statistics.factorial import Factorial
from cuelab.environments.study import Study
from cuelab.learners.parts import Part
from cuelab.protocols import library
from cuelab.protocols.design import timing_notes
from cuelab.protocols.errors import listing

SLIGHT = 0.05  # of an outcome: a prediction clipped by less is not worth a remark
MOST_SESSIONS = 12  # side by side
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
    return [*elements, "", study.table(), *procedure(study)]


def procedure(study: Study) -> list[str]:
    """What the design table leaves unsaid: timing, counterbalancing, factors and treatments."""
    sentences = []
    if study.timing.settings():
        times = listing(timing_notes(study.timing))
        sentences.append(f"Timing, unless a phase has its own: {times}.")
    if study.counterbalance:
        roles = [f"{role} is {' / '.join(names)}" for role, names in study.counterbalance.items()]
        sentences.append(f"Counterbalanced over subjects, in turn: {listing(roles)}.")
    for factor, levels in study.factors.items():
        named = [f"{level} ({listing(groups)})" for level, groups in levels.items()]
        sentences.append(f"Factor {factor}: {listing(named)}.")
    for group, values in study.treatments.items():
        sentences.append(f"Treatment of the group {group}: {settings(values)}.")
    return sentences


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
    """A study before it is run: its design, timelines, parameters and contrasts."""
    elements = [*design(study), *diagnostics.design_remarks(study)]
    if is_timed(study):
        elements += timelines_as_text(study)
    elements += parameters(study)
    if study.contrasts:
        elements += [Heading("Contrasts"), *study.contrasts]
    return Document(*elements)


def _responses(result: Run) -> list[Element]:
    means, task = result.means, result.study.suited_task
    constant = [name for name in ("phase", "outcome") if means[name].nunique() == 1]
    if means["n"].eq(means["group"].map(result.study.subjects)).all():
        constant.append("n")
    elements: list[Element] = [
        Heading(f"Mean {task.measure}, and the prediction behind it"),
        table_of(means.drop(columns=constant)),
    ]
    low, high = task.unclipped
    prediction = means["prediction"] / result.study.learner.outcome_unit
    if not prediction.between(low - SLIGHT, high + SLIGHT).all():
        elements.append(
            f"Some predictions lie past an end of the scale, so their {task.measure} is clipped."
        )
    return elements


def _sessions(result: Run) -> list[Element]:
    """Training in each phase that states its sessions, with the sessions side by side."""
    phases = []
    for protocol in result.study.groups.values():
        phases += [phase.name for phase in protocol.phases if phase.sessions > 1]
    if not phases or not result.is_small("trials"):
        return []
    means = result.session_means
    means = means[means["phase"].isin(phases) & (means["kind"] == "training")]
    if means.empty:
        return []
    keys = [name for name in ("group", "outcome") if means[name].nunique() > 1]
    table = means.pivot_table("mean", ["phase", *keys, "cues"], "session", sort=False)
    shown = np.linspace(0, table.shape[1] - 1, MOST_SESSIONS).round().astype(int)
    return [
        Heading(f"Mean {result.study.task.measure} in training, by session"),
        table_of(table.iloc[:, np.unique(shown)].reset_index()),
    ]


def _criteria(result: Run) -> list[Element]:
    """How long subjects took to meet each criterion, and who never did."""
    rows, failures = [], []
    for (group, phase), subjects in result.criteria.groupby(["group", "phase"], sort=False):
        trials = subjects.loc[subjects["reached"], "trials"]
        span = f"{trials.min()} to {trials.max()}" if len(trials) else "–"
        reached = f"{len(trials)} of {len(subjects)}"
        rows.append((group, phase, reached, trials.mean(), trials.std(), span))
        never = subjects[~subjects["reached"]]
        if len(never):
            failures.append(
                f"Never met the criterion of {phase}, in {never['trials'].max()} trials: "
                f"{listing(never['id'])}."
            )
    if not rows:
        return []
    if failures:
        failures.append("They are left out of the trials to criterion, and of nothing else.")
    table = pd.DataFrame(rows, columns=["group", "phase", "reached", "mean", "SD", "range"])
    return [Heading("Trials to criterion"), table_of(table), *failures]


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
    shown["p"] = _p(row["p"])
    shown["BF10"] = ">1000" if row["bayes_factor"] > 1000 else row["bayes_factor"]
    return shown


def _p(p: float) -> str | float:
    return "<0.001" if p < 0.001 else p


def _df(df: float) -> str:
    return f"{df:.2f}".removesuffix(".00")


def anova(result: Run, analysis: Factorial) -> list[Element]:
    """One analysis of variance, as a paper would give it."""
    table = analysis.table(result.means_in(analysis.cells))
    tested = table[np.isfinite(table["F"])]
    shown = {
        "effect": tested["effect"],
        "F": tested["F"].map("{:.2f}".format),
        "df": [f"{_df(df1)}, {_df(df2)}" for df1, df2 in tested[["df1", "df2"]].to_numpy()],
        "p": tested["p"].map(_p),
        "partial η²": tested["partial_eta_squared"],
    }
    notes = list(analysis.notes)
    method = "Type III sums of squares"
    if (tested["epsilon"] < 1).any():
        shown["ε"] = tested["epsilon"]
        method += ", with df and p corrected by Greenhouse and Geisser's ε"
    if len(tested) < len(table):
        untested = listing(table["effect"].drop(tested.index))
        notes.append(f"Subjects do not differ on these, so they have no test: {untested}.")
    return [
        Heading(f"ANOVA of {analysis.name}"),
        analysis.described,
        table_of(pd.DataFrame(shown)),
        f"{method}.",
        *notes,
    ]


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


def _missing_scores(result: Run) -> list[str]:
    """A remark on each contrast that names a block which some subjects never had."""
    remarks = []
    for text in result.study.contrasts if len(result.criteria) else ():
        scores = np.concatenate(result.scores(Contrast.parse(text, result.study)))
        missing = np.isnan(scores).sum()
        if missing:
            remarks.append(
                f"{text} leaves out the {missing} of {len(scores)} subjects who had already met "
                "the criterion."
            )
    return remarks


def results(result: Run, analyses: Sequence[Factorial] = ()) -> list[Element]:
    """The means, the rules chosen, the contrasts, any `analyses`, any remarks, and the seed."""
    elements = [*_sessions(result), *_criteria(result), *_responses(result), *_rules(result)]
    elements += [*contrasts(result.contrasts, result.study), *_missing_scores(result)]
    for analysis in analyses:
        elements += anova(result, analysis)
    if analyses and not result.study.contrasts:
        elements += sources([", ".join(result.study.variability)])
    return [*elements, "", *result.remarks, provenance(result.seed)]


def of_run(result: Run, analyses: Sequence[Factorial] = ()) -> Document:
    """The design, and then the `results`."""
    return Document(*design(result.study), *results(result, analyses))
