"""The one error that bad input raises, and helpers that make its message useful."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeGuard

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
    characters = []
    for character in text:
        if character.isprintable() or character == "\n":
            characters.append(character)
        else:
            characters.append(repr(character)[1:-1])  # its escape, without the quotes
    return "".join(characters)


def listing(names: Iterable[object], most: int = 16) -> str:
    """Names joined by commas, cut short if there are many."""
    words = list(map(str, names))
    if len(words) > most:
        words = [*words[:most], "…"]
    return ", ".join(words)


def unknown(what: str, word: object, known: Iterable[str]) -> InputError:
    """An error for a name that does not exist, suggesting the nearest one that does."""
    names = {name.casefold(): name for name in known}
    typed = str(word)[:MAX_NAME]
    message = f"unknown {what} '{typed}'."
    if not names:
        return InputError(f"{message} There are none.")
    nearest = difflib.get_close_matches(typed.casefold(), names, n=1)
    if nearest:
        message += f" Did you mean '{names[nearest[0]]}'?"
    return InputError(f"{message} Choose from: {listing(names.values(), 30)}.")


def _spelling(name: str) -> str:
    return name.casefold().replace(" ", "").replace("-", "").replace("_", "")


def spelled_by(word: str, known: Iterable[str]) -> str | None:
    """The one known name that `word` spells, whatever its case, hyphens and spaces, or None."""
    names = list(known)
    if word in names:
        return word
    matches = [name for name in names if _spelling(name) == _spelling(word)]
    if len(matches) == 1:
        return matches[0]
    return None


def find(what: str, word: object, known: Iterable[str]) -> str:
    """The known name that `word` spells. If there is none, the error suggests the nearest."""
    names = list(known)
    if isinstance(word, str):
        name = spelled_by(word, names)
        if name is not None:
            return name
    raise unknown(what, word, names)


def split_path(path: str, known: Iterable[str]) -> tuple[str, str]:
    """A dotted path's first name, and the rest. A `known` name may hold dots, as "0.5 mg" does."""
    names = list(known)
    words = path.split(".")
    for length in range(len(words), 0, -1):
        name = spelled_by(".".join(words[:length]), names)
        if name is not None:
            return name, ".".join(words[length:])
    return words[0], ".".join(words[1:])


def as_list(value: object) -> list[Any]:
    """The items of a list, or a list of the one `value` that stands in its place."""
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def is_pairs(value: object) -> TypeGuard[tuple[tuple[str, Any], ...]]:
    """Whether `value` is a table in the form that a frozen class keeps: (key, value) pairs."""
    if not isinstance(value, tuple):
        return False
    return all(isinstance(pair, tuple) and len(pair) == 2 for pair in value)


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
