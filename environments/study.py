"""A study: groups and their sizes, a learner and a task."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from cuelab.environments import consistency
from cuelab.environments.assignment import (
    MAX_SUBJECTS,
    read_counterbalance,
    read_factors,
    read_sizes,
    read_treatments,
)
from cuelab.environments.environment import Environment, suited
from cuelab.environments.groups import read_groups
from cuelab.environments.individuals import Individuals
from cuelab.environments.species import known_species, learner_for, task_for
from cuelab.environments.spread import Spread, find_parameter, read_spreads
from cuelab.environments.subject import Subject
from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.learners.parameters import Number
from cuelab.learners.parts import Parameter
from cuelab.learners.streams import Array, Seed, Stream, seed_of
from cuelab.protocols.design import Protocol, known_order
from cuelab.protocols.errors import InputError, as_list, find, place, whole_number
from cuelab.protocols.markup import html_table
from cuelab.protocols.printing import design_table
from cuelab.protocols.roles import named_outcomes
from cuelab.protocols.timing import UNTIMED, Timing, read_timing

SUBJECTS = 24


def _text(value: object) -> str:
    if not isinstance(value, str) or len(value) > 2000:
        raise InputError(f"name, description and citation take a short text, not {value!r:.60}.")
    return " ".join("".join(c if c.isprintable() else " " for c in value).split())


def _contrasts(value: Any) -> tuple[str, ...]:
    listed = as_list(value)
    if not all(isinstance(text, str) for text in listed):
        raise InputError(f'contrasts must be a list of text, such as ["K - X"], not {value!r}.')
    return tuple(listed)


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"figure, data and fit are tables of keys and values, not {value!r:.60}.")
    return dict(value)


def _later(value: Any) -> Any:
    """Marks a field that is read once the others are known."""
    return value


@attrs.frozen(slots=False)
class Study:
    """Everything that a run needs. Each argument also takes what a study file would hold for it.

    Parameters
    ----------
    groups : dict, Protocol or str
        Each group's protocol, by the group's name, or the protocol of the only group.
    name, description, citation : str
        Shown in summaries.
    species : {"human", "rat"}
        Gives whatever the learner and the task leave unset.
    subjects : int or dict
        The size of every group, or of each.
    order : {"shuffled", "blocks", "alternating", "listed"}
        Of the trials in a phase that states none.
    learner : Learner, str or dict
        The theory of learning.
    task : Task, str or dict
        How a prediction becomes a response.
    spread : dict
        How parameters vary between subjects, by path: ``{"learner.alpha": 0.1}``.
    contrasts : list of str
        The comparisons to report, such as "K - X by group".
    seed : int, optional
        Used when a run is given none.
    timing : Timing or dict
        For the phases that state none.
    counterbalance : dict
        The stimuli that play each cue's role: ``{"A": ["tone", "click"]}``.
    factors : dict
        Each between-subjects factor, with the groups at each of its levels.
    treatments : dict
        Parameters that differ in a group: ``{"lesioned": {"learner.alpha": 0.1}}``.
    figure, data, fit : dict
        How to draw the main figure, how to read the study's data, and what a fit found.

    Examples
    --------
    >>> Study({"blocking": "8A+ | 8AX+", "control": "8B+ | 8AX+"}, species="rat").subjects
    {'blocking': 24, 'control': 24}
    """

    groups: dict[str, Protocol] = attrs.field(converter=read_groups)
    name: str = attrs.field(default="Untitled study", converter=_text)
    description: str = attrs.field(default="", converter=_text)
    citation: str = attrs.field(default="", converter=_text)
    species: str = attrs.field(default="human", converter=known_species)
    subjects: dict[str, int] = attrs.field(default=SUBJECTS, converter=_later)
    order: str = attrs.field(default="shuffled", converter=known_order)
    learner: Learner = attrs.field(default=None, converter=_later)
    task: Task = attrs.field(default=None, converter=_later)
    spread: dict[str, Spread] = attrs.field(factory=dict, converter=_later)
    contrasts: tuple[str, ...] = attrs.field(default=(), converter=_contrasts)
    seed: int | None = attrs.field(default=None, converter=attrs.converters.optional(seed_of))
    timing: Timing = attrs.field(default=UNTIMED, converter=read_timing)
    counterbalance: dict[str, tuple[str, ...]] = attrs.field(factory=dict, converter=_later)
    factors: dict[str, dict[str, tuple[str, ...]]] = attrs.field(factory=dict, converter=_later)
    treatments: dict[str, dict[str, float]] = attrs.field(factory=dict, converter=_later)
    figure: dict[str, Any] = attrs.field(factory=dict, converter=_table)
    data: dict[str, Any] = attrs.field(factory=dict, converter=_table)
    fit: dict[str, Any] = attrs.field(factory=dict, converter=_table)

    def __attrs_post_init__(self) -> None:
        settle = partial(object.__setattr__, self)
        settle("subjects", read_sizes(self.subjects, self.groups))
        settle("counterbalance", read_counterbalance(self.counterbalance, self.groups))
        settle("factors", read_factors(self.factors, self.groups))
        settle("treatments", read_treatments(self.treatments, self.groups))
        settle("task", task_for(self.species, self.task))

        learner = learner_for(self.species, self.learner)
        spreads = read_spreads(self.spread)
        for path in spreads:
            learner = learner.varying(path.lower().removeprefix("learner."))
        settle("learner", learner)
        settle("spread", {})
        for path, spread in spreads.items():
            with place(f"spread.{path}"):
                parameter = self.parameter(path)
                spread.check(parameter)
            self.spread[parameter.path] = spread
        self._check()

    def _check(self) -> None:
        whole_number("the number of subjects", sum(self.subjects.values()), 1, MAX_SUBJECTS)
        consistency.check_outcomes(self.groups, self.outcomes, self.learner)
        consistency.check_timing(self.groups, self.timing)
        consistency.check_criteria(self.groups, self.outcomes, self.task)
        treated = consistency.check_treatments(
            self.groups, self.treatments, self.learner, self.task
        )
        named = {cue: f"learner.{key}" for cue, key in self.learner.named_cues().items()}
        for path in (*self.spread, *treated):
            named[self.parameter(path).cue or "default"] = path
        if named.keys() - {"default"}:
            stimuli = [name for names in self.counterbalance.values() for name in names]
            consistency.check_named_cues(named, [*self.cues, *stimuli])
        self.learner.check_design(self.protocols.values())

    # The design.

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        """The groups' protocols as they run: one that measures nothing ends by probing each cue."""
        taken = [phase.name for group in self.groups.values() for phase in group.phases]
        return {name: protocol.tested(taken) for name, protocol in self.groups.items()}

    @cached_property
    def phases(self) -> tuple[str, ...]:
        """The names of all groups' phases."""
        names = (phase.name for group in self.protocols.values() for phase in group.phases)
        return tuple(dict.fromkeys(names))

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """Every cue that the learner has a weight for, contexts and configural cues included."""
        cues: dict[str, float] = {}
        for group, protocol in self.protocols.items():
            configural = self.treatments.get(group, {}).get("learner.configural")
            learner = self.learner.changed({"configural": True}) if configural else self.learner
            for phase, trial in protocol.trials:
                cues |= learner.sees(phase.display(trial))
        return tuple(cues)

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The names of its outcomes, or just "outcome" if it names none."""
        return named_outcomes(self.groups.values())

    @cached_property
    def evidence_phases(self) -> tuple[str, ...]:
        """The phases whose trials count as evidence for choosing between rules."""
        counted = []
        for group in self.groups:
            schedule = self.environment(group).schedule
            for stage, taught in zip(schedule.stages, schedule.taught, strict=True):
                if taught and self.learner.counts(stage):
                    counted.append(stage.name)
        return tuple(dict.fromkeys(counted))

    @cached_property
    def suited_task(self) -> Task:
        """The task, with anything that it leaves to the design filled in."""
        return suited(self.task, self.groups.values(), self.learner.outcome_unit)

    @cached_property
    def lean_learner(self) -> Learner:
        """A learner that answers as the study's does in a group that has no evidence phase."""
        return self.learner.without_evidence()

    @property
    def variability(self) -> tuple[str, ...]:
        """How the study says that its subjects differ. Their orders of trials do not count."""
        sources = ["their few particles"] if self.learner.stochastic else []
        sources += self.task.variability
        for path, spread in self.spread.items():
            if spread.sd != 0:
                sources.append(f"the spread of {path}")
        return tuple(sources)

    @property
    def ignored(self) -> list[str]:
        """What the design states and the learner takes no notice of, in words."""
        return consistency.ignored(self.groups, self.timing, self.learner, self.task)

    def parameter(self, path: str) -> Parameter:
        """The number at a `path`, such as "learner.alpha.A" or "task.noise_sd"."""
        return find_parameter(path, {"learner": self.learner, "task": self.task})

    # Its environments and subjects.

    def group_named(self, name: str | None) -> str:
        """The group that a `name` spells. With none, the first."""
        return find("group", name or next(iter(self.groups)), self.groups)

    @cached_property
    def _environments(self) -> dict[str, Environment]:
        return {}

    def environment(self, group: str | None = None) -> Environment:
        """The environment in which a `group` is run, by default the first."""
        name = self.group_named(group)
        if name not in self._environments:
            self._environments[name] = Environment(
                self.protocols[name],
                self.suited_task,
                order=self.order,
                timing=self.timing,
                outcomes=self.outcomes,
            )
        return self._environments[name]

    def individuals(
        self, group: str, stream: Stream, numbers: Array, stated: Mapping[str, Number] | None = None
    ) -> Individuals:
        """The subjects of a `group` with these `numbers` and this `stream`.

        `stated` replaces the study's values and the group's, by path.
        """
        values = {**self.treatments.get(group, {}), **(stated or {})}
        return Individuals(self.learner, stream, numbers, self.spread, values, self.counterbalance)

    def subject(self, group: str | None = None, number: int = 1, *, rng: Seed = None) -> Subject:
        """One of the study's subjects before any trial, with the parameters that it drew.

        Parameters
        ----------
        group : str, optional
            Its group. By default, the first.
        number : int
            Its number in that group, from 1.
        rng : int, optional
            The run's seed. By default, the study's.
        """
        name = self.group_named(group)
        seed = self.seed if rng is None else rng
        known = {"species": self.species, "group": name, "outcomes": self.outcomes}
        subject = Subject(self.learner, rng=seed, number=number, **known)  # type: ignore[arg-type]
        subject.task = self.suited_task
        subject.become(self.individuals(name, subject.individuals.stream, np.array([number])))
        return subject

    # Printing.

    def table(self) -> list[list[str]]:
        """The design as it would stand in a paper, with each group's size."""
        header, *rows = design_table(self.protocols)
        table = [[header[0], "n", *header[1:]]]
        for group, *cells in rows:
            table.append([group, str(self.subjects[group]), *cells])
        return table

    def _repr_html_(self) -> str:
        about = f"{self.species}, {self.learner.described}, {self.task.measure}, {self.order} order"
        return html_table([[self.name], [about]]) + html_table(self.table())
