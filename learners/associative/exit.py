"""EXIT: Kruschke (2001)."""

from collections.abc import Collection
from typing import ClassVar, NamedTuple

import attrs
import numpy as np

from cuelab.learners.associative.patterns import Patterns, most_patterns
from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import RUNAWAY, Cost, Learner, Runaway
from cuelab.learners.parameters import ByCue, Number, number, shaped
from cuelab.learners.state import State, Trace, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation, Trials

TINY = 1e-300  # makes 0 / 0 come to 0
WIDEST = 30  # the most that the logarithm of a gain can be changed, so that it stays finite


class Glance(NamedTuple):
    """A trial's cues, with the bias last, before any shift of attention."""

    at: tuple[Array, Array]  # the subjects and their cues, as an index
    exemplars: Array  # [subject, slot, exemplar]: how much of those cues each exemplar has
    activity: Array  # [subject, 1, exemplar]
    gain: Array  # [subject, slot]


class ShiftingAttention(Belief["Exit"]):
    """Weights `[subject, cue, outcome]`, and each exemplar's pull on attention to each cue.

    After the design's cues come the layout's padding and the bias, which is always present.
    """

    minds_learns = True

    def begin(self) -> None:
        layout = self.layout
        cues = len(layout.cues) + 2
        self.patterns = Patterns(layout, self.learner.kind)
        self.exemplars = np.pad(self.patterns.intensity, ((0, 1), (0, 0)), constant_values=1)
        self.members = np.pad(layout.members, ((0, 0), (0, 1)), constant_values=cues - 1)
        self.intensity = np.pad(layout.intensity, ((0, 0), (0, 1)), constant_values=1)
        self.weight = np.zeros((self.subjects, cues, len(layout.outcomes)))
        self.pull = np.zeros((self.subjects, cues, len(self.patterns)))
        self.salience = np.zeros((self.subjects, cues))
        self.adopt(self.learner)

    def adopt(self, learner: "Exit") -> None:
        self.learner = learner
        self.salience[:, :-2] = self.by_cue(learner.salience)
        self.salience[:, -1] = learner.bias_salience
        self.capacity = np.full(self.subjects, learner.capacity)
        self.rate = np.full(self.subjects, learner.shift_rate)
        self.from_nothing = self.salience[:, None] @ self.exemplars  # each exemplar's distance

    def _glance(self, trial: Presentation) -> Glance:
        cues = self.members.take(trial.display, axis=0)
        at = np.arange(self.subjects)[:, None], cues
        intensity = self.intensity.take(trial.display, axis=0)
        salience = self.salience[at]
        exemplars = self.exemplars.take(cues, axis=0)
        further = np.abs(exemplars - intensity[..., None]) - exemplars  # than if a cue were absent
        distance = self.from_nothing + salience[:, None] @ further
        activity = np.exp(-shaped(self.learner.specificity, distance) * distance)
        pull = (self.pull[at] @ activity.swapaxes(1, 2))[..., 0]
        pull = np.minimum(np.maximum(pull, -WIDEST), WIDEST)
        return Glance(at, exemplars, activity, intensity * salience * np.exp(pull))

    def predict(self, trial: Presentation) -> Array:
        at, _, _, gain = self._glance(trial)
        power = self.capacity[:, None]
        attention = gain / ((gain**power).sum(axis=1, keepdims=True) ** (1 / power) + TINY)
        return np.asarray((attention[:, None] @ self.weight[at])[:, 0])

    def learn(self, trial: Presentation) -> None:
        from cuelab.learners.associative.exit_kernels import shift_attention

        at, exemplars, activity, first_gain = self._glance(trial)
        weight = self.weight[at]
        gain = first_gain.copy()
        attention = np.empty(gain.shape)
        prediction = np.empty(trial.outcome.shape)
        feedback = np.array(trial.outcome, float), np.array(trial.offered)
        shift_attention(gain, attention, prediction, weight, *feedback, self.capacity, self.rate)

        learns = trial.learns[:, None]
        error = shaped(self.learner.weight_rate, learns) * learns * (trial.outcome - prediction)
        self.weight[at] = weight + attention[..., None] * error[:, None]
        shift = shaped(self.learner.attention_rate, learns) * learns * (gain - first_gain)
        self.pull[at] += (shift * first_gain)[..., None] * activity * (exemplars > 0)

    def state(self) -> State:
        labels = {"exemplar": self.patterns.names}
        return {
            "weight": Variable(self.weight[:, :-2].swapaxes(1, 2), ["outcome", "cue"]),
            "bias": Variable(self.weight[:, -1], ["outcome"]),
            "exemplar_attention": Variable(self.pull[:, :-2], ["cue", "exemplar"], labels),
        }

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        with np.errstate(over="ignore", invalid="ignore"):
            trace = super().follow(trials, record)
        if not (np.abs(self.weight) < RUNAWAY).all():
            raise Runaway(
                "the weights of exit grow without limit on this design: each trial overshoots. "
                "Lower learner.weight_rate or learner.capacity."
            )
        return trace


@attrs.frozen(kw_only=True)
class Exit(Learner):
    """After an error, attention shifts to the cues that reduce it, and exemplars learn the shift.

    An exemplar z is as active as it is near the cues x: a = exp(−c Σ σ |z − x|). A cue's gain is
    g = x σ exp(Σ u a), its attention is α = g / G with G = (Σ g^P)^(1/P), and the prediction is
    y = Σ w α. Once the outcome t is known, the gains shift ten times from their first value g₀:

        Δg = `shift_rate` Σ (t − y)(w − α^(P − 1) y) / G, over the outcomes on offer

    Then Δw = `weight_rate` (t − y) α, and Δu = `attention_rate` (g − g₀) g₀ a for an exemplar's
    own cues. The defaults are those of catlearn's simulation of Kruschke (1996).

    Parameters
    ----------
    salience : float or dict
        σ, of a cue.
    bias_salience : float
        σ, of the bias: a cue that is always present, and so learns the base rates.
    specificity : float
        c. The higher it is, the less attention generalises from one exemplar to another.
    capacity : float
        P. Near 1, attention to one cue is all taken from the others.
    shift_rate, weight_rate, attention_rate : float
        How far attention shifts on a trial, how fast weights change, and how fast a shift is
        learned.
    """

    belief = ShiftingAttention
    needs_design: ClassVar[bool] = True
    source: ClassVar[str] = "Kruschke (2001)"

    salience: ByCue = number(1.0, 0, 100, usual=(0.05, 3), by_cue=True, about="A cue's salience.")
    bias_salience: Number = number(
        0.401, 0, 100, usual=(0, 1), about="The salience of a cue that is always present."
    )
    specificity: Number = number(
        2.87, 0, 100, usual=(0.1, 10), about="More makes attention generalise less."
    )
    capacity: Number = number(
        2.48, 1.01, 10, usual=(1.1, 5), about="Less makes cues compete more for attention."
    )
    shift_rate: Number = number(
        4.42, 0, 100, usual=(0.05, 10), fitted=True, about="How far attention shifts on a trial."
    )
    weight_rate: Number = number(0.222, 0, 1, fitted=True, about="How fast weights change.")
    attention_rate: Number = number(
        1.13, 0, 100, usual=(0.01, 3), about="How fast a shift of attention is learned."
    )

    @property
    def predicts_weights(self) -> bool:
        return False

    def cost(self, layout: Layout) -> Cost:
        slots = int(layout.sizes.max()) + 1
        exemplars = most_patterns(layout)
        outcomes = len(layout.outcomes)
        memory = 8.0 * (len(layout.cues) + 6 * slots) * (exemplars + outcomes)
        return Cost(memory, slots * (600.0 + 100 * outcomes + 15 * exemplars))
