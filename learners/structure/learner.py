"""A subject who infers how cues combine, which situation it is in, and what each cue is worth."""

from collections.abc import Collection
from typing import ClassVar

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Learner
from cuelab.learners.parameters import Number, number, shaped
from cuelab.learners.state import State, Trace, Variable
from cuelab.learners.streams import Array
from cuelab.learners.structure.memory import (
    RULE_NAMES,
    RULES,
    SITUATIONS,
    Memory,
    design_of,
    trained_pairs,
)
from cuelab.learners.trials import Presentation, Trials
from cuelab.protocols.errors import InputError

# The parameters that the equations read on every trial.
_EACH_TRIAL = (
    "outcome_sd",
    "drift",
    "hazard",
    "novelty",
    "transfer",
    "spillover",
    "waiting",
    "completion",
    "memory",
)
_TINY = 1e-300  # in place of a probability of 0, which has no logarithm


class StructureBelief(Belief["Structure"]):
    """A Kalman filter for each rule and situation, and the belief in each."""

    minds_learns = True

    def begin(self) -> None:
        learner = self.learner
        self.design = design_of(self.layout)
        cues = len(self.layout.cues)
        features = cues + len(self.design.pairs)
        each = (self.subjects, RULES, SITUATIONS)

        sd = np.empty(each)
        sd[...] = shaped(learner.change_sd, sd)
        sd[..., :1] = shaped(learner.prior_sd, sd)
        situation = np.zeros(each)
        situation[..., 0] = 1
        configural = np.full(self.subjects, learner.configural_prior)
        log_odds = np.log(configural + _TINY) - np.log(1 - configural + _TINY)
        self.memory = Memory(
            weight=np.zeros((*each, len(self.layout.outcomes), features)),
            covariance=sd[..., None, None] ** 2 * np.eye(features),
            log_odds=log_odds.reshape(-1, 1),
            situation=situation,
            visits=np.zeros(each),
            visits_in=np.zeros((*each, cues + 1)),
            reinforced=np.zeros(each),
            together=np.zeros((self.subjects, cues, cues)),
        )

    def predict(self, trial: Presentation) -> Array:
        return self.follow(Trials.one(trial, teaches=False)).prediction[:, 0]

    def learn(self, trial: Presentation) -> None:
        self.follow(Trials.one(trial, teaches=True))

    def state(self) -> State:
        memory = self.memory
        configural = (1 + np.tanh(memory.log_odds / 2)) / 2
        rule = np.hstack([1 - configural, configural])
        belief = rule[..., None] * memory.situation
        weight = np.einsum("srk,srkoc->soc", belief, memory.weight[..., : len(self.layout.cues)])
        times = np.maximum(memory.together.diagonal(axis1=1, axis2=2), 1)
        return {
            "weight": Variable(weight, ["outcome", "cue"]),
            "rule_belief": Variable(rule, ["rule"], {"rule": RULE_NAMES}),
            "situation_belief": Variable(belief.sum(axis=1), ["situation"]),
            "link": Variable(memory.together / times[..., None], ["cue", "cue"]),
        }

    def follow(self, trials: Trials, record: Collection[str] = ()) -> Trace:
        """Hand the trials to the compiled equations, and stop only to `record` the state."""
        from cuelab.learners.structure import kernels

        trace = Trace.blank(trials)
        given = [np.array(getattr(trials, name), order="C") for name in kernels.Run._fields[:-2]]
        run = kernels.Run(*given, trace.prediction, trace.before)  # type: ignore[call-arg]
        parameters = np.empty(self.subjects, [(name, float) for name in _EACH_TRIAL])
        for name in _EACH_TRIAL:
            parameters[name] = getattr(self.learner, name)
        cues = len(self.layout.cues)
        outcomes, features = self.memory.weight.shape[-2:]
        work = kernels.Work(
            cues=np.zeros(cues),
            recalled=np.zeros(cues),
            nothing=np.zeros(max(cues, outcomes)),
            outcome=np.zeros(outcomes),
            error=np.zeros(outcomes),
            features=np.zeros(features),
            spread=np.zeros(features),
            prior=np.zeros((RULES, SITUATIONS)),
        )

        states = []
        start = 0
        for stop in (np.flatnonzero(trials.watched & bool(record)) + 1).tolist():
            kernels.follow(self.design, self.memory, parameters, run, start, stop, work)
            states.append(self.variables(record))
            start = stop
        kernels.follow(self.design, self.memory, parameters, run, start, len(trials), work)
        for name, variable in states[0].items() if states else ():
            values = np.stack([state[name].values for state in states], axis=1)
            trace.state[name] = variable.with_values(values)
        return trace


@attrs.frozen(kw_only=True)
class Structure(Learner):
    """Infers whether compounds matter and which situation it is in. It is cuelab's own model.

    A pattern of cues c becomes features x under each of two rules. The elemental rule has x = c,
    so cues add up. The configural rule has each cue, and √2 times each pair's product, over |c|²,
    so patterns generalise by their similarity. Each rule has, for each situation k, a Kalman
    filter with weights w and covariance S, and a count n of its trials. On a trial with outcome y::

        recognise   b ∝ [(1 − hazard) b + hazard √n / Σ√n] (n here + transfer) / (n + transfer)
        predict     max(w·x, 0), averaged over situations and rules
        compare     e = y − w·x and v = x'Sx + outcome_sd²
        infer       b ∝ b Normal(e; 0, v) P(an outcome comes, or none does | k)
        update      g = b + spillover (1 − b)
                    w += g e Sx / v,  S += b drift² diag(w²) − g Sx x'S / v,  n += b

    The next new situation counts as √n = `novelty`, and starts from the weights that are believed
    now. Each rule gains the likelihood summed over its situations. The defaults were tuned on the
    repaired track of `cuelab.benchmark`.

    Parameters
    ----------
    prior_sd : float
        How unsure a naive subject is of each weight. Larger values make first learning faster.
    change_sd : float
        The same in a new situation. Larger values make extinction and reversal faster.
    outcome_sd : float
        How far outcomes are taken to vary by chance. Larger values slow all learning.
    drift : float
        How much a weight may change on a trial, as a share of its size. It keeps attention on
        cues that have predicted something.
    configural_prior : float
        The first belief that a compound is a pattern of its own, and not a sum.
    hazard : float
        The chance that the situation changes, on each trial and in each hour.
    novelty : float
        How readily a change is to a new situation, where a familiar one counts as √n.
    transfer : float
        How readily a situation is recognised in another context, in trials' worth.
    spillover : float
        How much a familiar situation learns from trials that are put down to another.
    waiting : float
        How many trials' worth the wait before a trial teaches that the context brings nothing.
    completion : float
        The share of a prediction that counts absent cues which the present ones bring to mind.
    memory : float
        The seconds over which a cue that has ended fades to 37%.

    Examples
    --------
    >>> import cuelab
    >>> rat = cuelab.Subject("structure").learn("20A+ / 20B+ / 20AB- [alternating]")
    >>> rat.probe("AB") < 0.5 < rat.probe("A")
    True
    """

    belief = StructureBelief
    notices: ClassVar[frozenset[str]] = frozenset({"timeline", "delay", "intensity", "exposure"})
    source: ClassVar[str] = "cuelab's own model, not a published theory"
    tuned_on: ClassVar[str] = "the benchmark's 30 experiments and some of the library's designs"

    prior_sd: Number = number(
        0.339, 0, 10, usual=(0.1, 1), initial=True, fitted=True, about="First doubt of a weight."
    )
    change_sd: Number = number(
        0.465, 0, 10, usual=(0.1, 2), initial=True, about="Doubt of a weight in a new situation."
    )
    outcome_sd: Number = number(
        0.377, 0.01, 10, usual=(0.15, 1), about="How far outcomes are taken to vary by chance."
    )
    drift: Number = number(
        0.0253, 0, 1, usual=(0.005, 0.3), about="A weight's change on a trial, as a share of it."
    )
    configural_prior: Number = number(
        0.137,
        0,
        1,
        usual=(0.02, 0.8),
        initial=True,
        fitted=True,
        about="The first belief that a compound is a pattern, not a sum.",
    )
    hazard: Number = number(
        0.0161, 0, 1, usual=(0.003, 0.4), about="The chance that the situation changes."
    )
    novelty: Number = number(
        0.488, 1e-12, 1000, usual=(0.01, 10), about="How readily a change is to a new situation."
    )
    transfer: Number = number(
        0.00382,
        1e-6,
        1e6,
        usual=(0.0005, 0.5),
        about="How readily a situation fits another context.",
    )
    spillover: Number = number(
        0.0749, 0, 1, usual=(0.005, 0.3), about="What a situation learns from another's trials."
    )
    waiting: Number = number(
        3.58, 0, 1000, usual=(0.3, 15), about="Trials' worth of waiting in the context."
    )
    completion: Number = number(
        0.135, 0, 1, usual=(0.02, 0.5), about="The share of a prediction from recalled cues."
    )
    memory: Number = number(
        20.0, 0.01, 1e6, usual=(2, 60), about="Seconds over which an ended cue fades to 37%."
    )

    @property
    def predicts_weights(self) -> bool:
        return False

    def check_outcome(self, value: float) -> None:
        if value < 0:
            raise InputError(
                f"the structure learner takes no negative outcome, such as {value:g}. Name two "
                "outcomes in its place, as in A>(gain) / B>(loss)."
            )
        super().check_outcome(value)

    def cost(self, layout: Layout) -> Cost:
        features = len(layout.cues) + len(trained_pairs(layout))
        numbers = RULES * SITUATIONS * features * (features + len(layout.outcomes))
        return Cost(8.0 * (numbers + 2 * len(layout.cues) ** 2), 1000.0 + 2 * numbers)
