"""Read the settings that follow a phase's trials: `[6 sessions, in context K, trace 5 s]`."""

import re
from decimal import Decimal
from typing import Any

from cuelab.protocols.design import ORDERS, ROLES
from cuelab.protocols.errors import InputError, find

_NOTES = re.compile(r"(.*?)\s*\[([^\[\]]*)\]\s*", re.DOTALL)
_NUMBER = r"([-−]?[0-9]{1,30}(?:\.[0-9]+)?|\.[0-9]+)"
_TIME = rf"{_NUMBER} ?(s|secs?|seconds?|mins?|minutes?)?"
_EXAMPLES = (
    "12 times, 6 sessions, until 90%, at most 30 blocks, in context K, outcomes O3 / O4, "
    "after 14 days, cue 10 s, gap 5 s, trace 5 s, iti 120 s, learner.beta=0.1"
)


def split_notes(text: str) -> tuple[str, str]:
    """A phase's text as its trials, and whatever stands in square brackets after them."""
    match = _NOTES.fullmatch(text) if text.rstrip().endswith("]") else None
    return (match[1], match[2]) if match else (text, "")


def _number(text: str) -> float:
    return float(text.replace("−", "-"))


def _seconds(number: str, unit: str | None) -> float:
    return _number(number) * (60 if unit and unit.lower().startswith("m") else 1)


def _read(note: str) -> tuple[tuple[str, ...], Any]:
    """One note as the path of a `Phase` argument, and its value."""

    def says(form: str) -> re.Match[str] | None:
        return re.fullmatch(form, note, re.IGNORECASE)

    if match := says(rf"{_NUMBER} times?"):
        return ("repeat",), _number(match[1])
    if match := says(rf"{_NUMBER} sessions?"):
        return ("sessions",), _number(match[1])
    if match := says(rf"until {_NUMBER} ?(%?)(?: correct)?"):
        share = Decimal(match[1].replace("−", "-"))
        return ("until",), float(share / 100 if match[2] else share)
    if match := says(rf"(?:at )?most {_NUMBER}(?: blocks?| sessions?)?"):
        return ("most",), _number(match[1])
    if match := says(r"(?:in )?context (.+)"):
        return ("context",), match[1]
    if match := says(r"outcomes (.+)"):
        return ("outcomes",), re.split(r"\s+/\s+" if " / " in note else "/", match[1])
    if match := says(rf"(?:after|delay) {_NUMBER} ?(days?|h|hours?)"):
        return ("delay",), _number(match[1]) / (24 if match[2].lower().startswith("h") else 1)
    if match := says(rf"cue (?:(.+) )??{_TIME}"):
        return ("timing", "cue", match[1] or "default"), _seconds(match[2], match[3])
    if match := says(rf"(gap|trace|iti) {_TIME}"):
        return ("timing", match[1].lower()), _seconds(match[2], match[3])
    if match := says(rf"((?:learner|task)\..+?) ?= ?{_NUMBER}"):
        return ("treatment", match[1]), _number(match[2])
    try:
        word = find("note", note, (*ORDERS, *ROLES))
    except InputError as error:
        raise InputError(f"{error} Or write a setting, as in: {_EXAMPLES}.") from None
    return ("order" if word in ORDERS else "role",), word


def read_notes(text: str) -> dict[str, Any]:
    """The arguments of `Phase` that some notes stand for."""
    arguments: dict[str, Any] = {}
    for note in re.split("[,;]", text):
        if not note.strip():
            continue
        (*above, key), value = _read(" ".join(note.split()))
        table = arguments
        for name in above:
            table = table.setdefault(name, {})
        if key in table:
            raise InputError(f"'{note.strip()}' sets what an earlier note has set. Remove one.")
        table[key] = value
    return arguments
