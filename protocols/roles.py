"""What a design's phases are for, read from their trials."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.trial import OUTCOME

PRETRAINING, POSTTRAINING, TRAINING = "pretraining", "posttraining", "training"


def role_in_name(name: str) -> str | None:
    """The role that a phase's name holds, in any case and with any hyphen or space."""
    letters = re.sub(r"[\W_]", "", name.casefold())
    for role in (POSTTRAINING, PRETRAINING):
        if role in letters:
            return role
    return None


def compounds_with_their_elements(phase: Phase) -> list[frozenset[str]]:
    """The compounds that a phase trains beside each of their cues alone.

    Only such trials show a subject how causes combine.
    """
    trained = {frozenset(trial.cues) for trial in phase.trials if trial.kind == "feedback"}
    found = []
    for cues in trained:
        if len(cues) > 1 and all(frozenset([cue]) in trained for cue in cues):
            found.append(cues)
    return found


def roles(protocol: Protocol) -> dict[str, str]:
    """Each phase's role, by the phase's name.

    A phase has the role that it states, or else the one in its name. Failing that, it is
    pretraining or posttraining if it does that work: it shows a compound and each of its
    elements, and there are other training phases, which never reinforce those cues. It is
    pretraining if it comes before all of them.
    """
    taught = [p for p in protocol.phases if p.training_trials and p is not protocol.measure]
    reinforced_in: dict[str, set[str]] = defaultdict(set)
    for phase in taught:
        for trial in phase.trials:
            for cue in trial.cues if trial.outcomes else ():
                reinforced_in[cue].add(phase.name)

    def shows_the_rule(phase: Phase) -> bool:
        return any(
            all(reinforced_in[cue] <= {phase.name} for cue in compound)
            for compound in compounds_with_their_elements(phase)
        )

    found = {}
    for phase in protocol.phases:
        found[phase.name] = phase.role or role_in_name(phase.name) or TRAINING
    unstated = [phase for phase in taught if not (phase.role or role_in_name(phase.name))]
    showing = [phase.name for phase in unstated if len(taught) > 1 and shows_the_rule(phase)]

    # Several phases that show the rule may all come before the training proper.
    order = [phase.name for phase in taught]
    proper = [name for name in order if found[name] == TRAINING and name not in showing]
    first = order.index(proper[0]) if proper else 1
    for name in showing:
        found[name] = PRETRAINING if order.index(name) < first else POSTTRAINING
    return found


def named_outcomes(protocols: Iterable[Protocol], others: Iterable[str] = ()) -> tuple[str, ...]:
    """The outcomes that `protocols` name, and any `others`. With none, the unnamed outcome."""
    names = set(others)
    for protocol in protocols:
        for _, trial in protocol.trials:
            names.update(trial.named_outcomes)
    return tuple(sorted(names - {OUTCOME})) or (OUTCOME,)


def outcomes_on_offer(protocol: Protocol, every: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The outcomes, of `every` one in the study, that a subject can name in each phase.

    When a phase's named outcomes are all new, they replace the old ones. A phase's own
    `outcomes` stand until the next such change.
    """
    stages: list[set[str]] = [set()]
    stage_of = {}
    met: set[str] = set()
    stated = False
    for phase in protocol.phases:
        named = {name for trial in phase.trials for name in trial.named_outcomes}
        if phase.outcomes:
            stages.append(set(phase.outcomes))
        elif named and stages[-1] and not named & (met | stages[-1]):
            stages.append(named)
        elif stated and not named <= stages[-1]:
            stages.append(stages[-1] | named)
        else:
            stages[-1] |= named
        stated = stated or bool(phase.outcomes)
        stage_of[phase.name] = stages[-1]
        met |= named
    if len(stages) == 1:
        return dict.fromkeys(stage_of, every)
    return {name: tuple(sorted(stage)) or every for name, stage in stage_of.items()}


def can_make_an_inhibitor(protocol: Protocol) -> bool:
    """Whether some cue is added to others, and the outcome is then less than they bring."""
    for outcome in {each.name for _, trial in protocol.trials for each in trial.outcomes}:
        sizes: dict[frozenset[str], list[float]] = defaultdict(list)
        for phase, trial in protocol.trials:
            if trial.value is not None:
                size = trial.size_of(outcome) * trial.probability
                sizes[frozenset(phase.present(trial))].append(size)
        if _falls_short(sizes):
            return True
    return False


def _falls_short(sizes: dict[frozenset[str], list[float]]) -> bool:
    """`sizes` has the outcomes that follow each compound."""
    largest_first = sorted(sizes, key=lambda cues: -max(sizes[cues]))
    reinforced_with: dict[str, list[frozenset[str]]] = defaultdict(list)
    for cues in largest_first:
        for cue in cues if max(sizes[cues]) > 0 else ():
            reinforced_with[cue].append(cues)

    for cues, outcomes in sizes.items():
        least = min(outcomes)
        alone = [max(sizes.get(frozenset([cue]), [0])) for cue in cues]
        if len(cues) > 1 and min(alone) == 0 and sum(alone) > max(least, 0):
            return True
        for cue in cues if len(cues) > 1 else ():
            for other in reinforced_with[cue]:
                if max(sizes[other]) <= least:
                    break
                if not cues <= other:
                    return True
    return False
