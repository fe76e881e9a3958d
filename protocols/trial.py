"""One type of trial: its cues and its outcomes. It prints as its own notation."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Literal, Self, TypeAlias

import attrs

from cuelab.protocols.errors import InputError, clean_name, whole_number

OUTCOME = "outcome"  # the name of the outcome in a design that names none
MAX_TRIALS = 100_000
MAX_COMPOUND = 64
MAX_SECONDS = 86_400  # of a timeline or an interval: a day

LETTER = re.compile(r"[A-Z][0-9]*'*")
# Runs of capitals that a reader would take for a name and not for a compound.
WORDS = re.compile(r"(CS|US|UCS|CTX|TONE|LIGHT|NOISE|SHOCK|CUE|STIM)[0-9]*|CS[A-Z]")
_BETWEEN_LETTERS = re.compile(r"\([^()]*\)|[*{][-0-9.{}]*")  # a name in brackets, a size or times

# A trial ends in feedback, or has no outcome at all, or is a test that teaches nothing.
Kind: TypeAlias = Literal["feedback", "exposure", "probe"]


def digits(number: float, shift: int = 0) -> str:
    """A number written out in full, times 10 to the `shift`."""
    return format(Decimal(repr(number)).scaleb(shift).normalize(), "f")


def cue_name(name: object) -> str:
    """A name for a cue, a context or an outcome."""
    text = clean_name(name)
    if set(text) & set("()|"):
        raise InputError(f"the name '{text}' cannot hold a bracket or a bar. Remove it.")
    return text


def seconds(what: str, value: object) -> float:
    """A time, if it is one within the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{what} must be a number of seconds, such as 10, not {value!r}.")
    time = float(value)
    if time < 0:
        raise InputError(f"{what} is {time:g} s, and a time cannot be negative. Use 0 or more.")
    if time > MAX_SECONDS:
        raise InputError(
            f"{what} is {time:g} s, and the limit is {MAX_SECONDS:,} s. For a longer wait, start "
            "a new phase with a delay in days."
        )
    return time


def _onset(value: float) -> float:
    return seconds("an onset", value)


def _duration(value: float) -> float:
    return seconds("a duration", value)


def _size(value: float) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"an outcome or an intensity must be a finite number, not {value!r}.")
    return float(value)


@attrs.frozen(cache_hash=True)
class Stimulus:
    """A cue or an outcome, as it occurs on one trial.

    Parameters
    ----------
    name : str
        Such as "A" or "tone".
    onset, duration : float, optional
        In seconds, from the start of the trial. By default they come from the study's timing.
    size : float
        A cue's intensity, or an outcome's size.
    period : int
        A cue's position in a serial compound, from 0. Cues of one period end together.

    Examples
    --------
    >>> print(Trial([Stimulus("B"), Stimulus("X", size=0.5, period=1)]))
    B>X*0.5+
    """

    name: str = attrs.field(converter=cue_name)
    onset: float | None = attrs.field(default=None, converter=attrs.converters.optional(_onset))
    duration: float | None = attrs.field(
        default=None, converter=attrs.converters.optional(_duration)
    )
    size: float = attrs.field(default=1.0, converter=_size)
    period: int = attrs.field(default=0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.onset is None and self.duration is not None:
            raise InputError(f"{self.name} has a duration and no onset. Give both.")

    @property
    def offset(self) -> float:
        """When it ends, in seconds from the start of the trial."""
        onset = Decimal(repr(self.onset or 0.0))  # so that 0.1 + 0.2 prints as 0.3
        duration = Decimal(repr(self.duration or 0.0))
        return float(onset + duration)

    @property
    def times(self) -> str:
        """Its own onset and offset as they are typed, if it has them: `{0-10}`."""
        if self.onset is None:
            return ""
        if self.duration is None:
            return f"{{{digits(self.onset)}}}"
        return f"{{{digits(self.onset)}-{digits(self.offset)}}}"

    @property
    def marks(self) -> str:
        """What follows its name in the notation: `*0.5{0-10}`."""
        if self.size == 1:
            return self.times
        return f"*{digits(self.size)}{self.times}"


def _spelled(stimulus: Stimulus) -> str:
    """A letter as it is, and a longer name in brackets."""
    if LETTER.fullmatch(stimulus.name):
        return stimulus.name + stimulus.marks
    return _bracketed(stimulus)


def _bracketed(stimulus: Stimulus) -> str:
    return f"({stimulus.name}){stimulus.marks}"


def _spells_a_word(compound: str) -> bool:
    """Whether some of its letters would be read as one name, as C and S would."""
    runs_of_letters = _BETWEEN_LETTERS.split(compound)
    return any(map(WORDS.fullmatch, runs_of_letters))


def label(cues: Sequence[Stimulus]) -> str:
    """Cues as they are typed: `AX`, `(tone)(light)` or `B>X`."""
    periods = []
    for _, period in itertools.groupby(cues, key=lambda cue: cue.period):
        together = list(period)
        compound = "".join(map(_spelled, together))
        if _spells_a_word(compound):
            compound = "".join(map(_bracketed, together))
        periods.append(compound)
    return ">".join(periods)


def pattern(cues: Iterable[Stimulus]) -> frozenset[str]:
    """What tells cues from others, however they were typed. For plain cues, their names."""
    return frozenset(">" * cue.period + cue.name + cue.marks for cue in cues)


def check_repeats(stimuli: Sequence[Stimulus]) -> None:
    """A stimulus may come twice in a trial only at times that are apart."""
    by_name: dict[str, list[Stimulus]] = {}
    for stimulus in stimuli:
        by_name.setdefault(stimulus.name, []).append(stimulus)
    for name, repeats in by_name.items():
        if len(repeats) > 1:
            _check_apart(name, repeats)


def _check_apart(name: str, repeats: list[Stimulus]) -> None:
    periods = set()
    timed = []
    for stimulus in repeats:
        if stimulus.onset is not None:
            timed.append(stimulus)
        elif stimulus.period not in periods:
            periods.add(stimulus.period)
        elif name == OUTCOME:
            raise InputError("a second outcome needs a time of its own, as in A+&+{18}.")
        else:
            raise InputError(
                f"{name} appears twice in one trial. "
                "Remove one, or put a longer name in brackets, as in (FOOD)+."
            )
    timed.sort(key=lambda stimulus: stimulus.onset or 0)
    for first, second in itertools.pairwise(timed):
        if (second.onset or 0) < first.offset or second.onset == first.onset:
            raise InputError(
                f"{name}{first.times} overlaps {name}{second.times}. Let the first end "
                "before the second begins, or join them."
            )


def _stimuli(given: Iterable[str | Stimulus]) -> list[Stimulus]:
    if not isinstance(given, Iterable):
        raise InputError(f'give cues and outcomes as lists, such as ["A", "X"], not {given!r}.')
    stimuli = []
    for each in given:
        if isinstance(each, Stimulus):
            stimuli.append(each)
        else:
            stimuli.append(Stimulus(each))
    if len(stimuli) > MAX_COMPOUND:
        raise InputError(f"a trial has {len(stimuli)} cues, and the limit is {MAX_COMPOUND}.")
    check_repeats(stimuli)
    return stimuli


def _cues(cues: Iterable[str | Stimulus]) -> tuple[Stimulus, ...]:
    if isinstance(cues, str) and cues:
        if len(cues) > 1 and not LETTER.fullmatch(cues):
            raise InputError(
                f"give cues as a list: [{cues!r}] is one cue, {list(cues)} a compound."
            )
        cues = [cues]
    stimuli = sorted(_stimuli(cues), key=lambda cue: cue.period)
    for cue in stimuli:
        if cue.size <= 0:
            raise InputError(f"the intensity of {cue.name} must be above 0, as in A*0.5.")
        if cue.duration == 0:
            raise InputError(f"{cue.name}{cue.times} lasts no time. Let it end after it begins.")
    return tuple(stimuli)


def _outcomes(outcomes: Iterable[str | Stimulus]) -> tuple[Stimulus, ...]:
    occurring = tuple(outcome for outcome in _stimuli(outcomes) if outcome.size)
    names = {outcome.name for outcome in occurring}
    if OUTCOME in names and len(names) > 1:
        raise InputError("name all of a trial's outcomes, or none of them.")
    return occurring


def _probability(value: float) -> float:
    if not (isinstance(value, Real) and 0 <= value <= 1):
        raise InputError(f"a probability must lie between 0% and 100% (0 and 1), not {value!r}.")
    return float(value)


def _count(value: int) -> int:
    return whole_number("the number of trials", value, 1, MAX_TRIALS)


def _emphasis(value: float) -> float:
    if not (isinstance(value, Real) and 0 < float(value) <= 100):
        raise InputError(f"a trial's emphasis must lie above 0 and up to 100, not {value!r}.")
    return float(value)


@attrs.frozen(init=False)
class Trial:
    """A type of trial: some cues, and what follows them.

    Parameters
    ----------
    cues : list of str or Stimulus
        The cues that are shown.
    value : float or None
        The size of the outcome, or 0 if it is omitted. None makes the trial a probe.
    count : int
        How many such trials there are.
    probability : float
        The chance that the outcome comes. Otherwise it is omitted.
    outcome : str, optional
        The outcome's name, in a design that has several.
    outcomes : list of str or Stimulus, optional
        Several outcomes, or one with times of its own, in place of `value` and `outcome`.
    kind : {"feedback", "exposure", "probe"}, optional
        An exposure has no outcome at all, so it is not an omission. A probe teaches nothing.
    emphasis : float
        Multiplies an associative learner's rate on this trial.

    Examples
    --------
    >>> print(Trial(["A", "X"], 1, count=8), Trial.probe(["tone"]))
    8AX+ (tone)?
    """

    stimuli: tuple[Stimulus, ...] = attrs.field(converter=_cues, alias="cues")
    outcomes: tuple[Stimulus, ...] = attrs.field(converter=_outcomes)
    kind: Kind
    count: int = attrs.field(converter=_count)
    probability: float = attrs.field(converter=_probability)
    emphasis: float = attrs.field(converter=_emphasis)

    def __init__(
        self,
        cues: Iterable[str | Stimulus],
        value: float | None = 1.0,
        *,
        count: int = 1,
        probability: float = 1.0,
        outcome: str | None = None,
        outcomes: Iterable[str | Stimulus] | None = None,
        kind: Kind | None = None,
        emphasis: float = 1.0,
    ) -> None:
        if kind is None and value is None:
            kind = "probe"
        elif kind is None:
            kind = "feedback"
        if kind not in ("feedback", "exposure", "probe"):
            raise InputError(f"a trial's kind is feedback, exposure or probe, not {kind!r}.")
        if kind != "feedback" or value is None:
            outcomes = ()
        elif outcomes is None:
            outcomes = [Stimulus(outcome or OUTCOME, size=value)]
        self.__attrs_init__(cues, outcomes, kind, count, probability, emphasis)
        if not self.outcomes and (self.probability < 1 or self.emphasis != 1):
            raise InputError(
                "only an outcome that occurs can have a probability or an emphasis, as in A+@25%."
            )

    @classmethod
    def probe(cls, cues: Iterable[str | Stimulus], count: int = 1) -> Self:
        """A test of `cues`, given `count` times with no feedback."""
        return cls(cues, None, count=count)

    @property
    def cues(self) -> tuple[str, ...]:
        """The names of its cues."""
        return tuple(dict.fromkeys(cue.name for cue in self.stimuli))

    @property
    def is_probe(self) -> bool:
        """Whether it is a test, which teaches nothing."""
        return self.kind == "probe"

    @property
    def has_times(self) -> bool:
        """Whether it is a serial compound, or gives any stimulus an onset."""
        for stimulus in self.stimuli + self.outcomes:
            if stimulus.period > 0 or stimulus.onset is not None:
                return True
        return False

    @property
    def value(self) -> float | None:
        """The size of its outcomes together. None if it has no feedback."""
        if self.kind != "feedback":
            return None
        return sum((outcome.size for outcome in self.outcomes), 0.0)

    @property
    def named_outcomes(self) -> tuple[str, ...]:
        """The names of its outcomes, if it names them."""
        return tuple(each.name for each in self.outcomes if each.name != OUTCOME)

    @property
    def outcome(self) -> str | None:
        """The name of its first outcome, if it names one."""
        if not self.named_outcomes:
            return None
        return self.named_outcomes[0]

    def size_of(self, outcome: str) -> float:
        """How much of the outcome with this name comes, when it does."""
        size = 0.0
        for stimulus in self.outcomes:
            if stimulus.name == outcome:
                size += stimulus.size
        return size

    @property
    def sign(self) -> str:
        """What follows the cues in the notation: `+`, `?`, `=0.5`, `>E1` or `+@75%`."""
        if not self.outcomes:
            return {"probe": "?", "exposure": "~", "feedback": "-"}[self.kind]
        if self.named_outcomes:
            text = ">" + "&".join(map(_spelled, self.outcomes))
        else:
            text = "&".join(map(_unnamed, self.outcomes))
        if self.emphasis != 1:
            text += f"^{digits(self.emphasis)}"
        if self.probability != 1:
            text += f"@{digits(self.probability, 2)}%"
        return text

    def key(self, context: str | None = None) -> str:
        """The trial type's identity, whatever its count and however its cues were typed."""
        shown = set(pattern(self.stimuli))
        if context:
            shown.add(context)
        return "|".join([*sorted(shown), self.sign])

    def __str__(self) -> str:
        text = label(self.stimuli) + self.sign
        if self.count == 1 and self.stimuli:
            return text
        return f"{self.count}{text}"


def _unnamed(outcome: Stimulus) -> str:
    """An outcome with no name, as it is typed: `+`, `++` or `=0.5`, with any times."""
    if outcome.size in (1, 2):
        return "+" * int(outcome.size) + outcome.times
    return f"={digits(outcome.size)}{outcome.times}"
