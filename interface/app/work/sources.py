"""Where a form comes from: the library, a file, pasted text or a link."""

import base64
import json
import tempfile
import tomllib
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cuelab.app.guard import MAX_UPLOAD
from cuelab.app.work.form import WORDS, Form
from cuelab.app.work.mistakes import check
from cuelab.app.work.sheet import FIRST_PHASE, Sheet
from cuelab.environments.files import load, read_file, to_toml
from cuelab.environments.groups import read_groups
from cuelab.environments.study import SUBJECTS, Study
from cuelab.protocols import calmr, library
from cuelab.protocols.design import GROUP
from cuelab.protocols.errors import InputError, clean_name, find
from cuelab.protocols.layout import find_grid
from cuelab.protocols.notes import split_notes
from cuelab.protocols.sheets import SHEET_SUFFIXES, read_rows, read_text

FIRST = "beckers2005-exp2"
_STAND_IN = "(any cue)+"  # for trials that may not parse


class Entry(NamedTuple):
    """What the library says of one of its designs."""

    name: str
    description: str
    citation: str


@cache
def catalogue() -> dict[str, Entry]:
    """The library's designs by the names that `load` takes, in the order of their titles."""
    entries = {}
    for key in library.names():
        tables = tomllib.loads(library.path(key).read_text("utf-8"))
        entries[key] = Entry(*(" ".join(tables.get(word, "").split()) for word in WORDS))
    return dict(sorted(entries.items(), key=lambda item: item[1].name.casefold()))


def of_study(study: Study) -> Form:
    """The form that describes a `study`."""
    sheet = Sheet.of_groups(study.groups, study.subjects)
    return Form.of_tables(tomllib.loads(to_toml(study)), sheet)


def of_library(name: str) -> Form:
    """The form of the library's design with this `name`."""
    return of_study(load(find("design", name, library.names())))


def blank() -> Form:
    """The smallest design, to start from."""
    return of_study(Study("training: 8A+ | test: A?"))


def with_sheet(form: Form, sheet: Sheet) -> Form:
    """`form` with another `sheet`. A published design that is changed stops claiming to be one."""
    changed = Form(sheet, form.boxes)
    if _trials(sheet) == _trials(form.sheet):
        return changed
    for entry in catalogue().values():
        if form["name"] == entry.name:
            changed = changed.typed("name", f"{entry.name} (edited)")
        if form["description"] == entry.description:
            changed = changed.typed("description", "")
        if form["citation"] == entry.citation:
            changed = changed.typed("citation", "")
    return changed


def _trials(sheet: Sheet) -> list[list[str]]:
    return [[cell for cell in row[FIRST_PHASE:] if cell] for row in sheet.rows[1:]]


# Files.


def of_file(
    path: Path, dialect: str | None = None, settings: Mapping[str, Any] | None = None
) -> Form:
    """The form of a design file or a study file. It opens with mistakes, if they are in cells.

    Parameters
    ----------
    path
        The file. No other file that it names is opened.
    dialect
        Its notation. By default it is told from the file.
    settings
        Changes to make to it, each by its path.
    """
    try:
        study = read_file(path, settings, dialect=dialect)
    except InputError:
        with suppress(InputError, ValueError, TypeError, AttributeError):  # a file of any shape
            form = _as_typed(path, dialect)
            if any(isinstance(where, tuple) for where in check(form).marks):
                return form
        raise
    tables = tomllib.loads(to_toml(study))
    if study.data:  # as it was typed, since paths from the upload's folder would lead nowhere
        tables["data"] = tomllib.loads(read_text(path)).get("data", study.data)
    return Form.of_tables(tables, Sheet.of_groups(study.groups, study.subjects))


def _as_typed(path: Path, dialect: str | None) -> Form:
    """A file's form, with each cell as it stands."""
    if path.suffix.lower() not in SHEET_SUFFIXES:
        tables = {"name": path.stem} | tomllib.loads(read_text(path))
        return Form.of_tables(tables, _typed_sheet(tables))
    sheet = Sheet.of_grid(find_grid(read_rows(path)))
    cells = [sheet.rows[row][column] for row, column in sheet.filled]
    if dialect != "cuelab" and (calmr.recognises(cells) or not calmr.has_our_marks(cells)):
        raise InputError("the editor does not hold calmr's notation.")
    return Form.of_tables({"name": path.stem}, sheet)


def _typed_sheet(tables: Mapping[str, Any]) -> Sheet:
    """The design of a study file. Its layout is read with a stand-in for every cell's trials."""
    groups = tables.get("groups", {})
    if isinstance(groups, str):
        groups = {GROUP: groups}
    typed: dict[tuple[str, str], str] = {}
    stand_ins: dict[str, dict[str, object]] = {}
    for group, phases in groups.items():
        stand_ins[group] = {}
        for name, phase in _by_name(phases).items():
            table = dict(phase) if isinstance(phase, Mapping) else {"trials": phase}
            trials = table.get("trials", "")
            text = trials if isinstance(trials, str) else " / ".join(trials)
            typed[clean_name(group), clean_name(name)] = text
            stand_ins[group][name] = table | {"trials": _STAND_IN}

    sizes = tables.get("subjects", SUBJECTS)
    if not isinstance(sizes, Mapping):
        sizes = dict.fromkeys(groups, sizes)
    sheet = Sheet.of_groups(read_groups(stand_ins), sizes)
    for row, column in sheet.filled:
        trials, own_notes = split_notes(typed[sheet.rows[row][0], sheet.header[column]])
        notes = ", ".join(filter(None, [own_notes, split_notes(sheet.rows[row][column])[1]]))
        sheet = sheet.typed(row, column, f"{trials} [{notes}]" if notes else trials)
    return sheet


def _by_name(phases: Mapping[str, Any] | str) -> Mapping[str, Any]:
    if not isinstance(phases, str):
        return phases
    found = {}
    for number, part in enumerate(phases.split("|"), 1):
        name, _, trials = part.rpartition(":")
        found[name.strip() or f"phase {number}"] = trials.strip()
    if len(found) <= phases.count("|"):
        raise InputError("two phases have one name.")
    return found


def pasted_sheet(text: str) -> Sheet:
    """The design in `text` that was copied from a spreadsheet, with its header."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pasted.tsv")
        path.write_bytes(text.encode(errors="replace"))
        return of_file(path).sheet


# Links.


def link_of(form: Form) -> str:
    """A whole `form` as text that can stand in an address."""
    return base64.urlsafe_b64encode(zlib.compress(json.dumps(form.saved()).encode())).decode()


def of_link(text: str) -> Form:
    """The form whose link has this `text`."""
    try:
        data = zlib.decompressobj().decompress(base64.urlsafe_b64decode(text), MAX_UPLOAD)
        return Form.read(json.loads(data))
    except (ValueError, zlib.error, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("this link is cut short or damaged. Copy the whole of it again.") from None
