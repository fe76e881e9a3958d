"""Real responses, from a long or wide table, matched row by row to a study's trials."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.fitting.records import DataSource, read_records
from cuelab.analysis.statistics.cells import Cell, probe_cells
from cuelab.analysis.statistics.contrasts import named_cues
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, listing, place
from cuelab.protocols.notation import TYPOGRAPHY

MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", ".", "-")
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")


class Answer(NamedTuple):
    """One row of data."""

    row: int
    group: str
    subject: str
    type: int  # in `Environment.types`
    trial: float  # NaN if the file does not say
    outcome: int
    response: float  # NaN if it is missing
    value: float  # the outcome that came; NaN if the file does not say


@attrs.frozen
class Data:
    answers: list[Answer]
    notes: list[str]  # what was read, and what was not used

    @property
    def subjects(self) -> list[tuple[str, str]]:
        """Those who gave any response, by group and name."""
        return list(
            dict.fromkeys((a.group, a.subject) for a in self.answers if not math.isnan(a.response))
        )

    def by_subject(self) -> dict[tuple[str, str], list[Answer]]:
        found: dict[tuple[str, str], list[Answer]] = {subject: [] for subject in self.subjects}
        for answer in self.answers:
            found.get((answer.group, answer.subject), []).append(answer)
        return found

    def cell_means(self, study: Study) -> dict[Cell, Array]:
        """Each subject's mean answer to each probe, or NaN where it gave none."""
        table = pd.DataFrame(self.answers)
        means: dict[Cell, Array] = {}
        for group in study.groups:
            cells, belongs = probe_cells(study.environment(group).schedule, group)
            rows = table[table["group"] == group]
            cell = belongs[rows["type"]] * len(study.outcomes) + rows["outcome"]
            wide = rows.groupby(["subject", cell])["response"].mean().unstack()
            means |= dict(
                zip(cells, wide.reindex(columns=range(len(cells))).to_numpy().T, strict=True)
            )
        return means

    def repeats_tests(self, study: Study) -> bool:
        """Whether several subjects answer a test more than once, which tells bias from noise."""
        training = {
            g: [p.training_trials for p, _ in each.trials] for g, each in study.protocols.items()
        }
        counts = Counter(
            (a.group, a.subject, a.type, a.outcome)
            for a in self.answers
            if not (training[a.group][a.type] or math.isnan(a.response))
        )
        return len({key[:2] for key, count in counts.items() if count > 1}) > 1


def _is_missing(text: str) -> bool:
    return text.translate(TYPOGRAPHY).casefold() in MISSING


def _number(role: str, text: str) -> float:
    if _is_missing(text):
        return np.nan
    if not _NUMBER.fullmatch(plain := text.translate(TYPOGRAPHY)):
        raise InputError(
            f"the {role} '{text[:40]}' is not a number. Correct it, or leave the cell empty."
        )
    return float(plain.replace(",", "."))


class _Matcher:
    """Finds the trial type that a row means. Rows repeat, so answers are remembered."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.types = {name: protocol.trials for name, protocol in study.protocols.items()}
        self.group = cache(self._group)
        self.type = cache(self._type)
        self.outcome = cache(self._outcome)

    def _group(self, text: str) -> str:
        if text:
            with place("column 'group' (to ignore it, add --columns group=)"):
                return find("group", text, self.types)
        if len(self.types) > 1:
            raise InputError(
                f"the study has several groups ({listing(self.types)}), and this row names none. "
                "Add a column 'group', or name yours with --columns group=NAME."
            )
        return next(iter(self.types))

    def _outcome(self, text: str) -> int:
        outcomes = self.study.outcomes
        if len(outcomes) == 1:
            return 0
        if not text:
            raise InputError(f"say which outcome ({listing(outcomes)}), in a column 'outcome'.")
        return outcomes.index(find("outcome", text.strip("()"), outcomes))

    def _type(self, group: str, phase: str, text: str, trained: bool) -> int:
        """With no phase, a row is a probe unless it says which outcome came."""
        types = dict(enumerate(self.types[group]))
        if phase:
            names = [each.name for each in self.study.protocols[group].phases]
            numbers = {str(number): name for number, name in enumerate(names, 1)}
            phase = find("phase", phase if phase in names else numbers.get(phase, phase), names)
        types = {
            i: (p, t)
            for i, (p, t) in types.items()
            if (
                p.name == phase
                if phase
                else t.is_probe or trained or p is self.study.protocols[group].measure
            )
        }
        shown = {i: p.pattern(t) for i, (p, t) in types.items()}
        cues = named_cues(text.rstrip("?"), shown.values())
        found = [i for i in types if shown[i] == cues]
        found = [i for i in found if types[i][1].is_probe != trained] or found
        if not found:
            what = f"trial of {text} in {phase}" if phase else f"probe of {text}"
            has = listing(dict.fromkeys(p.label(t) for p, t in types.values()))
            raise InputError(
                f"the design has no {what} for the group {group}. It has {has}. "
                "Correct the cue, or add it to the design."
            )
        if len(phases := dict.fromkeys(types[i][0].name for i in found)) > 1:
            raise InputError(
                f"{text} is in several phases ({listing(phases)}). Add a column 'phase'."
            )
        return found[0]

    def is_filler(self, cells: Mapping[str, str]) -> bool:
        """Whether a record has no response and is no trial: an instruction, another group's cue."""
        if not _is_missing(cells["response"]):
            return False
        try:
            self.type(
                self.group(cells.get("group", "")), cells.get("phase", ""), cells["cues"], False
            )
        except InputError:
            return not cells["cues"] or not {"phase", "value"} & set(cells)
        return False

    def answers(self, number: int, cells: Mapping[str, str]) -> list[Answer]:
        if _is_missing(cells["subject"]) or not cells["cues"]:
            raise InputError("the subject or the cue is missing. Fill it in, or remove the row.")
        group, text = self.group(cells.get("group", "")), cells["response"]
        trial, value = (_number(role, cells.get(role, "")) for role in ("trial", "value"))
        kind = self.type(group, cells.get("phase", ""), cells["cues"], not math.isnan(value))
        if not math.isnan(value):
            self.study.learner.check_outcome(value)
        start = (number, group, cells["subject"], kind, trial)
        task = self.study.suited_task
        if isinstance(task, Choice) and len(self.study.outcomes) > 1 and not cells.get("outcome"):
            chosen = None if _is_missing(text) else self.outcome(text)  # the response names it
            every = range(len(self.study.outcomes))
            return [
                Answer(*start, o, np.nan if chosen is None else float(o == chosen), np.nan)
                for o in every
            ]
        response, (low, high) = _number("response", text), task.limits
        if high >= 1000 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise InputError(
                f"the comma in '{text}' may mark decimals or thousands. Write it without one."
            )
        if response < low or response > high:
            raise InputError(
                f"the response {text} is off the scale, which runs from {low:g} to "
                f"{high:g}. Correct it, leave the cell empty if it marks a missing one, or set "
                "the study's task.scale."
            )
        return [Answer(*start, self.outcome(cells.get("outcome", "")), response, value)]


def read_data(source: DataSource, study: Study, columns: Mapping[str, str] | None = None) -> Data:
    """`columns` gives the file's own name for any role. An empty name leaves that role out."""
    with place("the data" if isinstance(source, pd.DataFrame) else os.fspath(source)):
        records, notes = read_records(source, study, columns or {})
        matcher, answers, missing = _Matcher(study), [], []
        for number, cells in records:
            if _is_missing(cells["response"]):
                missing.append(number)
            try:
                answers += [] if matcher.is_filler(cells) else matcher.answers(number, cells)
            except InputError as error:
                raise InputError(f"row {number}: {error}") from None
        if len(missing) == len(records):
            raise InputError("there are no responses under the header.")
    if missing:
        rows = listing(dict.fromkeys(missing), 8)
        notes.insert(0, f"Missing responses, left out: {len(missing):,} (rows {rows}).")
    subjects = len(Data(answers, []).subjects)
    count = f"{len(records) - len(missing):,} responses from {subjects} subjects."
    return Data(answers, [count, *notes])
