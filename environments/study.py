"""A study: groups and their sizes, a learner and a task. It checks that they suit each other."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from cuelab.environments.groups import read_groups
from cuelab.environments.species import SPECIES, learner_for, task_for
from cuelab.environments.spread import Parameter, Spread, read_spreads, with_values
from cuelab.environments.tasks import Task
from cuelab.learners.bayesian.learner import Bayesian
from cuelab.learners.learner import Learner
from cuelab.learners.streams import Array, Stream, seed_of
from cuelab.learners.trials import OUTCOME
from cuelab.protocols.design import Protocol, known_order
from cuelab.protocols.errors import InputError, find, place, unknown, whole_number
from cuelab.protocols.markup import html_table
from cuelab.protocols.roles import can_make_an_inhibitor, roles
from cuelab.protocols.tables import design_table

SUBJECTS = 24
MAX_SUBJECTS = 2_000_000


def _species(name: object) -> str:
    return find("species", name, SPECIES)


def _text(value: object) -> str:
    if not isinstance(value, str) or len(value) > 2000:
        raise InputError(f"name, description and citation take a short text, not {value!r:.60}.")
    return " ".join("".join(c if c.isprintable() else " " for c in value).split())


def _contrasts(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str) for text in listed):
        raise InputError(f'contrasts must be a list of text, such as ["K - X"], not {value!r}.')
    return tuple(listed)


def _sizes(value: Any, study: "Study") -> dict[str, int]:
    if not isinstance(value, Mapping):
        value = dict.fromkeys(study.groups, whole_number("subjects", value, 1, MAX_SUBJECTS))
    with place("subjects"):
        sizes = {find("group", name, study.groups): size for name, size in value.items()}
        for name in study.groups.keys() - sizes.keys():
            raise InputError(f"the group '{name}' has no size. Give one for every group.")
    return {n: whole_number(f"subjects.{n}", sizes[n], 1, MAX_SUBJECTS) for n in study.groups}


def _spread(value: Any, study: "Study") -> dict[str, Spread]:
    spreads = {}
    for path, spread in read_spreads(value).items():
        with place(f"spread.{path}"):
            parameter = Parameter.at(path, study.learner, study.task)
            spread.check(parameter)
        spreads[parameter.path] = spread
    return spreads


def _later(value: Any) -> Any:
    """Marks a field that is read once the others are known."""
    return value


@attrs.frozen(slots=False)
class Study:
    """Everything that a run needs. Each argument also takes what a study file would hold for it.

    >>> Study({"blocking": "8A+ | 8AX+", "control": "8B+ | 8AX+"}, species="rat").subjects
    {'blocking': 24, 'control': 24}
    """

    groups: dict[str, Protocol] = attrs.field(converter=read_groups)
    name: str = attrs.field(default="Untitled study", converter=_text)
    description: str = attrs.field(default="", converter=_text)
    citation: str = attrs.field(default="", converter=_text)
    species: str = attrs.field(default="human", converter=_species)
    subjects: dict[str, int] = attrs.field(default=SUBJECTS, converter=_later)
    order: str = attrs.field(default="shuffled", converter=known_order)
    learner: Learner = attrs.field(default=None, converter=_later)
    task: Task = attrs.field(default=None, converter=_later)
    spread: dict[str, Spread] = attrs.field(factory=dict, converter=_later)
    contrasts: tuple[str, ...] = attrs.field(default=(), converter=_contrasts)
    seed: int | None = attrs.field(default=None, converter=attrs.converters.optional(seed_of))

    def __attrs_post_init__(self) -> None:
        settle = partial(object.__setattr__, self)
        settle("subjects", _sizes(self.subjects, self))
        settle("learner", learner_for(self.species, self.learner))
        settle("task", task_for(self.species, self.task))
        for path in read_spreads(self.spread):
            settle("learner", self.learner.varying(path.lower().removeprefix("learner.")))
        settle("spread", _spread(self.spread, self))
        whole_number("the number of subjects", sum(self.subjects.values()), 1, MAX_SUBJECTS)
        self._check_outcomes()
        self._check_cues()
        if isinstance(self.learner, Bayesian) and isinstance(self.learner.evidence, tuple):
            for name in self.learner.evidence:
                if name.casefold() not in map(str.casefold, self.phases):
                    with place("learner.evidence"):
                        raise unknown("phase", name, [*self.phases, "all"])

    def _check_outcomes(self) -> None:
        named = self.outcomes != (OUTCOME,)
        for group, protocol in self.groups.items():
            for phase in protocol.phases:
                for name in phase.outcomes:
                    if name not in self.outcomes:
                        with place(f"group {group}, {phase.name}"):
                            raise unknown("outcome", name, self.outcomes)
            for phase, trial in protocol.trials:
                if trial.value:
                    with place(f"group {group}, {phase.name}, '{trial}'"):
                        self.learner.check_outcome(trial.value)
                        if named and trial.outcome is None:
                            raise InputError(
                                "this design names its outcomes, so name this one too, "
                                f"as in A>({self.outcomes[0]})."
                            )

    def _check_cues(self) -> None:
        cues = dict.fromkeys(cue for protocol in self.groups.values() for cue in protocol.cues)
        for outcome in set(self.outcomes) & set(cues) - {OUTCOME}:
            raise InputError(
                f"{outcome} is both a cue and an outcome, and a sequence of cues is not modelled. "
                "Present the cues together, as in AB+, or rename the outcome."
            )
        for names in (cues, self.outcomes):
            spellings: dict[str, str] = {}
            for name in names:
                if (other := spellings.setdefault(name.casefold(), name)) != name:
                    raise InputError(
                        f"the design has both {other} and {name}. Use one spelling, or two names."
                    )
        varied = {
            path.split(".", 2)[2]: f"spread.{path}" for path in self.spread if path.count(".") > 1
        }
        named = {cue: f"learner.{key}" for cue, key in self.learner.named_cues().items()} | varied
        for cue, where in named.items():
            if cue != "default" and cue not in self.cues:
                with place(where):
                    raise unknown("cue", cue, self.cues)

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        """The groups' protocols as they run: one with no probe ends by probing each cue."""
        taken = [phase.name for group in self.groups.values() for phase in group.phases]
        return {name: protocol.tested(taken) for name, protocol in self.groups.items()}

    @cached_property
    def phases(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(p.name for group in self.protocols.values() for p in group.phases)
        )

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """Every cue that the learner has a weight for, contexts and configural cues included."""
        shown = (p.present(trial) for group in self.protocols.values() for p, trial in group.trials)
        return tuple(dict.fromkeys(cue for cues in shown for cue in self.learner.sees(cues)))

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        names = (trial.outcome for group in self.groups.values() for _, trial in group.trials)
        return tuple(sorted(set(filter(None, names)))) or (OUTCOME,)

    @cached_property
    def evidence_phases(self) -> tuple[str, ...]:
        """The phases whose trials count as evidence for choosing between rules."""
        counted = []
        for protocol in self.protocols.values():
            role = roles(protocol)
            for phase in protocol.phases:
                if phase.training_trials and self.learner.counts(phase.name, role[phase.name]):
                    counted.append(phase.name)
        return tuple(dict.fromkeys(counted))

    @cached_property
    def suited_task(self) -> Task:
        """The task, with anything that it leaves to the design filled in."""
        values = (trial.value or 0 for group in self.groups.values() for _, trial in group.trials)
        inhibitor = any(map(can_make_an_inhibitor, self.groups.values()))
        unit = self.learner.outcome_unit
        return self.task.suited(unit, negative=min(values) < 0, inhibitor=inhibitor)

    @property
    def variability(self) -> tuple[str, ...]:
        """How the study says that its subjects differ. Their orders of trials do not count."""
        sources = ["their few particles"] if self.learner.stochastic else []
        sources += self.task.variability
        sources += [f"the spread of {path}" for path, s in self.spread.items() if s.sd != 0]
        return tuple(sources)

    def parameter(self, path: str) -> Parameter:
        return Parameter.at(path, self.learner, self.task)

    def draw(self, stream: Stream, given: Mapping[str, Array] | None = None) -> dict[str, Array]:
        """Each subject's own values, by path. `given` replaces the study's values and spreads."""
        given = given or {}
        values = {path: value for path, value in given.items() if not path.startswith("spread.")}
        for path, spread in self.spread.items():
            parameter = self.parameter(path)
            uniform = stream.child(f"spread {path}").uniform()
            varied = attrs.evolve(spread, sd=given.get(f"spread.{path}", spread.sd))
            centre = np.asarray(given.get(path, parameter.value))
            values[path] = varied.draw(centre, parameter.limits, uniform)
        return values

    def individuals(self, values: Mapping[str, Array]) -> tuple[Learner, Task]:
        """The learner and task of subjects with these values of their own."""
        return with_values(self.learner, self.suited_task, values)

    def table(self) -> list[list[str]]:
        """The design as it would stand in a paper, with each group's size."""
        header, *rows = design_table(self.protocols)
        return [
            [header[0], "n", *header[1:]],
            *([r[0], str(self.subjects[r[0]]), *r[1:]] for r in rows),
        ]

    def _repr_html_(self) -> str:
        about = (
            f"{self.species}, {self.learner.kind} learner, {self.task.measure}, {self.order} order"
        )
        return html_table([[self.name], [about]]) + html_table(self.table())
