"""Latent causes (Gershman, Blei and Niv, 2010; Gershman and Niv, 2012)."""

from typing import ClassVar, Self

import attrs
import numpy as np

from cuelab.learners.belief import Belief
from cuelab.learners.latent.tallies import Assumptions, Tallies
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Learner
from cuelab.learners.parameters import Number, number
from cuelab.learners.state import State, Variable
from cuelab.learners.streams import Array
from cuelab.learners.trials import Presentation
from cuelab.protocols.errors import InputError

ENOUGH_PARTICLES = 1000
FEW_PARTICLES = 10  # where subjects are to differ in a count that is not given


class Causes(Belief["LatentCause"]):
    """A particle filter over the ways to sort trials among causes."""

    minds_learns = True

    def begin(self) -> None:
        self.adopt(self.learner)
        shape = (self.subjects, self.assumptions.particles.max(), self.learner.most_causes)
        cues, outcomes = len(self.layout.cues), len(self.layout.outcomes)
        self.tallies = Tallies(
            causes=np.zeros(shape[:2], np.int32),
            latest=np.zeros(shape[:2], np.int32),
            trials=np.zeros(shape, np.int32),
            cue=np.zeros((*shape, cues), np.int32),
            told=np.zeros((*shape, outcomes), np.int32),
            came=np.zeros((*shape, outcomes), np.int32),
        )
        self.posterior = np.zeros((self.subjects, self.learner.most_causes))
        self.chances = np.empty(shape[1:])  # room for one subject's P(cause), by particle

    def adopt(self, learner: "LatentCause") -> None:
        self.learner = learner
        self.assumptions = Assumptions(
            concentration=np.full(self.subjects, learner.concentration, float),
            stickiness=np.full(self.subjects, learner.stickiness, float),
            prior_on=np.full(self.subjects, learner.prior_on, float),
            prior_off=np.full(self.subjects, learner.prior_off, float),
            particles=np.full(self.subjects, learner.count, int),
        )

    def predict(self, trial: Presentation) -> Array:
        from cuelab.learners.latent.kernels import expect

        prediction = np.zeros(trial.outcome.shape)
        expect(self.tallies, self.assumptions, trial.cues > 0, self.chances, prediction)
        return prediction

    def learn(self, trial: Presentation) -> Array:
        return self._assign(trial, trial.offered.copy())

    def observe(self, trial: Presentation) -> None:
        self._assign(trial, np.zeros(trial.offered.shape, bool))

    def _assign(self, trial: Presentation, told: Array) -> Array:
        from cuelab.learners.latent.kernels import assign

        log_evidence = np.zeros(self.subjects)
        particles = len(self.chances)
        assign(
            self.tallies,
            self.assumptions,
            (trial.learns.copy(), trial.cues > 0, told, np.ascontiguousarray(trial.outcome > 0)),
            self.noise("causes").uniform(),
            (self.chances, np.empty(particles), np.empty((4, particles), int)),
            (self.posterior, log_evidence, self.least_sample),
        )
        return log_evidence

    def state(self) -> State:
        causes = self.tallies.causes.sum(axis=1) / self.assumptions.particles
        return {"posterior": Variable(self.posterior, ["cause"]), "causes": Variable(causes)}


@attrs.frozen(kw_only=True)
class LatentCause(Learner):
    """Trials come from hidden causes, and the subject infers which cause is at work.

    A trial is the presence or absence of every cue, context and outcome. Cause k has had n trials,
    and m of them had a given stimulus:

        P(k) ∝ n, plus `stickiness` if k caused the last trial, or `concentration` if k is new
        P(stimulus | k) = (m + a) / (n + a + b)
        V = Σ P(k | cues) P(outcome | k)

    Parameters
    ----------
    concentration : float
        How readily a new cause is inferred. With 0 there is only one.
    stickiness : float
        The extra weight of the last trial's cause.
    prior_on, prior_off : float
        a and b: the presences and absences of each stimulus that a new cause starts with.
    most_causes : int
        How many causes a subject can tell apart.
    particles : int, optional
        The hypothesis that a subject keeps only so many ways to sort its trials. With 1, each
        trial goes to its likeliest cause. By default there are enough for the theory's own answer.

    Examples
    --------
    >>> import cuelab
    >>> subject = cuelab.Subject(LatentCause(), rng=1).learn("8AK+ | 8AL-")
    >>> round(subject.probe("AK"), 1), round(subject.probe("AL"), 1)
    (0.9, 0.1)
    """

    notices: ClassVar[frozenset[str]] = frozenset({"exposure"})
    needs_design: ClassVar[bool] = True
    source: ClassVar[str] = "Gershman and Niv (2012)"
    belief = Causes

    concentration: Number = number(
        1.0, 0, 1e3, usual=(0.01, 10), fitted=True, about="How readily a new cause is inferred."
    )
    stickiness: Number = number(
        0.0, 0, 1e3, usual=(0, 10), about="The extra weight of the last trial's cause."
    )
    prior_on: Number = number(
        1.0, 1e-3, 1e3, usual=(0.05, 3), about="The presences that a new cause starts with."
    )
    prior_off: Number = number(
        1.0, 1e-3, 1e3, usual=(0.05, 3), about="The absences that a new cause starts with."
    )
    most_causes: int = number(
        10, 1, 100, usual=(2, 30), whole=True, shared=True, about="How many causes there can be."
    )
    particles: int | Array | None = number(
        None,
        1,
        100_000,
        usual=(1, 100),
        whole=True,
        initial=True,
        about="How many ways to sort its trials a subject keeps. Leave it out for the theory.",
    )

    @property
    def count(self) -> int | Array:
        """The number of particles in use."""
        return ENOUGH_PARTICLES if self.particles is None else self.particles

    @property
    def sampled(self) -> bool:
        return bool(np.max(self.count) > 1)

    @property
    def stochastic(self) -> bool:
        return self.particles is not None and self.sampled

    def varying(self, path: str) -> Self:
        if path == "particles" and self.particles is None:
            return attrs.evolve(self, particles=FEW_PARTICLES)
        return self

    @property
    def described(self) -> str:
        if self.particles is None:
            return f"latent-cause learner (ideal inference by {self.count:,} particles)"
        if not self.sampled:
            return "latent-cause learner (each trial goes to its likeliest cause)"
        return f"latent-cause learner ({np.max(self.count):,} particles)"

    def check_outcome(self, value: float) -> None:
        if value not in (0, self.outcome_unit):
            raise InputError(
                "latent-cause knows only whether an outcome occurs (+) or not (-), and this design "
                f"has one of size {value:g}. Use a learner that takes sizes, such as bayesian or "
                f"rescorla-wagner. If all have that size, set learner.outcome_unit={abs(value):g}."
            )

    def cost(self, layout: Layout) -> Cost:
        particles = float(np.max(self.count))
        stimuli = len(layout.cues) + 2 * len(layout.outcomes)
        in_use = min(self.most_causes, 3 + sum(layout.trained))
        memory = 4 * particles * self.most_causes * (1 + stimuli)
        return Cost(memory, 200 + particles * in_use * (15 + 1.5 * stimuli))
