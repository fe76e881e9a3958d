"""Load a study from wherever it is, and write one as a study file."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from cuelab import __version__
from cuelab.environments.groups import phase_tables
from cuelab.environments.settings import build, change, tables_of
from cuelab.environments.study import Study
from cuelab.learners.parts import Part
from cuelab.protocols import library, palms, tables
from cuelab.protocols.errors import InputError, find, place, unknown, whole_number
from cuelab.protocols.sheets import SHEET_SUFFIXES, read_rows, read_text

FORMAT = 1
SUFFIXES = (".toml", ".rw", *SHEET_SUFFIXES)
DIALECTS = ("cuelab", "calmr", "palms")

Source = str | os.PathLike[str] | Study


def load(
    source: Source, settings: Mapping[str, Any] | None = None, *, dialect: str | None = None
) -> Study:
    """The study in a library entry, a file or a one-line design, after any `settings`.

    >>> load("8A+ | 8AX+", {"learner.particles": 50}).learner.particles
    50
    """
    if isinstance(source, Study):
        return change(source, settings or {})
    text = os.fspath(source).strip()
    if text.lower() in library.names():
        return build(_read_toml(library.path(text.lower())), settings)
    if os.path.exists(text) or text.lower().endswith((*SUFFIXES, ".xls")):  # noqa: PTH110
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
    else:
        raise InputError(
            f"this kind of file cannot be read. Save it as one of: {', '.join(SUFFIXES)}."
        )
    named = any(key.lower() == "name" for key in data)
    return build(data if named else {"name": path.stem} | data, settings)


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


def _plain(value: Any) -> Any:
    if isinstance(value, Part):
        settings = value.settings()
        return _plain(settings) if len(settings) > 1 else value.kind
    if isinstance(value, type) and issubclass(value, Part):
        return value.kind
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def _one_line(key: str, value: Any) -> str:
    return re.sub(r"\n *", "", tomli_w.dumps({key: value}))


def to_toml(study: Study) -> str:
    """A study file that states every setting, so that it reruns the same whatever the defaults."""
    data = _plain({k: v for k, v in tables_of(study).items() if v not in (None, "", (), {})})
    # Written by hand because TOML writers put tables last, and the order of phases matters.
    lines = []
    for name, protocol in data.pop("groups").items():
        lines.append(f"\n{tomli_w.dumps({'groups': {name: {}}})}")
        for phase, cell in phase_tables(protocol).items():
            pairs = cell.items() if isinstance(cell, dict) else ()
            inline = ", ".join(_one_line(key, value) for key, value in pairs)
            line = tomli_w.dumps({phase: 0 if inline else cell})
            lines.append(line.removesuffix("0\n") + f"{{ {inline} }}\n" if inline else line)
    return tomli_w.dumps({"format": FORMAT, "version": __version__} | data) + "".join(lines)
