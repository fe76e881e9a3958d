"""The scoreboard: which learners show which published effects, on their presets."""

import math
from collections.abc import Sequence
from contextlib import closing
from string import ascii_letters
from typing import TYPE_CHECKING, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.output.document import Document, Element, Table
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.summary import provenance, title
from cuelab.analysis.planning.pool import pool_size, work_for_one
from cuelab.analysis.result import simulate
from cuelab.analysis.statistics.significance import Test
from cuelab.analysis.theories.compare import RIVALS, Learners, broken, by_name, under
from cuelab.analysis.theories.verdicts import (
    RULE,
    SMALLEST,
    WORDS,
    tests_of,
    verdict_on,
    verdict_row,
)
from cuelab.environments.cohort import Progress
from cuelab.environments.files import load
from cuelab.environments.study import Study
from cuelab.environments.threads import cores, on_threads
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Seed, seed_of
from cuelab.protocols import library
from cuelab.protocols.errors import InputError, find

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The first columns. Every other kind of learner follows them.
FIRST = ("bayesian", "noisy-max", "wide-prior", "rescorla-wagner", "rescorla-wagner+configural")
FIRST_LOOK = 16  # subjects in a group, who are usually enough to settle a verdict
SLOW_FIRST_LOOK = 6  # where those would take more than `WORK`
SUBJECTS = 400  # the most in a group, where they are not
WORK = 5e7  # nanoseconds for one verdict: a dearer learner gets fewer subjects
OPEN_WORK = 2e8  # the same, while the verdict is unclear
MOST_NAMED = 4  # columns that fit a terminal with their names,
MOST_LETTERED = 16  # and with a letter in place of each
MARKS = {"shown": "+", "absent": ".", "reversed": "-", "unclear": "?", "refused": "x"}


def _is_settled(test: Test) -> bool:
    """Whether more subjects could change the verdict only on an effect near the smallest."""
    if math.isnan(test.low):  # three groups or more, or subjects who are all alike
        return not test.p > 1e-6
    if verdict_on(test) in ("shown", "reversed"):
        return min(abs(test.low), abs(test.high)) > SMALLEST / 2
    return max(abs(test.low), abs(test.high)) < 2 * SMALLEST


def _tests(study: Study, seed: int) -> dict[str, Test]:
    """The contrasts of a `study`, with more subjects for as long as they might change a verdict."""
    lighter = study.learner.without_evidence()
    if lighter is not study.learner and not study.evidence_phases:
        study = attrs.evolve(study, learner=lighter)
    subjects = FIRST_LOOK
    if subjects * work_for_one(study) > WORK:
        subjects = SLOW_FIRST_LOOK
        study = attrs.evolve(study, subjects=subjects)
    tests = tests_of(simulate(study, rng=seed, threads=1))
    while not all(map(_is_settled, tests.values())):
        is_open = "unclear" in map(verdict_on, tests.values())
        most = pool_size(study, OPEN_WORK if is_open else WORK, SUBJECTS)
        if subjects >= most:
            break
        subjects = min(3 * subjects, most)
        tests = tests_of(simulate(study, rng=seed, subjects=subjects, threads=1))
    return tests


def _judge(design: Study, learner: str | Learner, seed: int) -> list[dict[str, str | float]]:
    """A row for each contrast of a `design`."""
    try:
        tests = _tests(under(design, learner), seed)
    except InputError as error:
        refusal: dict[str, str | float] = {"verdict": "refused", "reason": str(error)}
        return [verdict_row(text, Test(math.nan)) | refusal for text in design.contrasts]
    return [verdict_row(text, test) | {"reason": ""} for text, test in tests.items()]


def _entries(names: Sequence[str]) -> dict[str, Study]:
    """The library's designs that have these `names`, or all that have a published direction."""
    entries = {}
    for name in [find("phenomenon", name, library.names()) for name in names] or library.names():
        study = load(name)
        if study.contrasts:
            entries[name] = study
        elif names:
            raise InputError(f"{name} has no published direction to judge. Use cuelab compare.")
    return entries


def _table(board: pd.DataFrame, marks: dict[str, str]) -> Table:
    table = [["phenomenon", *board.columns]]
    for name, verdicts in board.iterrows():
        table.append([str(name), *verdicts.map(marks)])
    return table


def _named(board: pd.DataFrame) -> list[Element]:
    total = [f"shown, of {len(board)}", *map(str, (board == "shown").sum())]
    return [[*_table(board.rename(columns=broken), WORDS), total]]


def _lettered(board: pd.DataFrame) -> list[Element]:
    letters = dict(zip(board.columns, ascii_letters, strict=False))
    key = [["column", "learner", f"shown, of {len(board)}"]]
    for name, count in (board == "shown").sum().items():
        key.append([letters[str(name)], str(name), str(count)])
    elements: list[Element] = [key]
    across = math.ceil(len(letters) / math.ceil(len(letters) / MOST_LETTERED))
    for start in range(0, len(letters), across):
        part = board.iloc[:, start : start + across]
        elements += ["", _table(part.rename(columns=letters), MARKS)]
    return [*elements, "", "   ".join(f"{mark} {verdict}" for verdict, mark in MARKS.items())]


@attrs.frozen(slots=False, eq=False, repr=False)
class Scoreboard(Findings):
    """`table` has a row for each phenomenon, learner and contrast."""

    stem: ClassVar[str] = "phenomena"

    @property
    def board(self) -> pd.DataFrame:
        """Phenomena by learners. The worst verdict on a phenomenon's contrasts stands."""
        worst = self.table.groupby(["phenomenon", "learner"], sort=False)["verdict"].agg(
            lambda verdicts: max(verdicts, key=list(WORDS).index)
        )
        return worst.unstack(sort=False)

    def summary(self) -> Document:
        board = self.board
        tables = _named(board) if len(board.columns) <= MOST_NAMED else _lettered(board)
        remarks = []
        for kind, learner in Learner.kinds().items():
            if kind in board.columns:
                remarks += learner.tuning_remarks(kind)
        refused = self.table[self.table["verdict"] == "refused"].drop_duplicates("learner")
        for row in refused.to_dict("records"):
            remarks.append(f"{row['learner']} refused {row['phenomenon']}: {row['reason']}")
        rule = f"An effect is shown if the learner predicts each of its contrasts. {RULE}"
        heading = title("Learners by phenomena")
        return Document(*heading, *tables, "", rule, *remarks, provenance(self.seed))

    def plot(self) -> "Figure":
        from cuelab.analysis.plots.theories import scoreboard

        return scoreboard(self.board)


def phenomena(
    names: Sequence[str] = (),
    learners: Learners = (),
    *,
    rng: Seed = None,
    progress: Progress | None = None,
) -> Scoreboard:
    """Find which learners show the library's published effects, on their presets.

    Parameters
    ----------
    names
        The library entries to judge. By default, all that have a published direction.
    learners
        As for `compare`. By default, every kind of learner and a few variants.
    rng
        A seed or a NumPy generator.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Scoreboard
        A verdict for each phenomenon, learner and contrast.
    """
    seed = seed_of(rng)
    entries = _entries(names)
    named = by_name(learners or list(dict.fromkeys([*FIRST, *RIVALS, "all"])))

    def rows_of(name: str) -> list[dict[str, str | float]]:
        # Designs, and not their sources' fitted settings, are what the learners are judged on.
        design = attrs.evolve(entries[name], learner=None, subjects=FIRST_LOOK)
        rows = []
        for label, learner in named.items():
            for row in _judge(design, learner, seed):
                rows.append({"phenomenon": name, "learner": label, **row})
        return rows

    table = []
    with closing(on_threads(rows_of, list(entries), cores())) as judged:
        for done, rows in enumerate(judged, 1):
            table += rows
            if progress:
                progress(done, len(entries))
    return Scoreboard(pd.DataFrame(table), seed)
