"""The one error that bad input raises, and helpers that make its message useful."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

MAX_NAME = 120


class InputError(ValueError):
    """A mistake in a design, a file or an option. The message names the place and the mend."""


@contextmanager
def place(where: str) -> Iterator[None]:
    """Put `where` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def printable(text: str) -> str:
    """`text` with no character that a terminal would act on."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def listing(names: Iterable[object], most: int = 16) -> str:
    """Names joined by commas, cut short if there are many."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (", …" if len(words) > most else "")


def unknown(what: str, word: object, known: Iterable[str]) -> InputError:
    """An error for a name that does not exist, suggesting the nearest one that does."""
    names = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(str(word).casefold()[:MAX_NAME], names, n=1)
    hint = f" Did you mean '{names[near[0]]}'?" if near else ""
    choices = f" Choose from: {listing(names.values(), 30)}." if names else " There are none."
    return InputError(f"unknown {what} '{str(word)[:MAX_NAME]}'.{hint}{choices}")


def _spelling(name: str) -> str:
    return "".join(c for c in name.casefold() if c not in " -_")


def find(what: str, word: object, known: Iterable[str]) -> str:
    """The known name that `word` spells, whatever its case, hyphens and spaces."""
    names = list(known)
    if isinstance(word, str):
        if word in names:
            return word
        matches = [name for name in names if _spelling(name) == _spelling(word)]
        if len(matches) == 1:
            return matches[0]
    raise unknown(what, word, names)


def table_of(data: object, keys: Iterable[str]) -> dict[str, Any]:
    """A table from a file, with its keys spelled as in `keys`. Any other key is an error."""
    if not isinstance(data, Mapping):
        raise InputError(f"expected a table of keys and values, not {data!r}.")
    known = list(keys)
    table = {find("key", key, known): value for key, value in data.items()}
    if len(table) < len(data):
        raise InputError(f"one of the keys {listing(data)} is given twice. Remove one.")
    return table


def leaves(table: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """A nested table as dotted paths and their values."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def clean_name(name: object) -> str:
    """A name for a group, phase, cue or outcome: one line of printable text."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a name must be some text, not {name!r}.")
    text = " ".join(unicodedata.normalize("NFC", name).split())
    if len(text) > MAX_NAME:
        raise InputError(f"the name '{text[:20]}…' is too long. The limit is {MAX_NAME} letters.")
    if any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
        raise InputError(f"the name {text!r} has a control character. Remove it.")
    return text


def whole_number(what: str, value: object, low: int, high: int) -> int:
    """`value` as an integer, if it is one within the limits."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{what} must be a whole number, not {value!r}.")
    number = int(value.__index__())
    if number < low:
        raise InputError(f"{what} must be at least {low:,}, not {number:,}.")
    if number > high:
        raise InputError(f"{what} is {number:,}, and the limit is {high:,}. Use a smaller number.")
    return number
