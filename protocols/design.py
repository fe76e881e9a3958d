"""What a subject is shown: trials, in phases, in a protocol. Each prints as its own notation."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Self

import attrs

from cuelab.protocols.errors import InputError, clean_name, find, whole_number
from cuelab.protocols.markup import html_table

GROUP = "main"  # the name of the group in a design that has only one
ORDERS = ("shuffled", "blocks", "alternating", "listed")
ROLES = ("pretraining", "posttraining", "training")
MAX_TRIALS = 100_000
MAX_CUES = 5_000
MAX_COMPOUND = 64

LETTER = re.compile(r"[A-Z][0-9]*'*")
# Runs of capitals that a reader would take for a name and not for a compound.
WORDS = re.compile(r"(CS|US|UCS|CTX|TONE|LIGHT|NOISE|SHOCK|CUE|STIM)[0-9]*|CS[A-Z]")


def label(cues: Sequence[str]) -> str:
    """Cues as they are typed: `AX`, or `(tone)(light)`."""
    text = "".join(cue if LETTER.fullmatch(cue) else f"({cue})" for cue in cues)
    wordy = any(map(WORDS.fullmatch, re.split(r"\([^()]*\)", text)))
    return "".join(f"({cue})" for cue in cues) if wordy else text


def _digits(number: float, shift: int = 0) -> str:
    return format(Decimal(repr(number)).scaleb(shift).normalize(), "f")


def _cue_name(name: object) -> str:
    text = clean_name(name)
    if set(text) & set("()|"):
        raise InputError(f"the name '{text}' cannot hold a bracket or a bar. Remove it.")
    return text


def _cues(cues: Iterable[str]) -> tuple[str, ...]:
    if isinstance(cues, str) and len(cues) > 1 and not LETTER.fullmatch(cues):
        raise InputError(f"give cues as a list: [{cues!r}] is one cue, {list(cues)} a compound.")
    names = tuple(map(_cue_name, [cues] if cues and isinstance(cues, str) else cues))
    if len(names) > MAX_COMPOUND:
        raise InputError(f"a trial has {len(names)} cues, and the limit is {MAX_COMPOUND}.")
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(
            f"the cue {twice} appears twice in one trial. "
            "Remove one, or put a longer name in brackets, as in (FOOD)+."
        )
    return names


def _magnitude(value: float | None) -> float | None:
    if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"an outcome must be a finite number, not {value!r}.")
    return None if value is None else float(value)


def _probability(value: float) -> float:
    if not (isinstance(value, Real) and 0 <= value <= 1):
        raise InputError(f"a probability must lie between 0% and 100% (0 and 1), not {value!r}.")
    return float(value)


def _count(value: int) -> int:
    return whole_number("the number of trials", value, 1, MAX_TRIALS)


@attrs.frozen
class Trial:
    """`count` trials on which `cues` are followed by an outcome of size `value`.

    The outcome comes with `probability`, and is 0 otherwise. `outcome` names it where a design
    has several. A trial with no value is a probe: it is measured and teaches nothing.

    >>> print(Trial(["A", "X"], 1, count=8), Trial.probe(["tone"]))
    8AX+ (tone)?
    """

    cues: tuple[str, ...] = attrs.field(converter=_cues)
    value: float | None = attrs.field(default=1.0, converter=_magnitude)
    count: int = attrs.field(default=1, converter=_count, kw_only=True)
    probability: float = attrs.field(default=1.0, converter=_probability, kw_only=True)
    outcome: str | None = attrs.field(
        default=None, converter=attrs.converters.optional(_cue_name), kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        if self.outcome is not None and self.value != 1:
            raise InputError(f"the named outcome {self.outcome} has size 1. Leave out the value.")
        if self.probability < 1 and not self.value:
            raise InputError("only an outcome that occurs can have a probability, as in A+@25%.")

    @classmethod
    def probe(cls, cues: Iterable[str], count: int = 1) -> Self:
        """A test of `cues`, with no feedback."""
        return cls(cues, None, count=count)

    @property
    def is_probe(self) -> bool:
        return self.value is None

    @property
    def sign(self) -> str:
        """What follows the cues in the notation: `+`, `?`, `=0.5`, `>E1` or `+@75%`."""
        if self.value is None:
            return "?"
        if self.outcome is not None:
            text = f">{self.outcome if LETTER.fullmatch(self.outcome) else f'({self.outcome})'}"
        else:
            text = {0.0: "-", 1.0: "+", 2.0: "++"}.get(self.value) or f"={_digits(self.value)}"
        return text if self.probability == 1 else f"{text}@{_digits(self.probability, 2)}%"

    def __str__(self) -> str:
        count = self.count if self.count > 1 or not self.cues else ""
        return f"{count}{label(self.cues)}{self.sign}"


def known_order(order: str) -> str:
    return find("order", order, ORDERS)


def _role(role: str) -> str:
    return find("role", role, ROLES)


def _outcomes(names: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(names, list | tuple):
        raise InputError(f'outcomes must be a list of names, such as ["O3", "O4"], not {names!r}.')
    return tuple(dict.fromkeys(map(_cue_name, names)))


def _repeat(value: int) -> int:
    return whole_number("repeat", value, 1, MAX_TRIALS)


def _trials(trials: Iterable[Trial]) -> tuple[Trial, ...]:
    listed = tuple(trials)
    if not listed or not all(isinstance(trial, Trial) for trial in listed):
        raise InputError("a phase needs a list of one or more trials.")
    return listed


@attrs.frozen
class Phase:
    """Trial types, run `repeat` times over. A `context` is one more cue, present on all of them.

    A phase with no `order` takes its study's. Its `role`, and the `outcomes` on offer as answers,
    are read from the design unless they are given.
    """

    name: str = attrs.field(converter=clean_name)
    trials: tuple[Trial, ...] = attrs.field(converter=_trials)
    order: str | None = attrs.field(
        default=None, converter=attrs.converters.optional(known_order), kw_only=True
    )
    repeat: int = attrs.field(default=1, converter=_repeat, kw_only=True)
    context: str | None = attrs.field(
        default=None, converter=attrs.converters.optional(_cue_name), kw_only=True
    )
    role: str | None = attrs.field(
        default=None, converter=attrs.converters.optional(_role), kw_only=True
    )
    outcomes: tuple[str, ...] = attrs.field(default=(), converter=_outcomes, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for trial in self.trials:
            if self.outcomes and trial.outcome not in (None, *self.outcomes):
                raise InputError(f"the outcome of '{trial}' is not on offer. Add it to outcomes.")
            if not trial.cues and self.context is None:
                raise InputError(
                    f"'{trial}' has no cue, and its phase has no context. Name a cue, or give "
                    f'the phase one: {{ trials = "{trial}", context = "K" }}.'
                )
            if self.context in trial.cues:
                raise InputError(
                    f"{self.context} is the context, so it is on every trial already. "
                    f"Remove it from '{trial}', or give the context another name."
                )

    def present(self, trial: Trial) -> tuple[str, ...]:
        """Everything that the subject sees on `trial`, the context included."""
        return trial.cues if self.context is None else (*trial.cues, self.context)

    def label(self, trial: Trial) -> str:
        """What the tables call `trial`: its cues, or the context if that is all there is."""
        return label(trial.cues or self.present(trial))

    @property
    def notation(self) -> str:
        return " / ".join(map(str, self.trials))

    @property
    def training_trials(self) -> int:
        return self.repeat * sum(trial.count for trial in self.trials if not trial.is_probe)

    def __len__(self) -> int:
        return self.repeat * sum(trial.count for trial in self.trials)

    def __str__(self) -> str:
        notes = [
            f"{self.repeat} times" if self.repeat > 1 else "",
            self.order or "",
            f"in context {self.context}" if self.context else "",
            self.role or "",
            f"outcomes {' / '.join(self.outcomes)}" if self.outcomes else "",
        ]
        return self.notation + (f" [{', '.join(filter(None, notes))}]" if any(notes) else "")


def _phases(phases: Iterable[Phase]) -> tuple[Phase, ...]:
    listed = tuple(phases)
    if not listed or not all(isinstance(phase, Phase) for phase in listed):
        raise InputError('a group needs one or more phases, such as training = "8A+".')
    return listed


@attrs.frozen
class Protocol:
    """The phases that one group goes through, in order."""

    phases: tuple[Phase, ...] = attrs.field(converter=_phases)

    def __attrs_post_init__(self) -> None:
        name, uses = Counter(phase.name for phase in self.phases).most_common(1)[0]
        if uses > 1:
            raise InputError(f"two phases are named '{name}'. Give each its own name.")
        whole_number("the number of trials for one subject", len(self), 1, MAX_TRIALS + MAX_CUES)
        whole_number("the number of cues", len(self.cues), 1, MAX_CUES)

    @property
    def trials(self) -> list[tuple[Phase, Trial]]:
        """Every trial type, with its phase."""
        return [(phase, trial) for phase in self.phases for trial in phase.trials]

    @property
    def cues(self) -> tuple[str, ...]:
        """Cues and contexts, in the order of their first mention."""
        return tuple(dict.fromkeys(c for phase, t in self.trials for c in phase.present(t)))

    def map_trials(self, change: Callable[[Phase, Trial], Trial | None]) -> "Protocol":
        """This protocol with each trial type changed, or left out where `change` gives None."""
        phases = []
        for phase in self.phases:
            if trials := [new for old in phase.trials if (new := change(phase, old))]:
                phases.append(attrs.evolve(phase, trials=trials))
        return Protocol(phases)

    @property
    def measure(self) -> Phase | None:
        """A last phase named test that has no probe. Its training trials are what is measured."""
        last = self.phases[-1]
        is_test = re.search(r"(?<![a-z])test(s|ing)?(?![a-z])", last.name.casefold())
        return last if is_test and last.training_trials == len(last) else None

    def tested(self, taken: Iterable[str] = ()) -> "Protocol":
        """This protocol, ending in a probe of each cue if it measures nothing of its own.

        The new phase is named unlike any other, and unlike any name in `taken`.
        """
        if self.measure or any(trial.is_probe for _, trial in self.trials):
            return self
        context = self.phases[-1].context
        cues = dict.fromkeys(c for _, trial in self.trials for c in trial.cues if c != context)
        probes = [Trial.probe([cue]) for cue in cues] or [Trial.probe([])]
        name = "test"
        names = {other.casefold() for other in (*taken, *(p.name for p in self.phases))}
        while name in names:
            name = f"final {name}"
        return Protocol([*self.phases, Phase(name, probes, context=context)])

    def __len__(self) -> int:
        return sum(map(len, self.phases))

    def __str__(self) -> str:
        return " | ".join(f"{phase.name}: {phase}" for phase in self.phases)

    def _repr_html_(self) -> str:
        return html_table([[phase.name for phase in self.phases], list(map(str, self.phases))])
