"""`replicate`: every figure under the default and the two-slot model, and the table of verdicts."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import pandas as pd
from matplotlib.figure import Figure

from cuelab.analysis.output.document import Document, Element, Heading
from cuelab.analysis.output.findings import Reportable
from cuelab.analysis.output.folder import FIGURE_FORMATS
from cuelab.analysis.output.summary import provenance
from cuelab.analysis.plots import style
from cuelab.analysis.replications import blocking, highlighting, pretraining, supplement  # noqa: F401
from cuelab.analysis.replications.claims import ERRORS, FIGURES, SLIGHT, Bench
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
    spelled = (f"fig{name}" if name[:1].isdigit() else name for name in names or NAMES)
    return list(dict.fromkeys(find("figure", name, NAMES) for name in spelled))


def file_names(names: Sequence[str], figure_format: str = "png") -> list[str]:
    form = find("figure format", figure_format, FIGURE_FORMATS)
    return ["claims.csv", "claims.txt", *(f"{name}.{form}" for name in chosen(names))]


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


def _replicate(name: str, seed: int) -> tuple[Figure, list[dict[str, Any]]]:
    replication, draw = FIGURES[name]
    models = list(MODELS)[: 1 + replication.has_slots]
    figure = style.new_figure(min(12, 3.6 + 3.6 * replication.panels), 0.7 + 3.2 * len(models))
    source = f"Fig. {name[3:]}. " if name.startswith("fig") else "Supplement. "
    figure.suptitle(source + replication.title, fontweight="bold")
    figure.supxlabel(replication.caption, fontsize="small", color=style.GREY)
    claims = []
    for slots, part in zip(
        models, figure.subfigures(len(models), squeeze=False)[:, 0], strict=True
    ):
        if replication.has_slots:
            part.suptitle(MODELS[slots], color=style.GREY)
        claims.append(draw(Bench(seed, slots), style.panels(replication.panels, part, across=5)))
    rows = [
        {
            "figure": name,
            "claim": claim.text,
            "ours": claim.ours,
            "inference": replication.inference,
            "verdict": claim.verdict,
            "reason": claim.reason if claim.verdict != "holds" else "",
            "two_slots": literal[0].ours if literal else "",
            "two_slots_verdict": literal[0].verdict if literal else "",
        }
        for claim, *literal in zip(*claims, strict=True)
    ]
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
    wanted = chosen([names] if isinstance(names, str) else names)
    figures, rows = {}, []
    for name in wanted:
        figures[name], claims = _replicate(name, seed)
        rows += claims
        if progress:
            progress(len(figures), len(wanted))
    return Replications(pd.DataFrame(rows), seed, figures)
