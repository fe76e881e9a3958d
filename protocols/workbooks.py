"""The tables in an Excel workbook, as the text that its user sees."""

import io
import re
import zipfile
from collections.abc import Callable
from decimal import Decimal
from typing import IO, NamedTuple
from xml.etree import ElementTree

from cuelab.protocols.errors import InputError

MAX_CELLS = 10_000_000
MAX_UNPACKED_BYTES = 500_000_000

_XLS_START = b"\xd0\xcf\x11\xe0"
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')  # in a number format, where a % scales nothing


class _Merge(NamedTuple):
    """The edges of a merged cell, counted from 1."""

    left: int
    top: int
    right: int
    bottom: int


class _Sheet(NamedTuple):
    title: str
    rows: list[list[str]]
    merges: list[_Merge]
    uncalculated: list[str]  # the addresses of formulas that were saved without their values


def read_workbook(data: bytes) -> list[list[str]]:
    """The cells of the one visible sheet that holds a table, row by row.

    Parameters
    ----------
    data
        The contents of an xlsx or xls file.
    """

    def only(titles: list[str]) -> list[str]:
        if len(titles) > 1:
            raise InputError(
                f"the workbook has tables on several sheets ({', '.join(titles)}). "
                "Save the one that you mean as a file of its own."
            )
        return titles

    tables = list(read_sheets(data, only).values())
    if not tables:
        return []
    return tables[0]


def read_sheets(
    data: bytes, choose: Callable[[list[str]], list[str]] = list
) -> dict[str, list[list[str]]]:
    """The cells of the visible sheets that hold a table, by title and then row by row.

    A merged cell holds for every cell that it covers, a formula gives the value that was saved
    with it, and a percentage keeps its sign, as in ``90%``.

    Parameters
    ----------
    data
        The contents of an xlsx or xls file.
    choose
        Given those sheets' titles, returns the ones to read.
    """
    read = _visible_sheets
    if data.startswith(_XLS_START):
        read = _visible_xls_sheets
    try:
        sheets = read(data)
    except InputError:
        raise
    except Exception:  # neither library has one error class for a damaged file
        raise InputError("this is not an Excel workbook. Save it again as xlsx or CSV.") from None

    tables = {sheet.title: sheet for sheet in sheets if _holds_table(sheet)}
    chosen = []
    if tables:
        chosen = [tables[title] for title in choose(list(tables))]
    for sheet in chosen or sheets:
        if sheet.uncalculated:
            raise InputError(
                f"cell {sheet.uncalculated[0]} has a formula whose value was not saved. Open the "
                "workbook in Excel or LibreOffice, recalculate it and save it, or type the value."
            )
    return {sheet.title: _with_merged_cells_filled(sheet) for sheet in chosen}


def _too_large() -> InputError:
    return InputError(f"the workbook is too large. The limit is {MAX_CELLS:,} cells.")


def _visible_sheets(data: bytes) -> list[_Sheet]:
    import openpyxl

    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError("the workbook is too large. Save the one sheet as CSV.")
    # Programs that write formulas without calculating them leave this request for Excel.
    never_calculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")

    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    sheets = []
    cell_count = 0
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # some programs state a wrong size
        rows = []
        for cells in sheet.iter_rows():
            cell_count += len(cells)
            if cell_count > MAX_CELLS:
                raise _too_large()
            rows.append([_as_shown(cell.value, cell.number_format) for cell in cells])
        # openpyxl gives merged cells only by loading every cell that they cover, without a limit.
        part = sheet._worksheet_path  # type: ignore[attr-defined]
        with archive.open(part) as source:
            merges, uncalculated = _merges_and_formulas(source, never_calculated)
        sheets.append(_Sheet(sheet.title, rows, merges, uncalculated))
    return sheets


def _visible_xls_sheets(data: bytes) -> list[_Sheet]:
    import xlrd

    workbook = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    formats = [workbook.format_map[style.format_key].format_str for style in workbook.xf_list]

    def shown(cell: xlrd.sheet.Cell) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code[value]
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(value, workbook.datemode)
        elif cell.ctype == xlrd.XL_CELL_NUMBER and value.is_integer():
            value = int(value)
        return _as_shown(value, formats[cell.xf_index])

    sheets = []
    for sheet in workbook.sheets():
        if sheet.visibility == 0:
            rows = [list(map(shown, cells)) for cells in sheet.get_rows()]
            merges = []
            for top, bottom, left, right in sheet.merged_cells:
                merges.append(_Merge(left + 1, top + 1, right, bottom))
            sheets.append(_Sheet(sheet.name, rows, merges, []))
    return sheets


def _as_shown(value: object, number_format: str | None) -> str:
    """A cell's text. A number keeps all its digits, even those that its format hides."""
    if value is None:
        return ""
    if type(value) in (int, float) and "%" in _LITERAL_TEXT.sub("", number_format or ""):
        percent = Decimal(f"{value:.15g}").scaleb(2)
        return f"{percent:f}%"
    return str(value)


def _merges_and_formulas(
    source: IO[bytes], never_calculated: bool
) -> tuple[list[_Merge], list[str]]:
    """A sheet's merged cells, and the addresses of its formulas that have no value."""
    from openpyxl.worksheet.cell_range import CellRange

    merges = []
    uncalculated = []
    for _, element in ElementTree.iterparse(source):
        if element.tag.endswith("}mergeCell"):
            merges.append(_Merge(*CellRange(element.attrib["ref"]).bounds))
        elif element.tag.endswith("}row"):
            for cell in element:
                if _lacks_value(cell, never_calculated):
                    uncalculated.append(cell.get("r", "?"))
            element.clear()
    return merges, uncalculated


def _lacks_value(cell: ElementTree.Element, never_calculated: bool) -> bool:
    if len(cell) == 0 or not cell[0].tag.endswith("}f"):
        return False  # no formula
    value = cell.findtext("{*}v")
    if value == "0":
        return never_calculated  # then 0 only keeps the value's place
    is_text = cell.get("t") in ("str", "inlineStr")  # which may well be empty
    return not value and not is_text


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _holds_table(sheet: _Sheet) -> bool:
    return sum(_filled(cells) > 1 for cells in sheet.rows) > 1


def _with_merged_cells_filled(sheet: _Sheet) -> list[list[str]]:
    rows = sheet.rows
    typed = [_filled(cells) for cells in rows]
    width = max(len(cells) for cells in rows)
    covered = 0
    for merge in sheet.merges:
        if merge.top > len(rows) or merge.left > len(rows[merge.top - 1]):
            continue  # it is empty
        if typed[merge.top - 1] == 1 and merge.right > merge.left:
            continue  # a title or a footnote, which is one cell however wide it is
        text = rows[merge.top - 1][merge.left - 1]
        right = min(merge.right, width)
        bottom = min(merge.bottom, len(rows))
        covered += right * (bottom - merge.top + 1)
        if covered > MAX_CELLS:
            raise _too_large()
        for index in range(merge.top - 1, bottom):
            # A row with nothing of its own only makes the row above it taller.
            if typed[index]:
                cells = rows[index]
                cells.extend([""] * (right - len(cells)))
                cells[merge.left - 1 : right] = [text] * (right - merge.left + 1)
    return rows
