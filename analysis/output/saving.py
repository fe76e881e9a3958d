"""The files of a run: tables, figure, report, and the study that reruns them."""

import os
from collections.abc import Sequence
from functools import partial

import attrs

from cuelab.analysis.cohort.run import TABLES, Run
from cuelab.analysis.output.folder import FIGURE_FORMATS, Content, Folder, Maker
from cuelab.environments.cohort import Progress, plan
from cuelab.environments.files import to_toml
from cuelab.environments.limits import check_rows
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, find

COMMAND = "run"
_EXTRA_TABLES = ("attention", "criteria", "subjects", "means", "contrasts")


def chosen_tables(tables: Sequence[str]) -> list[str]:
    """The names of `tables`, as cuelab spells them."""
    return [find("table", name, TABLES) for name in tables]


def file_names(figure_format: str, tables: Sequence[str]) -> list[str]:
    """The files that a run may write, given its figure's format and the tables asked for."""
    form = find("figure format", figure_format, FIGURE_FORMATS)
    names = [f"{name}.csv" for name in (*chosen_tables(tables), *_EXTRA_TABLES)]
    return [*names, "figure.png", f"figure.{form}", "report.html", "study.toml"]


def check_table_sizes(study: Study, tables: Sequence[str]) -> None:
    """Refuse a study for which one of `tables` would be too large to make."""
    to_toml(study)  # which refuses a class that it would not bring back whole
    names = chosen_tables(tables)
    batches = plan(study, 0)
    check_rows(batches, "responses")
    try:
        for detail in ("weights", "trials"):
            if detail in names:
                check_rows(batches, detail)
    except InputError as error:
        raise InputError(
            f"{error} Or write only the small tables: --tables responses,models."
        ) from None


def _report(result: Run, comparison: bytes, *, curves: bool) -> str:
    """The report's page. `comparison` is the main figure, as a PNG."""
    from cuelab.analysis.output.report import page
    from cuelab.analysis.plots.curves import learning_curves
    from cuelab.analysis.plots.groups import evidence_ratios
    from cuelab.analysis.plots.style import figure_of, render

    figures = {"Mean response to each probe, by group": comparison}
    if curves:
        figures["Learning curves"] = render(learning_curves(result), "png", 130)
    if len(result.study.learner.candidates) > 1 and result.study.evidence_phases:
        evidence = figure_of(evidence_ratios(result))
        figures["Evidence between the rules"] = render(evidence, "png", 130)
    return page(result, figures)


def save_run(
    result: Run,
    folder: str | os.PathLike[str],
    figure_format: str,
    tables: Sequence[str],
    progress: Progress | None = None,
) -> list[str]:
    """Write a run's files, as `Result.save` describes. Returns their names."""
    from cuelab.analysis.plots.groups import group_comparison
    from cuelab.analysis.plots.style import figure_of, render

    form = find("figure format", figure_format, FIGURE_FORMATS)
    names = chosen_tables(tables)
    check_table_sizes(result.study, names)
    figure = figure_of(group_comparison(result))
    png = render(figure, "png")

    def attention() -> Content | None:
        if "weights" in names and result.has_attention:
            return result.attention
        return None

    files: dict[str, Content | Maker | None] = {}
    for name in (*names, "subjects", "means"):
        files[f"{name}.csv"] = partial(getattr, result, name)
    files["attention.csv"] = attention
    files["criteria.csv"] = result.criteria if len(result.criteria) else None
    for name in result.own_variables if "weights" in names else ():
        files[f"state-{name}.csv"] = partial(result.state, name)
    files["contrasts.csv"] = result.contrasts if result.study.contrasts else None
    files["figure.png"] = png
    if form != "png":
        files[f"figure.{form}"] = render(figure, form)
    files["report.html"] = partial(_report, result, png, curves="weights" in names)
    files["study.toml"] = to_toml(attrs.evolve(result.study, seed=result.seed))

    outdated = [f"{name}.csv" for name in TABLES]
    outdated += [f"figure.{other}" for other in FIGURE_FORMATS]
    return Folder(folder).write(COMMAND, files, replaces=outdated, progress=progress)
