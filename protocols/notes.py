"""Read the settings that follow a phase's trials: `[6 sessions, in context K, trace 5 s]`."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from cuelab.protocols.design import ORDERS, ROLES
from cuelab.protocols.errors import InputError, spelled_by, unknown

_NOTE = re.compile(r"(?:\([^()]*\)|[^,;])+")  # up to a comma that is not within a name's brackets
_OUTCOME = re.compile(r"(?:\([^()]*\)|[^/])+")
_NUMBER = r"(?P<number>[-−]?(?:[0-9]{1,30}(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?)"
_IS = r"(?: ?[:=] ?| )"  # between a key and its value
_TIME = rf"{_NUMBER} ?(?P<unit>ms|s|secs?|seconds?|mins?|minutes?)?\.?"
_EXAMPLES = (
    "12 times, 6 sessions, until 90%, at most 30 blocks, in context K, outcomes O3 / O4, "
    "after 14 days, cue 10 s, gap 5 s, trace 5 s, iti 120 s, learner.beta=0.1"
)


class _Setting(NamedTuple):
    """What one note says."""

    path: tuple[str, ...]  # an argument of `Phase`, and any keys within it
    value: float | str | list[str]


def split_notes(text: str) -> tuple[str, str]:
    """A phase's text as its trials, and whatever stands in square brackets after them."""
    trials, opening, rest = text.rpartition("[")
    notes, closing, after = rest.partition("]")
    if opening and closing and not after.strip():
        return trials.rstrip(), notes
    return text, ""


def _number(match: re.Match[str]) -> float:
    return float(match["number"].replace("−", "-"))


def _seconds(match: re.Match[str]) -> float:
    unit = (match["unit"] or "s").lower()
    if unit == "ms":
        return _number(match) / 1000
    if unit.startswith("min"):
        return _number(match) * 60
    return _number(match)


def _name(text: str) -> str:
    """A name, which must not run on into the next note."""
    name = text.strip()
    if name.startswith("(") and name.endswith(")"):
        return name[1:-1]
    words = name.split()[:20]  # no real name has more
    for start in range(1, len(words)):
        for end in range(start + 1, len(words) + 1):
            note = " ".join(words[start:end])
            if note.lower() in ORDERS + ROLES or _form_of(note):
                raise _runs_on(note, name)
    return name


def _runs_on(note: str, name: str) -> InputError:
    return InputError(
        f"'{note}' could be a setting, or a part of the name '{name}'. "
        f"Put a comma between settings, or write the name as ({name})."
    )


def _repeat(match: re.Match[str]) -> _Setting:
    return _Setting(("repeat",), _number(match))


def _sessions(match: re.Match[str]) -> _Setting:
    return _Setting(("sessions",), _number(match))


def _until(match: re.Match[str]) -> _Setting:
    share = Decimal(repr(_number(match)))  # so that 57% is exactly 0.57
    if match["percent"]:
        share /= 100
    return _Setting(("until",), float(share))


def _most(match: re.Match[str]) -> _Setting:
    return _Setting(("most",), _number(match))


def _context(match: re.Match[str]) -> _Setting:
    return _Setting(("context",), _name(match["name"]))


def _outcomes(match: re.Match[str]) -> _Setting:
    names = _OUTCOME.findall(match["names"])
    return _Setting(("outcomes",), list(map(_name, names)))


def _delay(match: re.Match[str]) -> _Setting:
    days = _number(match)
    unit = match["unit"].lower()
    if unit.startswith("h"):
        days /= 24
    elif unit.startswith("week"):
        days *= 7
    return _Setting(("delay",), days)


def _cue_length(match: re.Match[str]) -> _Setting:
    name = match["name"] or "default"
    length = re.match(rf"{_TIME}(?= )", name, re.IGNORECASE)
    if length:
        raise _runs_on(length[0], name)
    cue = _name(name)
    return _Setting(("timing", "cue", cue), _seconds(match))


def _interval(match: re.Match[str]) -> _Setting:
    return _Setting(("timing", match["key"].lower()), _seconds(match))


def _treatment(match: re.Match[str]) -> _Setting:
    return _Setting(("treatment", match["path"]), _number(match))


# Each form that a note can take, with the function that reads it.
_FORMS: dict[str, Callable[[re.Match[str]], _Setting]] = {
    rf"{_NUMBER} times?": _repeat,
    rf"{_NUMBER} sessions?": _sessions,
    rf"until{_IS}{_NUMBER} ?(?P<percent>%?)(?: correct)?": _until,
    rf"(?:at )?most{_IS}{_NUMBER}(?: blocks?| sessions?)?": _most,
    rf"(?:in )?context{_IS}(?P<name>.+)": _context,
    rf"outcomes{_IS}(?P<names>.+)": _outcomes,
    rf"(?:after|delay){_IS}{_NUMBER} ?(?P<unit>h|hours?|days?|weeks?)": _delay,
    rf"cue(?: (?P<name>.+?))??{_IS}{_TIME}": _cue_length,
    rf"(?P<key>gap|trace|iti){_IS}{_TIME}": _interval,
    rf"(?P<path>(?:learner|task)\..+?) ?= ?{_NUMBER}": _treatment,
}


def _form_of(note: str) -> re.Match[str] | None:
    for form in _FORMS:
        match = re.fullmatch(form, note, re.IGNORECASE)
        if match:
            return match
    return None


def _read(note: str) -> _Setting:
    match = _form_of(note)
    if match:
        read = _FORMS[match.re.pattern]
        return read(match)
    word = spelled_by(note, ORDERS + ROLES)
    if word is None:
        error = unknown("note", note, ORDERS + ROLES)
        raise InputError(f"{error} Or write a setting, as in: {_EXAMPLES}.")
    if word in ORDERS:
        return _Setting(("order",), word)
    return _Setting(("role",), word)


def read_notes(text: str) -> dict[str, Any]:
    """The arguments of `Phase` that some notes stand for."""
    split_number = re.search(r"[0-9],[0-9]", re.sub(r"\([^()]*\)", "", text))
    arguments: dict[str, Any] = {}
    for typed in _NOTE.findall(text):
        note = " ".join(typed.split())
        if not note:
            continue
        if split_number and re.fullmatch(rf"{_TIME}%?", note, re.IGNORECASE):
            raise InputError("a comma ends a note, so write numbers without one: 0.5, or 1200.")
        setting = _read(note)
        *above, key = setting.path
        table = arguments
        for name in above:
            table = table.setdefault(name, {})
        if key in table:
            raise InputError(f"'{note}' sets what an earlier note has set. Remove one.")
        table[key] = setting.value
    return arguments
