"""One design under several learners."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Element, Heading, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.analysis.result import Result, prepare, simulate
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load
from cuelab.environments.study import Study
from cuelab.learners.bayesian.presets import PARAMETER_SETS
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Seed
from cuelab.protocols.errors import InputError, find, place

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RIVALS: tuple[str, ...] = (
    "bayesian",
    "rescorla-wagner",
    "pearce-kaye-hall",
    "mackintosh",
    "van-hamme-wasserman",
)
Learners = Sequence[str] | Mapping[str, Learner]


def _words() -> dict[str, dict[str, Any]]:
    """Each word that can describe a learner, with the settings that it stands for."""
    bayesian: dict[str, dict[str, Any]] = {
        **{name: {"preset": name} for name in PARAMETER_SETS},
        **{name: {"rules": [name], "rule_prior": None} for name in Rule.known()},
        **{name: {"inference": name} for name in ("kalman", "grid")},
    }
    return {
        **{name: {"kind": name} for name in Learner.known()},
        **{name: {"kind": "bayesian", **settings} for name, settings in bayesian.items()},
        "configural": {"configural": True},
    }


def under(study: Study, name: str) -> Study:
    """`study` with the learner that `name` describes, such as `rescorla-wagner+configural`.

    Each word is a kind of learner, `configural`, or a Bayesian rule, parameter set or inference.
    The study's own kind keeps the study's parameters, and any other starts from its presets.
    """
    words = _words()
    parts = [words[find("learner", word.strip(), words)] for word in name.split("+")]
    with place(name):
        return load(study, {f"learner.{key}": v for part in parts for key, v in part.items()})


def under_each(study: Study, learners: Learners) -> dict[str, Study]:
    """With no `learners`, the study's own."""
    if isinstance(learners, Mapping):
        return {name: load(study, {"learner": learner}) for name, learner in learners.items()}
    if isinstance(learners, str) or not len(set(learners)) == len(learners) <= 24:
        raise InputError("list up to 24 different learners, as in bayesian,rescorla-wagner.")
    return {name: under(study, name) for name in learners} or {study.learner.kind: study}


def _stacked(results: Mapping[str, Result], table: str) -> pd.DataFrame:
    frames: dict[str, pd.DataFrame] = {
        name: getattr(result, table) for name, result in results.items()
    }
    return pd.concat(frames, names=["learner", None]).reset_index(level=0).reset_index(drop=True)


@attrs.frozen(slots=False, eq=False, repr=False)
class Comparison(Findings):
    """One design under several learners.

    Attributes
    ----------
    table
        Each learner's `responses`, stacked.
    study
        The study as it was given.
    results
        Each learner's whole result, by name.
    """

    stem: ClassVar[str] = "compare"
    extras: ClassVar[tuple[str, ...]] = ("compare-contrasts.csv",)
    study: Study
    results: dict[str, Result]

    @property
    def contrasts(self) -> pd.DataFrame:
        """The study's contrasts under each learner."""
        return _stacked(self.results, "contrasts")

    def extra_contents(self) -> list[Content | None]:
        return [self.contrasts if self.study.contrasts else None]

    def predictions(self) -> list[Element]:
        """The summary without its title and the design."""
        first = next(iter(self.results.values())).means
        constant = [name for name in ("group", "phase", "outcome") if first[name].nunique() == 1]
        means = first[["group", "phase", "cues", "outcome"]].drop(columns=constant)
        remarks = {}
        for name, result in self.results.items():
            means[name] = result.means["mean"]
            remarks[name] = result.remarks
        return [
            Heading(f"Mean {self.study.task.measure}"),
            table_of(means),
            *summary.contrasts(self.contrasts, self.study),
            "",
            *summary.merged_remarks(remarks),
            summary.provenance(self.seed),
        ]

    def summary(self) -> Document:
        """The design, and each learner's means and contrasts."""
        return Document(*summary.title(self.study.name), self.study.table(), *self.predictions())

    def plot(self) -> "Figure":
        """The group comparison under each learner, side by side."""
        from cuelab.analysis.plots.theories import side_by_side

        return side_by_side(self.results, self.study.name)


def compare(
    study: Source,
    learners: Learners = RIVALS,
    *,
    rng: Seed = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run a design under several learners. They all meet the same trials in the same orders.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    learners
        Names such as ``"rescorla-wagner+configural"``, or learners by name.
    rng
        A seed or a NumPy generator. By default it is the study's seed, or else a new one.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Comparison
        Every learner's responses and contrasts.
    """
    study, seed = prepare(study, rng)
    studies, results = under_each(study, learners), {}
    for name, each in studies.items():
        with place(name):
            results[name] = simulate(each, rng=seed)
        if progress:
            progress(len(results), len(studies))
    return Comparison(_stacked(results, "responses"), seed, study, results)
