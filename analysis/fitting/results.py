"""What `fit` returns, and how it reads."""

from typing import TYPE_CHECKING, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.data.answers import Data
from cuelab.analysis.output import report, summary
from cuelab.analysis.output.document import Document, Element, Heading, Table, table_of, text_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.environments.files import to_toml
from cuelab.environments.study import Study
from cuelab.protocols.errors import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _shown(table: pd.DataFrame) -> Table:
    """`table` without a column that is empty, or that names the one learner, group or outcome."""
    alike = [name for name in ("learner", "group", "outcome") if name in table]
    table = table.drop(columns=[name for name in alike if table[name].nunique() == 1])
    return table_of(table.dropna(axis="columns", how="all"))


def _doubts(estimates: pd.DataFrame) -> list[str]:
    """Which of one learner's parameters the data leave loose, and which of them trade off."""
    doubts = []
    if estimates["loose"].any():
        doubts.append(f"The data do not fix {listing(estimates['parameter'][estimates['loose']])}.")
    linked: list[set[str]] = []
    for name, others in zip(estimates["parameter"], estimates["trades_against"], strict=True):
        if others:
            names = {name, *others.split(", ")}
            apart = [old for old in linked if not old & names]
            linked = [*apart, names.union(*(old for old in linked if old & names))]
    for names in linked:
        in_order = [name for name in estimates["parameter"] if name in names]
        doubts.append(f"These trade against each other: {listing(in_order)}.")
    return doubts


@attrs.frozen(slots=False, eq=False, repr=False)
class Fit(Findings):
    """Learners fitted to data. Every table starts with the `learner`.

    Attributes
    ----------
    table
        The estimates and their 95% intervals. A parameter is `loose` if the data do not fix it.
    scores
        R², the log likelihood, AIC and BIC, the log likelihood of `held_out` subjects and at
        `chance`, and how many subjects each learner is `best_for`. With no noise there is only R².
    means
        The data's mean in each cell, beside the model's and its 95% predictive band.
    contrasts
        Each of the study's contrasts in the data, with its 95% interval, and in the model.
    differences
        Between groups, in the parameters that were fitted by group.
    population
        The mean and SD of each parameter in which subjects differ.
    subjects
        Each subject's estimates of those, shrunk towards the population's mean.
    studies
        Each learner's study, with its estimates.
    data
        The data as they were read.
    notes
        Remarks on the fit.
    """

    stem: ClassVar[str] = "fit"
    extras: ClassVar[tuple[str, ...]] = (
        "study.toml",
        "fit-scores.csv",
        "fit-means.csv",
        "fit-contrasts.csv",
        "fit-differences.csv",
        "fit-population.csv",
        "fit-subjects.csv",
        "report.html",
    )
    scores: pd.DataFrame
    means: pd.DataFrame
    contrasts: pd.DataFrame
    differences: pd.DataFrame
    population: pd.DataFrame
    subjects: pd.DataFrame
    studies: dict[str, Study]
    data: Data
    notes: list[str]

    @property
    def study(self) -> Study:
        """The fitted study of the learner with the lowest AIC or, with no AIC, the highest R²."""
        badness = self.scores["AIC"]
        if badness.isna().any():
            badness = -self.scores["r_squared"].fillna(0)
        return list(self.studies.values())[badness.argmin()]

    def extra_contents(self) -> list[Content | None]:
        optional = (self.contrasts, self.differences, self.population, self.subjects)
        tables = [table if len(table) else None for table in optional]
        return [to_toml(self.study), self.scores, self.means, *tables, self._page()]

    def _page(self) -> str:
        from cuelab.analysis.plots.style import render

        figure = report.image(render(self.plot(), "png", 110), "The data beside the fitted model")
        before = Document(*self._title(), Heading("Design"), self.study.table())
        after = Document(*self.data.summary().elements, *self._findings())
        body = before._repr_html_() + figure + after._repr_html_()
        return report.whole_page(f"Fit: {self.study.name}", body)

    def _about(self, learner: str) -> str:
        """What starts a sentence about one of several learners."""
        return f"{learner}: " if len(self.studies) > 1 else ""

    def _estimates(self) -> list[Element]:
        if self.table.empty:
            return ["Nothing was free."]
        if "subject" in self.table:
            by_parameter = self.table.groupby(["learner", "parameter"], sort=False)
            spread = by_parameter["estimate"].agg(mean="mean", SD="std")
            table = spread.assign(at_a_bound=by_parameter["at_bound"].sum()).reset_index()
            return [_shown(table), "These SDs include the error of each subject's estimate."]

        elements: list[Element] = [_shown(self.table.drop(columns=["loose", "trades_against"]))]
        for learner, rows in self.table.groupby("learner", sort=False):
            elements += [self._about(str(learner)) + text for text in _doubts(rows)]
        for row in self.scores.to_dict("records"):
            if row["noise_aside"] >= row["means"]:
                elements.append(
                    f"{row['learner']} has {row['noise_aside']} free parameters, noise aside, for "
                    f"{row['means']} means. A close fit then says little for the theory."
                )
        return elements

    def _cells(self) -> Table:
        """The tests or, if there are none, each training trial over all of its occurrences."""
        means = self.means[self.means["occurrence"] == 0]
        keys = ["group", "phase", "cues", "outcome"]
        if means.empty:
            cells = self.means.groupby(["learner", *keys], sort=False)[["data", "model"]]
            means = cells.mean().reset_index().assign(se=float("nan"))
        table = means.drop_duplicates(keys)[[*keys, "data", "se"]].reset_index(drop=True)
        for learner, rows in means.groupby("learner", sort=False):
            name = "model" if len(self.studies) == 1 else str(learner)
            table.insert(table.shape[1], name, rows["model"].to_numpy(), allow_duplicates=True)
        return _shown(table)

    def _effects(self) -> list[Element]:
        if self.contrasts.empty:
            return []
        elements: list[Element] = ["", _shown(self.contrasts)]
        for row in self.contrasts.query("verdict != 'agrees'").to_dict("records"):
            data, model = text_of(row["data"]), text_of(row["model"])
            elements.append(
                f"{self._about(row['learner'])}The fit {row['verdict']} the effect "
                f"{row['contrast']}: it is {data} in the data, and {model} in the model. "
                "Do not plan a study of this contrast from it."
            )
        return elements

    def _scores(self) -> list[Element]:
        scores = self.scores.drop(columns=["noise_aside", "means", "chance"])
        if len(scores) == 1:
            scores = scores.drop(columns="best_for")
        elements: list[Element] = [table_of(scores.dropna(axis="columns", how="all"))]
        if self.scores["AIC"].isna().any():
            return [*elements, "With no noise there is no likelihood, AIC or BIC. Compare by R²."]
        chance = self.scores["chance"].iloc[0]
        elements.append(
            f"At chance, with every cue answered alike, the log likelihood is {text_of(chance)}."
        )
        poor = self.scores.loc[self.scores["log_likelihood"] < chance + 2, "learner"]
        if len(poor):
            elements.append(f"No better than chance: {listing(poor)}.")
        return elements

    def _title(self) -> list[Element]:
        return [Heading(f"Fit: {self.study.name}"), "Simulated subjects, fitted to the data."]

    def _findings(self) -> list[Element]:
        elements: list[Element] = [Heading("Estimates"), *self._estimates()]
        if len(self.differences):
            elements += [Heading("Differences between groups"), _shown(self.differences)]
        if len(self.population):
            elements += [Heading("The population of subjects"), _shown(self.population)]
        elements += [Heading("The data beside the model"), self._cells(), *self._effects()]
        elements += [Heading("Scores (lower AIC and BIC are better)"), *self._scores()]
        return [*elements, "", *self.notes, summary.provenance(self.seed)]

    def summary(self) -> Document:
        """What was read, the estimates, the data beside the model, and each learner's scores."""
        return Document(*self._title(), *self.data.notes, *self._findings())

    def conclusions(self) -> Document:
        """The summary, for a reader who has already seen how the data were read."""
        return Document(*self._title(), *self._findings())

    def plot(self) -> "Figure":
        """The data's means over the model's, with predictive bands."""
        from cuelab.analysis.plots.fits import data_over_model

        return data_over_model(self.means, self.study.task.measure)
