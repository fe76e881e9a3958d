"""Read the notation: `pretraining: 8G+ / 8GH++ | 8AX+ | X?`. docs/notation.md has the grammar."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NoReturn

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, place
from cuelab.protocols.notes import read_notes, split_notes
from cuelab.protocols.trial import MAX_TRIALS, OUTCOME, WORDS, Kind, Stimulus, Trial

# What word processors put in place of plain characters. One for one, so that places stay put.
TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("’‘′ʹ´", "'")
    | dict.fromkeys("\u200b\ufeff", " ")
    | dict(zip("→＋⁺⁻₀₁₂₃₄₅₆₇₈₉", ">++-0123456789", strict=True))
)

_BRACKETED = r"\([^()|]*\)"
_SEPARATOR = re.compile(r"[\s/,;]*")
_COUNT = re.compile(r"([0-9]+)(?:\s*[×*]\s*|\s*x\s+(?=[A-Za-z(])|\s*)")
_CUE = re.compile(rf"{_BRACKETED}|[A-Za-z][0-9]*['″]*")
_DECIMAL = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_SIZE = re.compile(rf"\*(-?{_DECIMAL})")
_TIMES = re.compile(rf"\{{ ?(-?{_DECIMAL})(?: ?- ?(-?{_DECIMAL}))? ?s? ?\}}")
_MARKS = r"(?:\*-?[0-9.]+)?(?:\{[^{}]*\})?"
_NAME = rf"({_BRACKETED}|[A-Za-z][A-Za-z0-9]*'*)"
_NAMED = re.compile(rf"\s*-?>\s*{_NAME}")
_ALSO_NAMED = re.compile(rf"\s*&\s*{_NAME}")
_AND = re.compile(r"\s*&")
# What follows an arrow is more cues if a sign comes after it, and is otherwise an outcome's name.
_THEN = re.compile(rf"\s*-?>\s*(?=(?:(?:{_CUE.pattern}){_MARKS})++\s*[-+?=~>])")
_EMPHASIS = re.compile(r"\^([0-9]+(?:[.,][0-9]+)?|\.[0-9]+)")
_MAGNITUDE = re.compile(r"\s*=\s*([-+]?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+))")
_SIGN = re.compile(r"\s*(\+{1,3}|-)")
_PROBE = re.compile(r"\s*\?")
_EXPOSURE = re.compile(r"\s*~")
_CHANCE = re.compile(r"\s*@\s*([0-9]+(?:[.,][0-9]+)?|\.[0-9]+)\s*(%?)")
_PHASE_NAME = re.compile(r"\s*((?:[^:()]|\([^()]*\))*+):")
_UNCLEAR_NUMBER = (
    "it is unclear where this number ends. "
    "Use a decimal point, and / between trials: 8A=0.5 / B+, or 8A=0 / 5B+."
)


class _Reader:
    """A cursor over one phase's text."""

    def __init__(self, text: str) -> None:
        self.typed = " ".join(text.split())
        self.text = self.typed.translate(TYPOGRAPHY)
        self.at = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past `pattern`, if it comes next."""
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def sees(self, pattern: str) -> bool:
        """Whether `pattern` comes next."""
        return re.compile(pattern).match(self.text, self.at) is not None

    def fail(self, at: int, message: str) -> NoReturn:
        start = max(0, at - 40)
        excerpt = self.typed[start : at + 30]
        pointer = " " * (at - start) + "^"
        raise InputError(f"{message}\n    {excerpt}\n    {pointer}")

    def trials(self) -> list[Trial]:
        trials = []
        while self.take(_SEPARATOR) and self.at < len(self.text):
            trials.append(self.trial())
            if len(trials) > MAX_TRIALS:
                self.fail(self.at, f"the limit is {MAX_TRIALS:,} trials for one subject.")
        if not trials:
            raise InputError('there are no trials. Write some, such as "8A+ / 8B-".')
        return trials

    def trial(self) -> Trial:
        start = self.at
        count = self.count()
        cues = self.cues(counted=self.at > start)
        kind, outcomes = self.ending(has_cues=bool(cues))
        emphasis = self.emphasis()
        probability = self.probability()
        try:
            return Trial(
                cues,
                count=count,
                probability=probability,
                outcomes=outcomes,
                kind=kind,
                emphasis=emphasis,
            )
        except InputError as error:
            self.fail(start, str(error))

    def count(self) -> int:
        match = self.take(_COUNT)
        if match is None:
            return 1
        return int(match[1][:18])  # more digits are as far past the limit

    def stimulus(self, name: str, size: float | None = None, period: int = 0) -> Stimulus:
        """The stimulus just named, with any size and times that follow: `*0.5{0-10}`."""
        start = self.at
        if size is None:
            size = self.size()
        onset, duration = self.times()
        if duration is not None and duration < 0:
            self.fail(start, f"{name} ends before it begins. Write the onset first.")
        try:
            return Stimulus(name, onset, duration, size, period=period)
        except InputError as error:
            self.fail(start, str(error))

    def size(self) -> float:
        match = self.take(_SIZE)
        if match is None:
            return 1.0
        if self.sees(",[0-9]"):
            self.fail(match.start(1), _UNCLEAR_NUMBER)
        return float(match[1])

    def times(self) -> tuple[float | None, float | None]:
        """An onset and a duration, as far as braces give them."""
        match = self.take(_TIMES)
        if match is None:
            if self.sees(r"\{"):
                self.fail(self.at, "braces hold an onset and an offset in seconds, as in A{0-10}.")
            return None, None
        onset, offset = match.groups()
        if offset is None:
            return float(onset), None
        return float(onset), float(Decimal(offset) - Decimal(onset))

    def name(self, match: re.Match[str], group: int = 0) -> str:
        """A name in brackets keeps the characters that were typed."""
        if match[group].startswith("("):
            return self.typed[match.start(group) + 1 : match.end(group) - 1]
        return match[group].replace("″", "''")

    def cues(self, *, counted: bool = False) -> list[Stimulus]:
        """Cues together, as in `AB`, or one after another, as in `B>X`."""
        cues = self.together(0, counted=counted)
        while cues and self.take(_THEN):
            cues += self.together(cues[-1].period + 1)
        return cues

    def together(self, period: int, *, counted: bool = False) -> list[Stimulus]:
        start = self.at
        cues = []
        while match := self.take(_CUE):
            if re.search(r"[-+?]\s*\)$", match[0]) and self.sees(r"\s*([/,]|$)"):
                self.fail(start, "brackets hold one cue's name. Count each trial: 8A+ / 8B-.")
            name = self.name(match)
            if not match[0].startswith("("):
                name = name.upper()
            cues.append(self.stimulus(name, period=period))
        self.check_spelling(start, counted=counted)
        return cues

    def check_spelling(self, start: int, *, counted: bool) -> None:
        """Refuse letters that could be one cue's name or a compound."""
        text = self.text[start : self.at]
        if counted and re.match(r"x[A-Z(]", text):
            self.fail(start, f"x could mean 'times' or a cue. Leave it out, or write X{text[1:]}.")
        for run in re.split(rf"{_BRACKETED}|[*{{][-0-9.s {{}}]*", text):
            letters = re.sub("[^A-Za-z]", "", run)
            has_both_cases = letters not in (letters.upper(), letters.lower())
            is_a_word = WORDS.fullmatch(run.upper())
            if has_both_cases or is_a_word or re.search("[a-z]{3}", run):
                compound = run.upper()
                if is_a_word:
                    compound = _CUE.sub(r"(\g<0>)", compound)  # each cue in brackets
                self.fail(
                    start,
                    f"'{run}' could be one cue or several. "
                    f"Write ({run}) for one cue, or {compound} for a compound.",
                )

    def ending(self, *, has_cues: bool) -> tuple[Kind, list[Stimulus]]:
        """What follows the cues: the kind of trial, and its outcomes."""
        start = self.at
        outcomes = self.named_outcomes()
        if outcomes:
            return "feedback", outcomes
        kind: Kind = "feedback"
        if self.take(_PROBE):
            kind = "probe"
        elif self.take(_EXPOSURE):
            kind = "exposure"
        else:
            outcomes.append(self.outcome(has_cues=has_cues))
            while self.take(_AND):
                outcomes.append(self.outcome(has_cues=True))
        ends_in_a_sign = self.text[self.at - 1] in "+-?~"
        if ends_in_a_sign and self.sees(r"[-+?~]|/[-+]\s*([/,]|$)"):
            self.fail(start, "a trial has one outcome. For a mixture write A+@50%, or 4A+ / 4A-.")
        return kind, outcomes

    def named_outcomes(self) -> list[Stimulus]:
        """Any outcomes that follow an arrow, as in `>O1&O2`."""
        start = self.at
        outcomes = []
        match = self.take(_NAMED)
        while match:
            outcomes.append(self.stimulus(self.name(match, 1)))
            match = self.take(_ALSO_NAMED)
        if outcomes and self.sees(r"\s*[->+?=~&]|\("):
            self.fail(
                start,
                "this mixes a sequence of cues with a named outcome. Write B>X+ for a "
                "sequence, B>X>(food) to name its outcome, or A>(food)&(light) for two.",
            )
        return outcomes

    def outcome(self, *, has_cues: bool) -> Stimulus:
        """An outcome that has no name."""
        start = self.at
        magnitude = self.take(_MAGNITUDE)
        if magnitude:
            return self.stimulus(OUTCOME, self.number(magnitude))
        sign = self.take(_SIGN)
        if sign:
            return self.stimulus(OUTCOME, sign[1].count("+"))
        if self.sees(r"\s*="):
            self.fail(start, "= needs a number after it, as in 8A=0.5.")
        if self.sees(r"\s*>"):
            self.fail(start, "> needs an outcome's name after it, as in 8A>E1 or 8A>(rash).")
        if self.sees(r"[()]"):
            self.fail(start, "a bracket has no partner. Write a name as (tone).")
        if self.sees(r"\["):
            self.fail(
                start,
                "a phase's settings stand after its last trial, in one pair of square brackets, "
                "as in 4A+ / 4B- [6 sessions, in context K].",
            )
        if has_cues and self.sees(r"[\s/,;@]|$"):
            self.fail(
                start, "the outcome is missing. Add + (it occurs), - (it does not) or ? (a test)."
            )
        return self.fail(
            start,
            "this is not a trial. Write a count, cues and an outcome, as in 8AB+, "
            "with any longer name in brackets, as in 8(tone)+.",
        )

    def number(self, match: re.Match[str]) -> float:
        """The number just taken, unless its last digits could be the next trial's count."""
        if "," in match[1]:
            runs_on = self.sees(r"\s*[A-Za-z(]")
        else:
            runs_on = self.sees(r"[A-Za-z(.]|,[0-9]+,")
        if runs_on:
            self.fail(match.start(1), _UNCLEAR_NUMBER)
        return float(match[1].replace(",", "."))

    def emphasis(self) -> float:
        match = self.take(_EMPHASIS)
        if match is None:
            return 1.0
        return self.number(match)

    def probability(self) -> float:
        match = self.take(_CHANCE)
        if match is None:
            return 1.0
        if match[2]:
            return float(Decimal(match[1].replace(",", ".")) / 100)
        probability = self.number(match)
        if probability > 1:
            self.fail(match.start(1), f"a probability needs its sign. Write @{match[1]}%.")
        return probability


def parse_trials(text: str) -> list[Trial]:
    """Read the trial types of one phase.

    Parameters
    ----------
    text : str
        Trials in the notation, such as "8A+ / 8B-".

    Examples
    --------
    >>> [str(trial) for trial in parse_trials("8 x A+, 4bx–")]
    ['8A+', '4BX-']
    """
    trials = _Reader(text).trials()
    check_case([text])
    return trials


def parse_cues(text: str) -> tuple[Stimulus, ...]:
    """The cues in a label such as `AX`, `(tone)B` or `B>X`."""
    reader = _Reader(text.strip() + "?")
    cues = reader.cues()
    if not cues or reader.at < len(reader.text) - 1:
        reader.typed = reader.typed[:-1]
        reader.fail(reader.at, "expected cues, such as X, AB or (tone).")
    return Trial.probe(cues).stimuli


def parse_phase(name: str, text: str) -> Phase:
    """A phase as it prints: trials, then any notes, such as `[6 sessions, in context K]`."""
    trials, notes = split_notes(text)
    return Phase(name, parse_trials(trials), **read_notes(notes))


def split_name(text: str) -> tuple[str | None, str]:
    """One phase of a one-line design, as the name before its colon, if any, and the rest."""
    before_notes, _ = split_notes(text)
    named = _PHASE_NAME.match(before_notes)
    if named is None:
        return None, text.strip()
    return named[1].strip(), text[named.end() :].strip()


def parse_protocol(text: str) -> Protocol:
    """Read a one-line design.

    Parameters
    ----------
    text : str
        Phases with `|` between them, and an optional `name:` before each.

    Examples
    --------
    >>> print(parse_protocol("8A+ | compound: 8AX+ [2 sessions]"))
    phase 1: 8A+ | compound: 8AX+ [2 sessions]
    """
    phases = []
    bodies = []
    for number, part in enumerate(text.split("|"), 1):
        name, body = split_name(part)
        if name is None:
            name = f"phase {number}"
        with place(name):
            phases.append(parse_phase(name, body))
        bodies.append(body)
    check_case(bodies)
    return Protocol(phases)


def check_case(texts: Iterable[str]) -> None:
    """Refuse a cue typed in both cases: it may be one cue or two."""
    typed = " / ".join(split_notes(text)[0] for text in texts)
    typed = " ".join(typed.split()).translate(TYPOGRAPHY)
    names = f"{_NAMED.pattern}|{_ALSO_NAMED.pattern}|{_BRACKETED}"
    not_cues = rf"{names}|\{{[^{{}}]*\}}|[0-9]\s*x\s+(?=[A-Za-z(])"
    bare = re.sub(not_cues, " ", _THEN.sub(" ", typed))
    cues = set(re.findall(r"[A-Za-z][0-9]*'*", bare))
    for cue in sorted(cues):
        if cue != cue.upper() and cue.upper() in cues:
            raise InputError(
                f"the design has both {cue.upper()} and {cue}. "
                "Use one case if they are one cue, or another letter if they are two."
            )
