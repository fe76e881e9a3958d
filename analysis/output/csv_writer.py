"""Tables as CSV files, many times as fast as pandas writes them, and a few rows at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd

from cuelab.learners.streams import Array

ROWS_AT_ONCE = 50_000
MOST_PAIRS = 2000  # of labels in neighbouring columns that are worth joining in advance
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# pandas takes these for missing values, even in quotes. `NA` is also a compound of two cues.
READ_AS_MISSING = frozenset(
    "NA N/A n/a <NA> #NA #N/A NULL null None NaN nan 1.#IND 1.#QNAN".split()  # noqa: SIM905
) | {"#N/A N/A"}


class Coded(NamedTuple):
    """A column, or several side by side, as its distinct texts and each row's place in them."""

    texts: list[bytes]
    codes: Array

    def beside(self, right: "Coded") -> "Coded":
        texts = [first + second for first in self.texts for second in right.texts]
        return Coded(texts, self.codes * len(right.texts) + right.codes)

    def rows(self) -> list[bytes]:
        rows: list[bytes] = np.array(self.texts, object).take(self.codes).tolist()
        return rows


def _field(text: str) -> str:
    """Text that a spreadsheet will not take for a formula, in quotes if it needs them."""
    if text.startswith(FORMULA_STARTS):
        text = "'" + text
    if any(mark in text for mark in ',"\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return text


def _label(value: object) -> str:
    text = str(value)
    if text in READ_AS_MISSING:
        return "'" + text
    return _field(text)


def as_typed(cell: str) -> str:
    """A cell of one of our files, without the `'` that `write_csv` may have put before it."""
    text = cell.removeprefix("'")
    if text.startswith(FORMULA_STARTS) or text in READ_AS_MISSING:
        return text
    return cell


def _coded(column: pd.Series, end: bytes) -> Coded:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(np.intp), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    if column.dtype.kind in "biu":
        texts = [str(value).lower().encode() + end for value in values.tolist()]
    else:
        texts = [_label(value).encode() + end for value in values]
    if codes.min() < 0:  # a missing value is an empty cell
        return Coded([end, *texts], codes + 1)
    return Coded(texts, codes)


def _label_rows(columns: list[pd.Series], end: bytes) -> Iterator[list[bytes]]:
    """Text and whole numbers repeat, so each distinct value is written out only once."""
    coded = [_coded(column, b",") for column in columns[:-1]]
    coded.append(_coded(columns[-1], end))
    left = coded[0]
    for right in coded[1:]:
        if len(left.texts) * len(right.texts) <= MOST_PAIRS:
            left = left.beside(right)
        else:
            yield left.rows()
            left = right
    yield left.rows()


def _float_rows(columns: list[pd.Series]) -> list[bytes]:
    """orjson gives the shortest digits that read back exactly, as `[[1.5,2.0],[0.1,3.0]]`."""
    numbers = np.column_stack(columns)
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    if not np.isfinite(numbers).all():  # JSON has only `null` for NaN and the infinities
        odd = numbers[~np.isfinite(numbers)].tolist()
        words = tuple(str(value).replace("nan", "").encode() for value in odd)
        text = text.replace(b"null", b"%b") % words
    return text[2:-2].split(b"],[")


def _float_type(column: pd.Series) -> str:
    return str(column.dtype) if column.dtype.kind == "f" else ""


def _lines(table: pd.DataFrame) -> bytes:
    """Each run of like columns gives a piece of every line. The pieces are then interleaved."""
    columns = [column for _, column in table.items()]
    runs = [list(run) for _, run in groupby(columns, _float_type)]
    pieces: list[list[bytes]] = []
    for run in runs:
        end = b"\n" if run is runs[-1] else b","
        if _float_type(run[0]):
            pieces += [_float_rows(run), [end] * len(table)]
        else:
            pieces += _label_rows(run, end)
    interleaved = [b""] * (len(table) * len(pieces))
    for first, piece in enumerate(pieces):
        interleaved[first :: len(pieces)] = piece
    return b"".join(interleaved)


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write a table in UTF-8, without its index.

    Text that would be read back as a formula or as a missing value gets a leading `'`.

    Parameters
    ----------
    table : pandas.DataFrame, or its pieces in order
        The table. Its floats are written so that they read back exactly.
    path : pathlib.Path
        The file to write.
    """
    pieces = [table] if isinstance(table, pd.DataFrame) else table
    with path.open("wb") as file:
        for number, piece in enumerate(pieces):
            if number == 0:
                header = ",".join(_field(str(name)) for name in piece.columns)
                file.write(header.encode() + b"\n")
            for start in range(0, len(piece), ROWS_AT_ONCE):
                file.write(_lines(piece.iloc[start : start + ROWS_AT_ONCE]))
