"""Rows of means, SDs and the like, which people add under their data."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.text import each, spelling

_PLAIN = re.compile(
    r"(group|grand|overall)?(means?|averages?|avg|medians?|variance|totals?|count|minimum|maximum"
    r"|stdev[ps]?|std(dev|deviation|err|error)?|standard(deviation|error))"
)
_SHORT = ("m", "n", "sd", "se", "sem", "var", "sum", "min", "max")  # or else someone's name


def statistic_rows(subjects: "pd.Series[str]", unnamed: Any, cells: pd.DataFrame) -> Any:
    """A mask of the rows that hold a statistic, and no subject's answers.

    Parameters
    ----------
    subjects : pandas.Series
        The cells of the column of subjects.
    unnamed : array of bool
        The rows that name no subject. Their label may stand in any column.
    cells : pandas.DataFrame
        The table's own columns.
    """
    labels = each(subjects, _label)
    for _, column in cells[unnamed].items():
        found = each(column, _label)
        usable = ~np.isin(found, ["", "m", "n"])  # in other columns these are male and no
        labels[unnamed] = np.where(usable, found, labels[unnamed])

    # SD may be a subject's initials, so a short label counts only next to another label.
    labelled = labels != ""
    if not labelled.any():
        return labelled
    runs = np.cumsum(~labelled)[labelled]
    in_company = pd.Series(labels[labelled]).groupby(runs).transform("nunique").to_numpy() > 1
    labelled[labelled.copy()] = in_company | ~np.isin(labels[labelled], _SHORT)
    return labelled


def _label(cell: str) -> str:
    word = spelling(cell.partition("(")[0]).removesuffix(":")
    return word if word in _SHORT or _PLAIN.fullmatch(word) else ""
