"""What the elemental theories share: each cue has a strength V, and a compound predicts the sum."""

from abc import abstractmethod
from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import RUNAWAY, Cost, Learner, Runaway
from cuelab.learners.parameters import ByCue, Number, for_cue, number, shaped
from cuelab.learners.state import State, Trace, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation, Trials


@attrs.frozen(eq=False)
class Step:
    """One trial as an associative theory sees it. Arrays broadcast as `[subject, outcome, cue]`.

    Parameters
    ----------
    strength : array
        V, for the cues of the trial.
    alpha : array
        Their salience, or the attention that they get.
    present : array
        1 for a cue that is present, or its intensity.
    outcome : array
        λ: how much of each outcome came.
    total : array
        ΣV, over the cues that are present.
    offered : array
        Whether each outcome is among the answers on offer.
    """

    strength: Array
    alpha: Array
    present: Array
    outcome: Array
    total: Array
    offered: Array

    @property
    def error(self) -> Array:
        """λ − ΣV."""
        return np.asarray(self.outcome - self.total)

    def over_outcomes(self, values: Array) -> Array:
        """The sum of `values` over the outcomes on offer, since a cue has one attention."""
        return np.asarray((values * self.offered).sum(axis=1, keepdims=True))


@attrs.frozen(kw_only=True)
class Associative(Learner):
    """A theory of strengths. Subclass this and write `change`, and perhaps `attend`.

    Parameters
    ----------
    alpha : float or dict
        A cue's salience, or its attention at the start.
    beta : float
        The learning rate.
    beta_off : float, optional
        The rate when the outcome is absent, if that differs.
    start : float or dict
        A cue's strength before any trial.

    Examples
    --------
    >>> import cuelab
    >>> class Hebbian(cuelab.Associative):
    ...     def change(self, step):
    ...         return step.alpha * step.outcome
    >>> round(cuelab.Subject(Hebbian(alpha=0.1)).learn("3A+").probe("A"), 2)
    0.3
    """

    notices: ClassVar[frozenset[str]] = frozenset({"intensity", "emphasis"})

    alpha: ByCue = number(0.3, 0, 1, by_cue=True, fitted=True, about="A cue's salience.")
    beta: Number = number(0.5, 0, 1, about="The learning rate.")
    beta_off: Number | None = number(None, 0, 1, about="The rate when the outcome is absent.")
    start: ByCue = number(
        0.0, usual=(-1, 1), by_cue=True, initial=True, about="A cue's strength before any trial."
    )

    @abstractmethod
    def change(self, step: Step) -> Array:
        """ΔV on a `step`. Only the cues that are present take it."""

    def attend(self, step: Step) -> Array:
        """The alpha of the present cues after a `step`."""
        return step.alpha

    def rate(self, on: Array) -> Array:
        """`beta` where `on`, and `beta_off` elsewhere."""
        if self.beta_off is None:
            return shaped(self.beta, on)
        return np.where(on, shaped(self.beta, on), shaped(self.beta_off, on))

    def check_rates(self, alpha: Array, intensity: Array) -> None:
        """Refuse a compound, with these alphas by subject, on which learning cannot converge."""

    @property
    def belief(self) -> "type[Strengths]":
        attends = type(self).attend is not Associative.attend
        return AttentiveStrengths if attends else Strengths

    @property
    def grows(self) -> bool:
        return self.belief in (Strengths, AttentiveStrengths)

    @property
    def predicts_weights(self) -> bool:
        return False

    def cost(self, layout: Layout) -> Cost:
        outcomes = len(layout.outcomes)
        steps = 1 if self.belief is Strengths else 3  # attention is most of the arithmetic
        work = steps * outcomes * (20.0 + 12 * layout.members.shape[1])
        return Cost(64.0 * len(layout.cues) * outcomes, work, steps * 15_000)


def _total(strengths: Array) -> Array:
    """Summed in order, so that padding cannot change even the rounding."""
    return np.asarray(reduce(np.add, strengths.transpose(2, 0, 1)))


class Strengths(Belief[Associative]):
    """Strengths and alphas as `[subject, outcome, cue]`, with a spare last cue for padding."""

    minds_learns = True

    @property
    def channels(self) -> int:
        """How many strengths each cue has."""
        return len(self.layout.outcomes)

    def begin(self) -> None:
        shape = (self.subjects, self.channels, len(self.layout.cues) + 1)
        self.strength = np.zeros(shape)
        self.alpha = np.zeros(shape)
        self.strength[..., :-1] = self.by_cue(self.learner.start)[:, None]
        self.alpha[..., :-1] = self.by_cue(self.learner.alpha)[:, None]
        self.rows = np.arange(0, self.strength.size, shape[-1]).reshape(*shape[:2], 1)

        displays = self.layout.displays
        self.emphasis = np.ones(len(self.layout.members))
        self.emphasis[: len(displays)] = [display.trial.emphasis for display in displays]
        self.plain = bool(np.isin(self.layout.intensity, (0, 1)).all() & (self.emphasis == 1).all())
        self._check_rates(range(len(displays)))

    def _check_rates(self, rows: range) -> None:
        layout = self.layout
        if len(rows) > 1:
            with suppress(Runaway):  # nearly always, even the worst that could be is safe
                most = layout.sizes.max()
                alpha = self.alpha[:, 0].max(axis=1, keepdims=True) * self.emphasis.max()
                intensity = np.full(most, layout.intensity.max())
                self.learner.check_rates(alpha.repeat(most, axis=1), intensity)
                return
        for row in rows:
            if layout.trained[row] and layout.displays[row].trial.kind == "feedback":
                size = layout.sizes[row]
                alpha = self.alpha[:, 0, layout.members[row, :size]] * self.emphasis[row]
                self.learner.check_rates(alpha, layout.intensity[row, :size])

    def adopt(self, learner: Associative) -> None:
        if learner is not self.learner:
            self.learner = learner
            self.take_saliences()
            self._check_rates(range(len(self.layout.displays)))

    def take_saliences(self) -> None:
        """Take the alphas of a learner that has just been adopted."""
        self.alpha[..., :-1] = self.by_cue(self.learner.alpha)[:, None]

    def admit(self, new_cues: list[int]) -> bool:
        for column in new_cues:
            self.strength[..., column] = for_cue(self.learner.start, self.layout.cues[column])
            self.alpha[..., column] = for_cue(self.learner.alpha, self.layout.cues[column])
        row = len(self.layout.displays) - 1
        self.emphasis[row] = self.layout.displays[row].trial.emphasis
        self.plain = False
        self._check_rates(range(row, row + 1))
        return True

    def _present(self, trial: Presentation) -> tuple[Array, Array]:
        """Where each subject's cues are in the flattened arrays, and how intense they are."""
        members = self.layout.members.take(trial.display, axis=0)
        intensity = self.layout.intensity.take(trial.display, axis=0)
        return self.rows + members[:, None], intensity[:, None]

    def _sum(self, strength: Array, intensity: Array) -> Array:
        return _total(strength if self.plain else strength * intensity)

    def predict(self, trial: Presentation) -> Array:
        at, intensity = self._present(trial)
        return self._sum(self.strength.take(at), intensity)

    def learn(self, trial: Presentation) -> None:
        at, intensity = self._present(trial)
        strength = self.strength.take(at)
        total = self._sum(strength, intensity)[..., None]
        outcome, offered = trial.outcome[..., None], trial.offered[..., None]
        step = Step(strength, self.alpha.take(at), intensity, outcome, total, offered)
        everyone = self.plain and trial.learns.all()
        self.update(step, at, intensity if everyone else intensity * self.pace(trial))

    def pace(self, trial: Presentation) -> Array:
        """How much of a change each subject takes: none on a probe, and more with emphasis."""
        pace = trial.learns if self.plain else trial.learns * self.emphasis[trial.display]
        return np.asarray(pace[:, None, None])

    def update(self, step: Step, at: Array, share: Array) -> None:
        """Give the cues `at` these places their `share` of the change."""
        self.strength.put(at, step.strength + share * self.learner.change(step))

    def state(self) -> State:
        return {"weight": Variable(self.strength[..., :-1], ["outcome", "cue"])}

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        with np.errstate(over="ignore", invalid="ignore"):
            trace = super().follow(trials, record)
        if not (np.abs(self.strength) < RUNAWAY).all():
            raise Runaway(
                f"the strengths of {self.learner.kind} grow without limit on this design: each "
                "trial overshoots. Lower learner.alpha or learner.beta."
            )
        return trace


class AttentiveStrengths(Strengths):
    """Strengths whose alphas change too."""

    def update(self, step: Step, at: Array, share: Array) -> None:
        super().update(step, at, share)
        self.alpha.put(at, np.where(share, self.learner.attend(step), step.alpha))

    def take_saliences(self) -> None:
        """Attention is learned, so the parameter says only where it starts."""

    def state(self) -> State:
        return super().state() | {"alpha": Variable(self.alpha[..., :-1], ["outcome", "cue"])}
