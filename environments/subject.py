"""One subject, which can be taught, probed and examined."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import attrs
import numpy as np

from cuelab.environments.environment import Environment
from cuelab.environments.participant import Participant
from cuelab.learners.layout import SPARE
from cuelab.learners.state import Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Trials
from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, find
from cuelab.protocols.notation import (
    parse_cues,
    parse_phase,
    parse_protocol,
    parse_trials,
    split_name,
)
from cuelab.protocols.notes import split_notes
from cuelab.protocols.trial import Trial

if TYPE_CHECKING:
    import pandas as pd


class _Lesson(NamedTuple):
    """Trials with nothing left to chance, kept as arrays because they are often given again."""

    trials: Trials
    type_keys: list[str]  # one for each trial


@lru_cache(maxsize=256)
def _trials_in(text: str) -> tuple[Trial, ...]:
    return tuple(parse_trials(text))


@lru_cache(maxsize=256)
def _probe_of(text: str) -> Trial:
    return Trial.probe(parse_cues(text.strip().rstrip("?")))


def _probe(cues: str | Sequence[str]) -> Trial:
    if isinstance(cues, str):
        return _probe_of(cues)
    return Trial.probe(cues)


def _listed(trials: object) -> tuple[Trial, ...]:
    """The trials in a `Trial`, in their notation, or in a list of either."""
    if isinstance(trials, str):
        return _trials_in(trials)
    if isinstance(trials, Trial):
        return (trials,)
    if not isinstance(trials, Iterable) or isinstance(trials, Mapping):
        raise InputError(
            f'a subject learns trials, such as "8A+ / 8B-", or a Protocol, and not a '
            f"{type(trials).__name__}. A study's protocols are in study.groups."
        )
    listed: list[Trial] = []
    for each in trials:
        listed += _listed(each)
    return tuple(listed)


@lru_cache(maxsize=256)
def _protocol_in(text: str, phase: str, role: str | None) -> Protocol | None:
    """The design in `text`, or None if it is only trials. A lone phase takes this name and role."""
    if not set(text) & set("|:["):
        return None
    name, body = split_name(text)
    if "|" in text or name is not None:
        return parse_protocol(text)
    _, notes = split_notes(body)
    if not notes:
        return None
    lone = parse_phase(phase, body)
    return Protocol([attrs.evolve(lone, role=lone.role or role)])


class Subject(Participant):
    """A simulated person or rat. Given a run's seed, group and number, it is that very subject.

    Parameters
    ----------
    learner : Learner, str or dict, optional
        Its theory of learning. By default, the Bayesian one.
    species : {"human", "rat"}
        Gives whatever the learner leaves unset, and the usual task.
    rng : int or numpy.random.Generator, optional
        The seed.
    group : str
        The name of its group.
    number : int
        Its number in that group, from 1.
    outcomes : list of str, optional
        Named outcomes that it knows of before it meets them.

    Examples
    --------
    >>> subject = Subject(rng=1).learn("8A+").learn("8AX+")
    >>> round(subject.probe("A"), 2), round(subject.probe("X"), 2)
    (0.99, 0.01)
    """

    def __repr__(self) -> str:
        trials = self.trials_had.total()
        return f"<{self.species} subject after {trials:,} trials: {self.learner.described}>"

    # Teaching and asking.

    def learn(
        self,
        trials: str | Trial | Iterable[str | Trial] | Phase | Protocol,
        *,
        phase: str = "training",
        role: str | None = None,
    ) -> Self:
        """Teach some trials in the order given, or a whole protocol in its own orders.

        Parameters
        ----------
        trials : str, Trial, a list of either, Phase or Protocol
            Such as "8A+ / 8B-", or "8A+ | 8AX+".
        phase : str
            The name of the trials' phase. "pretraining" or "posttraining" makes them evidence.
        role : {"pretraining", "posttraining", "training"}, optional
            In place of the role in that name.

        Returns
        -------
        Subject
            Itself, so that calls can follow each other.
        """
        if isinstance(trials, str):
            trials = _protocol_in(trials, phase, role) or trials
        if isinstance(trials, Phase):
            trials = Protocol([trials])
        if isinstance(trials, Protocol):
            return self._go_through(trials)
        listed = _listed(trials)
        if any(trial.is_probe for trial in listed):
            raise InputError("a probe teaches nothing. Use probe() to test a subject.")
        if any(trial.probability < 1 for trial in listed):
            return self._go_through(Protocol([Phase(phase, listed, order="listed", role=role)]))
        if listed:
            lesson = self._lesson(listed, phase, role)
            self.mind.adopt(self.individuals.learner())
            self.mind.follow(lesson.trials)
            self.trials_had.update(lesson.type_keys)
        return self

    def _go_through(self, protocol: Protocol) -> Self:
        driver = Environment(protocol).driver(self, protocol, measure=False)
        driver.run()
        visit = driver.visit
        for trial_type in visit.kind[visit.happened]:
            self.trials_had[visit.schedule.type_keys[trial_type]] += 1
        return self

    @cached_property
    def _lessons(self) -> dict[object, _Lesson]:
        return {}

    def _lesson(self, trials: tuple[Trial, ...], phase: str, role: str | None) -> _Lesson:
        if (trials, phase, role, self.outcomes) not in self._lessons:
            protocol = Protocol([Phase(phase, trials, order="listed", role=role)])
            visit = Environment().driver(self, protocol).visit
            schedule = visit.schedule
            probes = ~schedule.trains[visit.kind]
            unit = self.mind.learner.outcome_unit
            given = visit.trials(slice(0, len(schedule)), probes, unit, baseline=False)
            rows = self.mind.meet(schedule.displays, self.outcomes)
            keys = [schedule.type_keys[kind] for kind in visit.kind[0]]
            self._lessons[trials, phase, role, self.outcomes] = _Lesson(given.in_rows(rows), keys)
        return self._lessons[trials, phase, role, self.outcomes]

    def probe(self, cues: str | Sequence[str], outcome: str | None = None) -> float:
        """Ask how much of the outcome the subject expects. Asking changes nothing.

        Parameters
        ----------
        cues : str or list of str
            Such as "AX", or ["tone", "light"].
        outcome : str, optional
            Which outcome, if it knows of several.
        """
        lesson = self._lesson((_probe(cues),), "probe", None)
        prediction = self.mind.follow(lesson.trials).prediction
        return float(prediction[0, 0, self._outcome(outcome)] * self.mind.learner.outcome_unit)

    def respond(self, cues: str | Sequence[str], outcome: str | None = None) -> float:
        """Test the subject in its own task: a rating from a person, and a ratio from a rat.

        Parameters
        ----------
        cues : str or list of str
            Such as "AX", or ["tone", "light"].
        outcome : str, optional
            Which outcome, if it knows of several.
        """
        response = Environment().present(self, _probe(cues), phase="test").response
        if isinstance(response, dict):
            return response[self.outcomes[self._outcome(outcome)]]
        return response

    # Examining.

    def weights(self, rule: str | None = None, outcome: str | None = None) -> dict[str, float]:
        """Each cue's mean weight.

        Parameters
        ----------
        rule : str, optional
            Under which candidate rule. By default, the leading one.
        outcome : str, optional
            For which outcome, if it knows of several.
        """
        variable = self.mind.belief.variables(["weight"])["weight"]
        index = self._rule(rule)
        values = variable.values[0]
        if "rule" in variable.axes:
            values = values[index]
        return {cue: float(weight) for cue, weight in self._by_cue(values, outcome).items()}

    def particles(self, rule: str | None = None, outcome: str | None = None) -> dict[str, Array]:
        """Each cue's particles, or draws from its posterior. Cues that have met share their order.

        Parameters
        ----------
        rule : str, optional
            Under which candidate rule. By default, the leading one.
        outcome : str, optional
            For which outcome, if it knows of several.
        """
        name = self.mind.learner.candidates[self._rule(rule)]
        return self._by_cue(self.mind.belief.particles(name), outcome)

    def state(self) -> "dict[str, pd.Series[float]]":
        """All that its belief holds: each variable by name, indexed by the variable's axes."""
        return {name: self._series(each) for name, each in self.mind.belief.state().items()}

    def _series(self, variable: Variable) -> "pd.Series[float]":
        import pandas as pd

        if not variable.axes:
            return pd.Series(variable.values)
        layout = self.mind.belief.layout
        labels = [variable.labels_of(axis, layout) for axis in range(len(variable.axes))]
        index = pd.MultiIndex.from_product(labels, names=variable.columns)
        in_use = (index.to_frame() != SPARE).all(axis=1).to_numpy()
        return pd.Series(variable.values[0].ravel(), index)[in_use]

    @property
    def log_evidence(self) -> dict[str, float]:
        """log P(all trials so far | rule), by rule."""
        return self._by_rule("log_evidence", 0.0)

    @property
    def probability(self) -> dict[str, float]:
        """P(rule | the evidence phases so far), by rule."""
        return self._by_rule("probability", 1.0)

    @property
    def shares(self) -> dict[str, float]:
        """The weight that the policy gives each rule."""
        return self._by_rule("share", 1.0)

    @property
    def leading_rule(self) -> str:
        """The rule with the largest share."""
        shares = self.shares
        return max(shares, key=shares.__getitem__)

    def _by_rule(self, name: str, otherwise: float) -> dict[str, float]:
        rules = self.mind.learner.candidates
        variable = self.mind.belief.variables([name]).get(name)
        if variable is None or variable.axes != ("rule",):
            return dict.fromkeys(rules, otherwise)
        return dict(zip(rules, variable.values[0].tolist(), strict=True))

    def _by_cue(self, values: Array, outcome: str | None) -> dict[str, Array]:
        scaled = np.asarray(values[self._outcome(outcome)]) * self.mind.learner.outcome_unit
        columns = self.mind.belief.layout.column
        return {cue: scaled[columns[cue]] for cue in sorted(columns)}

    def _rule(self, name: str | None) -> int:
        rules = self.mind.learner.candidates
        return rules.index(find("rule", name or self.leading_rule, rules))

    def _outcome(self, name: str | None) -> int:
        if name is None:
            if len(self.outcomes) > 1:
                raise InputError(f"say which outcome you mean: {', '.join(self.outcomes)}.")
            return 0
        if name not in self.outcomes:
            raise InputError(f"this subject has no outcome {name}. List it: Subject(outcomes=[…]).")
        return self.outcomes.index(name)
