"""The rival theories: each cue has one strength V, and a compound predicts the sum."""

from abc import abstractmethod
from functools import reduce
from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.belief import Belief, Cost, Learner
from cuelab.learners.parts import ByCue, Number, cue_table, number, shaped
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Layout, Trace, Trials
from cuelab.protocols.errors import InputError

RUNAWAY = 1e3


class Runaway(InputError):
    """Strengths grew without limit. A fit steers round such values, and a run stops."""


@attrs.frozen(eq=False)
class Step:
    """One trial as a theory sees it. Arrays broadcast as `[subject, outcome, cue]`."""

    strength: Array  # V
    alpha: Array
    present: Array
    outcome: Array  # λ
    total: Array  # ΣV, over the cues that are present
    offered: Array  # whether each outcome is among the answers on offer

    def over_outcomes(self, values: Array) -> Array:
        """The sum over the outcomes on offer. A cue has one attention, whatever it predicts."""
        return np.asarray((values * self.offered).sum(axis=1, keepdims=True))

    @property
    def error(self) -> Array:
        """λ − ΣV."""
        return np.asarray(self.outcome - self.total)


@attrs.frozen(kw_only=True)
class Associative(Learner):
    """Subclass this and write `change`, and perhaps `attend`, to make your own.

    `alpha` is a cue's salience, `beta` the learning rate, and `beta_off` the rate when the
    outcome is absent, if that differs. Strengths begin at `start`.
    """

    alpha: ByCue = number(0.3, 0, 1, by_cue=True, fitted=True)
    beta: Number = number(0.5, 0, 1)
    beta_off: Number | None = number(None, 0, 1)
    start: ByCue = number(0.0, usual=(-1, 1), by_cue=True)

    @abstractmethod
    def change(self, step: Step) -> Array:
        """ΔV. Only the cues that are present take it."""

    def attend(self, step: Step) -> Array:
        """The alpha of the present cues after this trial."""
        return step.alpha

    def rate(self, on: Array) -> Array:
        """`beta` where `on`, and `beta_off` elsewhere."""
        if self.beta_off is None:
            return shaped(self.beta, on)
        return np.where(on, shaped(self.beta, on), shaped(self.beta_off, on))

    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        attends = type(self).attend is not Associative.attend
        return [(AttentiveStrengths if attends else Strengths)(self, layout, len(stream.keys))]


def _total(strengths: Array) -> Array:
    """Summed in order, so that padding cannot change even the rounding."""
    return np.asarray(reduce(np.add, strengths.transpose(2, 0, 1)))


class Strengths(Belief):
    """Strengths and alphas as `[subject, outcome, cue]`, with a spare last cue for padding."""

    def __init__(self, learner: Associative, layout: Layout, subjects: int) -> None:
        super().__init__(layout)
        self.learner = learner
        shape = (subjects, len(layout.outcomes), len(layout.cues) + 1)
        self.strength, self.alpha = np.zeros(shape), np.zeros(shape)
        self.strength[..., :-1] = cue_table(learner.start, layout.cues, subjects)[:, None]
        self.alpha[..., :-1] = cue_table(learner.alpha, layout.cues, subjects)[:, None]
        self.rows = np.arange(0, self.strength.size, shape[-1]).reshape(*shape[:2], 1)
        self.present = (layout.members < len(layout.cues)).astype(float)[:, None]

    def places(self, compound: Array) -> Array:
        """Where each subject's present cues are, in the flattened arrays."""
        return np.asarray(self.rows + self.layout.members.take(compound, axis=0)[:, None])

    def predict(self, compound: Array) -> Array:
        return _total(self.strength.take(self.places(compound)))

    def learn(self, compound: Array, value: Array, teaches: Array) -> None:
        at, present = self.places(compound), self.present.take(compound, axis=0)
        strength = self.strength.take(at)
        total = _total(strength)[..., None]
        step = Step(
            strength, self.alpha.take(at), present, value[..., None], total, self.offered[..., None]
        )
        self.update(step, at, present * teaches[:, None, None])

    def update(self, step: Step, at: Array, learns: Array) -> None:
        self.strength.put(at, step.strength + learns * self.learner.change(step))

    def describe(self) -> Array:
        return np.stack([self.strength, np.zeros_like(self.strength)], axis=1)[..., :-1]

    def follow(self, trials: Trials, *, record: bool = False) -> Trace:
        with np.errstate(over="ignore", invalid="ignore"):
            trace = super().follow(trials, record=record)
        if not (np.abs(self.strength) < RUNAWAY).all():
            raise Runaway(
                f"the strengths of {self.learner.kind} grow without limit on this design: each "
                "trial overshoots. Lower learner.alpha or learner.beta."
            )
        return trace


class AttentiveStrengths(Strengths):
    """Strengths whose alphas change too."""

    quantities: ClassVar[tuple[str, ...]] = ("mean", "sd", "alpha")

    def update(self, step: Step, at: Array, learns: Array) -> None:
        super().update(step, at, learns)
        self.alpha.put(at, np.where(learns, self.learner.attend(step), step.alpha))

    def describe(self) -> Array:
        return np.concatenate([super().describe(), self.alpha[:, None, :, :-1]], axis=1)


class OpponentStrengths(AttentiveStrengths):
    """Each outcome has a twin of the opposite sign, with strengths of its own."""

    def __init__(self, learner: Associative, layout: Layout, subjects: int) -> None:
        super().__init__(learner, attrs.evolve(layout, outcomes=layout.outcomes * 2), subjects)
        self.kinds = len(layout.outcomes)
        self.strength[:, self.kinds :] = 0

    def predict(self, compound: Array) -> Array:
        total = super().predict(compound)
        return np.asarray(total[:, : self.kinds] - total[:, self.kinds :])

    def learn(self, compound: Array, value: Array, teaches: Array) -> None:
        self.offered = np.hstack([self.offered] * 2)
        super().learn(compound, np.maximum(np.hstack([value, -value]), 0), teaches)

    def describe(self) -> Array:
        both = super().describe()
        both[:, 0, : self.kinds] -= both[:, 0, self.kinds :]
        return both[:, :, : self.kinds]


class RevaluedStrengths(Strengths):
    """Strengths that also change for absent cues which a present cue brings to mind."""

    def __init__(self, learner: "VanHammeWasserman", layout: Layout, subjects: int) -> None:
        super().__init__(learner, layout, subjects)
        self.absent_ratio = shaped(learner.absent_ratio, self.strength)
        self.holds = np.zeros((len(layout.compounds), len(layout.cues) + 1), np.float32)
        np.put_along_axis(self.holds, layout.members, self.present[:, 0], axis=1)
        self.compounds = np.flatnonzero((layout.sizes > 1) & layout.trained)
        self.links = self.holds[self.compounds]
        self.seen = np.zeros((subjects, len(self.compounds)), bool)

    def learn(self, compound: Array, value: Array, teaches: Array) -> None:
        present = self.holds[compound]
        recalled = ((present @ self.links.T) * self.seen) @ self.links > 0
        sign = np.where(present[:, None], 1, -self.absent_ratio * recalled[:, None])
        total = self.predict(compound)[..., None]
        step = Step(
            self.strength,
            self.alpha * sign,
            present[:, None],
            value[..., None],
            total,
            self.offered[..., None],
        )
        self.strength += teaches[:, None, None] * self.learner.change(step)
        self.seen |= teaches[:, None] & (compound[:, None] == self.compounds)


@attrs.frozen(kw_only=True)
class RescorlaWagner(Associative):
    """ΔV = α β (λ − ΣV)."""

    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        self.check_rates(layout, len(stream.keys))
        return super().beliefs(layout, stream)

    def check_rates(self, layout: Layout, subjects: int) -> None:
        """A trial multiplies the error by 1 − β Σα, so it shrinks only if β Σα is below 2."""
        beta = self.beta if self.beta_off is None else np.maximum(self.beta, self.beta_off)
        alpha = np.pad(cue_table(self.alpha, layout.cues, subjects), ((0, 0), (0, 1)))
        if np.max(beta) * alpha.max() * layout.sizes.max() < 2:
            return
        for members, size, trained in zip(
            layout.members, layout.sizes, layout.trained, strict=True
        ):
            gain = np.max(beta * alpha[:, members].sum(axis=1))
            if trained and gain >= 2:
                raise Runaway(
                    f"{self.kind} cannot converge on a compound of {size} cues: beta times the sum "
                    f"of their alphas is {gain:.3g}, and from 2 each trial overshoots by as much "
                    "as it corrects, without limit. Lower learner.alpha or learner.beta."
                )

    def change(self, step: Step) -> Array:
        return np.asarray(step.alpha * (self.rate(step.outcome != 0) * step.error))


@attrs.frozen(kw_only=True)
class VanHammeWasserman(RescorlaWagner):
    """Rescorla-Wagner, and ΔV = −`absent_ratio` α β (λ − ΣV) for a cue that is expected and absent.

    A cue is expected once it has been trained in a compound with one that is present.
    """

    absent_ratio: Number = number(0.5, 0, 1, fitted=True)

    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        self.check_rates(layout, len(stream.keys))
        return [RevaluedStrengths(self, layout, len(stream.keys))]

    def cost(self, layout: Layout) -> Cost:
        size = len(layout.cues) * len(layout.outcomes)
        return Cost(64.0 * size, 100.0 + 10 * size)


@attrs.frozen(kw_only=True)
class Mackintosh(Associative):
    """ΔV = α β (λ − V), and Δα = θ (|λ − (ΣV − V)| − |λ − V|), with α kept in [0.1, 1].

    Attention goes to a cue that predicts the outcome better than the others do together.
    With several outcomes, Δα is summed over those on offer.
    """

    alpha: ByCue = number(0.5, 0, 1, by_cue=True, fitted=True)
    beta: Number = number(0.3, 0, 1)
    theta: Number = number(0.2, 0, 1, fitted=True)

    def change(self, step: Step) -> Array:
        return np.asarray(
            step.alpha * self.rate(step.outcome != 0) * (step.outcome - step.strength)
        )

    def attend(self, step: Step) -> Array:
        advantage = np.abs(step.error + step.strength) - np.abs(step.outcome - step.strength)
        advantage = step.over_outcomes(advantage)
        return np.asarray(np.clip(step.alpha + shaped(self.theta, advantage) * advantage, 0.1, 1))


@attrs.frozen(kw_only=True)
class PearceKayeHall(Associative):
    """With e = λ − ΣV: ΔV = α β λ if e > 0, and α β_off e if not. Then α ← γ |e| + (1 − γ) α ≤ 1.

    Attention goes to a cue whose outcome was a surprise. With several outcomes, |e| is summed over
    those on offer. An outcome below 0 is learned as one of the opposite kind, which subtracts.
    """

    alpha: ByCue = number(0.5, 0, 1, by_cue=True, fitted=True)
    beta: Number = number(0.2, 0, 1)
    beta_off: Number | None = number(0.1, 0, 1)
    gamma: Number = number(0.3, 0, 1, fitted=True)

    def change(self, step: Step) -> Array:
        error = step.error
        return np.asarray(
            step.alpha * self.rate(error > 0) * np.where(error > 0, step.outcome, error)
        )

    def attend(self, step: Step) -> Array:
        gamma = shaped(self.gamma, step.alpha)
        surprise = step.over_outcomes(np.abs(step.error))
        return np.asarray(np.minimum(gamma * surprise + (1 - gamma) * step.alpha, 1))

    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        return [OpponentStrengths(self, layout, len(stream.keys))]


@attrs.frozen(kw_only=True)
class Null(Learner):
    """Learns nothing: every cue keeps the strength `start`. The baseline for tests and fits."""

    start: ByCue = number(0.0, usual=(-1, 1), by_cue=True)

    def beliefs(self, layout: Layout, stream: Stream) -> list[Belief]:
        return RescorlaWagner(beta=0.0, start=self.start).beliefs(layout, stream)
