"""What a design's phases are for, read from their trials."""

import re
from collections import defaultdict
from collections.abc import Iterable

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.trial import OUTCOME, Trial

PRETRAINING, POSTTRAINING, TRAINING = "pretraining", "posttraining", "training"

Compound = frozenset[str]  # the names of cues that are shown together


def role_in_name(name: str) -> str | None:
    """The role that a phase's name holds, in any case and with any hyphen or space."""
    letters = re.sub(r"[\W_]", "", name.casefold())
    for role in (POSTTRAINING, PRETRAINING):
        if role in letters:
            return role
    return None


def compounds_with_their_elements(phase: Phase) -> list[Compound]:
    """The compounds that a phase trains beside each of their cues alone.

    Only such trials show a subject how causes combine.
    """
    trained = set()
    alone = set()
    for trial in phase.trials:
        if trial.kind == "feedback":
            trained.add(frozenset(trial.cues))
            if len(trial.cues) == 1:
                alone.add(trial.cues[0])
    return [cues for cues in trained if len(cues) > 1 and cues <= alone]


def roles(protocol: Protocol) -> dict[str, str]:
    """Each phase's role, by the phase's name.

    A phase has the role that it states, or else the one in its name. Failing that, it is
    pretraining or posttraining if it does that work: it shows a compound and each of its
    elements, and there are other training phases, which never reinforce those cues. It is
    pretraining if it comes before all of them.
    """
    measure = protocol.measure
    stated = {}
    found = {}
    taught = []
    for phase in protocol.phases:
        stated[phase.name] = phase.role or role_in_name(phase.name)
        found[phase.name] = stated[phase.name] or TRAINING
        if phase.training_trials and phase is not measure:
            taught.append(phase)
    if len(taught) < 2:
        return found

    reinforced_in = _where_reinforced(taught)
    showing = []  # by their positions among the phases that teach
    proper = []
    for position, phase in enumerate(taught):
        if not stated[phase.name] and _shows_the_rule(phase, reinforced_in):
            showing.append(position)
        elif found[phase.name] == TRAINING:
            proper.append(position)

    # Several phases that show the rule may all come before the training proper.
    training_begins = min(proper, default=1)
    for position in showing:
        if position < training_begins:
            found[taught[position].name] = PRETRAINING
        else:
            found[taught[position].name] = POSTTRAINING
    return found


def _where_reinforced(phases: list[Phase]) -> dict[str, set[str]]:
    """For each cue, the names of the phases in which an outcome follows it."""
    reinforced_in: dict[str, set[str]] = defaultdict(set)
    for phase in phases:
        for trial in phase.trials:
            if trial.outcomes:
                for cue in trial.cues:
                    reinforced_in[cue].add(phase.name)
    return reinforced_in


def _shows_the_rule(phase: Phase, reinforced_in: dict[str, set[str]]) -> bool:
    """Whether it trains a compound and its elements, which no other phase reinforces."""
    for compound in compounds_with_their_elements(phase):
        if all(reinforced_in[cue] <= {phase.name} for cue in compound):
            return True
    return False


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
    offers: list[set[str]] = [set()]  # phases share one until it is replaced
    offer_in = {}
    met: set[str] = set()
    any_stated = False
    for phase in protocol.phases:
        named: set[str] = set()
        for trial in phase.trials:
            named.update(trial.named_outcomes)
        current = offers[-1]
        all_new = named.isdisjoint(met) and named.isdisjoint(current)
        if phase.outcomes:
            offers.append(set(phase.outcomes))
            any_stated = True
        elif named and current and all_new:
            offers.append(named)
        elif any_stated and not named <= current:
            offers.append(current | named)
        else:
            current.update(named)
        offer_in[phase.name] = offers[-1]
        met.update(named)
    if len(offers) == 1:
        return dict.fromkeys(offer_in, every)
    return {name: tuple(sorted(offer)) or every for name, offer in offer_in.items()}


def can_make_an_inhibitor(protocol: Protocol) -> bool:
    """Whether some cue is added to others, and the outcome is then less than they bring."""
    taught: dict[Compound, list[Trial]] = defaultdict(list)
    outcomes = set()
    for phase, trial in protocol.trials:
        if trial.kind == "feedback":
            taught[frozenset(phase.present(trial))].append(trial)
        for stimulus in trial.outcomes:
            outcomes.add(stimulus.name)

    for outcome in outcomes:
        least = {}
        most = {}
        for compound, trials in taught.items():
            sizes = [trial.size_of(outcome) * trial.probability for trial in trials]
            least[compound] = min(sizes)
            most[compound] = max(sizes)
        if _falls_short(least, most):
            return True
    return False


def _falls_short(least: dict[Compound, float], most: dict[Compound, float]) -> bool:
    """`least` and `most` have the smallest and the largest outcome that follow each compound."""
    reinforced_with: dict[str, list[Compound]] = defaultdict(list)  # largest outcome first
    for compound in sorted(most, key=lambda compound: -most[compound]):
        if most[compound] > 0:
            for cue in compound:
                reinforced_with[cue].append(compound)

    for compound, size in least.items():
        if len(compound) < 2:
            continue
        # Its cues bring more when they are alone, and one of them brings nothing.
        alone = [most.get(frozenset([cue]), 0) for cue in compound]
        if min(alone) == 0 and sum(alone) > max(size, 0):
            return True
        # One of its cues brings more in a compound that lacks another of them.
        for cue in compound:
            for other in reinforced_with[cue]:
                if most[other] <= size:
                    break
                if not compound <= other:
                    return True
    return False
