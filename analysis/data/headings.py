"""The headings of a wide table, such as `X`, `X_2` or `B_after_control`."""

import re
from collections.abc import Iterator

from cuelab.analysis.cohort.wide import variable_names
from cuelab.analysis.data.cues import CueReader
from cuelab.analysis.data.text import spelling
from cuelab.environments.study import Study

MOST_WORDS = 12

_WORD = re.compile(r"(?:\([^()]*\)|\{[^{}]*\}|\*[0-9.]+|[^\s_.:,/|\[\]])+")
_NUMBERED = re.compile(r"(?P<kind>session|sess|day|s|d|block|b|trial|t|rep|)(?P<number>[0-9]{1,6})")
_PADDING = ("rating", "response", "resp", "mean", "cue", "test", "probe")
_OUR_SESSION = re.compile(r"(.*?)(?:_s([0-9]{1,6}))?", re.DOTALL)
_NAMED_OUTCOME = re.compile(r"(.+)>([^>]+)")

Meaning = dict[str, str]  # the text of each role that a heading gives


def _our_headings(study: Study) -> dict[str, Meaning]:
    """The headings of our own wide.csv, in which `B>X` is spelled `B_then_X` for SPSS's sake."""
    headings = {}
    for protocol in study.protocols.values():
        for phase, trial in protocol.trials:
            label = phase.label(trial)
            for outcome in study.outcomes:
                meaning = {"phase": phase.name, "cues": label}
                if len(study.outcomes) > 1:
                    meaning["outcome"] = outcome
                words = " ".join(meaning.values())
                headings[variable_names([words])[0]] = meaning
                if not trial.is_probe:  # ~ says that it is no probe, and nothing of its outcome
                    trained = meaning | {"cues": f"{label}~"}
                    headings[variable_names([f"{words} trials"])[0]] = trained
    return headings


class HeadingReader:
    """Finds the cues in a heading, and any phase, condition, outcome and number with them.

    Parameters
    ----------
    study : Study
        Its design gives the names to look for.
    cues : CueReader
        Reads the cues.
    """

    def __init__(self, study: Study, cues: CueReader) -> None:
        self.cues = cues
        self.ours = _our_headings(study)
        self.names = {
            "phase": {spelling(name): name for name in study.phases},
            "condition": {spelling(name): name for name in study.groups},
            "outcome": {spelling(name): name for name in study.outcomes},
        }

    def read(self, heading: str) -> Meaning | None:
        """What `heading` says, or None unless every word of it has a meaning in the design."""
        stem, session = _OUR_SESSION.fullmatch(heading).groups("")  # type: ignore[union-attr]
        if stem in self.ours:
            return self.ours[stem] | ({"session": session} if session else {})
        if self.cues.read(heading).cues and not self._split_outcome(heading):
            return {"cues": heading}
        words = []
        for word in _WORD.findall(heading):
            words += self._split_outcome(word) or [word]
        if len(words) > MOST_WORDS:
            return None
        return next(self._meanings(words, {}), None)

    def _split_outcome(self, word: str) -> list[str]:
        """In a heading, `A>rash` is the answer about rash."""
        match = _NAMED_OUTCOME.fullmatch(word)
        if match and spelling(match[2].strip("()")) in self.names["outcome"]:
            return [match[1], match[2].strip("()")]
        return []

    def _meanings(self, words: list[str], found: Meaning) -> Iterator[Meaning]:
        """Every way to give the `words` a role each, with longer names first."""
        if not words:
            if "cues" in found:
                yield found
            return
        for length in range(len(words), 0, -1):
            for role, text in self._roles(words[:length]):
                if role not in found:
                    yield from self._meanings(words[length:], found | {role: text})
        if words[0].casefold() in _PADDING:
            yield from self._meanings(words[1:], found)

    def _roles(self, words: list[str]) -> Iterator[tuple[str, str]]:
        text = " ".join(words)
        for role, names in self.names.items():
            if spelling(text) in names:
                yield role, names[spelling(text)]
        if self.cues.read(text).cues:
            yield "cues", text
        numbered = _NUMBERED.fullmatch(spelling(text))
        if numbered and not (len(words) > 1 and words[0].isdigit()):
            is_session = numbered["kind"].startswith(("s", "d"))
            yield "session" if is_session else "block", numbered["number"]
