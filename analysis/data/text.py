"""What the text in a cell means. Cells repeat, so each distinct text is read only once."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cuelab.protocols.errors import InputError
from cuelab.protocols.notation import TYPOGRAPHY

T = TypeVar("T")

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "#null!", "undefined", ".", "-"}
YES = {"yes", "y", "true"}
NO = {"no", "n", "false", "none", "nothing", "neither"}

_FULL_WIDTH = {code + 0xFEE0: code for code in range(33, 127)}  # as East Asian keyboards type
_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?")


def spelling(name: str) -> str:
    """A name without its case and separators, so that `Trial_Number` is `trial number`."""
    return re.sub(r"[\s_.\-\u200b\ufeff]", "", name).casefold()


def _plain(text: str) -> str:
    return text if text.isascii() else text.translate(TYPOGRAPHY).translate(_FULL_WIDTH)


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or holds one of the usual marks of a missing value."""
    return _plain(text).strip().casefold() in MISSING


def as_number(text: str) -> float:
    """The number in a cell, with a decimal point or comma. NaN if it holds none."""
    plain = _plain(text).strip()
    if not _NUMBER.fullmatch(plain):
        return math.nan
    found = float(plain.replace(",", "."))
    return found if math.isfinite(found) else math.nan


def is_number(text: str) -> bool:
    """Whether a cell holds a number."""
    return not math.isnan(as_number(text))


def number(role: str, text: str) -> float:
    """The number in a cell of the column for `role`, or NaN if it is missing."""
    found = as_number(text)
    if math.isnan(found) and not is_missing(text):
        raise InputError(
            f"the {role} '{text[:40]}' is not a number. Correct it, leave the cell empty, or say "
            f'what it means: --codes "{role}.{text[:40]}=NUMBER".'
        )
    return found


def comparable(text: str) -> str:
    """A cell in a form in which `Yes` equals `yes`, and `1.0` equals `01`."""
    if is_number(text) and len(text) < 16:  # longer ones are names, which a float would round
        return repr(as_number(text) + 0.0)
    return " ".join(_plain(text).casefold().split())


def each(column: "pd.Series[Any]", read: Callable[[Any], Any], dtype: type = object) -> Any:
    """An array of `read(cell)` for every cell of `column`."""
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    return np.array([read(text) for text in texts.tolist()], dtype)[codes]


def each_row(rows: pd.DataFrame, columns: list[str], read: Callable[..., T]) -> tuple[list[T], Any]:
    """`read(*cells)` for each distinct row of `columns`, and every row's index in that list.

    An error is given the place of the first row that raises it.
    """
    codes = rows.groupby(columns, sort=False, dropna=False).ngroup().to_numpy()
    _, firsts = np.unique(codes, return_index=True)
    results = []
    for where, *cells in rows.iloc[firsts][["row", *columns]].to_numpy().tolist():
        try:
            results.append(read(*cells))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return results, codes


def read_column(rows: pd.DataFrame, column: str, read: Callable[[str], float]) -> Any:
    """An array of the number that `read` finds in every cell of a column."""
    numbers, codes = each_row(rows, [column], read)
    return np.array(numbers, float)[codes]


def counted(count: int, thing: str) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
