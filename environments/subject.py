"""One subject, taught and probed by hand."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from cuelab.learners.batch import Batch, Record
from cuelab.learners.bayesian.learner import Bayesian
from cuelab.learners.belief import Belief, Learner
from cuelab.learners.streams import Array, Seed, Stream, seed_of
from cuelab.learners.trials import OUTCOME, Layout, Trials
from cuelab.protocols.design import GROUP, Trial
from cuelab.protocols.errors import InputError, find
from cuelab.protocols.notation import parse_cues, parse_trials
from cuelab.protocols.roles import role_in_name


class Subject:
    """A batch of one. Given a run's seed, group and number, it is that subject of that cohort.

    >>> subject = Subject(Bayesian(inference="kalman"), rng=1).learn("8A+").learn("8AX+")
    >>> round(subject.probe("A"), 2), round(subject.probe("X"), 2)
    (0.99, 0.01)
    """

    def __init__(
        self,
        learner: Learner | str | None = None,
        *,
        rng: Seed = None,
        group: str = GROUP,
        number: int = 1,
        outcomes: Sequence[str] = (OUTCOME,),
    ) -> None:
        self.learner = Bayesian() if learner is None else Learner.read(learner)
        self.seed = seed_of(rng)
        self.outcomes = tuple(outcomes)
        self._stream = Stream.of_subjects(self.seed, group, np.array([number]))
        self._history: list[tuple[tuple[str, str], Trial]] = []
        self._compounds: dict[tuple[frozenset[str], bool], int] = {}
        self._batch: Batch | None = None

    def learn(
        self,
        trials: str | Trial | Iterable[Trial],
        *,
        phase: str = "training",
        role: str | None = None,
    ) -> Self:
        """Teach trials in order. A `role`, or the `phase`'s name, can make them evidence."""
        if isinstance(trials, str):
            trials = parse_trials(trials)
        stage = (phase, role or role_in_name(phase) or "training")
        steps = [(stage, trial) for trial in ([trials] if isinstance(trials, Trial) else trials)]
        for _, trial in steps:
            self._check(trial)
        if steps:
            self._follow(self._ready(trial for _, trial in steps), steps)
            self._history += steps
        return self

    def probe(self, cues: str | Sequence[str], outcome: str | None = None) -> float:
        """The outcome that the subject expects from `cues`. Asking changes nothing."""
        trial = Trial.probe(parse_cues(cues.rstrip("?")) if isinstance(cues, str) else cues)
        prediction = self._follow(self._ready([trial]), [(("", ""), trial)]).prediction
        return float(prediction[0, 0, self._outcome(outcome)] * self.learner.outcome_unit)

    def weights(self, rule: str | None = None, outcome: str | None = None) -> dict[str, float]:
        """Each cue's mean weight under `rule`, which is by default the leading one."""
        return {c: float(w) for c, w in self._by_cue(self._belief(rule).describe()[0, 0], outcome)}

    def particles(self, rule: str | None = None, outcome: str | None = None) -> dict[str, Array]:
        """Each cue's particles under `rule`. Cues that have met share their order."""
        return dict(self._by_cue(self._belief(rule).particles(0), outcome))

    @property
    def log_evidence(self) -> dict[str, float]:
        """log P(all trials so far | rule)."""
        return self._by_rule(self._ready().log_evidence)

    @property
    def probability(self) -> dict[str, float]:
        """P(rule | the evidence phases so far)."""
        return self._by_rule(self._ready().evidence.probability)

    @property
    def shares(self) -> dict[str, float]:
        """The weight that the policy gives each rule."""
        return self._by_rule(self.learner.weigh(self._ready().evidence))

    @property
    def leading_rule(self) -> str:
        shares = self.shares
        return max(shares, key=shares.__getitem__)

    def _by_rule(self, values: Array) -> dict[str, float]:
        return dict(zip(self.learner.candidates, values[0].tolist(), strict=True))

    def _by_cue(self, values: Array, outcome: str | None) -> Iterable[tuple[str, Array]]:
        scaled = values[self._outcome(outcome)] * self.learner.outcome_unit
        return zip(self._ready().layout.cues, scaled, strict=True)

    def _belief(self, rule: str | None) -> Belief:
        name = find("rule", rule or self.leading_rule, self.learner.candidates)
        return self._ready().beliefs[self.learner.candidates.index(name)]

    def _outcome(self, name: str | None) -> int:
        if name is None and len(self.outcomes) > 1:
            raise InputError(f"say which outcome you mean: {', '.join(self.outcomes)}.")
        if name is not None and name not in self.outcomes:
            raise InputError(f"this subject has no outcome {name}. List it: Subject(outcomes=[…]).")
        return 0 if name is None else self.outcomes.index(name)

    def _check(self, trial: Trial) -> None:
        if trial.value is None or trial.probability < 1 or not trial.cues:
            raise InputError(
                f"a subject learns from cues and a definite outcome, such as A+, not '{trial}'. "
                "Use probe() to test it, and simulate() to draw chance outcomes."
            )
        self.learner.check_outcome(trial.value)
        if trial.value:
            self._outcome(trial.outcome)

    def _ready(self, coming: Iterable[Trial] = ()) -> Batch:
        """A batch with room for the coming trials.

        Beliefs never grow. Random numbers are keyed, so a larger one that relives the history
        arrives at the same state.
        """
        known = dict(self._compounds)
        for trial in coming:
            known.setdefault((frozenset(trial.cues), not trial.is_probe), len(known))
        if not known:
            raise InputError("this subject has met no cue yet. Teach or probe it first.")
        if self._batch is None or len(known) > len(self._compounds):
            cues = (self.learner.sees(tuple(cues)) for cues, _ in known)
            layout = Layout.of(cues, (trained for _, trained in known), self.outcomes)
            self._batch = Batch(self.learner, layout, self._stream)
            self._compounds = known
            if self._history:
                self._follow(self._batch, self._history)
        return self._batch

    def _follow(self, batch: Batch, steps: list[tuple[tuple[str, str], Trial]]) -> Record:
        shown = [trial for _, trial in steps for _ in range(trial.count)]
        compound = np.array([[self._compounds[frozenset(t.cues), not t.is_probe] for t in shown]])
        teaches = np.array([[not trial.is_probe for trial in shown]])
        value = np.zeros((1, len(shown), len(self.outcomes)))
        for t, trial in enumerate(shown):
            if trial.value:
                value[0, t, self._outcome(trial.outcome)] = trial.value / self.learner.outcome_unit
        runs = itertools.groupby(steps, key=lambda step: step[0])
        phases = [(*stage, sum(trial.count for _, trial in run)) for stage, run in runs]
        return batch.follow(Trials.plain(compound, value, teaches, ~teaches), phases)
