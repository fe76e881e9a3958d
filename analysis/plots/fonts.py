"""Fonts for names in scripts that Matplotlib's own font lacks, such as Chinese or Hindi."""

import logging
from contextlib import suppress
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from cuelab.protocols.errors import listing


def _lacking(letters: frozenset[str], font_file: str) -> frozenset[str]:
    known = font_manager.get_font(font_file).get_charmap()
    return frozenset(letter for letter in letters if ord(letter) not in known)


def _preference(font: font_manager.FontEntry) -> tuple[bool, bool, str]:
    """Upright fonts of regular weight come first."""
    return font.style != "normal", font.weight not in (400, "normal"), font.name


@lru_cache(maxsize=32)
def _families_with(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Installed font families that have `letters` between them, and the letters that none has."""
    families = []
    for font in sorted(font_manager.fontManager.ttflist, key=_preference):
        if not letters:
            break
        if font.name.replace(" ", "").lstrip(".").startswith("LastResort"):  # it draws only boxes
            continue
        with suppress(OSError, RuntimeError):  # a font that cannot be loaded
            still_lacking = _lacking(letters, font.fname)
            if still_lacking != letters:
                families.append(font.name)
                letters = still_lacking
    return families, letters


def borrow_fonts(figure: Figure) -> None:
    """Let a figure's text use other installed fonts where it must, and say if none will do."""
    texts = figure.findobj(Text)
    written = "".join(text.get_text() for text in texts)
    letters = frozenset(letter for letter in written if not letter.isascii())
    if not letters:
        return
    usual_font = font_manager.findfont(font_manager.FontProperties())
    families, undrawable = _families_with(_lacking(letters, usual_font))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    if undrawable:
        _say_undrawable(undrawable)


@lru_cache(maxsize=32)  # so that it is said once, and not for each figure
def _say_undrawable(letters: frozenset[str]) -> None:
    logging.getLogger("cuelab").warning(
        "No font that Matplotlib knows has %s, so PNG and PDF figures show boxes there. Use "
        "other names, or --format svg, whose text is drawn by the program that opens it.",
        listing(sorted(letters)),
    )
