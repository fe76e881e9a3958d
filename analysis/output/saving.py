"""The files of a run: tables, figure, report, and the study that reruns them."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import attrs
import pandas as pd

from cuelab.analysis.cohort.run import TABLES, Run
from cuelab.analysis.output.folder import FIGURE_FORMATS, Content, Folder, Maker
from cuelab.analysis.statistics.cells import design_has_sessions
from cuelab.analysis.statistics.factorial import Factorial
from cuelab.environments.batch import Detail
from cuelab.environments.cohort import Progress, plan
from cuelab.environments.files import to_toml
from cuelab.environments.limits import check_rows
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, find

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COMMAND = "run"
ON_REQUEST = ("wide", "state")
MOST_UNASKED_ROWS = 1_000_000  # which is about what a spreadsheet can open
_EXTRA_TABLES = ("attention", "criteria", "subjects", "means", "contrasts")

Tables: TypeAlias = Sequence[str] | None  # those that were asked for by name, if any were


def chosen_tables(tables: Tables) -> list[str]:
    """The names of `tables`, as cuelab spells them, or the usual ones."""
    if tables is None:
        return list(TABLES)
    return [find("table", name, (*TABLES, *ON_REQUEST)) for name in tables]


def file_names(
    study: Study, figure_format: str, tables: Tables, analyses: Sequence[Factorial] = ()
) -> list[str]:
    """The files that a run may write, given its figures' format and what was asked for."""
    form = find("figure format", figure_format, FIGURE_FORMATS)
    stems = [name for name in chosen_tables(tables) if name != "state"]
    stems += [*_EXTRA_TABLES, *("anova", "anova-training")[: len(analyses)]]
    names = [f"{stem}.csv" for stem in stems]
    if design_has_sessions(study):
        names += ["sessions.csv", f"sessions.{form}"]
    return [*names, "figure.png", f"figure.{form}", "report.html", "study.toml"]


def check_table_sizes(study: Study, tables: Tables) -> None:
    """Refuse a study for which one of `tables` would be too large to make."""
    to_toml(study)  # which refuses a class that it would not bring back whole
    asked = chosen_tables(tables or ())
    batches = plan(study, 0)
    check_rows(batches, "responses")
    try:
        for detail in ("weights", "trials"):
            if detail in asked:
                check_rows(batches, detail)
        if "wide" in asked and design_has_sessions(study):
            check_rows(batches, "trials")
    except InputError as error:
        raise InputError(
            f"{error} Or write only the small tables: --tables responses,models."
        ) from None


class LongTable(NamedTuple):
    """A table with rows for every training trial."""

    file: str
    detail: Detail
    asked_as: str  # its name in `--tables`


def _long_tables(result: Run, tables: Tables) -> tuple[list[LongTable], list[LongTable]]:
    """Those to write, and those that are too long to write unasked."""
    names = chosen_tables(tables)
    wanted = []
    for name in ("trials", "weights"):
        if name in names:
            wanted.append(LongTable(f"{name}.csv", name, name))
    if "weights" in names and result.has_attention:
        wanted.append(LongTable("attention.csv", "alpha", "weights"))
    if "weights" in names or "state" in names:
        wanted += [LongTable(f"state-{name}.csv", name, "state") for name in result.own_variables]

    asked = chosen_tables(tables or ())
    written, too_long = [], []
    for table in wanted:
        if table.asked_as in asked or result.rows(table.detail) <= MOST_UNASKED_ROWS:
            written.append(table)
        else:
            too_long.append(table)
    return written, too_long


def left_out(result: Run, tables: Tables) -> list[str]:
    """A sentence for each file that is too large to write unasked."""
    _, too_long = _long_tables(result, tables)
    return [
        f"{table.file} would have {result.rows(table.detail):,} rows, so it is left out. To "
        f"write it, name {table.asked_as} in --tables."
        for table in too_long
    ]


def _with_sessions(result: Run, tables: Tables) -> bool:
    is_asked = "trials" in chosen_tables(tables or ())
    return design_has_sessions(result.study) and (is_asked or result.is_small("trials"))


def _state_figures(result: Run) -> "dict[str, Figure]":
    """A figure for each variable that is small enough. Some have one made for their axes."""
    from cuelab.analysis.plots.causes import cause_plot
    from cuelab.analysis.plots.links import links_plot
    from cuelab.analysis.plots.state import state_plot
    from cuelab.analysis.plots.within_trial import within_trial_plot

    state = result.batches[0].first_state
    axes = {name: state[name].axes for name in result.own_variables if result.is_small(name)}
    figures = {}
    if axes.get("value") == axes.get("error") == ("outcome", "time"):
        figures["Value and prediction error within a trial"] = within_trial_plot(result)
        del axes["value"], axes["error"]
    if axes.get("posterior") == ("cause",):
        figures["The causes that a subject inferred"] = cause_plot(result)
        del axes["posterior"]
    if axes.get("link") == ("source", "target"):
        figures["Links between stimuli"] = links_plot(result)
        del axes["link"]
    for name in axes:
        figures[f"The learner's {name.replace('_', ' ')}"] = state_plot(result, name)
    return figures


def _curves(result: Run) -> dict[str, bytes]:
    """The figures that follow the learner trial by trial, as PNGs under their descriptions."""
    from cuelab.analysis.plots.curves import learning_curves
    from cuelab.analysis.plots.evidence import evidence_curves
    from cuelab.analysis.plots.groups import has_evidence
    from cuelab.analysis.plots.style import render

    figures = {"Learning curves": learning_curves(result)}
    if all(group.schedule.taught.any() for group in result.groups):
        figures |= _state_figures(result)
    if has_evidence(result.study):
        figures["Evidence between the rules, trial by trial"] = evidence_curves(result)
    return {description: render(figure, "png", 130) for description, figure in figures.items()}


def _report(
    result: Run, main: Mapping[str, bytes], analyses: Sequence[Factorial], *, curves: bool
) -> str:
    """The report's page. `main` has the figures that are drawn already."""
    from cuelab.analysis.output.report import page
    from cuelab.analysis.plots.groups import evidence_ratios, has_evidence
    from cuelab.analysis.plots.style import figure_of, render

    figures = dict(main)
    if curves:
        figures |= _curves(result)
    if has_evidence(result.study):
        evidence = figure_of(evidence_ratios(result))
        figures["Evidence between the rules"] = render(evidence, "png", 130)
    return page(result, figures, analyses)


def _anova_tables(result: Run, analyses: Sequence[Factorial]) -> dict[str, Content]:
    """The first analysis has a file of its own, and the others share one."""
    tables = [each.table(result.means_in(each.cells)) for each in analyses]
    files: dict[str, Content] = {}
    if tables:
        files["anova.csv"] = tables[0]
    if tables[1:]:
        phases = [each.name for each in analyses[1:]]
        stacked = pd.concat(tables[1:], keys=phases, names=["phase"])
        files["anova-training.csv"] = stacked.reset_index("phase")
    return files


def _tables(result: Run, tables: Tables) -> dict[str, Content | Maker | None]:
    """The large ones are made only as they are written."""
    files: dict[str, Content | Maker | None] = {}
    for name in (*chosen_tables(tables), "subjects", "means"):
        if name not in ("trials", "weights", "state"):
            files[f"{name}.csv"] = partial(getattr, result, name)
    written, _ = _long_tables(result, tables)
    for table in written:
        files[table.file] = partial(result.pieces, table.detail)
    if _with_sessions(result, tables):
        files["sessions.csv"] = partial(getattr, result, "session_means")
    if len(result.criteria):
        files["criteria.csv"] = result.criteria
    if result.study.contrasts:
        files["contrasts.csv"] = result.contrasts
    return files


def _outdated(folder: Folder) -> list[str]:
    """Every file that an earlier run may have written."""
    stems = [*TABLES, *_EXTRA_TABLES, "wide", "sessions", "anova", "anova-training"]
    names = [f"{stem}.csv" for stem in stems]
    for form in FIGURE_FORMATS:
        names += [f"figure.{form}", f"sessions.{form}"]
    return names + [path.name for path in folder.path.glob("state-*.csv")]


def save_run(
    result: Run,
    folder: str | os.PathLike[str],
    figure_format: str,
    tables: Tables,
    progress: Progress | None = None,
    analyses: Sequence[Factorial] = (),
) -> list[str]:
    """Write a run's files, as `Result.save` describes. Returns their names."""
    from cuelab.analysis.plots.groups import group_comparison
    from cuelab.analysis.plots.responses import response_curves
    from cuelab.analysis.plots.style import figure_of, render

    form = find("figure format", figure_format, FIGURE_FORMATS)
    check_table_sizes(result.study, tables)
    files = _tables(result, tables)
    files.update(_anova_tables(result, analyses))

    bars = figure_of(group_comparison(result))
    png = render(bars, "png")
    main = {"Mean response to each probe, by group": png}
    files["figure.png"] = png
    if form != "png":
        files[f"figure.{form}"] = render(bars, form)
    if _with_sessions(result, tables):
        curves = response_curves(result)
        png = render(curves, "png")
        main["Mean response by session"] = png
        files[f"sessions.{form}"] = png if form == "png" else render(curves, form)

    with_curves = "weights" in chosen_tables(tables) and result.is_small("weights")
    files["report.html"] = partial(_report, result, main, analyses, curves=with_curves)
    files["study.toml"] = to_toml(attrs.evolve(result.study, seed=result.seed))
    target = Folder(folder)
    return target.write(COMMAND, files, replaces=_outdated(target), progress=progress)
