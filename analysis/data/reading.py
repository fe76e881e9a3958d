"""What the user has said about how to read a file. A study file keeps it in its [data] table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs

from cuelab.protocols.errors import InputError, find, place, table_of

ROLES = (
    "subject",
    "group",
    "condition",
    "phase",
    "session",
    "block",
    "trial",
    "cues",
    "outcome",
    "response",
    "value",
    "n",
    "se",
    "sd",
)


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if not isinstance(value, str | int | float):
        raise InputError(f"expected a name or a number, not {value!r:.60}.")
    return str(value).strip()


def _pairs(table: object, example: str) -> dict[str, str]:
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table such as {example}, not {table!r:.60}.")
    return {_text(key): _text(value) for key, value in table.items()}


def _columns(table: Mapping[str, object]) -> dict[str, str]:
    with place("columns"):
        given = _pairs(table, '{ subject = "id" }')
    columns = {}
    for key, name in given.items():
        is_role = key.casefold() in ROLES and key != "N"  # a capital letter alone is a cue
        columns[key.casefold() if is_role else key] = name
    return columns


def _where(tests: str | Sequence[str]) -> tuple[str, ...]:
    listed = tests if isinstance(tests, list | tuple) else [tests]
    with place("where"):
        return tuple(map(_text, listed))


def _codes(table: Mapping[str, Mapping[Any, object]]) -> dict[str, dict[str, str]]:
    example = '{ response = { f = "rash" } }'
    with place("codes"):
        if not isinstance(table, Mapping):
            raise InputError(f"expected a table such as {example}, not {table!r:.60}.")
        return {find("role", role, ROLES): _pairs(codes, example) for role, codes in table.items()}


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


@attrs.frozen(kw_only=True)
class Reading:
    """The choices that say how to read a lab's data.

    Parameters
    ----------
    file : str or path, optional
        A file, or a folder with a file for each subject.
    sheet : str, optional
        The sheet of a workbook. A pattern such as ``"rat*"`` joins several.
    key : str or path, optional
        A table that adds columns to the data, such as the cue that each stimulus stood for.
    columns : dict, optional
        The file's own column for any role, as in ``{"subject": "ppt", "cues": "left+right"}``,
        or for any probe of a wide table, as in ``{"X": "Q1_2"}``. An empty name drops the role.
    where : list of str, optional
        The rows to keep, as in ``["phase!=practice", "Progress>=100"]``.
    codes : dict, optional
        What a role's codes mean, as in ``{"response": {"f": "rash", "-99": ""}}``.

    Examples
    --------
    >>> Reading(columns={"Subject": "ppt"}, where="phase!=practice").to_table()
    {'columns': {'subject': 'ppt'}, 'where': ['phase!=practice']}
    """

    file: str | None = attrs.field(default=None, converter=_optional_text)
    sheet: str | None = attrs.field(default=None, converter=_optional_text)
    key: str | None = attrs.field(default=None, converter=_optional_text)
    columns: dict[str, str] = attrs.field(factory=dict, converter=_columns)
    where: tuple[str, ...] = attrs.field(default=(), converter=_where)
    codes: dict[str, dict[str, str]] = attrs.field(factory=dict, converter=_codes)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """The choices in a study file.

        Parameters
        ----------
        table : dict
            The file's [data] table.
        """
        with place("data"):
            return cls(**table_of(table, attrs.fields_dict(cls)))

    def to_table(self) -> dict[str, Any]:
        """The choices as a study file's [data] table."""
        table = attrs.asdict(self) | {"where": list(self.where)}
        return {name: choice for name, choice in table.items() if choice}

    def over(self, usual: "Reading | None") -> "Reading":
        """These choices, added to others. Where both decide one thing, these win.

        Parameters
        ----------
        usual : Reading, optional
            The other choices, such as the study file's.
        """
        if usual is None:
            return self
        codes = dict(usual.codes)
        for role, meanings in self.codes.items():
            codes[role] = codes.get(role, {}) | meanings
        return Reading(
            file=self.file or usual.file,
            sheet=self.sheet or usual.sheet,
            key=self.key or usual.key,
            columns=usual.columns | self.columns,
            where=self.where or usual.where,
            codes=codes,
        )
