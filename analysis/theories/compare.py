"""One design under several learners."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Element, Heading, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.analysis.result import Result, prepare, simulate
from cuelab.analysis.theories.verdicts import RULE, WORDS, tests_of, verdict_row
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
MOST_LEARNERS = 40
ACROSS = 6  # learners in one table of a summary
Learners = Sequence[str | Learner] | Mapping[str, str | Learner]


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


def _settings(learner: str | Learner) -> dict[str, Any]:
    if isinstance(learner, Learner):
        return {"learner": learner}
    if not isinstance(learner, str):
        raise InputError(f"give a learner's name or a Learner, not {learner!r:.60}.")
    words = _words()
    settings = {}
    for word in learner.split("+"):
        for key, value in words[find("learner", word.strip(), words)].items():
            settings[f"learner.{key}"] = value
    return settings


def under(study: Study, learner: str | Learner) -> Study:
    """`study` with a `learner`, which may be described, as in `rescorla-wagner+configural`.

    Each word is a kind of learner, `configural`, or a Bayesian rule, parameter set or inference.
    The study's own kind keeps the study's parameters, and any other starts from its presets.
    A learner that is given whole keeps its own.
    """
    settings = _settings(learner)
    with place(learner if isinstance(learner, str) else learner.kind):
        return load(study, settings)


def every_kind() -> list[str]:
    """The names of all learners, family by family, with the baseline last."""
    kinds = Learner.kinds()
    return sorted(kinds, key=lambda kind: (kind == "null", kinds[kind].__module__))


def by_name(learners: Learners) -> dict[str, str | Learner]:
    """`learners`, each under the name that tables give it. The word "all" is every kind."""
    if isinstance(learners, str):
        raise InputError(f'give a list of learners, as in ["{learners[:60]}"].')
    named: dict[str, str | Learner] = {}
    if isinstance(learners, Mapping):
        named.update(learners)
    else:
        for learner in learners:
            if learner == "all":
                named |= {kind: kind for kind in every_kind()}
            elif isinstance(learner, Learner):
                named[_unused(learner.kind, [*named, *learners])] = learner
            elif str(learner) in named:
                raise InputError(f"list different learners: {learner} is there twice.")
            else:
                named[str(learner)] = learner
    if len(named) > MOST_LEARNERS:
        raise InputError(f"list up to {MOST_LEARNERS} learners, not {len(named)}.")
    for learner in learners.values() if isinstance(learners, Mapping) else learners:
        if learner != "all":
            _settings(learner)  # a mistyped name is an error, and not a learner that refuses
    return named


def _unused(kind: str, taken: Sequence[object]) -> str:
    """`kind`, or for the second of that kind `kind 2`, and so on."""
    name, number = kind, 1
    while name in taken:
        number += 1
        name = f"{kind} {number}"
    return name


def under_each(study: Study, learners: Learners) -> dict[str, Study]:
    """`study` under each of `learners`, by name. With none, under its own."""
    studies = {name: under(study, learner) for name, learner in by_name(learners).items()}
    return studies or {study.learner.kind: study}


def broken(name: str) -> str:
    """A learner's `name` on several lines, to head a narrow column."""
    return name.replace("-", "-\n").replace("+", "\n+")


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
    refused
        Why each of the other learners could not take the design, by name.
    """

    stem: ClassVar[str] = "compare"
    extras: ClassVar[tuple[str, ...]] = ("compare-contrasts.csv", "compare-verdicts.csv")
    study: Study
    results: dict[str, Result]
    refused: dict[str, str] = attrs.field(factory=dict)

    @property
    def contrasts(self) -> pd.DataFrame:
        """The study's contrasts under each learner."""
        return _stacked(self.results, "contrasts")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """Whether each learner predicts each contrast: shown, absent, reversed or unclear."""
        rows = []
        for name, result in self.results.items():
            for text, test in tests_of(result).items():
                rows.append({"learner": name} | verdict_row(text, test))
        columns = ["learner", "contrast", "estimate", "low", "high", "verdict"]
        return pd.DataFrame(rows, columns=columns)

    def extra_contents(self) -> list[Content | None]:
        return [self.contrasts, self.verdicts] if self.study.contrasts else [None, None]

    def _means(self) -> list[Element]:
        means = _stacked(self.results, "means")
        keys = list(means.filter(["group", "phase", "session", "cues", "outcome"]))
        varying = [key for key in keys if key == "cues" or means[key].nunique(dropna=False) > 1]
        names = list(self.results)
        elements: list[Element] = [Heading(f"Mean {self.study.task.measure}")]
        for start in range(0, len(names), ACROSS):
            # Under a criterion, one learner may reach a block that another does not.
            table = means[keys].drop_duplicates()
            for name in names[start : start + ACROSS]:
                own = means.loc[means["learner"] == name, [*keys, "mean"]]
                table = table.merge(own.rename(columns={"mean": f" {name}"}), "left", keys)
            header, *rows = table_of(table.drop(columns=list(set(keys) - set(varying))))
            header[len(varying) :] = map(broken, names[start : start + ACROSS])
            elements += [[header, *rows], ""]
        return elements[:-1]

    def _verdicts(self) -> list[Element]:
        if not self.study.contrasts:
            return []
        table = [["learner", *dict.fromkeys(self.study.contrasts)]]
        for name, rows in self.verdicts.groupby("learner", sort=False):
            table.append([str(name), *rows["verdict"].map(WORDS)])
        return [Heading("Does the learner predict the contrast?"), table, RULE]

    def predictions(self) -> list[Element]:
        """The summary without its title and the design."""
        remarks = {name: result.remarks for name, result in self.results.items()}
        return [
            *self._means(),
            *summary.contrasts(self.contrasts, self.study),
            *self._verdicts(),
            "",
            *(f"Left out: {reason}" for reason in self.refused.values()),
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
    study: Source, learners: Learners = (), *, rng: Seed = None, progress: Progress | None = None
) -> Comparison:
    """Run a design under several learners. They all meet the same trials in the same orders.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    learners
        Names such as ``"rescorla-wagner+configural"`` or ``"all"``, learners, or a table of
        either by name. By default, six well-known ones and the study's own. One that cannot take
        the design is left out, and the summary says why.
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
    usual = {kind: kind for kind in RIVALS} | {study.learner.kind: study.learner}
    named = by_name(learners or usual)
    results, refused = {}, {}
    for done, (name, learner) in enumerate(named.items(), 1):
        try:
            each = under(study, learner)
            with place(name):
                results[name] = simulate(each, rng=seed)
        except InputError as error:
            refused[name] = str(error)
        if progress:
            progress(done, len(named))
    if not results:
        raise InputError(next(iter(refused.values())))
    return Comparison(_stacked(results, "responses"), seed, study, results, refused)
