"""`replicate`: every figure under the default and the two-slot model, and the table of verdicts."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import attrs
import pandas as pd
from matplotlib.figure import Figure

from cuelab.analysis.output.document import Document, Element, Heading
from cuelab.analysis.output.findings import Reportable
from cuelab.analysis.output.folder import FIGURE_FORMATS
from cuelab.analysis.output.summary import provenance
from cuelab.analysis.plots import style
from cuelab.analysis.replications import blocking, highlighting, pretraining, supplement  # noqa: F401
from cuelab.analysis.replications.claims import ERRORS, FIGURES, SLIGHT, Bench, Claim, Replication
from cuelab.environments.cohort import Progress
from cuelab.learners.streams import Seed, seed_of
from cuelab.protocols.errors import find

NAMES = sorted(FIGURES, key=lambda name: (name[:4], len(name), name))  # 3.9 before 3.10
MODELS = {1: "Default: only the cues that are present combine", 2: "Literal model: two slots"}
RULE = (
    f"Figures are mean ± Monte Carlo SE. A check is decided at {ERRORS} SE, and 'none' or 'close' "
    f"means within {SLIGHT} of an outcome. A claim holds in part if some checks pass and some fail."
)


def chosen(names: Sequence[str]) -> list[str]:
    """Figures by name: `fig3.2`, or just `3.2`."""
    figures = []
    for name in names or NAMES:
        spelled = name
        if name[:1].isdigit():
            spelled = f"fig{name}"
        figures.append(find("figure", spelled, NAMES))
    return list(dict.fromkeys(figures))


def file_names(names: Sequence[str], figure_format: str = "png") -> list[str]:
    """The files that saving these figures writes."""
    suffix = find("figure format", figure_format, FIGURE_FORMATS)
    figures = [f"{name}.{suffix}" for name in chosen(names)]
    return ["claims.csv", "claims.txt", *figures]


@attrs.frozen(slots=False, eq=False, repr=False)
class Replications(Reportable):
    """The verdict on each claim, and the redrawn `figures` by name."""

    stem: ClassVar[str] = "claims"
    dpi: ClassVar[int] = 150
    figures: dict[str, Figure]

    def summary(self) -> Document:
        elements: list[Element] = []
        for row in self.table.to_dict("records"):
            elements += [
                Heading(f"{row['figure']}: {row['verdict']}"),
                row["claim"],
                f"  {row['inference']}: {row['ours']}",
            ]
            if row["two_slots"]:
                elements.append(f"  two slots ({row['two_slots_verdict']}): {row['two_slots']}")
            if row["reason"]:
                elements.append(f"  {row['reason']}")
        return Document(*elements, "", RULE, provenance(self.seed))

    def named_figures(self) -> dict[str, Figure]:
        return self.figures


class _Row(NamedTuple):
    """One claim in the table of verdicts."""

    figure: str
    claim: str
    ours: str
    inference: str
    verdict: str
    reason: str = ""
    two_slots: str = ""
    two_slots_verdict: str = ""


def _row(replication: Replication, claim: Claim) -> _Row:
    row = _Row(replication.name, claim.text, claim.ours, replication.inference, claim.verdict)
    if claim.verdict == "holds":
        return row
    return row._replace(reason=claim.reason)


def _titled_figure(replication: Replication, models: int) -> Figure:
    width = min(12, 3.6 + 3.6 * replication.panels)
    figure = style.new_figure(width, 0.7 + 3.2 * models)
    source = "Supplement"
    if replication.name.startswith("fig"):
        source = f"Fig. {replication.name.removeprefix('fig')}"
    figure.suptitle(f"{source}. {replication.title}", fontweight="bold")
    figure.supxlabel(replication.caption, fontsize="small", color=style.GREY)
    return figure


def _replicate(name: str, seed: int) -> tuple[Figure, list[_Row]]:
    """A figure with a row of panels for each model, and the verdicts on its claims."""
    replication, draw = FIGURES[name]
    models = 1
    if replication.has_slots:
        models = len(MODELS)
    figure = _titled_figure(replication, models)
    parts = figure.subfigures(models, squeeze=False)[:, 0]

    claims = {}  # by the number of slots
    for slots, part in enumerate(parts, 1):
        if replication.has_slots:
            part.suptitle(MODELS[slots], color=style.GREY)
        axes = style.panels(replication.panels, part, across=5)
        claims[slots] = draw(Bench(seed, slots), axes)

    rows = [_row(replication, claim) for claim in claims[1]]
    for index, literal in enumerate(claims.get(2, [])):
        rows[index] = rows[index]._replace(
            two_slots=literal.ours, two_slots_verdict=literal.verdict
        )
    return figure, rows


def replicate(
    names: Sequence[str] = (), *, rng: Seed = None, progress: Progress | None = None
) -> Replications:
    """Redraw the sources' figures, and compute a verdict on each of their claims.

    Parameters
    ----------
    names : list of str
        Such as "fig3.2". By default, all.
    rng : int or numpy.random.Generator, optional
        The seed.
    progress : callable, optional
        Is told how many figures are done, and out of how many.
    """
    seed = seed_of(rng)
    if isinstance(names, str):
        names = [names]
    wanted = chosen(names)
    figures = {}
    rows = []
    for name in wanted:
        figures[name], claims = _replicate(name, seed)
        rows += claims
        if progress:
            progress(len(figures), len(wanted))
    return Replications(pd.DataFrame(rows), seed, figures)
