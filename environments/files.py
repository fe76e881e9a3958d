"""Load a study from wherever it is, and write one as a study file."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cuelab import __version__
from cuelab.environments.groups import phase_tables
from cuelab.environments.settings import build, change, tables_of
from cuelab.environments.spread import Spread
from cuelab.environments.study import Study
from cuelab.learners.parts import Part
from cuelab.protocols import library, palms, tables
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError, find, place, unknown, whole_number
from cuelab.protocols.sheets import SHEET_SUFFIXES, read_rows, read_text
from cuelab.protocols.timing import UNTIMED, Timing

FORMAT = 1
SUFFIXES = (".toml", ".rw", *SHEET_SUFFIXES)
DIALECTS = ("cuelab", "calmr", "palms")
BUNDLED_DATA = ("spicer2021",)

Source = str | os.PathLike[str] | Study | Protocol


def load(
    source: Source, settings: Mapping[str, Any] | None = None, *, dialect: str | None = None
) -> Study:
    """Load a study.

    Parameters
    ----------
    source : str, path, Protocol or Study
        A library name, a study file, a design table, a PALMS file or a one-line design.
    settings : dict, optional
        Changes to make, each by its path.
    dialect : {"cuelab", "calmr", "palms"}, optional
        How to read a design file. By default it is told from the file.

    Examples
    --------
    >>> load("8A+ | 8AX+", {"learner.particles": 50}).learner.particles
    50
    """
    if isinstance(source, Study):
        return change(source, settings or {})
    if isinstance(source, Protocol):
        return build({"groups": source}, settings)
    text = os.fspath(source).strip()
    if text.lower() in library.names():
        return build(_read_toml(library.path(text.lower())), settings)
    if os.path.exists(text) or text.lower().endswith(SUFFIXES):  # noqa: PTH110
        with place(text):
            return read_file(Path(text), settings, dialect=dialect)
    if re.fullmatch(r"[\w./\\~ -]*\w", text) and re.search("[a-z]{4}", text):
        raise unknown("design or file", text, library.names())
    return build({"groups": text, "name": text[:80]}, settings)


def read_file(
    path: Path, settings: Mapping[str, Any] | None = None, *, dialect: str | None = None
) -> Study:
    """The study in a study file, a design table or a PALMS file."""
    suffix = path.suffix.lower()
    dialect = find("dialect", dialect, DIALECTS) if dialect else None
    if path.is_dir():
        raise InputError("this is a folder. Name a file in it, such as study.toml.")
    if suffix == ".rw" or dialect == "palms":
        chosen = {"learner", "learner.kind"} & set(settings or {})
        data = palms.read_design(read_text(path), with_learner=not chosen)
    elif suffix in SHEET_SUFFIXES:
        data = tables.read_design(read_rows(path), dialect)
        tables.check_numbering(data["groups"])
    elif suffix == ".toml":
        data = _read_toml(path)
        _anchor_data_files(data, path.parent)
    else:
        raise InputError(
            f"this kind of file cannot be read. Save it as one of: {', '.join(SUFFIXES)}."
        )
    named = any(key.lower() == "name" for key in data)
    return build(data if named else {"name": path.stem} | data, settings)


def _anchor_data_files(study: dict[str, Any], folder: Path) -> None:
    """Make the paths under [data] start from `folder`, wherever the study is saved afterwards."""
    for heading, table in study.items():
        if heading.lower() == "data" and isinstance(table, dict):
            for key, name in table.items():
                is_path = key.lower() in ("file", "key") and isinstance(name, str)
                if is_path and name not in ("", *BUNDLED_DATA):
                    table[key] = str((folder / os.path.expanduser(name)).resolve())  # noqa: PTH111


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'this is not valid TOML: {error}. Put text in straight quotes, as in test = "X?", '
            "write numbers with a decimal point, and give each key once."
        ) from None
    data.pop("version", None)
    if whole_number("format", data.pop("format", FORMAT), 1, 10**6) > FORMAT:
        raise InputError("a newer cuelab wrote this file. Upgrade cuelab to read it.")
    return data


def _plain(value: object, *, strict: bool) -> Any:
    """A value as the tables, lists, text and numbers of a file."""
    if isinstance(value, Part):
        if strict:
            value.check_saves_whole()
        settings = value.settings()
        return _plain(settings, strict=strict) if len(settings) > 1 else value.kind
    if isinstance(value, Spread | Timing):
        return value.settings()
    if isinstance(value, Mapping):
        return {key: _plain(inner, strict=strict) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, strict=strict) for inner in value]
    if isinstance(value, float):
        return float(value)
    if strict and not isinstance(value, str | int):
        raise InputError(
            f"this study cannot be saved, because a study file cannot hold {value!r:.60}. "
            "Declare each parameter with cuelab.number or cuelab.option."
        )
    return value if isinstance(value, str | int) else repr(value)


def _inline(value: object) -> object:
    """Tables on one line. Written as sections, they would lose their place among the phases."""
    import tomlkit

    if not isinstance(value, Mapping):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})
    return table


def to_toml(study: Study, *, strict: bool = True) -> str:
    """Write a study as the text of a study file, which reruns the same whatever the defaults.

    Parameters
    ----------
    study : Study
        The study.
    strict : bool
        Whether to refuse a class of your own that the file would not bring back whole.

    Examples
    --------
    >>> print(to_toml(load("8A+ | test: A?")).split("[groups.main]")[1].strip())
    "phase 1" = "8A+"
    test = "A?"
    """
    import tomlkit

    tables = tables_of(study)
    groups = {name: phase_tables(protocol) for name, protocol in tables.pop("groups").items()}
    data: dict[str, Any] = {"format": FORMAT, "version": __version__}
    for key, value in tables.items():
        if value not in (None, "", (), {}, UNTIMED):
            data[key] = _plain(value, strict=strict)
    data["groups"] = {}
    for group, phases in _plain(groups, strict=strict).items():
        data["groups"][group] = {name: _inline(phase) for name, phase in phases.items()}
    return tomlkit.dumps(data)
