"""Files of every format, and folders of them, as rows of text."""

import io
import json
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from cuelab.protocols import library
from cuelab.protocols.errors import InputError, find, listing, place
from cuelab.protocols.sheets import (
    SHEET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Row,
    filled_rows,
    read_bytes,
    read_rows,
    read_text,
)
from cuelab.protocols.workbooks import MAX_CELLS, read_sheets

DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame

SHIPPED = ("spicer2021",)
SPSS_SUFFIXES = (".sav", ".zsav")
DATA_SUFFIXES = (*SHEET_SUFFIXES, *SPSS_SUFFIXES, ".json", ".dat")


class Page(NamedTuple):
    """One file, or one sheet of a workbook.

    Attributes
    ----------
    file
        The file's name, without its ending.
    sheet
        The sheet's name, in a workbook.
    place
        What a message says before a row's number, where there are several pages.
    rows
        Its rows, the header included.
    """

    file: str
    sheet: str
    place: str
    rows: list[Row]


def path_of(source: str | os.PathLike[str]) -> Path:
    """The file or folder that `source` names, which may be data that ship with cuelab."""
    if source in SHIPPED:
        return library.FOLDER / f"{source}.csv"
    return Path(source).expanduser()


def read_pages(source: DataSource, sheet: str | None) -> list[Page]:
    """The pages of a file, a folder or a DataFrame.

    Parameters
    ----------
    source : str, path or pandas.DataFrame
        The data.
    sheet : str, optional
        The name of a workbook's sheet, or a pattern for several.
    """
    if isinstance(source, pd.DataFrame):
        return [Page("data", "", "", _frame_rows(source))]
    path = path_of(source)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return _file_pages(path, sheet)

    pages = []
    cells = 0
    for file in _data_files(path):
        with place(file.name):
            for page in _file_pages(file, sheet):
                pages.append(page._replace(place=f"{file.name}, {page.place}"))
                cells += len(page.rows) * len(page.rows[0].cells)
        if cells > MAX_CELLS:
            raise InputError(f"the folder is too large. The limit is {MAX_CELLS:,} cells.")
    return pages


def sheet_names(source: DataSource) -> list[str]:
    """The sheets of `source` that hold a table, if it is a workbook."""
    if isinstance(source, pd.DataFrame) or path_of(source).suffix.lower() not in WORKBOOK_SUFFIXES:
        return []
    return list(read_sheets(read_bytes(path_of(source))))


def _data_files(folder: Path) -> list[Path]:
    """A folder's tables, without the hidden files that Excel and macOS leave beside them."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"cannot read this folder: {error.strerror}.") from None
    files = []
    for path in paths:
        if path.suffix.lower() in DATA_SUFFIXES and not path.name.startswith((".", "~$")):
            files.append(path)
    if not files:
        raise InputError(f"this folder holds no data. Files must end in {listing(DATA_SUFFIXES)}.")
    endings = sorted({path.suffix.lower() for path in files})
    if len(endings) > 1:  # they may be notes, or the same data twice
        raise InputError(
            f"this folder holds several kinds of file ({listing(endings)}). "
            "Put the subjects' files, all of one kind, in a folder of their own."
        )
    return files


def _file_pages(path: Path, sheet: str | None) -> list[Page]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return _workbook_pages(path, sheet)
    if suffix in SPSS_SUFFIXES:
        rows = _spss_rows(path)
    elif suffix == ".json":
        rows = _json_rows(path)
    else:
        rows = read_rows(path, spaces=True)
    return [Page(path.stem, "", "", rows)]


def _workbook_pages(path: Path, wanted: str | None) -> list[Page]:
    def choose(titles: list[str]) -> list[str]:
        if wanted is None and len(titles) > 1:
            raise InputError(
                f"the workbook has tables on several sheets ({listing(titles)}). Choose one, as "
                f'in --sheet "{titles[0]}", or join them all with --sheet "*".'
            )
        if wanted is None:
            return titles
        if wanted in titles:
            return [wanted]
        matching = [title for title in titles if fnmatchcase(title.casefold(), wanted.casefold())]
        return matching or [find("sheet", wanted, titles)]

    sheets = read_sheets(read_bytes(path), choose) or {"": []}
    pages = []
    for title, table in sheets.items():
        where = f"sheet {title}, " if len(sheets) > 1 else ""
        pages.append(Page(path.stem, title, where, filled_rows(table)))
    return pages


def _shown(value: object) -> str:
    """A value from a typed table, as a spreadsheet would show it."""
    if value is None or value is pd.NA or value != value:  # NaN is unequal to itself
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict | list):
        return json.dumps(value)
    return str(value)


def _rows_of(header: Iterable[object], columns: Iterable[Iterable[Any]]) -> list[Row]:
    texts = [list(map(_shown, column)) for column in columns]
    return filled_rows([list(map(str, header)), *zip(*texts, strict=True)])


def _frame_rows(frame: pd.DataFrame) -> list[Row]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # as pivot and groupby leave it
    return _rows_of(frame.columns, (column.tolist() for _, column in frame.items()))


def _json_rows(path: Path) -> list[Row]:
    """A list of trials, as jsPsych saves them."""
    text = read_text(path)
    try:
        trials = json.loads(text)
    except (ValueError, RecursionError):
        trials = None
    if not isinstance(trials, list) or not all(isinstance(trial, dict) for trial in trials):
        raise InputError("this is not a JSON list of trials, as jsPsych saves. Save it as CSV.")
    header = list(dict.fromkeys(name for trial in trials for name in trial))
    check_size(len(trials), len(header))
    return _rows_of(header, ([trial.get(name) for trial in trials] for name in header))


def _spss_rows(path: Path) -> list[Row]:
    """A column whose every value has a label is read as its labels, as in `1 = "control"`."""
    import pyreadstat

    data = read_bytes(path)
    try:
        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
        check_size(about.number_rows or 0, about.number_columns or 0)
        frame, about = pyreadstat.read_sav(io.BytesIO(data))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise InputError("this is not an SPSS data file. Save it again as sav or CSV.") from None
    for name, labels in about.variable_value_labels.items():
        values = frame[name].dropna()
        if values.isin(list(labels)).all():
            frame[name] = frame[name].map({v: labelled(_shown(v), labels[v]) for v in labels})
    return _frame_rows(frame)


def labelled(code: str, label: str) -> str:
    """How a cell holds an SPSS code together with its label."""
    return f"{code} ⟨{label}⟩"


def code_and_label(text: str) -> tuple[str, str]:
    """Undo `labelled`. Any other text is both its own code and its own label."""
    if not text.endswith("⟩") or " ⟨" not in text:
        return text, text
    code, label = text[:-1].split(" ⟨", 1)
    return code, label


def check_size(rows: int, columns: int) -> None:
    """Refuse a table whose `rows` and `columns` make too many cells."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"the table is too large. The limit is {MAX_CELLS:,} cells.")
