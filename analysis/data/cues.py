"""Cues as labs write them: `AX`, `A+`, `tone`, `tone + light` or `images/kiwi.png`."""

import re
from functools import cache
from typing import NamedTuple

from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError
from cuelab.protocols.notation import TYPOGRAPHY, parse_cues, parse_trials
from cuelab.protocols.trial import Trial, pattern

LONGEST = 2000  # letters; anything longer is a page of instructions

_SIGN = re.compile(r"(\+{1,3}|[-?~])$")
_JOINS = (re.compile(r"[+,&;/]| and "), re.compile(r"[\s_]+"))
_TAG = re.compile(r"<[^<>]*>")
_PICTURE = re.compile(r"([^/\\\"'=]+)\.(?:png|jpe?g|gif|bmp|svg|webp|wav|mp3)\b", re.IGNORECASE)


class Shown(NamedTuple):
    """What a cell of cues says.

    Attributes
    ----------
    cues
        The cues, as `Phase.pattern` gives them. It is empty if they are none of the design's.
    signed
        The trial, if the cell also has a sign or an outcome, as in `A+` or `A>rash`.
    """

    cues: frozenset[str]
    signed: Trial | None = None


class CueReader:
    """Reads cells of cues against those of one study.

    Parameters
    ----------
    study : Study
        Its design gives the cues' names.
    """

    def __init__(self, study: Study) -> None:
        self.patterns: set[frozenset[str]] = set()
        self.names: dict[str, str] = {}
        for protocol in study.protocols.values():
            self.patterns.update(phase.pattern(trial) for phase, trial in protocol.trials)
            self.names.update((cue.casefold(), cue) for cue in protocol.cues)
        self.read = cache(self._read)

    def _read(self, cell: str) -> Shown:
        if len(cell) > LONGEST:
            return Shown(frozenset())
        picture = _PICTURE.search(cell)
        for text in (cell, _TAG.sub("", cell), picture[1] if picture else ""):
            shown = self._read_plain(text.strip())
            if shown.cues in self.patterns:
                return shown
        return Shown(frozenset())

    def _read_plain(self, text: str) -> Shown:
        if text.casefold() in self.names:
            return Shown(frozenset([self.names[text.casefold()]]))
        sign = _SIGN.search(text.translate(TYPOGRAPHY))
        if sign:
            return Shown(self._cues(text[: sign.start()]), parse_trials(f"A{sign[0]}")[0])
        cues = self._cues(text)
        if cues in self.patterns:
            return Shown(cues)
        try:
            [trial] = parse_trials(text)
        except ValueError:  # no trial, or several
            return Shown(cues)
        return Shown(pattern(trial.stimuli), trial)

    def _cues(self, text: str, depth: int = 0) -> frozenset[str]:
        """One name, or the notation, or else several of these with a mark between them."""
        text = text.strip()
        name = self.names.get(text.strip("()").casefold())
        if name:
            return frozenset([name])
        try:
            return pattern(parse_cues(text))
        except InputError:
            if depth == len(_JOINS):
                return frozenset()
        parts = [self._cues(part, depth + 1) for part in _JOINS[depth].split(text)]
        return frozenset[str]().union(*parts) if all(parts) else frozenset()
