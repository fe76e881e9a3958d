"""The Bayesian learner of Rojas (2010): drifting weights, candidate rules and a policy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from cuelab.learners.bayesian.bins import MAX_BINS
from cuelab.learners.bayesian.candidates import Candidates
from cuelab.learners.bayesian.costs import grid_cost, kalman_cost, particle_cost
from cuelab.learners.bayesian.model import RESAMPLING, UNBOUNDED, Model
from cuelab.learners.bayesian.policies import Policy, Select, Timing
from cuelab.learners.bayesian.posterior import Hypothesis
from cuelab.learners.bayesian.presets import PARAMETER_SETS, species_set
from cuelab.learners.bayesian.reading import (
    Odds,
    read_evidence,
    read_policy,
    read_rule_prior,
    read_rules,
)
from cuelab.learners.bayesian.rules import CompiledRule, LinearSum, NoisyMax, Rule
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Cost, Learner
from cuelab.learners.parameters import (
    ByCue,
    Interval,
    Number,
    Unstated,
    cue_table,
    for_cue,
    interval,
    number,
    option,
)
from cuelab.learners.parts import by_cue_table
from cuelab.learners.streams import Array
from cuelab.learners.trials import Stage
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError, find, place, unknown

MAX_PARTICLES = 2_000_000
FEW_PARTICLES = 100  # the centre of a spread over a count that is not given
ENOUGH = {"kalman": 2000, "particles": 10_000, "grid": 1}  # for the theory's own answer
USERS_RULE = -1  # in place of a code, for a rule that the kernels do not have


def _preset(name: object) -> dict[str, Any]:
    return PARAMETER_SETS[find("preset", name, PARAMETER_SETS)]


@attrs.frozen(kw_only=True)
class Bayesian(Learner):
    """The Bayesian learner of Rojas (2010), which weighs several rules for combining causes.

    Weights start at N(`prior_mean`, `prior_sd`²) and drift by N(0, `drift_sd`²) before a trial.
    A present cue's effect is its weight plus N(0, `hidden_sd`²), and the outcome is a rule of the
    effects plus N(0, `outcome_sd`²). What is left unset comes from the species.

    Parameters
    ----------
    rules : list of str or Rule
        The candidates: "linear-sum", "max", "noisy-max", "noisy-or", "noisy-logic" or your own.
    policy : {"timing", "select", "average"} or Policy
        How the rules' answers are combined.
    rule_prior : list or dict, optional
        The rules' odds before any trial.
    evidence : "auto", "all" or list of str
        The phases that choose between the rules. "auto" is pretraining and posttraining.
    particles : int, optional
        With a count, a subject is the sources' particle filter, and few particles make subjects
        differ. With none, it gives the theory's own answer.
    inference : {"auto", "particles", "kalman", "grid"}
        How the posterior is found. Under "kalman", `particles` counts the filters in a mixture.
    resampling : {"systematic", "multinomial", "stratified", "residual"}
        How particles are resampled.
    ess_threshold : float
        They are resampled when their effective share falls below this.
    bins : int, optional
        For each cue of a grid.
    prior : {"normal", "uniform"}
        A uniform prior lies between the `bounds`.
    prior_mean, prior_sd, drift_sd : float or dict
        For all cues, or by cue.
    hidden_sd, outcome_sd, temperature : float
        The noise in a cue's effect and in the outcome, and the softness of noisy-max.
    slots : {1, 2}
        With 2, a lone cue is padded with an empty unit, as in the sources' equations.
    drift : {"present", "all"}
        Which cues drift before a trial.
    bounds : (float, float) or dict, optional
        Where weights reflect.

    Examples
    --------
    >>> import cuelab
    >>> subject = cuelab.Subject(cuelab.Bayesian(drift_sd=0.3)).learn("8A+").learn("8AX+")
    >>> round(subject.probe("X"), 2)
    0.01
    """

    belief = Candidates
    notices: ClassVar[frozenset[str]] = frozenset()
    source: ClassVar[str] = "Rojas (2010)"

    rules: tuple[Rule, ...] = attrs.field(
        default=(LinearSum(), NoisyMax()),
        converter=read_rules,
        metadata={"about": "The ways of combining causes that a subject considers."},
    )
    policy: Policy = attrs.field(
        default=Timing(),
        converter=read_policy,
        metadata={"about": "Whether a subject selects one rule, or averages over them."},
    )
    rule_prior: Odds | None = attrs.field(
        default=None,
        converter=read_rule_prior,
        metadata={"about": "The rules' odds before any trial."},
    )
    evidence: str | tuple[str, ...] = attrs.field(
        default="auto",
        converter=read_evidence,
        metadata={"about": "The phases that choose between the rules."},
    )
    inference: str = option(
        "auto", "particles", "kalman", "grid", about="How the posterior is found."
    )
    particles: int | Array | None = number(
        None,
        1,
        MAX_PARTICLES,
        usual=(5, 1000),
        whole=True,
        initial=True,
        about="Few particles make subjects differ. With no count they give the theory's answer.",
    )
    resampling: str = option(*RESAMPLING, about="How particles are resampled.")
    ess_threshold: Number = number(1.0, 0, 1, initial=True, about="When particles are resampled.")
    bins: int | None = number(
        None, 4, MAX_BINS, whole=True, shared=True, about="For each cue of a grid."
    )
    prior: str = option("normal", "uniform", about="A uniform prior needs bounds.")
    prior_mean: ByCue = number(
        0.0,
        usual=(-1, 1),
        by_cue=True,
        fitted=True,
        initial=True,
        about="A cue's weight before any trial.",
    )
    prior_sd: ByCue = number(
        0.05,
        0,
        usual=(0.01, 3),
        by_cue=True,
        fitted=True,
        initial=True,
        about="How unsure a subject is of a new cue.",
    )
    drift_sd: ByCue = number(
        Unstated(0.3),
        0,
        usual=(0.003, 2),
        by_cue=True,
        fitted=True,
        about="How far a weight may move before a trial. More makes learning faster.",
    )
    hidden_sd: Number = number(0.6, 0, usual=(0.01, 3), about="The noise in each cue's effect.")
    outcome_sd: Number = number(0.01, 1e-6, usual=(0.01, 3), about="The noise in the outcome.")
    temperature: Number = number(
        Unstated(0.4), 0, usual=(0.02, 5), about="Noisy-max runs from the max, at 0, to the mean."
    )
    slots: int = number(
        1, 1, 2, whole=True, shared=True, about="2 pads a lone cue with an empty unit."
    )
    drift: str = option("present", "all", about="Which cues drift before a trial.")
    bounds: Interval | Mapping[str, Interval] | None = interval(
        by_cue=True, about="Where weights reflect."
    )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """A learner with the parameter set of this `name`, such as "rat", and any `changes`."""
        return cls(**(_preset(name) | changes))

    @classmethod
    def from_table(cls, values: Mapping[str, object]) -> Self:
        """A table may name a `preset`, which its other keys override."""
        table = {key.replace("-", "_"): value for key, value in values.items()}
        if "preset" in table:
            table = _preset(table.pop("preset")) | table
        return super().from_table(table)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """One of the `changes` may be a `preset`, which the others override."""
        others = dict(changes)
        if "preset" not in others:
            return super().changed(others)
        preset = _preset(others.pop("preset"))
        if "drift_sd" in preset:  # a whole set replaces the last one
            preset = {"bounds": None, "drift": "present"} | preset
        return super().changed(preset | others)

    def __attrs_post_init__(self) -> None:
        if len(set(self.candidates)) < len(self.rules):
            raise InputError(
                'rules: two have one name. Remove one, or name it: { kind = "max", name '
                '= "other" }.'
            )
        if len({rule.binary for rule in self.rules}) > 1:
            raise InputError(
                "rules: binary and continuous rules cannot be candidates together, because a "
                "probability and a density do not compare. Run them as two studies."
            )
        if isinstance(self.rule_prior, tuple) and len(self.rule_prior) != len(self.rules):
            raise InputError(f"rule_prior needs a number for each of the {len(self.rules)} rules.")
        if isinstance(self.rule_prior, Mapping):
            with place("rule_prior"):
                self._check_rule_names(self.rule_prior)
        for rule in self.rules:
            self._check_inference(rule)

    def _check_rule_names(self, names: Iterable[str]) -> None:
        for name in names:
            known = find("rule", name, [*self.candidates, *Rule.known()])
            if known != name:
                raise InputError(f"write {known} in place of {name}.")

    def _check_inference(self, rule: Rule) -> None:
        if self.prior == "uniform" and not (rule.bounds or self.bounds or rule.support):
            raise InputError('prior = "uniform" needs bounds. Add some, as in bounds = [0, 1].')
        if self.inference == "kalman":
            if rule.binary or not isinstance(rule, CompiledRule):
                raise InputError(
                    f'inference = "kalman" cannot run {rule.kind}. Use "particles" or "grid".'
                )
            if rule.bounds or self.bounds:
                raise InputError('inference = "kalman" has no bounds. Use "particles" or "grid".')

    def for_species(self, species: str, *, old: str | None = None) -> Self:
        usual = species_set(species)
        last = {}
        if old:
            last = species_set(old)
        changes: dict[str, object] = {}
        for name in ("drift_sd", "temperature"):  # the species differ in no others
            value = getattr(self, name)
            default = for_cue(value, "default")
            if isinstance(default, Unstated) or np.all(default == last.get(name)):
                path = name
                if isinstance(value, Mapping):
                    path = f"{name}.default"
                changes[path] = Unstated(usual[name])
        if self.rule_prior in (None, last.get("rule_prior")):
            changes["rule_prior"] = usual.get("rule_prior")
        return self.changed(changes)

    def varying(self, path: str) -> Self:
        if path == "particles" and self.particles is None:
            return attrs.evolve(self, particles=FEW_PARTICLES)
        return self

    @property
    def method(self) -> str:
        """The inference in use. A count means the sources' filter, and none means the best."""
        if self.inference != "auto":
            return self.inference
        if self.particles is not None or self.bounds:
            return "particles"
        for rule in self.rules:
            if rule.binary or rule.bounds or not isinstance(rule, CompiledRule):
                return "particles"
        return "kalman"

    @property
    def count(self) -> int | Array:
        """The number of particles, or of Kalman filters in a mixture."""
        if self.particles is None:
            return ENOUGH[self.method]
        return self.particles

    @property
    def stochastic(self) -> bool:
        return self.method == "particles" and self.particles is not None

    @property
    def described(self) -> str:
        parts = [" or ".join(self.candidates)]
        if len(self.rules) > 1:
            parts.append(f"{self.policy.kind} policy")
        if self.stochastic:
            parts.append(f"{self.count:,} particles")
        elif self.method == "kalman":
            parts.append("ideal inference by Kalman filters")
        elif self.method == "grid":
            parts.append("ideal inference by a grid")
        else:
            parts.append(f"ideal inference by {self.count:,} particles")
        return f"Bayesian learner ({', '.join(parts)})"

    @property
    def candidates(self) -> tuple[str, ...]:
        return tuple(rule.title for rule in self.rules)

    @property
    def rule_odds(self) -> Array:
        if self.rule_prior is None:
            odds = [1.0] * len(self.rules)
        elif isinstance(self.rule_prior, Mapping):
            odds = [self.rule_prior.get(name, 1.0) for name in self.candidates]
        else:
            odds = list(self.rule_prior)
        return np.asarray(np.divide(odds, sum(odds)))

    @property
    def needs_threshold(self) -> bool:
        return self.slots > 1 and len(self.rules) > 1 and not self.rules[0].binary

    def counts(self, stage: Stage) -> bool:
        if self.evidence == "auto":
            return stage.role in ("pretraining", "posttraining")
        return self.evidence == "all" or stage.name.casefold() in map(str.casefold, self.evidence)

    def without_evidence(self) -> Self:
        """With no evidence, selection never leaves the rule that the prior favours."""
        if type(self.policy) not in (Select, Timing):
            return self
        favourite = self.rules[int(self.rule_odds.argmax())]
        return attrs.evolve(self, rules=[favourite], rule_prior=None, inference=self.method)

    @property
    def sampled(self) -> bool:
        return self.method != "grid" and not all(map(self._needs_one_filter, self.rules))

    def _needs_one_filter(self, rule: Rule) -> bool:
        """One Kalman filter is exact for the linear sum."""
        return self.method == "kalman" and isinstance(rule, LinearSum)

    @property
    def grows(self) -> bool:
        # Absent cues that drift, and a uniform prior's need of bounds, would reach spare cues.
        return self.method != "grid" and self.drift == "present" and self.prior == "normal"

    @property
    def predicts_weights(self) -> bool:
        return False

    def main_settings(self) -> dict[str, Any]:
        used = ["prior_mean", "prior_sd", "drift_sd", "drift", "bounds"]
        if not self.rules[0].binary:
            used += ["hidden_sd", "outcome_sd", "slots"]
        if any(isinstance(rule, NoisyMax) for rule in self.rules):
            used.append("temperature")
        settings = self.settings()
        return {name: settings[name] for name in used if name in settings}

    def check_design(self, protocols: Iterable[Protocol]) -> None:
        if isinstance(self.evidence, str):
            return
        phases = []
        for protocol in protocols:
            for phase in protocol.phases:
                phases.append(phase.name)
        for name in self.evidence:
            if name.casefold() not in map(str.casefold, phases):
                with place("learner.evidence"):
                    raise unknown("phase", name, [*phases, "all"])

    @property
    def reach(self) -> float:
        largest = 1.0
        for parameter in (self.drift_sd, self.prior_sd, self.prior_mean):
            for value in by_cue_table(parameter).values():
                largest = max(largest, float(np.abs(value).max()))
        return 3 * largest

    def check_outcome(self, value: float) -> None:
        if self.rules[0].binary and value not in (0, self.outcome_unit):
            raise InputError(
                f"{self.rules[0].kind} takes outcomes that occur (+) or do not (-), not "
                f"one of size {value:g}. Change the trial, or use a continuous rule such "
                "as noisy-max."
            )
        super().check_outcome(value)

    def _bounds(self, rule: Rule, cue: str) -> Interval:
        bounds: Interval | None = for_cue(rule.bounds, cue) or for_cue(self.bounds, cue)
        if bounds is None and rule.support is None and self.prior == "uniform":
            raise InputError(f'prior = "uniform" needs bounds, and {cue} has none. Add them.')
        low, high = bounds or (-UNBOUNDED, UNBOUNDED)
        if rule.support:
            low = max(low, rule.support[0])
            high = min(high, rule.support[1])
            if low >= high:
                raise InputError(f"the bounds of {cue} must overlap {rule.kind}'s, {rule.support}.")
        return low, high

    def model(self, rule: Rule, cues: Sequence[str], subjects: int) -> Model:
        """The generative model under `rule`, with every parameter laid out by subject and cue."""
        if isinstance(rule, NoisyMax) and rule.temperature is None:
            rule = attrs.evolve(rule, temperature=self.temperature)
        form: tuple[int, Number] = (USERS_RULE, 0.0)
        if isinstance(rule, CompiledRule):
            form = rule.form
        code, temperature = form
        low = np.empty(len(cues))
        high = np.empty(len(cues))
        for column, cue in enumerate(cues):
            low[column], high[column] = self._bounds(rule, cue)
        slots = self.slots
        if rule.binary:
            slots = 1
        particles = self.count
        if self._needs_one_filter(rule):
            particles = 1
        return Model(
            rule=code,
            slots=slots,
            drifts_all=self.drift == "all",
            uniform=self.prior == "uniform",
            resampling=RESAMPLING.index(self.resampling),
            particles=np.full(subjects, particles, np.int64),
            ess_threshold=np.full(subjects, self.ess_threshold, float),
            hidden_sd=np.full(subjects, self.hidden_sd, float),
            outcome_sd=np.full(subjects, self.outcome_sd, float),
            temperature=np.full(subjects, temperature, float),
            prior_mean=cue_table(self.prior_mean, cues, subjects),
            prior_sd=cue_table(self.prior_sd, cues, subjects),
            drift_sd=cue_table(self.drift_sd, cues, subjects),
            low=low,
            high=high,
        )

    def hypotheses(self, cues: Sequence[str], subjects: int) -> list[Hypothesis]:
        """Each candidate rule with its model, for these `cues` and this many `subjects`."""
        hypotheses = []
        for rule in self.rules:
            model = self.model(rule, cues, subjects)
            hypotheses.append(Hypothesis(rule, model, self.bins))
        return hypotheses

    def cost(self, layout: Layout) -> Cost:
        memory = work = overhead = 0.0
        for rule in self.rules:
            each = self._cost_of(rule, layout)
            memory += each.memory * len(layout.outcomes)
            work += each.work * len(layout.outcomes)
            overhead += each.overhead
        if self.needs_threshold:  # each rule then has a second posterior
            return Cost(2 * memory, 2 * work, 2 * overhead)
        return Cost(memory, work, overhead)

    def _cost_of(self, rule: Rule, layout: Layout) -> Cost:
        if self.method == "grid":
            return grid_cost(self.model(rule, layout.cues, self.subjects), layout, self.bins)
        count = float(np.max(self.count))
        if self.method == "kalman":
            return kalman_cost(rule, layout, count)
        return particle_cost(rule, layout, count, drifts_all=self.drift == "all")
