"""The type of trial that a record means, and the outcome that came on it."""

import math
from typing import NamedTuple

import numpy as np

from cuelab.analysis.data.cues import CueReader, Shown
from cuelab.analysis.data.responses import outcome_named
from cuelab.analysis.data.text import NO, YES, as_number, is_missing, is_number
from cuelab.environments.study import Study
from cuelab.protocols.design import Phase
from cuelab.protocols.errors import InputError, find, listing, place
from cuelab.protocols.trial import Trial

Sizes = tuple[float, ...]  # one for each of the study's outcomes


class Match(NamedTuple):
    """A record's trial.

    Attributes
    ----------
    type
        Its index in the protocol's trials.
    sizes
        The size of each outcome that came, or NaN where that is not known.
    """

    type: int
    sizes: Sizes


class _Event(NamedTuple):
    """One way in which a type of trial can end."""

    type: int
    sizes: Sizes


class TypeFinder:
    """Finds the trial types that records mean.

    Parameters
    ----------
    study : Study
        The design.
    cues : CueReader
        Reads the records' cues.
    """

    def __init__(self, study: Study, cues: CueReader) -> None:
        self.study = study
        self.cues = cues
        self.types: dict[tuple[str, frozenset[str]], list[tuple[int, Phase, Trial]]] = {}
        for group, protocol in study.protocols.items():
            for index, (phase, trial) in enumerate(protocol.trials):
                alike = self.types.setdefault((group, phase.pattern(trial)), [])
                alike.append((index, phase, trial))

    def phase(self, group: str, text: str) -> str:
        """The name of the group's phase that `text` gives by name or by number."""
        names = [phase.name for phase in self.study.protocols[group].phases]
        if text not in names and as_number(text) in range(1, len(names) + 1):
            return names[int(as_number(text)) - 1]
        try:
            return find("phase", text, names)
        except InputError as error:
            raise InputError(
                f'{error} Leave its rows out with --where "phase!={text[:40]}", or say which it '
                f'is, as in --codes "phase.{text[:40]}={names[0]}".'
            ) from None

    def exists(self, group: str, phase: str, cues: str) -> bool:
        """Whether the group meets these `cues` in that `phase`, or in any if it is empty."""
        if not group:
            return False
        try:
            name = phase and self.phase(group, phase)
        except InputError:
            return False
        alike = self.types.get((group, self.cues.read(cues).cues), [])
        return any(name in ("", own.name) for _, own, _ in alike)

    def match(self, group: str, phase: str, cues: str, value: str, outcome: int) -> Match:
        """The trial of a record with these cells. `outcome` is the one asked about, or -1."""
        shown = self.cues.read(cues)
        types = self._candidates(group, phase and self.phase(group, phase), cues, shown, value)
        if not any(trial.kind == "feedback" for *_, trial in types):
            return Match(types[0][0], (math.nan,) * len(self.study.outcomes))

        events = []
        for index, _, trial in types:
            if trial.probability > 0:
                events.append(_Event(index, tuple(map(trial.size_of, self.study.outcomes))))
            if trial.probability < 1:
                events.append(_Event(index, (0.0,) * len(self.study.outcomes)))
        design = listing(dict.fromkeys(f"{p.label(t)}{t.sign}" for _, p, t in types))
        if shown.signed is not None and shown.signed.kind == "feedback":
            events = self._with_sign(events, shown.signed)
            if not events:
                raise InputError(
                    f"the trial is {cues} where the design has {design}. Correct one of them."
                )
        if not is_missing(value) or value.casefold() == "none":
            events = self._with_value(events, value, outcome, design)

        sizes = np.array([event.sizes for event in events])
        agreed = np.where((sizes == sizes[0]).all(axis=0), sizes[0], np.nan)
        return Match(events[0].type, tuple(agreed.tolist()))

    def _candidates(
        self, group: str, phase: str, cues: str, shown: Shown, value: str
    ) -> list[tuple[int, Phase, Trial]]:
        """The types with these cues in one phase: its probes, or else its training trials."""
        protocol = self.study.protocols[group]
        trained = not is_missing(value)
        if shown.signed is not None:
            trained = not shown.signed.is_probe

        def is_meant(own: Phase, trial: Trial) -> bool:
            if phase:
                return own.name == phase
            return trained or trial.is_probe or own is protocol.measure

        types = [each for each in self.types.get((group, shown.cues), []) if is_meant(*each[1:])]
        types = [each for each in types if each[2].is_probe != trained] or types
        if not types:
            has = dict.fromkeys(p.label(t) for p, t in protocol.trials if is_meant(p, t))
            what = f"trial of {cues[:60]} in {phase}" if phase else f"probe of {cues[:60]}"
            mend = self._mend(cues, is_trained=not phase and (group, shown.cues) in self.types)
            raise InputError(
                f"the design has no {what} for the group {group}. It has {listing(has)}. {mend}"
            )
        phases = dict.fromkeys(own.name for _, own, _ in types)
        if len(phases) > 1:
            raise InputError(
                f"{cues} is in several phases ({listing(phases)}). Name the column of phases "
                "with --columns phase=NAME, or put the phase in a wide table's heading."
            )
        return types

    def _mend(self, cues: str, *, is_trained: bool) -> str:
        if is_trained:
            return "If this is a training trial, name the column of phases: --columns phase=NAME."
        stimuli = {
            name.casefold() for names in self.study.counterbalance.values() for name in names
        }
        if cues.casefold() in stimuli:
            return "This stimulus is counterbalanced, so give a --key to the cue that it played."
        return (
            "Correct the cue, leave such rows out with --where, or say which cue it is, with "
            f'--codes "cues.{cues[:40]}=CUE" or a counterbalancing --key.'
        )

    def _with_sign(self, events: list[_Event], signed: Trial) -> list[_Event]:
        if signed.named_outcomes:
            with place("the cues"):
                names = [find("outcome", n, self.study.outcomes) for n in signed.named_outcomes]
            came = [name in names for name in self.study.outcomes]
            return [event for event in events if list(map(bool, event.sizes)) == came]
        exact = [event for event in events if math.isclose(sum(event.sizes), signed.value or 0)]
        if signed.value == 1 and not exact:  # labs write + for any outcome at all
            return [event for event in events if any(event.sizes)]
        return exact

    def _with_value(
        self, events: list[_Event], value: str, outcome: int, design: str
    ) -> list[_Event]:
        named = outcome_named(value, self.study)

        def size(event: _Event) -> float:
            return sum(event.sizes) if outcome < 0 else event.sizes[outcome]

        def agrees(event: _Event) -> bool:
            if named is not None:
                return bool(event.sizes[named])
            if is_number(value):
                return math.isclose(size(event), as_number(value), rel_tol=1e-6)
            return value.casefold() in (YES | {"+"} if size(event) else NO)

        agreeing = list(filter(agrees, events))
        if not agreeing:
            sizes = list(dict.fromkeys(f"{size(event):g}" for event in events))
            raise InputError(
                f"the outcome is {value[:40]} where the design has {' or '.join(sizes)} "
                f"({design}). Correct the design, or say what each code means, as in "
                f'--codes "value.{value[:40]}={sizes[0]}".'
            )
        return agreeing
