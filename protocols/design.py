"""What a subject is shown: trials, in phases, in a protocol. Each prints as its own notation."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import TypeAlias

import attrs

from cuelab.protocols.errors import InputError, clean_name, find, is_pairs, leaves, whole_number
from cuelab.protocols.markup import html_table
from cuelab.protocols.timing import UNTIMED, USUAL_CUE, Display, Timing, read_timing
from cuelab.protocols.trial import MAX_TRIALS, Stimulus, Trial, cue_name, digits, label, pattern

GROUP = "main"  # the name of the group in a design that has only one
ORDERS = ("shuffled", "blocks", "alternating", "listed")
ROLES = ("pretraining", "posttraining", "training")
MAX_CUES = 5_000
MAX_DAYS = 10_000
USUAL_MOST = 50  # blocks of training to a criterion
_TEST = re.compile(r"(?<![a-z])test(s|ing)?(?![a-z])")  # as a word of its own

# Parameters that differ for a while, each by its path: (("learner.beta", 0.1),).
Treatment: TypeAlias = tuple[tuple[str, float], ...]


def known_order(order: str) -> str:
    """The one of `ORDERS` that `order` spells."""
    return find("order", order, ORDERS)


def _role(role: str) -> str:
    return find("role", role, ROLES)


def _outcomes(names: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(names, list | tuple):
        raise InputError(f'outcomes must be a list of names, such as ["O3", "O4"], not {names!r}.')
    return tuple(dict.fromkeys(map(cue_name, names)))


def _times(value: int, field: "attrs.Attribute[int]") -> int:
    return whole_number(field.name, value, 1, MAX_TRIALS)


def _most(value: int) -> int:
    return whole_number("most", value, 1, MAX_TRIALS)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _until(share: float) -> float:
    if not (_is_number(share) and 0 < share <= 1):
        raise InputError(
            f"until is the share of a block to get right, such as 0.9 for 90%, not {share!r}."
        )
    return float(share)


def _delay(days: float) -> float:
    if not (_is_number(days) and 0 <= days <= MAX_DAYS):
        raise InputError(f"delay must be from 0 to {MAX_DAYS:,} days, such as 14, not {days!r}.")
    return float(days)


def _treatment(values: Mapping[str, object] | Treatment) -> Treatment:
    if not (isinstance(values, Mapping) or is_pairs(values)):
        raise InputError(
            f"a treatment is a table such as {{ learner.beta = 0.1 }}, not {values!r}."
        )
    changes = []
    for path, value in leaves(dict(values)):
        if not _is_number(value):
            raise InputError(f"the treatment of {path} must be a number, not {value!r}.")
        changes.append((path, float(value)))
    return tuple(sorted(changes))


def _trials(trials: Iterable[Trial]) -> tuple[Trial, ...]:
    if not isinstance(trials, Iterable):
        raise InputError(f"a phase needs a list of trials, not {trials!s:.60}.")
    listed = tuple(trials)
    if not listed or not all(isinstance(trial, Trial) for trial in listed):
        raise InputError("a phase needs a list of one or more trials.")
    return listed


_TIMES = attrs.Converter(_times, takes_field=True)


@attrs.frozen(kw_only=True)
class Phase:
    """Types of trial that are mixed together.

    Parameters
    ----------
    name : str
        What tables and contrasts call the phase.
    trials : list of Trial
        The types of trial, each with its count.
    order : {"shuffled", "blocks", "alternating", "listed"}, optional
        By default, the study's.
    repeat : int
        How many times over the trials are run.
    sessions : int
        How many times all of that is run. No trial is shuffled out of its session.
    context : str, optional
        One more cue, present all the time.
    role : {"pretraining", "posttraining", "training"}, optional
        By default it is read from the name and the trials.
    outcomes : list of str, optional
        The outcomes on offer as answers. By default they are read from the trials.
    timing : Timing
        Whatever differs from the study's timing.
    delay : float
        Days since the phase before.
    until : float, optional
        Blocks of the trials go on until this share of one is answered correctly.
    most : int, optional
        The most blocks that a subject gets on the way to `until`: 50 by default.
    treatment : dict, optional
        Parameters that differ during this phase, such as ``{"learner.beta": 0.1}``.

    Examples
    --------
    >>> print(Phase("acquisition", [Trial(["A"], count=4)], sessions=6, context="K"))
    4A+ [6 sessions, in context K]
    """

    name: str = attrs.field(converter=clean_name, kw_only=False)
    trials: tuple[Trial, ...] = attrs.field(converter=_trials, kw_only=False)
    order: str | None = attrs.field(default=None, converter=attrs.converters.optional(known_order))
    repeat: int = attrs.field(default=1, converter=_TIMES)  # type: ignore[misc]
    sessions: int = attrs.field(default=1, converter=_TIMES)  # type: ignore[misc]
    context: str | None = attrs.field(default=None, converter=attrs.converters.optional(cue_name))
    role: str | None = attrs.field(default=None, converter=attrs.converters.optional(_role))
    outcomes: tuple[str, ...] = attrs.field(default=(), converter=_outcomes)
    timing: Timing = attrs.field(default=UNTIMED, converter=read_timing)
    delay: float = attrs.field(default=0.0, converter=_delay)
    until: float | None = attrs.field(default=None, converter=attrs.converters.optional(_until))
    most: int | None = attrs.field(default=None, converter=attrs.converters.optional(_most))
    treatment: Treatment = attrs.field(default=(), converter=_treatment)

    def __attrs_post_init__(self) -> None:
        for trial in self.trials:
            self._check(trial)
        if self.until is None:
            if self.most is not None:
                raise InputError("most limits training to a criterion. Add one: until = 0.9.")
        elif self.sessions > 1:
            raise InputError(
                "until decides how many sessions a subject gets. Write most in place of sessions."
            )
        elif not any(trial.kind == "feedback" for trial in self.trials):
            raise InputError(
                "the criterion cannot be judged, because no trial here has a right answer. Add "
                "trials with feedback, such as A+ / B-, or remove until."
            )

    def _check(self, trial: Trial) -> None:
        if self.outcomes and not set(trial.named_outcomes) <= set(self.outcomes):
            raise InputError(f"the outcome of '{trial}' is not on offer. Add it to outcomes.")
        if not trial.stimuli and self.context is None:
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
        """The names of all that the subject sees on `trial`, the context included."""
        if self.context is None:
            return trial.cues
        return (*trial.cues, self.context)

    def display(self, trial: Trial, usual: Timing = UNTIMED) -> Display:
        """`trial` as a subject meets it, in a study whose timing is `usual`."""
        return Display(trial, self.context, self.timing.over(usual))

    def shown(self, trial: Trial) -> tuple[Stimulus, ...]:
        """The cues of `trial`, or the context if that is all there is."""
        return trial.stimuli or (Stimulus(self.context),)

    def label(self, trial: Trial) -> str:
        """What the tables call `trial`: its cues, or the context if that is all there is."""
        return label(self.shown(trial))

    def pattern(self, trial: Trial) -> frozenset[str]:
        """What `label` says, in a form that does not depend on the order of typing."""
        return pattern(self.shown(trial))

    @property
    def rounds(self) -> int:
        """How many sessions it has or, with a criterion, how many blocks it can have."""
        if self.until is None:
            return self.sessions
        return self.most or USUAL_MOST

    @property
    def notation(self) -> str:
        """Its trials as they are typed."""
        return " / ".join(map(str, self.trials))

    @property
    def training_trials(self) -> int:
        """How many of its trials are not probes, at most."""
        listed = sum(trial.count for trial in self.trials if not trial.is_probe)
        return self.rounds * self.repeat * listed

    def __len__(self) -> int:
        return self.rounds * self.repeat * sum(trial.count for trial in self.trials)

    @property
    def notes(self) -> list[str]:
        """Its settings, as they are typed in square brackets after its trials."""
        notes = []
        if self.repeat > 1:
            notes.append(f"{self.repeat} times")
        if self.sessions > 1:
            notes.append(f"{self.sessions} sessions")
        if self.until is not None:
            notes.append(f"until {digits(self.until, 2)}%")
        if self.most is not None:
            notes.append(f"at most {self.most} blocks")
        if self.order:
            notes.append(self.order)
        if self.context:
            notes.append(f"in context {_in_a_note(self.context)}")
        if self.role:
            notes.append(self.role)
        if self.outcomes:
            notes.append(f"outcomes {' / '.join(map(_in_a_note, self.outcomes))}")
        if self.delay == 1:
            notes.append("after 1 day")
        elif self.delay:
            notes.append(f"after {digits(self.delay)} days")
        notes += timing_notes(self.timing)
        for path, value in self.treatment:
            notes.append(f"{path}={digits(value)}")
        return notes

    def __str__(self) -> str:
        notes = self.notes
        if not notes:
            return self.notation
        return f"{self.notation} [{', '.join(notes)}]"


def _in_a_note(name: str) -> str:
    """A name of several words stands in brackets, so that it is clear where it ends."""
    if set(name) & set(" ,;/:=") or name.endswith("."):
        return f"({name})"
    return name


def timing_notes(timing: Timing) -> list[str]:
    """What a timing states, as it is typed among a phase's notes."""
    notes = []
    for cue, length in timing.cue:
        if cue == "default":
            notes.append(f"cue {digits(length)} s")
        else:
            notes.append(f"cue {_in_a_note(cue)} {digits(length)} s")
    for name, time in (("gap", timing.gap), ("trace", timing.trace), ("iti", timing.iti)):
        if time is not None:
            notes.append(f"{name} {digits(time)} s")
    return notes


def _phases(phases: Iterable[Phase]) -> tuple[Phase, ...]:
    if not isinstance(phases, Iterable):
        raise InputError(f"a protocol needs a list of phases, not {phases!s:.60}.")
    listed = tuple(phases)
    if not listed or not all(isinstance(phase, Phase) for phase in listed):
        raise InputError('a group needs one or more phases, such as training = "8A+".')
    return listed


@attrs.frozen
class Protocol:
    """The phases that one group goes through.

    Parameters
    ----------
    phases : list of Phase
        In the order in which they are run. Each needs a name of its own.

    Examples
    --------
    >>> print(Protocol([Phase("training", [Trial(["A"], count=8)])]))
    training: 8A+
    """

    phases: tuple[Phase, ...] = attrs.field(converter=_phases)

    def __attrs_post_init__(self) -> None:
        names = set()
        for phase in self.phases:
            if phase.name in names:
                raise InputError(f"two phases are named '{phase.name}'. Give each its own name.")
            names.add(phase.name)
        whole_number("the number of trials for one subject", len(self), 1, MAX_TRIALS + MAX_CUES)
        whole_number("the number of cues", len(self.cues), 1, MAX_CUES)

    @property
    def trials(self) -> list[tuple[Phase, Trial]]:
        """Every trial type, with its phase."""
        types = []
        for phase in self.phases:
            for trial in phase.trials:
                types.append((phase, trial))
        return types

    def displays(self, usual: Timing = UNTIMED) -> list[Display]:
        """Each of `trials` as a subject meets it, in a study whose timing is `usual`.

        Where nothing says how long a probe lasts, its cues last as they did in training.
        """
        displays = []
        trained: dict[str, float | None] = {}  # how long each cue last lasted
        for phase, trial in self.trials:
            display = phase.display(trial, usual)
            if not trial.is_probe and (trained or display.is_timed):
                for cue in display.timeline.cues:
                    trained[cue.name] = cue.duration
            elif trial.is_probe and not display.timing.cue:
                lengths = {}
                for name in trial.cues:
                    if trained.get(name, USUAL_CUE) != USUAL_CUE:
                        lengths[name] = trained[name]
                if lengths:
                    timing = attrs.evolve(display.timing, cue=lengths)
                    display = attrs.evolve(display, timing=timing)
            displays.append(display)
        return displays

    @property
    def cues(self) -> tuple[str, ...]:
        """Cues and contexts, in the order of their first mention."""
        names: list[str] = []
        for phase, trial in self.trials:
            names += phase.present(trial)
        return tuple(dict.fromkeys(names))

    @property
    def measure(self) -> Phase | None:
        """A last phase named test that has no probe. Its training trials are what is measured."""
        last = self.phases[-1]
        is_named_test = _TEST.search(last.name.casefold())
        if is_named_test and last.training_trials == len(last):
            return last
        return None

    def map_trials(self, change: Callable[[Phase, Trial], Trial | None]) -> "Protocol":
        """This protocol with each trial type changed, or left out where `change` gives None."""
        phases = []
        for phase in self.phases:
            kept = []
            for trial in phase.trials:
                changed = change(phase, trial)
                if changed is not None:
                    kept.append(changed)
            if kept:
                phases.append(attrs.evolve(phase, trials=kept))
        return Protocol(phases)

    def tested(self, taken: Iterable[str] = ()) -> "Protocol":
        """This protocol, ending in a probe of each cue if it measures nothing of its own.

        The new phase is named unlike any other, and unlike any name in `taken`.
        """
        if self.measure or any(trial.is_probe for _, trial in self.trials):
            return self
        last = self.phases[-1]
        probes = {}
        for _, trial in self.trials:
            for cue in trial.cues:
                if cue != last.context and cue not in probes:
                    probes[cue] = Trial.probe([cue])
        trials = list(probes.values()) or [Trial.probe([])]  # with no cue, the context alone

        names = set(map(str.casefold, taken))
        for phase in self.phases:
            names.add(phase.name.casefold())
        name = "test"
        while name in names:
            name = f"final {name}"
        test = Phase(name, trials, context=last.context, timing=last.timing)
        return Protocol([*self.phases, test])

    def __len__(self) -> int:
        return sum(map(len, self.phases))

    def __str__(self) -> str:
        return " | ".join(f"{phase.name}: {phase}" for phase in self.phases)

    def _repr_html_(self) -> str:
        names = [phase.name for phase in self.phases]
        trials = list(map(str, self.phases))
        return html_table([names, trials])
