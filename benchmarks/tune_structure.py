"""How the structure learner's defaults were chosen, and how far its scores can be trusted.

    python benchmarks/tune_structure.py tune | families | ablations | jitter

Each simulated subject is one set of parameters, so a whole generation of the search runs at once.
"""

import sys
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cma
import numpy as np

import cuelab
from cuelab.analysis.benchmark import scoring
from cuelab.analysis.benchmark.experiments import Experiment, experiments
from cuelab.analysis.benchmark.running import prepare, responses
from cuelab.environments.visit import Visit
from cuelab.learners.streams import Array, Stream
from cuelab.learners.structure.learner import Structure

Values = Mapping[str, Array]  # by parameter, with a value for each subject

# Each tuned parameter is searched over its usual range, on a log scale. `memory` is not tuned.
RANGES = {
    parameter.path: parameter.limits.usual
    for parameter, _ in Structure().parameters()
    if parameter.path not in ("memory", "outcome_unit")
}
LOW, HIGH = np.log(list(RANGES.values())).T
START = {
    "prior_sd": 0.27,
    "change_sd": 0.37,
    "outcome_sd": 0.32,
    "drift": 0.032,
    "configural_prior": 0.12,
    "hazard": 0.015,
    "novelty": 0.33,
    "transfer": 0.0035,
    "spillover": 0.06,
    "waiting": 2.2,
    "completion": 0.13,
}
POPULATION = 24
ABLATIONS = {
    "situations": {"hazard": 0},
    "context as a sign of the situation": {"transfer": 1e6},
    "the configural rule": {"configural_prior": 0},
    "the elemental rule": {"configural_prior": 1},
    "completion": {"completion": 0},
    "drift": {"drift": 0},
    "spillover": {"spillover": 0},
    "waiting": {"waiting": 0},
}


class Demand(NamedTuple):
    """What any animal does. It is left out of the tuning along with its `family`."""

    family: str
    size: Array
    least: float
    cost: float = 15  # in experiments, for each unit by which it falls short


def alike(values: Values) -> Stream:
    """Subjects who all meet the same order of trials."""
    count = len(next(iter(values.values())))
    return Stream.of_subjects(1, "tuning", np.ones(count, int))


@cache
def environment(design: str) -> cuelab.Environment:
    return cuelab.Environment(design)


def demands(values: Values) -> list[Demand]:
    learner = Structure(**values)

    def visit(design: str) -> Visit:
        driver = prepare(environment(design), learner, alike(values))
        driver.run()
        return driver.visit

    def curve(design: str) -> Array:
        """`[trial, subject]`: the predictions."""
        return visit(design).prediction[..., 0].T

    def gap(design: str, higher: str, lower: str) -> Array:
        *_, first, second = curve(f"{design} | {higher}? / {lower}? [listed]")
        return first - second

    def additivity(design: str) -> Array:
        more, less = (design.format(f"8G+ / 8H+ / 8GH{sign}") for sign in ("++", "+"))
        return gap(more, "K", "X") - gap(less, "K", "X")

    def rats(pretraining: str) -> Array:
        return curve(f"4C+ / 4D+ / 4{pretraining}+ | 12A+ | 4AX+ | X?")[-1]

    def returns(acquisition: str, extinction: str, test: str) -> Array:
        design = f"{acquisition} | {extinction} [in context K] | A? [in context K] | A? [{test}]"
        *_, stay, back = curve(design)
        return back - stay

    def contingency(unsignalled: str) -> Array:
        """How far A raises the prediction, on its 36 trials after the first session."""
        done = visit(f"5A+ / 7A- / {unsignalled} [4 sessions, in context K]")
        return (done.prediction - done.before)[:, 60:, 0].sum(axis=1) / 36

    week_later = "in context K, after 7 days"
    learning = curve("20A+ [in context K] | 21A- [in context K]")
    return [
        Demand("Acquisition", -learning[1], -0.45, 40),
        Demand("Acquisition", -learning[2], -0.65, 40),
        Demand("Acquisition", learning[10], 0.75),
        Demand("Acquisition", learning[20], 0.85),
        Demand("Acquisition", -curve("60A+ / 60A-")[40:].std(axis=0), -0.14, 25),
        Demand("Acquisition", contingency("48-") - contingency("19+ / 29-"), 0.06, 50),
        Demand("Acquisition", curve("20+ [in context K]")[-1], 0.3),
        Demand("Extinction", learning[21], 0.45),
        Demand("Extinction", -learning[40], -0.2),
        Demand("Competition", gap("20A+ | 200AX+ / 200KL+", "K", "X"), 0.12),
        Demand("Competition", additivity("{} | 8A+ | 8AX+ / 8KL+"), 0.05, 50),
        Demand("Competition", additivity("{} | 8AX+ / 8KL+ | 8A+"), 0.05, 50),
        Demand("Competition", additivity("8A+ | 8AX+ / 8KL+ | {}"), 0.05, 50),
        Demand("Competition", rats("CD") - rats("E"), 0.015, 600),
        Demand("PreExposure", gap("20A- | 4A+ / 4B+ [alternating]", "B", "A"), 0.05),
        Demand("Recovery", returns("15A+ [in context L]", "20A-", "in context L"), 0.1),
        Demand("Recovery", returns("15A+ [in context L]", "20A-", "in context M"), 0.1),
        Demand("Recovery", returns("15A+ [in context K]", "20A-", "in context L"), 0.1),
        Demand("Recovery", returns("12A+ [in context K]", "12A-", week_later), 0.1),
    ]


def cells(experiment: Experiment, values: Values) -> Array:
    learner = Structure(**values)
    stream = alike(values)
    given = {name: responses(group, learner, stream) for name, group in experiment.groups.items()}
    return scoring.simulated_cells(experiment, given)


def step(x: Array) -> Array:
    """Rises smoothly from 0 to 1, so that the search can feel a direction that is nearly shown."""
    return 0.5 + 0.5 * x / (1 + abs(x))


def merit(values: Values, left_out: str) -> Array:
    """Scores and directions on the repaired track, less the cost of demands that are not met."""
    total = 0
    for experiment in experiments("repaired"):
        if experiment.family != left_out:
            simulated = cells(experiment, values)
            weakest = scoring.weakest_direction(experiment, simulated)
            total += 3 * scoring.score(experiment, simulated)
            total += 1.3 * step((weakest - 0.011) / 0.005)
            total += 0.8 * step((weakest - 0.052) / 0.012)
    for demand in demands(values):
        if demand.family != left_out:
            total -= demand.cost * np.maximum(demand.least - demand.size, 0)
    return total


def search(start: Array, spread: float, generations: int, left_out: str = "") -> Values:
    """CMA-ES, in a cube whose sides are the parameters' ranges."""

    def values_at(points: Array) -> Values:
        return dict(zip(RANGES, np.exp(LOW + (HIGH - LOW) * np.array(points)).T, strict=True))

    options = {"bounds": [0, 1], "seed": 1, "popsize": POPULATION, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(start, spread, options)
    for _ in range(generations):
        points = strategy.ask()
        strategy.tell(points, (-merit(values_at(points), left_out)).tolist())
    return values_at([strategy.result.xbest])


def results(values: Values, track: str = "repaired", family: str = "") -> Array:
    """`[experiment, measure, subject]`: the score, and whether it is shown at each margin."""
    rows = []
    for experiment in experiments(track):
        if family in ("", experiment.family):
            simulated = cells(experiment, values)
            shown = [scoring.is_shown(experiment, simulated, margin) for margin in (0.01, 0.05)]
            rows.append([scoring.score(experiment, simulated), *shown])
    return np.array(rows)


def in_brief(table: Array) -> str:
    """Cells of a table: the mean score, and the experiments shown at each margin."""
    score, shown, clearly = table.mean(axis=-1).sum(axis=0)
    return f"{score / len(table):.2f} | {shown:.3g} | {clearly:.3g}"


def defaults(**changes: float) -> Values:
    learner = Structure(**changes)
    return {name: np.array([getattr(learner, name)]) for name in RANGES}


def tune() -> None:
    """Refine the values with which the model's form was settled."""
    start = (np.log([START[name] for name in RANGES]) - LOW) / (HIGH - LOW)
    values = search(start, 0.05, 40)
    print({name: float(f"{value[0]:.3g}") for name, value in values.items()})
    for track in ("repaired", "original"):
        print(f"| {track} | {in_brief(results(values, track))} |")


def families() -> None:
    """Score each family under values that were tuned without it, from the middle of each range."""
    middle = np.full(len(RANGES), 0.5)
    print("| left out | experiments | score | 0.01 | 0.05 |\n" + "|---" * 5 + "|")
    tables = []
    for family in dict.fromkeys(each.family for each in experiments("repaired")):
        tables.append(results(search(middle, 0.25, 16, family), family=family))
        print(f"| {family} | {len(tables[-1])} | {in_brief(tables[-1])} |", flush=True)
    print(f"| all | 30 | {in_brief(np.concatenate(tables))} |")
    print(f"The same search with no family left out: {in_brief(results(search(middle, 0.25, 16)))}")


def ablations() -> None:
    """Switch off one part, and leave the other parameters as they are."""
    names = np.array([each.name for each in experiments("repaired")])
    whole = results(defaults())
    print("| without | score | 0.01 | 0.05 | no longer shown |\n" + "|---" * 5 + "|")
    for part, changes in ABLATIONS.items():
        table = results(defaults(**changes))
        lost = [name.partition("_")[2] for name in names[table[:, 1, 0] < whole[:, 1, 0]]]
        print(f"| {part} | {in_brief(table)} | {', '.join(lost)} |")


def jitter() -> None:
    """Multiply all 12 parameters by log-normal noise with an SD of 15%, 200 times."""
    rng = np.random.default_rng(1)
    values = {}
    for name in [*RANGES, "memory"]:
        values[name] = getattr(Structure(), name) * np.exp(rng.normal(0, 0.15, 200))
    print("| track | score | 0.01 | 0.05 | 5th percentile of each |\n" + "|---" * 5 + "|")
    for track in ("repaired", "original"):
        table = results(values, track)
        score, shown, clearly = np.percentile(table.sum(axis=0), 5, axis=-1, method="lower")
        print(f"| {track} | {in_brief(table)} | {score / 30:.2f}, {shown:g}, {clearly:g} |")


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (tune, families, ablations, jitter)}
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
