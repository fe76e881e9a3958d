"""A belief that holds others: a posterior for each rule, and the evidence between them."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Protocol

import attrs
import numpy as np

from cuelab.learners.bayesian.grid import GridPosterior
from cuelab.learners.bayesian.policies import Evidence, Policy
from cuelab.learners.bayesian.posterior import Hypothesis, Posterior
from cuelab.learners.bayesian.rules import CompiledRule
from cuelab.learners.belief import Belief
from cuelab.learners.state import State, Trace, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation, Stage, Trials
from cuelab.protocols.errors import find

OF_EACH_RULE = ("weight", "sd")
OF_THE_CHOICE = ("log_evidence", "evidence", "counted", "threshold", "probability", "share")


class Chooser(Protocol):
    """What `Candidates` needs of its learner."""

    @property
    def policy(self) -> Policy: ...
    @property
    def method(self) -> str: ...
    @property
    def candidates(self) -> tuple[str, ...]: ...
    @property
    def rule_odds(self) -> Array: ...
    @property
    def needs_threshold(self) -> bool: ...
    @abstractmethod
    def counts(self, stage: Stage) -> bool: ...
    @abstractmethod
    def hypotheses(self, cues: Sequence[str], subjects: int) -> list[Hypothesis]: ...


@attrs.frozen(eq=False)
class Totals:
    """Running totals of log evidence, as `[subject, ..., rule]`."""

    everything: Array  # of all trials
    evidence: Array  # of the evidence phases
    counted: Array  # the same, less the threshold of §3.4.2: what the policy sees
    late: Array  # [subject, ...]: whether any came in a posttraining phase

    def at(self, trials: Array | int) -> "Totals":
        """Of totals `[subject, trial, rule]`, those at some `trials`."""
        return Totals(
            self.everything[:, trials],
            self.evidence[:, trials],
            self.counted[:, trials],
            self.late[:, trials],
        )


class Candidates(Belief[Chooser]):
    """Every rule learns from every trial, and the policy combines their answers."""

    def begin(self) -> None:
        self.posteriors = self._posteriors()
        # With two slots, single cues alone favour a rule. These see only such trials.
        self.controls = []
        if self.learner.needs_threshold:
            self.controls = self._posteriors()
        nothing = np.zeros((self.subjects, len(self.posteriors)))
        self.totals = Totals(nothing, nothing, nothing, np.zeros(self.subjects, bool))

    def _posteriors(self) -> list[Posterior]:
        posteriors = []
        for hypothesis in self.learner.hypotheses(self.layout.cues, self.subjects):
            inference = _inference(self.learner.method, hypothesis)
            posteriors.append(inference(hypothesis, self.layout, self.stream))
        return posteriors

    def adopt(self, learner: Chooser) -> None:
        if learner is self.learner:
            return
        self.learner = learner
        for posteriors in (self.posteriors, self.controls):
            hypotheses = learner.hypotheses(self.layout.cues, self.subjects)
            for posterior, hypothesis in zip(posteriors, hypotheses, strict=False):
                posterior.adopt(hypothesis)

    def admit(self, new_cues: list[int]) -> bool:
        if not new_cues:
            return True
        names = [self.layout.cues[column] for column in new_cues]
        hypotheses = self.learner.hypotheses(names, self.subjects)
        for posteriors in (self.posteriors, self.controls):
            for posterior, hypothesis in zip(posteriors, hypotheses, strict=False):
                posterior.admit_under(hypothesis, new_cues)
        return True

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        own = [name for name in record if name in OF_EACH_RULE]
        traces = list(self.map(lambda posterior: posterior.follow(trials, own), self.posteriors))
        self.least_sample = np.min([each.least_sample for each in self.posteriors], axis=0)
        totals = self._running_totals(traces, trials)
        self.totals = totals.at(-1)

        trace = Trace.blank(trials)
        asked = np.flatnonzero(trials.measured.any(axis=0))
        shares = self._shares(totals.at(asked))
        for rule, answers in enumerate(traces):
            trace.prediction[:, asked] += shares[..., rule, None] * answers.prediction[:, asked]
            trace.before[:, asked] += shares[..., rule, None] * answers.before[:, asked]

        if trials.watched.any():
            trace.state.update(self._stacked([answers.state for answers in traces], axis=2))
            if len(own) < len(record):
                after_watched = totals.at(np.flatnonzero(trials.watched) + 1)
                trace.state.update(self._judgement(after_watched, record))
        return trace

    def _running_totals(self, traces: list[Trace], trials: Trials) -> Totals:
        """The totals before each trial, and after the last."""
        is_evidence = {stage: self.learner.counts(stage) for stage in set(trials.stages)}
        counts = np.array([is_evidence[stage] for stage in trials.stages])
        posttraining = np.array([stage.role == "posttraining" for stage in trials.stages])

        steps = np.array([trace.log_evidence for trace in traces])  # [rule, subject, trial]
        everything = _running(self.totals.everything, steps)
        evidence = _running(self.totals.evidence, steps * counts)
        counted = evidence
        if self.controls:
            single = trials.teaches & counts & (self.layout.sizes[trials.display] == 1)
            shown = attrs.evolve(trials, teaches=single, measured=np.zeros_like(single))
            threshold = np.array([control.follow(shown).log_evidence for control in self.controls])
            counted = _running(self.totals.counted, steps * counts - threshold)

        arrived = np.column_stack([self.totals.late, trials.teaches & counts & posttraining])
        late = arrived
        if arrived.any():
            late = np.logical_or.accumulate(arrived, axis=1)
        return Totals(everything, evidence, counted, late)

    def _evidence(self, totals: Totals) -> Evidence:
        return Evidence(totals.counted, self.learner.rule_odds, totals.late)

    def _shares(self, totals: Totals) -> Array:
        if len(self.posteriors) == 1:
            return np.ones(totals.counted.shape)
        return self.learner.policy.weigh(self._evidence(totals))

    def _judgement(self, totals: Totals, names: Collection[str] = OF_THE_CHOICE) -> State:
        """How the rules stand. A rule wins where its `evidence` less its `threshold` is highest."""
        values = {
            "log_evidence": totals.everything,
            "evidence": totals.evidence,
            "counted": totals.counted,
            "threshold": totals.evidence - totals.counted - np.log(self.learner.rule_odds),
            "probability": self._evidence(totals).probability,
            "share": self._shares(totals),
        }
        labels = {"rule": self.learner.candidates}
        state = {}
        for name in names:
            if name in values:
                state[name] = Variable(values[name], ["rule"], labels)
        return state

    def _stacked(self, states: list[State], axis: int) -> State:
        """Each rule's variables, side by side."""
        labels = {"rule": self.learner.candidates}
        stacked = {}
        for name, first in states[0].items():
            values = np.stack([state[name].values for state in states], axis=axis)
            stacked[name] = Variable(values, ["rule", *first.axes], labels)
        return stacked

    def predict(self, trial: Presentation) -> Array:
        return self.follow(Trials.one(trial, teaches=False)).prediction[:, 0]

    def learn(self, trial: Presentation) -> None:
        self.follow(Trials.one(trial, teaches=True))

    def state(self) -> State:
        states = [posterior.state() for posterior in self.posteriors]
        return self._stacked(states, axis=1) | self._judgement(self.totals)

    def variables(self, names: Collection[str]) -> State:
        if set(names) & set(OF_EACH_RULE):
            return super().variables(names)
        return self._judgement(self.totals, names)  # which needs no look at the particles

    def particles(self, rule: str | None = None) -> Array:
        names = self.learner.candidates
        return self.posteriors[names.index(find("rule", rule, names))].particles()


def _inference(method: str, hypothesis: Hypothesis) -> type[Posterior]:
    if method == "grid":
        return GridPosterior
    from cuelab.learners.bayesian.kernels import filters  # which imports Numba

    if method == "kalman":
        return filters.KalmanFilter
    if isinstance(hypothesis.rule, CompiledRule):
        return filters.ParticleFilter
    return filters.CustomParticleFilter


def _running(start: Array, steps: Array) -> Array:
    """`[subject, trial, rule]`, from `start[subject, rule]` and `steps[rule, subject, trial]`.

    The rule stays outermost in memory, because NumPy is slow along a short inner axis.
    """
    totals = np.concatenate([start.T[..., None], steps], axis=2).cumsum(axis=2)
    return totals.transpose(1, 2, 0)
