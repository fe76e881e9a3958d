"""`design`: the trial counts, within a budget, that best tell learners apart or show a contrast."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.jobs.runner import CheckpointFolder, Job, Scheduler
from cuelab.analysis.output import summary
from cuelab.analysis.output.document import Document, Heading, table_of
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.folder import Content
from cuelab.analysis.planning import variability
from cuelab.analysis.planning.pool import Pool, pool_size
from cuelab.analysis.planning.power import power
from cuelab.analysis.planning.sweep import Grid, read_grid
from cuelab.analysis.result import simulate
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.cells import standard_error
from cuelab.analysis.statistics.contrasts import Contrast, one_contrast
from cuelab.analysis.statistics.significance import SAME
from cuelab.analysis.theories.compare import under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import Source, load, to_toml
from cuelab.environments.groups import with_count
from cuelab.environments.study import Study
from cuelab.learners.streams import Seed, seed_of
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError, place, whole_number
from cuelab.protocols.trial import MAX_TRIALS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUBJECTS = 500  # the most in a group who learn, behind each score
SCORE_WORK = 5e7  # nanoseconds: a dearer learner gets fewer subjects
ANSWERS = 2000  # in a group, behind an effect size
EXHAUSTIVE = 400  # designs; a larger space is sampled and then climbed
SAMPLE = 150
LEADERS = 16  # designs that are scored in full after a first look
MOST_CLIMBS = 30
FRESH_RUNS = 8

Point = tuple[int, ...]  # a place on each axis


class Space(NamedTuple):
    """The designs to choose from: the counts on each axis, within a budget of trials."""

    study: Study
    axes: dict[str, list[int]]
    budget: int

    @classmethod
    def of(cls, study: Study, free: Grid, budget: int) -> "Space":
        axes = {}
        for where, counts in read_grid(free).items():
            checked = (whole_number(where, count, 0, MAX_TRIALS) for count in counts)
            axes[where.removeprefix("trials.")] = sorted(checked)
        if not 1 <= len(axes) <= 12:
            raise InputError("mark from 1 to 12 trial counts as free, as in --free compound=2:20.")
        space = cls(study, axes, whole_number("budget", budget, 1, MAX_TRIALS))
        if not space.allows((0,) * len(axes)):
            raise InputError(f"even the smallest counts need over {budget} trials. Raise --budget.")
        return space

    def counts(self, point: Point) -> dict[str, int]:
        return {
            where: values[at] for (where, values), at in zip(self.axes.items(), point, strict=True)
        }

    def groups(self, point: Point) -> dict[str, Protocol]:
        """Probes are made explicit first, so that a count of 0 leaves the test as it was."""
        groups = self.study.protocols
        for where, count in self.counts(point).items():
            with place(where):
                groups = with_count(groups, where, count)
        return groups

    def allows(self, point: Point) -> bool:
        inside = all(
            0 <= at < len(values) for at, values in zip(point, self.axes.values(), strict=True)
        )
        return inside and training_trials(self.groups(point)) <= self.budget

    def first_points(self, seed: int) -> list[Point]:
        sizes = [len(values) for values in self.axes.values()]
        if math.prod(sizes) <= EXHAUSTIVE:
            return list(filter(self.allows, itertools.product(*map(range, sizes))))
        points = []
        for point in np.random.default_rng(seed).integers(sizes, size=(SAMPLE, len(sizes))):
            while not self.allows(tuple(point)):
                point[:] = 0.85 * point
            points.append(tuple(point.tolist()))
        return list(dict.fromkeys(points))

    def neighbours(self, point: Point) -> list[Point]:
        """Steps along one axis, and trades between two."""
        axes = np.eye(len(point), dtype=int)
        moves = [*axes, *-axes, *(a - b for a, b in itertools.permutations(axes, 2))]
        near = (tuple((point + size * move).tolist()) for move in moves for size in (1, 3))
        return list(filter(self.allows, dict.fromkeys(near)))


def training_trials(groups: dict[str, Protocol]) -> int:
    """Of the group that has most."""
    return max(sum(phase.training_trials for phase in group.phases) for group in groups.values())


@attrs.frozen
class Goal:
    """A contrast to show in one study, or with no contrast, two studies' learners to tell apart."""

    studies: list[Study]
    contrast: str | None
    text: str
    subjects: int  # in each group. It is the same for every design, so their noise is too

    @classmethod
    def of(cls, study: Study, contrast: str | None, separate: Sequence[str]) -> "Goal":
        if not separate:
            text = one_contrast(study, contrast).text
            goal = f"the effect size of {text}, with {variability.in_study(study)}"
            return cls([study], text, goal, pool_size(study, SCORE_WORK, SUBJECTS))
        if len(separate) != 2 or contrast:
            raise InputError("give either a contrast or two learners, as in bayesian,mackintosh.")
        goal = f"the RMS gap in mean {study.task.measure} between {' and '.join(separate)}"
        studies = list(under_each(study, separate).values())
        subjects = max(pool_size(each, SCORE_WORK, SUBJECTS) for each in studies)
        return cls(studies, None, goal, subjects)

    def score(self, groups: dict[str, Protocol], seed: int) -> float:
        """How well the design `groups` meets this goal. More is better."""
        studies = []
        for study in self.studies:
            studies.append(attrs.evolve(study, groups=groups, contrasts=(), figure={}))
        if self.contrast is not None:
            return self._effect_size(studies[0], Contrast.parse(self.contrast, studies[0]), seed)
        first = simulate(studies[0], rng=seed, subjects=self.subjects, threads=1).cells
        second = simulate(studies[1], rng=seed, subjects=self.subjects, threads=1).cells
        gaps = [first[cell].mean() - second[cell].mean() for cell in first]
        return float(np.sqrt(np.mean(np.square(gaps))))

    def _effect_size(self, study: Study, contrast: Contrast, seed: int) -> float:
        scores = []
        for group in contrast.weights:
            pool = Pool.empty(study, contrast, group)
            pool = pool.with_members([pool.learn(seed, range(self.subjects))])
            scores.append(pool.census(seed, ANSWERS).ravel())
        test = contrast.test(scores)
        if not math.isnan(test.effect_size):
            return test.effect_size
        if abs(test.estimate) <= SAME:
            return 0.0
        # Every subject shows the effect. Its size is at least what one dissenter would leave.
        if contrast.between and len(scores) > 2:
            return 1.0
        return math.copysign(math.sqrt(ANSWERS * len(scores)), test.estimate)

    def remarks(self, groups: dict[str, Protocol], seed: int) -> list[str]:
        """Which phases of the design `groups` count as evidence, and the Monte Carlo check."""
        remarks = []
        for study in self.studies:
            scored = attrs.evolve(study, groups=groups, subjects=self.subjects)
            remarks += diagnostics.remarks(scored, seed)
        return list(dict.fromkeys(remarks))


def _scored(
    points: list[Point], space: Space, goal: Goal, job: Job, step: str
) -> dict[Point, float]:
    tasks = [(goal, space.groups(point), job.seed) for point in points]
    return dict(zip(points, job.map(step, Goal.score, tasks), strict=True))


def _best_first(scores: dict[Point, float]) -> list[Point]:
    return sorted(scores, key=lambda point: -scores[point])


def _search(space: Space, goal: Goal, job: Job) -> dict[Point, tuple[float, int]]:
    """Each design that was tried, best first, with its score and the subjects behind that.

    A first look with few subjects picks the leaders. They are scored in full, and the search
    climbs from the best until no neighbour is better.
    """
    points = space.first_points(job.seed)
    few = max(pool_size(study, 0, SUBJECTS) for study in goal.studies)
    rough: dict[Point, float] = {}
    if len(points) > 2 * LEADERS and goal.subjects > 2 * few:
        rough = _scored(points, space, attrs.evolve(goal, subjects=few), job, "first look")
        points = _best_first(rough)[:LEADERS]

    scores: dict[Point, float] = {}
    for climb in range(MOST_CLIMBS):
        scores |= _scored(points, space, goal, job, f"search {climb}")
        best = _best_first(scores)[0]
        points = [point for point in space.neighbours(best) if point not in scores]
        if not points:
            break

    tried = {point: (scores[point], goal.subjects) for point in _best_first(scores)}
    for point in _best_first(rough):
        tried.setdefault(point, (rough[point], few))
    return tried


def _judge(name: str, groups: dict[str, Protocol], goal: Goal, job: Job) -> dict[str, Any]:
    """A winner was partly lucky in its random numbers, so it is scored again on others."""
    rng = np.random.default_rng([job.seed, 1])
    fresh = job.map(name, Goal.score, [(goal, groups, seed_of(rng)) for _ in range(FRESH_RUNS)])
    row = {
        "design": name,
        "trials": training_trials(groups),
        "score": np.mean(fresh),
        "se": standard_error(np.array(fresh)),
    }
    if goal.contrast:
        study = attrs.evolve(goal.studies[0], groups=groups)
        size = max(2, min(1000, *study.subjects.values()))
        curve = power(study, goal.contrast, [size], rng=rng, scheduler=job.scheduler)
        row |= {"subjects": size, "power": curve.table["power"].item()}
    return row


@attrs.frozen(slots=False, eq=False, repr=False)
class Design(Findings):
    """The outcome of a search for the best trial counts.

    Attributes
    ----------
    table
        Every design tried, best first, with the number of `subjects` behind its score.
    study
        The study with the best design.
    judged
        The scores of that design and of the one given, on fresh random numbers.
    goal
        What a score is, in words.
    remarks
        Which phases of the best design count as evidence, and the Monte Carlo check.
    """

    stem: ClassVar[str] = "design"
    extras: ClassVar[tuple[str, ...]] = ("design.toml",)
    study: Study
    judged: pd.DataFrame
    goal: str
    remarks: list[str]

    def extra_contents(self) -> list[Content | None]:
        return [to_toml(self.study)]

    def summary(self) -> Document:
        """The best design, how it fares when scored afresh, and its nearest rivals."""
        return Document(
            *summary.title(f"The best of {len(self.table)} designs"),
            f"Score: {self.goal}.",
            "",
            self.study.table(),
            Heading("Judged on fresh random numbers"),
            table_of(self.judged),
            Heading("The leaders in the search"),
            table_of(self.table.head(5).drop(columns="subjects")),
            "",
            *self.remarks,
            summary.provenance(self.seed),
        )

    def plot(self) -> "Figure":
        """The score of every design tried, against each free count."""
        from cuelab.analysis.plots.planning import design_figure

        return design_figure(self.table, self.judged, self.goal)


def design(
    study: Source,
    free: Grid,
    *,
    budget: int | None = None,
    contrast: str | None = None,
    separate: Sequence[str] = (),
    rng: Seed = None,
    scheduler: Scheduler = None,
    checkpoint: CheckpointFolder = None,
    progress: Progress | None = None,
) -> Design:
    """Search for the trial counts that best show a contrast, or tell two learners apart.

    Parameters
    ----------
    study
        A `Study`, a library name, a file or a one-line design.
    free
        The counts to try, such as ``{"elemental": "0:20", "compound.AX+": [4, 8]}``.
    budget
        The most training trials for one subject. By default it is what the study has now.
    contrast
        The contrast whose effect size is the score. By default it is the study's first.
    separate
        Two learners. The score is then the RMS gap between their mean responses.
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
    Design
        The best study, and every design that was tried.
    """
    study = load(study)
    goal = Goal.of(study, contrast, separate)
    space = Space.of(study, free, training_trials(study.groups) if budget is None else budget)
    with Job(
        "design",
        study,
        (space.axes, space.budget, goal.text),
        rng=rng,
        scheduler=scheduler,
        checkpoint=checkpoint,
        progress=progress,
    ) as job:
        scores = _search(space, goal, job)
        best = space.groups(next(iter(scores)))
        judged = [_judge("best", best, goal, job), _judge("as given", study.protocols, goal, job)]
        remarks = goal.remarks(best, job.seed)
    tried = []
    for point, (score, subjects) in scores.items():
        trials = training_trials(space.groups(point))
        numbers = {"training trials": trials, "search score": score, "subjects": subjects}
        tried.append(space.counts(point) | numbers)
    winner = attrs.evolve(study, groups=best)
    return Design(
        pd.DataFrame(tried),
        job.seed,
        winner,
        pd.DataFrame(judged),
        goal.text,
        remarks,
        checkpoint=checkpoint,
    )
