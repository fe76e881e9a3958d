"""Scores learners on both tracks of the benchmark, and reports what they explain."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.benchmark.experiments import TRACKS, Experiment, Group, experiments
from cuelab.analysis.benchmark.running import responses
from cuelab.analysis.benchmark.scoring import is_shown, score, simulated_cells
from cuelab.analysis.output.document import Document, Heading, Table
from cuelab.analysis.output.findings import Reportable
from cuelab.analysis.output.folder import FIGURE_FORMATS, Content
from cuelab.analysis.output.summary import provenance, title
from cuelab.analysis.theories.compare import under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import load
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Array, Seed, Stream, seed_of
from cuelab.protocols.errors import InputError, find

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL = ("structure", "td", "rescorla-wagner")
SUBJECTS = 8  # in a group, if the learner draws random numbers
MARGIN = 0.01
WIDE_MARGIN = 0.05
TRACK_NOTE = (
    "The original track is CCNLab as published (Bhattasali, Tomov and Gershman 2021). The "
    "repaired track is cuelab's, so its scores are not CCNLab's. Its sixth repair, to the control "
    "group of second-order conditioning, could not be checked against the paper."
)
SCORE_NOTE = (
    "A score is a correlation with the data or a likeness of ratios, and 1 is best. An experiment "
    "is shown if every published difference has the right sign, by more than the margin."
)


@attrs.frozen(slots=False, eq=False, repr=False)
class Benchmark(Reportable):
    """How well some learners explain CCNLab's 30 experiments, on both tracks.

    Attributes
    ----------
    table
        A row for each learner, track and experiment: its `score`, and whether it is `shown` at
        the margin of 0.01.
    cells
        Each published mean, as `data`, beside the `model`'s.
    totals
        For each learner and track, the mean score and how many experiments are `shown` at
        the margin of 0.01, and `clearly` at 0.05.
    remarks
        What a reader of the scores should know, such as a design that a learner refused.
    """

    stem: ClassVar[str] = "benchmark"
    extras: ClassVar[tuple[str, ...]] = ("benchmark-cells.csv",)
    dpi: ClassVar[int] = 120
    cells: pd.DataFrame
    totals: pd.DataFrame
    remarks: Sequence[str]

    def summary(self) -> Document:
        """The totals, and then each experiment's scores."""
        elements: list[Heading | Table] = []
        for track in TRACKS:
            elements += [Heading(f"{track.capitalize()} track"), self._totals(track)]
        return Document(
            *title("Learners on 30 conditioning experiments"),
            *elements,
            Heading("By experiment: original, repaired (* shown)"),
            self._by_experiment(),
            "",
            TRACK_NOTE,
            SCORE_NOTE,
            *self.remarks,
            provenance(self.seed),
        )

    def _totals(self, track: str) -> Table:
        rows = [["learner", "mean score", f"shown at {MARGIN}", f"shown at {WIDE_MARGIN}"]]
        for row in self.totals[self.totals["track"] == track].itertuples():
            rows.append([str(row.learner), f"{row.score:.3f}", str(row.shown), str(row.clearly)])
        return rows

    def _by_experiment(self) -> Table:
        rows = [["experiment", *self.table["learner"].unique()]]
        for name, scores in self.table.groupby("experiment", sort=False):
            marks = []
            for value, shown in zip(scores["score"], scores["shown"], strict=True):
                marks.append(f"{value:z5.2f}{'*' if shown else ' '}")
            both_tracks = map(" ".join, zip(marks[::2], marks[1::2], strict=True))
            rows.append([str(name), *both_tracks])
        return rows

    def plot(self, experiment: str | None = None) -> "Figure":
        """Draw all the scores, or one experiment's data beside each learner's.

        Parameters
        ----------
        experiment : str, optional
            A name from `table`, such as "Recovery_Renewal".
        """
        from cuelab.analysis.benchmark import figures

        if experiment is None:
            return figures.all_scores(self.table)
        name = find("experiment", experiment, _names())
        tracks = [experiments(track)[_names().index(name)] for track in TRACKS]
        return figures.data_beside_models(tracks, self.table, self.cells)

    def named_figures(self) -> "dict[str, Figure]":
        """The scores, and a figure for each experiment."""
        return {self.stem: self.plot()} | {name: self.plot(name) for name in _names()}

    def extra_contents(self) -> list[Content | None]:
        """The table of cells."""
        return [self.cells]

    @classmethod
    def file_names(cls, figure_format: str = "png") -> list[str]:
        """The files that `save` writes, with figures in `figure_format`."""
        form = find("figure format", figure_format, FIGURE_FORMATS)
        figures = [f"{name}.{form}" for name in (cls.stem, *_names())]
        return [f"{cls.stem}.csv", f"{cls.stem}.txt", *cls.extras, *figures]


def _names() -> list[str]:
    return [experiment.name for experiment in experiments(TRACKS[0])]


def _simulate(learner: Learner, seed: int) -> Iterator[tuple[Experiment, Array | InputError]]:
    """Each experiment with its cells, or with the reason why the learner cannot run it."""
    numbers = 1 + np.arange(SUBJECTS if learner.sampled else 1)
    known: dict[Group, Array] = {}  # most groups are the same on both tracks
    for track in TRACKS:
        for experiment in experiments(track):
            try:
                for name, group in experiment.groups.items():
                    if group not in known:
                        stream = Stream.of_subjects(seed, f"{experiment.name} {name}", numbers)
                        known[group] = responses(group, learner, stream)
            except InputError as refusal:
                yield experiment, refusal
            else:
                by_name = {name: known[group] for name, group in experiment.groups.items()}
                yield experiment, simulated_cells(experiment, by_name).mean(axis=0)


def benchmark(
    learners: Sequence[str] | Mapping[str, Learner] = USUAL,
    *,
    rng: Seed = None,
    progress: Progress | None = None,
) -> Benchmark:
    """Score learners on CCNLab's 30 conditioning experiments, as published and as repaired.

    Parameters
    ----------
    learners
        Names such as ``"rescorla-wagner+configural"``, which have their defaults for rats, or a
        table of learners by any names.
    rng
        A seed or a NumPy generator. It matters only to learners that draw random numbers.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Benchmark
        The scores, and each published mean beside the learners'.
    """
    seed = seed_of(rng)
    studies = under_each(load("A+", {"species": "rat"}), learners or USUAL)
    scores, cells, remarks = [], [], []
    for name, study in studies.items():
        remarks += study.learner.tuning_remarks(name)
        for experiment, model in _simulate(study.learner, seed):
            where = {"learner": name, "track": experiment.track, "experiment": experiment.name}
            verdict = {"score": 0.0, "shown": False, "clearly": False}
            if isinstance(model, InputError):
                remarks.append(f"{name} scores 0 on {experiment.name}, which it refused: {model}")
                values = np.full(len(experiment.cells), np.nan)
            else:
                values = model
                verdict["score"] = float(score(experiment, model))
                verdict["shown"] = bool(is_shown(experiment, model, MARGIN))
                verdict["clearly"] = bool(is_shown(experiment, model, WIDE_MARGIN))
            scores.append(where | verdict)
            for cell, data, value in zip(experiment.cells, experiment.data, values, strict=True):
                place = {"group": cell.group, "variable": cell.variable, "session": cell.session}
                cells.append(where | place | {"data": data, "model": value})
            if progress:
                progress(len(scores), len(studies) * len(TRACKS) * len(_names()))

    table = pd.DataFrame(scores)
    by_track = table.groupby(["learner", "track"], sort=False, as_index=False)
    totals = by_track.agg({"score": "mean", "shown": "sum", "clearly": "sum"})
    table = table.drop(columns="clearly")
    return Benchmark(table, seed, pd.DataFrame(cells), totals, list(dict.fromkeys(remarks)))
