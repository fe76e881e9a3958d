"""The options that say how to read a lab's data, which `fit` and `power --pilot` share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from cuelab.commands.options import pairs, words
from cuelab.protocols.errors import InputError

if TYPE_CHECKING:
    from cuelab.analysis.data.reading import Reading

Columns = Annotated[
    list[str] | None,
    Option(metavar="LIST", help="The data's own names, as in subject=ppt,cues=left+right."),
]
Where = Annotated[
    list[str] | None, Option(metavar="TEST", help="The rows to keep, as in phase!=practice.")
]
Codes = Annotated[
    list[str] | None,
    Option(metavar="LIST", help="What the data's codes mean, as in response.f=rash,value.2=1."),
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help='The sheet of a workbook, or "*" to join them all.')
]
Key = Annotated[
    str | None, Option(metavar="FILE", help="A table of the cue that each stimulus stood for.")
]


def reading_of(
    columns: list[str] | None,
    where: list[str] | None,
    codes: list[str] | None,
    sheet: str | None,
    key: str | None,
) -> "Reading":
    """The choices that these options make.

    Parameters
    ----------
    columns, where, codes, sheet, key
        The options of the same names, as they were typed.
    """
    from cuelab.analysis.data.reading import Reading

    meanings: dict[str, dict[str, str]] = {}
    for name, meaning in pairs(words(*codes or ())).items():
        role, dot, code = name.partition(".")
        if not dot:
            raise InputError(f"--codes {name}: write ROLE.CODE=MEANING, as in response.f=rash.")
        meanings.setdefault(role, {})[code] = meaning
    return Reading(
        columns=pairs(words(*columns or ())),
        where=where or (),
        codes=meanings,
        sheet=sheet,
        key=key,
    )
