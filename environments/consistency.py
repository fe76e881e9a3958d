"""Whether a design, a learner and a task suit each other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cuelab.environments.assignment import Groups, cues_of
from cuelab.environments.spread import find_parameter
from cuelab.environments.tasks import Choice, Rate, Task
from cuelab.learners.learner import Learner
from cuelab.protocols.design import Phase
from cuelab.protocols.errors import InputError, place, unknown
from cuelab.protocols.roles import outcomes_on_offer
from cuelab.protocols.timing import Display, Timing
from cuelab.protocols.trial import OUTCOME


class _Change(NamedTuple):
    """One parameter of a treatment."""

    where: str
    path: str
    value: float
    in_a_phase: bool


def _phases(groups: Groups) -> Iterator[tuple[str, Phase]]:
    """Every phase, with its place for a message."""
    for group, protocol in groups.items():
        for phase in protocol.phases:
            yield f"group {group}, {phase.name}", phase


def check_outcomes(groups: Groups, outcomes: Sequence[str], learner: Learner) -> None:
    """Outcomes are all named or all not, are no cue's name, and lie on the learner's scale."""
    for where, phase in _phases(groups):
        for name in phase.outcomes:
            if name not in outcomes:
                with place(where):
                    raise unknown("outcome", name, outcomes)
        for trial in phase.trials:
            try:
                for outcome in trial.outcomes:
                    learner.check_outcome(trial.size_of(outcome.name))
                    if outcome.name not in outcomes:
                        raise InputError(
                            "this design names its outcomes, so name this one too, "
                            f"as in A>({outcomes[0]})."
                        )
            except InputError as error:
                raise InputError(f"{where}, '{trial}': {error}") from None

    cues = cues_of(groups)
    in_both_roles = set(outcomes) & set(cues) - {OUTCOME}
    if in_both_roles:
        name = min(in_both_roles)
        raise InputError(
            f"{name} is both a cue and an outcome. For a sequence of cues, end the trial with a "
            f"sign, as in A>{name}+, A>{name}- or A>{name}~. Otherwise rename the outcome."
        )
    _check_spellings(cues)
    _check_spellings(outcomes)


def _check_spellings(names: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        other = spellings.setdefault(name.casefold(), name)
        if other != name:
            raise InputError(
                f"the design has both {other} and {name}. Use one spelling, or two names."
            )


def check_named_cues(named: Mapping[str, str], known: Sequence[str]) -> None:
    """Each cue that is `named`, with the setting that names it, is among the `known`."""
    allowed = {"default", *known}
    for cue, where in named.items():
        if cue not in allowed:
            with place(where):
                raise unknown("cue", cue, known)


def check_timing(groups: Groups, usual: Timing) -> None:
    """Durations belong to cues of the design, and no timeline is too long."""
    named = {cue: "timing.cue" for cue, _ in usual.cue}
    for where, phase in _phases(groups):
        for cue, _ in phase.timing.cue:
            named[cue] = f"{where}, cue"
        timing = phase.timing.over(usual)
        for trial in phase.trials:
            display = Display(trial, phase.context, timing)
            if display.is_timed:
                with place(f"{where}, '{trial}'"):
                    _timeline = display.timeline  # laying it out is the check
    if named:
        check_named_cues(named, cues_of(groups))


def check_criteria(groups: Groups, outcomes: tuple[str, ...], task: Task) -> None:
    """Every trial on the way to a criterion has an answer that could be right."""
    if not isinstance(task, Choice):
        return
    for group, protocol in groups.items():
        on_offer = outcomes_on_offer(protocol, outcomes)
        for phase in protocol.phases:
            if phase.until is None or len(on_offer[phase.name]) == 1:
                continue
            for trial in phase.trials:
                if trial.kind == "feedback" and not trial.outcomes:
                    raise InputError(
                        f"group {group}, {phase.name}: the criterion cannot be judged, because no "
                        f"choice is right on '{trial}'. Give that trial an outcome of its own, "
                        "as in A>(nothing)."
                    )


def check_treatments(
    groups: Groups, by_group: Mapping[str, Mapping[str, float]], learner: Learner, task: Task
) -> list[str]:
    """Each treatment sets a number that can differ there. Returns the numbers' paths."""
    changes = []
    for group, values in by_group.items():
        for path, value in values.items():
            is_a_switch = path == "learner.configural" and isinstance(value, bool)
            if not is_a_switch:
                changes.append(_Change(f"treatments.{group}", path, value, in_a_phase=False))
    for where, phase in _phases(groups):
        for path, value in phase.treatment:
            changes.append(_Change(where, path, value, in_a_phase=True))

    for change in changes:
        with place(change.where):
            _check_change(change, learner, task)
    return [change.path for change in changes]


def _check_change(change: _Change, learner: Learner, task: Task) -> None:
    path = change.path
    owner, _, name = path.partition(".")
    if owner == "learner" and _belongs_to_another(name.partition(".")[0], learner):
        raise InputError(
            f"the design changes {path}, which the {learner.kind} learner does not have. "
            "Use a learner that has it, or remove that treatment."
        )
    parameter = find_parameter(path, {"learner": learner, "task": task})
    if path not in (parameter.path, parameter.path.removesuffix(".default")):
        raise InputError(f"write {parameter.path} in place of {path}.")
    parameter.limits.check(path, change.value)
    if change.in_a_phase and parameter.initial:
        raise InputError(
            f"{path} acts only at the start, so a phase cannot change it. "
            "Set it for the whole group, under [treatments]."
        )


def _belongs_to_another(name: str, learner: Learner) -> bool:
    if name in learner.fields():
        return False
    return any(name in other.fields() for other in Learner.kinds().values())


def ignored(groups: Groups, usual: Timing, learner: Learner, task: Task) -> list[str]:
    """What the design states, and the learner takes no notice of."""
    stated: dict[str, str] = {}  # each in words, with what a learner must notice to use it
    for _, phase in _phases(groups):
        timing = phase.timing.over(usual)
        fills_intervals = bool(timing.iti) and phase.context is not None
        if phase.delay:
            stated["the delay between phases"] = "delay"
        if timing.cue and not (fills_intervals or isinstance(task, Rate)):
            stated["how long cues last"] = "timeline"
        if timing.trace:
            stated["the trace interval"] = "timeline"
        if timing.iti and phase.training_trials and not fills_intervals:
            stated["the interval between trials, where there is no context"] = "timeline"
        for trial in phase.trials:
            if trial.has_times:
                stated["the order and times of stimuli within a trial"] = "timeline"
            if any(cue.size != 1 for cue in trial.stimuli):
                stated["cues' intensities"] = "intensity"
            if trial.kind == "exposure":
                stated["trials with no outcome"] = "exposure"
            if trial.emphasis != 1:
                stated["a trial's emphasis"] = "emphasis"
    return [words for words, needed in stated.items() if needed not in learner.notices]
