"""Data that have been read: the answers, and an account of them for the user to check."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.reading import Reading
from cuelab.analysis.data.text import counted
from cuelab.analysis.output.document import Document, Heading, table_of
from cuelab.analysis.statistics.cells import Cell, Cells
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice
from cuelab.learners.streams import Array

COLUMNS = {
    "row": object,
    "subject": object,
    "group": object,
    "type": int,
    "trial": float,
    "session": float,
    "averaged": bool,
    "outcome": int,
    "response": float,
    "value": float,
    "n": int,
    "se": float,
}


@attrs.frozen(eq=False, repr=False)
class Data:
    """Real responses, matched to a study's trials.

    Attributes
    ----------
    answers : pandas.DataFrame
        A row for each response or known trial, by group, subject, phase and time.

        ========  ==============================================================================
        row       its place in the file, for messages
        subject   one person or animal, who stands in several groups if they are conditions
        group     the group's name
        type      the trial's index in ``study.protocols[group].trials``
        trial     its place in a phase of training, from 1 with no gap. NaN if that is unknown
        session   from 1 in each phase, or NaN
        averaged  whether the response is a mean over the session's trials of these cues or,
                  with no session, over the phase's
        outcome   the index in ``study.outcomes`` of the outcome that the response is about
        response  NaN if it is missing. A choice is 1 for the outcome chosen and 0 for others
        value     how much of that outcome came, or NaN
        n, se     a group mean's subjects and standard error. Otherwise 1 and NaN
        ========  ==============================================================================
    study : Study
        The study that they were read against.
    reading : Reading
        The choices that would read them again.
    remarks : list of str
        What was left out, and what was decided.
    """

    answers: pd.DataFrame
    study: Study
    reading: Reading
    remarks: list[str]

    @property
    def subjects(self) -> list[str]:
        """The subjects' names."""
        return list(self.answers["subject"].unique())

    @property
    def is_group_means(self) -> bool:
        """Whether the responses are means of groups, such as a paper gives."""
        return bool((self.answers["n"] > 1).any())

    @property
    def notes(self) -> list[str]:
        """How much was read, and then the remarks."""
        answered = self.answers[self.answers["response"].notna()]
        if isinstance(self.study.task, Choice) and len(self.study.outcomes) > 1:
            count = answered["outcome"].value_counts().max()  # one choice has several rows
        else:
            count = len(answered)
        if self.is_group_means:
            total = answered.groupby("group")["n"].max().sum()
            return [f"{counted(count, 'mean')} of {counted(total, 'subject')}.", *self.remarks]
        subjects = counted(len(self.subjects), "subject")
        return [f"{counted(count, 'response')} from {subjects}.", *self.remarks]

    def labelled(self) -> pd.DataFrame:
        """`answers`, with the names of each row's phase, cues and outcome."""
        names: list[tuple[str, int, str, str, int]] = []
        for group, protocol in self.study.protocols.items():
            labels: dict[tuple[str, frozenset[str], bool], str] = {}
            for index, (phase, trial) in enumerate(protocol.trials):
                mark = "?" if trial.is_probe and phase.training_trials else ""
                key = (phase.name, phase.pattern(trial), trial.is_probe)
                label = labels.setdefault(key, phase.label(trial) + mark)
                names.append((group, index, phase.name, label, len(names)))
        types = pd.DataFrame(names, columns=["group", "type", "phase", "cues", "order"])
        table = self.answers.merge(types, on=["group", "type"], how="left")
        return table.assign(outcome=np.array(self.study.outcomes, object)[table["outcome"]])

    def means(self) -> pd.DataFrame:
        """The mean of the subjects' means for each cue in each phase, with its SE and `n`."""
        keys = ["group", "phase", "cues", "outcome"]
        table = self.labelled().dropna(subset="response").sort_values("order", kind="stable")
        if self.is_group_means:
            cells = table.groupby(keys, sort=False)
            means = cells.agg(mean=("response", "mean"), se=("se", "first"), n=("n", "max"))
            means["se"] = means["se"].where(cells.size() == 1)
            return means.reset_index()
        own = table.groupby([*keys, "subject"], sort=False)["response"].mean()
        return own.groupby(keys, sort=False).agg(mean="mean", se="sem", n="size").reset_index()

    def cell_means(self) -> dict[Cell, Array]:
        """Each subject's mean response in each cell that a contrast can name, or NaN."""
        means: dict[Cell, Array] = {}
        for group in self.study.groups:
            cells = Cells(self.study.environment(group).schedule, group)
            rows = self.answers[self.answers["group"] == group]
            subject, names = pd.factorize(rows["subject"])
            rows = rows.assign(subject=subject, row=cells.row_of_type[rows["type"]])
            whole = _subjects_means(rows.assign(session=0), len(names))
            found = whole | _subjects_means(rows, len(names))
            nobody = np.full(len(names), np.nan)
            for cell in cells.all:
                outcome = self.study.outcomes.index(cell.outcome)
                for part in (cell, *cells.by_session(cell)):
                    means[part] = found.get((cells.row(cell), outcome, part.session or 0), nobody)
        return means

    def summary(self) -> Document:
        """The data as they were read: the subjects, the rows left out and why, and the means."""
        means = self.means()
        constant = [name for name in ("group", "outcome") if means[name].nunique() == 1]
        if len(self.study.groups) > 1:
            constant = [name for name in constant if name != "group"]
        shown = table_of(means.drop(columns=constant))
        return Document(Heading("The data as read"), *self.notes, shown)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _subjects_means(rows: pd.DataFrame, subjects: int) -> dict[Any, Array]:
    """For each row of cells, outcome and session, the mean response of every subject."""
    means = rows.groupby(["row", "outcome", "session", "subject"])["response"].mean()
    table = means.unstack("subject").reindex(columns=range(subjects))
    return dict(zip(table.index, table.to_numpy(float), strict=True))
