"""A fit's estimates and their intervals, as tables."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cuelab.analysis.fitting.estimators import Solution
from cuelab.analysis.fitting.free import values_of
from cuelab.analysis.fitting.posterior import Posterior
from cuelab.learners.streams import Array

EDGE = 0.005  # of a parameter's range
LOOSE = 0.4  # an interval that covers more of the range than this fixes little
TRADES = 0.8  # the correlation between parameters that trade against each other
LOOSE_TRADES = 0.5  # the same, where one of them is loose
NEAR_ZERO = 0.05  # of an interval's upper end
QUANTILES = ndtri((np.arange(200) + 0.5) / 200)


def _at_bound(scaled: Array) -> Array:
    return np.asarray((scaled < EDGE) | (scaled > 1 - EDGE))


def _with_interval(
    best: Array, posterior: Posterior | None, draws: Array, vanishing: Sequence[bool] = (False,)
) -> dict[str, Array]:
    """The `best` values, and the intervals of their `draws`, which always reach them.

    A central interval never holds its range's end, so that of a `vanishing` SD is let reach 0.
    """
    if posterior is None:
        return {"estimate": best, "low": best * np.nan, "high": best * np.nan}
    low, high = posterior.interval(draws)
    low = np.where(np.array(vanishing, bool) & (low < NEAR_ZERO * high), 0, low)
    return {"estimate": best, "low": np.minimum(low, best), "high": np.maximum(high, best)}


def _sets(solution: Solution, posterior: Posterior | None) -> Array:
    """The best set, and then the `posterior`'s."""
    best = solution.peaks.best[None]
    return best if posterior is None else np.vstack([best, posterior.sets])


def parameter_table(solution: Solution, posterior: Posterior | None) -> pd.DataFrame:
    """Each free parameter: its estimate, its interval, and whether the data fix it."""
    free, sets = solution.model.free, _sets(solution, posterior)
    table = pd.DataFrame({"parameter": [each.name for each in free]}, dtype=object)
    vanishing = [each.low == 0 and not each.shapes_means for each in free]
    scaled = _with_interval(sets[0], posterior, sets[1:], vanishing)
    for column, at in scaled.items():
        known = ~np.isnan(at)
        table[column] = np.where(known, values_of(free, np.where(known, at, 0)), np.nan)
    table["at_bound"] = _at_bound(sets[0])
    table["loose"] = np.clip(scaled["high"], 0, 1) - np.clip(scaled["low"], 0, 1) > LOOSE
    table["trades_against"] = ""
    if posterior is not None:
        loose = table["loose"].to_numpy()
        least = np.where(loose | loose[:, None], LOOSE_TRADES, TRADES)
        together = np.abs(posterior.correlations) > least
        np.fill_diagonal(together, False)
        table["trades_against"] = [", ".join(table["parameter"][row]) for row in together]
    return table


def difference_table(solution: Solution, posterior: Posterior | None) -> pd.DataFrame:
    """For each parameter that differs by group, the difference between each two groups."""
    free, sets = solution.model.free, _sets(solution, posterior)
    rows, columns = [], []
    for (i, first), (j, second) in combinations(enumerate(free), 2):
        if first.path == second.path:
            rows.append((first.path, f"{first.group} - {second.group}"))
            columns.append(first.value(sets[:, i]) - second.value(sets[:, j]))
    values = np.reshape(columns, (len(rows), len(sets))).T.astype(float)
    table = pd.DataFrame(rows, columns=["parameter", "groups"])
    return table.assign(**_with_interval(values[0], posterior, values[1:]))


def population_table(solution: Solution, posterior: Posterior | None) -> pd.DataFrame:
    """The mean and SD of each parameter that varies between subjects.

    They differ from a spread's centre and `sd` as far as the parameter's limits cut it off.
    """
    model, sets = solution.model, _sets(solution, posterior)
    shape = (len(sets), len(QUANTILES), len(model.spreads))
    by_group = model.values(sets, np.broadcast_to(QUANTILES[:, None], shape))
    rows, columns = [], []
    for path in model.spreads:
        differs = any(each.group and each.path == path for each in model.free)
        differs = differs or any(path in own for own in model.likelihood.study.treatments.values())
        for group, values in list(by_group.items())[: None if differs else 1]:
            name = f"{path} in {group}" if differs else path
            rows += [(name, "mean"), (name, "SD")]
            columns += [values[path].mean(axis=1), values[path].std(axis=1) / QUANTILES.std()]
    summaries = np.reshape(columns, (len(rows), len(sets))).T
    table = pd.DataFrame(rows, columns=["parameter", "statistic"])
    is_sd = list(table["statistic"] == "SD")
    return table.assign(**_with_interval(summaries[0], posterior, summaries[1:], is_sd))


def subject_table(
    solution: Solution, posterior: Posterior | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Each subject's most probable values, which are shrunk towards the population's mean."""
    model, hierarchy = solution.model, solution.hierarchy
    people = model.likelihood.sample.people
    if hierarchy is None:
        return pd.DataFrame(columns=["group", "subject", "parameter", "estimate", "low", "high"])

    best = solution.peaks.best[None]
    likely = best if posterior is None else posterior.sample(20)
    likely = np.repeat(likely, 400 // len(likely), axis=0)
    sets = np.vstack([best, likely])
    deviates = np.concatenate([hierarchy.modes[None], hierarchy.sample(likely, rng)])
    by_group = model.values(sets, deviates)
    tables = []
    for path in model.spreads:
        own = np.zeros(deviates.shape[:2])
        for group, values in by_group.items():
            own = np.where(people["group"] == group, values[path], own)
        low, high = np.quantile(own[1:], [0.025, 0.975], axis=0)
        tables.append(people.assign(parameter=path, estimate=own[0], low=low, high=high))
    return pd.concat(tables).sort_index(kind="stable")


def separate_table(solution: Solution) -> pd.DataFrame:
    """The estimates of subjects who were each fitted alone."""
    people, best = solution.model.likelihood.sample.people, solution.peaks.best
    tables = []
    for each, scaled in zip(solution.model.free, best.T, strict=True):
        estimate = each.value(scaled).astype(float)
        tables.append(
            people.assign(parameter=each.name, estimate=estimate, at_bound=_at_bound(scaled))
        )
    return pd.concat(tables).sort_index(kind="stable")
