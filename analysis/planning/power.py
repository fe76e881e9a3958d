"""`power`: how often a contrast or an effect is significant, against the size of each group."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.answers import Data
from cuelab.analysis.data.formats import DataSource
from cuelab.analysis.fitting.uncertainty import Uncertainty
from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.planning import variability
from cuelab.analysis.planning.assurance import Assurance, supported_effects
from cuelab.analysis.planning.pool import (
    Effect,
    Hypothesis,
    Pool,
    balanced,
    effect_in,
    pool_size,
    work_for_one,
)
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.contrasts import Contrast, one_contrast
from cuelab.analysis.statistics.factorial import AnovaEffect, Chosen, Factorial
from cuelab.analysis.statistics.significance import (
    SAME,
    Sample,
    estimate_of,
    names_of_test,
    significant,
    wilson_interval,
)
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load
from cuelab.environments.limits import MAX_WORK
from cuelab.environments.study import Study
from cuelab.learners.parameters import Limits
from cuelab.learners.streams import Array, Seed
from cuelab.protocols.errors import InputError, listing, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIZES = (4, 6, 8, 12, 16, 24, 32, 48)
MAX_SIZE = 10_000
MAX_SUBJECTS = 20_000_000  # simulated for each group, over all cohorts
SUBJECTS_AT_ONCE = 12_000
CHANCE = Limits(1e-6, 0.999)
# The sizes that may be recommended: every one at first, then in steps of 3%.
CANDIDATES = {*range(2, 65), *np.geomspace(64, MAX_SIZE, 170).astype(int).tolist()}

FIRST_POOL = 500
LARGE_POOL = 4000
POOL_WORK = 2e9  # nanoseconds that are worth spending on a narrower interval
MEMBERS_A_PARTICIPANT = 10  # the pool may always grow to this many times the largest size
STEADY = 0.05  # a standard error of the noncentrality that moves power by at most 0.02
SURE = 4  # a noncentrality past which power is too near 1 for that error to matter
ANSWERS = 50_000  # in each group, behind the assumed effect
CLEAR = 3.29  # standard errors from 0, which chance passes one time in a thousand


@attrs.frozen(slots=False, eq=False, repr=False)
class Power(Findings):
    """The power of a contrast at several sizes.

    Attributes
    ----------
    table
        The subjects in each group, the power, and its 95% Monte Carlo interval. A fitted study
        adds the `assurance`: the power averaged over the parameters that its data support.
    contrast
        The contrast, or the effect of an ANOVA, that was tested.
    target
        The power to reach.
    recommended
        The smallest size from which the power stays at the target, if there is one.
    plausible
        For a fitted study, the middle 80% of the sizes that its uncertainty allows.
    effect_size
        The model's d_z, d, η² or partial η². It is 0 where the model predicts no effect.
    notes
        What was assumed, and any remarks on the simulation.
    advice
        The conclusion, in words.
    """

    stem: ClassVar[str] = "power"
    contrast: str
    target: float
    recommended: int | None
    plausible: tuple[float, float] | None
    effect_size: float
    notes: list[str]
    advice: str

    def summary(self) -> Document:
        """What was assumed, the power at each size, and the size to use."""
        return Document(
            *summary.title(f"Power of {self.contrast}"),
            *self.notes,
            "",
            table_of(self.table),
            "",
            self.advice,
            summary.provenance(self.seed),
        )

    def plot(self) -> "Figure":
        """Power against the size of each group."""
        from cuelab.analysis.plots.planning import power_curve

        return power_curve(self.table, self.contrast, self.target, self.recommended)


@attrs.frozen
class Experiment:
    """How each cohort is tested. With an `sd`, scores are normal about the model's means."""

    contrast: Hypothesis
    sizes: list[int]
    alpha: float
    one_sided: bool
    sd: float | None

    def hits(self, pools: list[Pool], means: Array, seed: int, cohorts: range) -> list[int]:
        """How many of `cohorts` are significant at each size.

        A smaller cohort is the first subjects of a larger one, which keeps the curve smooth.
        """
        sizes = np.array(self.sizes)
        numbers = np.arange(cohorts.start * sizes[-1], cohorts.stop * sizes[-1])
        groups = []
        for pool, mean in zip(pools, means, strict=True):
            participants = pool.participants(seed, numbers)
            if self.sd is None:
                scores = pool.sample(participants, sizes[-1])
            else:
                scores = mean + self.sd * participants.normal()
            groups.append(scores.reshape(len(cohorts), sizes[-1], *scores.shape[1:]))
        if isinstance(self.contrast, AnovaEffect):
            tests = [self.contrast.test([each[:, :size] for each in groups]) for size in sizes]
            return [int(np.sum(test.p < self.alpha)) for test in tests]
        if self.contrast.between:
            samples = [Sample.of_first(scores, sizes) for scores in groups]
        else:
            in_turn = np.stack(groups, axis=-1).reshape(len(cohorts), -1)
            samples = [Sample.of_first(in_turn, sizes * len(groups))]
        found = significant(samples, self.alpha, one_sided=self.one_sided)
        return [int(count) for count in found.sum(axis=0)]

    def method(self, cohorts: int, members: int) -> str:
        """The simulation and its test, in words."""
        test = "one-sided" if self.one_sided else "two-sided"
        if isinstance(self.contrast, AnovaEffect):
            test = "by F with Greenhouse and Geisser's correction"
        text = (
            f"{cohorts:,} cohorts at each size, tested {test} at {self.alpha:g}. "
            f"Their learning is that of a pool of {members:,} subjects a group."
        )
        if isinstance(self.contrast, Contrast) and self.contrast.samples.count(0) > 1:
            text += f" The test pools the groups {self.contrast.scope}."
        return text


def _learn(pool: Pool, seed: int, members: range) -> object:
    """`Pool.learn`, in a form that a checkpoint can hold."""
    return pool.learn(seed, members).tolist()


def _grown(pool: Pool, size: int, job: Job) -> Pool:
    """`pool` with `size` members."""
    study = pool.study
    step = int(np.clip(POOL_WORK / 10 / work_for_one(study), 8, 2000))
    blank = attrs.evolve(pool, predictions=pool.predictions[:0])
    tasks = []
    for start in range(len(pool), size, step):
        tasks.append((blank, job.seed, range(start, min(start + step, size))))
    learned = job.map(f"pool of {size} in {pool.group}", _learn, tasks)
    return pool.with_members([np.array(part) for part in learned])


def _is_clear(effect: Effect) -> bool:
    """Whether the model's effect can be told from 0."""
    return effect.size > CLEAR * effect.error and effect.size * effect.sd > SAME


def _large_enough_pools(
    study: Study, experiment: Experiment, job: Job
) -> tuple[list[Pool], Effect]:
    """Pools that grow until their own error hardly matters, or until more would be too dear."""
    contrast = experiment.contrast
    largest = max(experiment.sizes[-1], SIZES[-1])
    pools = [Pool.empty(study, contrast, group) for group in contrast.weights]
    size = pool_size(study, POOL_WORK / 10, FIRST_POOL)
    while True:
        pools = [_grown(pool, size, job) for pool in pools]
        effect = effect_in(pools, job.seed, ANSWERS, sd=experiment.sd)
        if _is_clear(effect):
            noncentrality_error = effect.pool_error * min(math.sqrt(largest), SURE / effect.size)
            most = pool_size(study, POOL_WORK, LARGE_POOL)
        else:  # to say that there is no effect takes precision, whatever it costs
            noncentrality_error = effect.pool_error * math.sqrt(largest)
            most = LARGE_POOL
        excess = noncentrality_error / STEADY
        most = max(most, MEMBERS_A_PARTICIPANT * largest)
        if excess <= 1 or size >= most:
            return pools, effect
        size = balanced(study, min(most, math.ceil(1.3 * size * excess**2)))


def power_interval(hits: int, cohorts: int, error: float) -> tuple[float, float]:
    """The 95% Monte Carlo interval of a power of `hits` / `cohorts`.

    Wilson's interval covers the number of cohorts. The pool adds a standard `error` to the test's
    noncentrality, and power is close to Φ(noncentrality − a constant). The two add in squares.
    """
    from scipy.special import ndtr, ndtri

    rate = hits / cohorts
    low, high = wilson_interval(hits, cohorts)
    probit = ndtri(np.clip(rate, 0.5 / cohorts, 1 - 0.5 / cohorts))
    below = ndtr(probit) - ndtr(probit - 1.96 * error)
    above = ndtr(probit + 1.96 * error) - ndtr(probit)
    low = rate - math.hypot(rate - low, below)
    high = rate + math.hypot(high - rate, above)
    return max(0.0, low), min(1.0, high)


def smallest_size(rates: Mapping[int, float], target: float) -> int | None:
    """The smallest size from which the power in `rates` stays at `target`, if there is one."""
    smallest = None
    for size in sorted(rates, reverse=True):
        if rates[size] < target:
            break
        smallest = size
    return smallest


def _in_scores(effect: Effect, contrast: Contrast) -> tuple[float, str, float]:
    """A contrast's estimate, and the name and value of its effect size."""
    means = effect.means
    if not contrast.between:
        means = means.mean(keepdims=True)
    estimate = float(estimate_of(list(means)))
    measure, _ = names_of_test(len(means))
    if len(means) > 2:
        return estimate, measure, float(means.var() / (means.var() + effect.sd**2))
    if effect.sd <= SAME:
        return estimate, measure, math.copysign(math.inf, estimate)
    return estimate, measure, estimate / effect.sd


def _assumed_in_anova(effect: Effect) -> tuple[float, str]:
    """An effect's partial η², and the same in words."""
    size = effect.size if _is_clear(effect) else effect.size + CLEAR * effect.error
    eta_squared = size**2 / (size**2 + effect.means.size)
    if _is_clear(effect):
        return eta_squared, f"Assumed effect: partial η² = {eta_squared:.3f}."
    return 0.0, (
        "The model predicts no effect. Any that Monte Carlo error could hide has a partial η² "
        f"under {eta_squared:.2g}."
    )


def _assumed(effect: Effect, contrast: Hypothesis) -> tuple[float, str]:
    """The effect size behind the power, and the same in words."""
    if isinstance(contrast, AnovaEffect):
        return _assumed_in_anova(effect)
    estimate, measure, effect_size = _in_scores(effect, contrast)
    spread = f"an SD of {round(effect.sd, 8):.3g} between subjects"
    if _is_clear(effect):
        text = f"Assumed effect: {estimate:.3g} with {spread}, so {measure} = {effect_size:.2f}."
        return effect_size, text
    # A size is a length over all groups, and this turns it into a difference in scores.
    to_scores = math.sqrt(2 if contrast.between else 1 / len(effect.means)) * effect.sd
    bound = round((effect.size + CLEAR * effect.error) * to_scores, 8)
    text = "The model predicts no effect."
    if bound:
        text += f" Any that Monte Carlo error could hide is under {bound:.2g}, beside {spread}."
    return 0.0, text


def _advice(experiment: Experiment, effect_size: float, target: float, size: int | None) -> str:
    if effect_size == 0:
        return (
            "With no effect to find, these are rates of false alarms, and no size can be advised."
        )
    if size is not None:
        return f"The smallest size with a power of {target:g} is {size} subjects a group."
    if experiment.one_sided and effect_size < 0:
        return (
            "The model predicts the opposite sign, which a one-sided test cannot find at any "
            "size. Turn the contrast round, or test two-sided."
        )
    return f"No size up to {experiment.sizes[-1]} has a power of {target:g}. Try larger sizes."


def _check(study: Study, experiment: Experiment, cohorts: int) -> None:
    contrast, largest = experiment.contrast, experiment.sizes[-1]
    if experiment.one_sided and len(contrast.across_groups) > 1:
        raise InputError("a test of three or more groups has no side. Name two: X by a - b.")
    members = max(LARGE_POOL, MEMBERS_A_PARTICIPANT * largest)
    if cohorts * largest > MAX_SUBJECTS or members * work_for_one(study) > 100 * MAX_WORK:
        raise InputError(
            f"{cohorts:,} cohorts of {largest:,} is past the limit of {MAX_SUBJECTS:,} "
            "subjects a group, or of about 100 hours of work. Use fewer cohorts or subjects."
        )


def power(
    study: Source,
    contrast: str | None = None,
    sizes: Sequence[int] = SIZES,
    *,
    effect: str | None = None,
    phase: str | None = None,
    cues: Chosen = None,
    cohorts: int = 1000,
    target: float = 0.8,
    alpha: float = 0.05,
    one_sided: bool = False,
    sd: float | None = None,
    pilot: DataSource | Data | None = None,
    columns: Mapping[str, str] | None = None,
    rng: Seed = None,
    scheduler: Scheduler = None,
    checkpoint: CheckpointFolder = None,
    progress: Progress | None = None,
) -> Power:
    """Find how many subjects a contrast needs, by simulating experiments and testing each.

    Subjects differ by the study's own noise, unless `sd` or `pilot` is given.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    contrast
        The contrast to test, such as ``"K - X"``. By default it is the study's first.
    sizes
        The numbers of subjects in each group.
    effect
        An effect of the ANOVA to test in place of a contrast, such as ``"group:cues"``.
    phase, cues
        What enters that ANOVA, as for `Result.anova`.
    cohorts
        How many experiments to simulate at each size.
    target
        The power that the recommended size should reach.
    alpha
        The level of the test.
    one_sided
        Whether only a positive estimate counts.
    sd
        The SD between subjects of the contrast's score.
    pilot
        Data in which to measure that SD.
    columns
        The pilot data's own names for the columns, such as ``{"subject": "id"}``.
    rng
        A seed or a NumPy generator. By default it is the study's seed, or else a new one.
    scheduler
        A Dask scheduler's address, or a client. By default the work runs on the local cores.
    checkpoint
        A folder in which finished work is kept, so that the same call resumes after a kill.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Power
        The power at each size, and the size to use.

    Examples
    --------
    >>> study = load("forward-blocking", {"learner.kind": "rescorla-wagner"})
    >>> power(study, "K - X", sd=30, rng=1).recommended < 12
    True
    """
    study = load(study)
    cohorts = whole_number("cohorts", cohorts, 10, 1_000_000)
    target = CHANCE.check("target", target)
    alpha = CHANCE.check("alpha", alpha)
    shown = sorted({whole_number("a size", size, 2, MAX_SIZE) for size in list(sizes) or SIZES})
    tested = sorted({*shown, *(size for size in CANDIDATES if size < shown[-1])})
    parsed: Hypothesis
    if effect is None:
        if phase is not None or cues is not None:
            raise InputError("phase and cues choose an ANOVA. Name its effect: --effect cues.")
        parsed = one_contrast(study, contrast)
        sd, notes = variability.of_contrast(study, parsed, sd, pilot, columns)
    else:
        if contrast is not None or one_sided or sd is not None or pilot is not None:
            raise InputError(
                "an effect of an ANOVA takes no contrast, side, SD or pilot. Its variability "
                "comes from the study, such as the study.toml that `cuelab fit` writes."
            )
        notes = [f"Variability comes from {variability.in_study(study)}."]
        anova = Factorial.of(study, phase, cues)
        parsed = anova.effect(effect)
        notes = [f"ANOVA of {anova.name}. {anova.described}", *anova.notes, *notes]
    experiment = Experiment(parsed, tested, alpha, one_sided, sd)
    _check(study, experiment, cohorts)
    fit = Uncertainty.of(study)
    if fit and (changed := fit.changed_in(study)):
        notes.append(f"The fit's uncertainty is not shown, because {listing(changed)} changed.")
        fit = None

    options = (parsed.text, phase, cues, shown, cohorts, alpha, one_sided, sd)
    with Job(
        "power",
        study,
        options,
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        pools, model = _large_enough_pools(study, experiment, job)
        means = model.means if _is_clear(model) else np.zeros(len(pools))
        step = max(1, SUBJECTS_AT_ONCE // shown[-1], cohorts // 1000)
        tasks = []
        for start in range(0, cohorts, step):
            tasks.append((experiment, pools, means, job.seed, range(cohorts)[start : start + step]))
        totals = np.sum(job.map("cohorts", Experiment.hits, tasks), axis=0)
        assurance = None
        if fit and _is_clear(model):
            effects = supported_effects(study, fit, parsed, model, job, stated=sd is not None)
            assurance = Assurance.of(effects, parsed, alpha, one_sided=one_sided)
        members = len(pools[0])
        remarks = diagnostics.remarks(attrs.evolve(study, subjects=members), job.seed)

    hits = dict(zip(tested, totals.tolist(), strict=True))
    error = model.pool_error if sd is None else model.error
    rows = []
    for size in shown:
        low, high = power_interval(hits[size], cohorts, error * math.sqrt(size))
        rows.append((size, hits[size] / cohorts, low, high))
    effect_size, assumed = _assumed(model, parsed)
    recommended = None
    if effect_size != 0:
        recommended = smallest_size({size: hits[size] / cohorts for size in tested}, target)
    table = pd.DataFrame(rows, columns=["subjects", "power", "low", "high"])
    advice = _advice(experiment, effect_size, target, recommended)
    if assurance:
        table["assurance"] = assurance.at(shown)
        advice += f" {assurance.advice(target)}"
    return Power(
        table=table,
        seed=job.seed,
        contrast=parsed.text,
        target=target,
        recommended=recommended,
        effect_size=effect_size,
        notes=[*notes, assumed, experiment.method(cohorts, members), *remarks],
        plausible=assurance.sizes_needed(target) if assurance else None,
        advice=advice,
        checkpoint=checkpoint,
    )
