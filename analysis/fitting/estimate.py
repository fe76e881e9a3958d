"""The cells of a fit: each estimates one learner's parameters, and returns what JSON can hold."""

from typing import Any, TypedDict

import numpy as np

from cuelab.analysis.fitting.problem import MANY, Problem, Subjects
from cuelab.analysis.fitting.scoring import HOPELESS
from cuelab.analysis.fitting.space import Free
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError

RIVAL = 3.84  # in deviance: an optimum this near the best is not rejected at 0.05


class Estimate(TypedDict):
    values: dict[str, float]
    places: list[list[float]]  # of the best optimum, then of its near rivals
    deviance: float
    responses: int
    own_orders: int
    means: dict[Any, Any]  # `Problem.means`, by column


def estimate(study: Study, subjects: Subjects, free: list[Free], seed: int) -> Estimate:
    optima = Problem(study, subjects, free, seed).solve()
    rivals = [places.tolist() for places, other in optima[1:] if other < optima[0][1] + RIVAL]
    problem = Problem(study, subjects, free, seed, MANY)
    best, deviance = problem.refine(optima[0][0])
    if not deviance < HOPELESS:
        raise InputError("the strengths run away at every value tried. Lower learner.beta.")
    return Estimate(
        values=problem.values(best),
        places=[best.tolist(), *rivals],
        deviance=deviance,
        responses=len(problem.answers),
        own_orders=sum(twins.own_orders for twins in problem.twins),
        means=problem.means(best).to_dict("list"),
    )


def resample(
    study: Study,
    subjects: Subjects,
    free: list[Free],
    seed: int,
    starts: list[list[float]],
    numbers: range,
) -> list[dict[str, float]]:
    """Refits start from each near-best optimum in turn, so that a ridge widens the intervals.

    Each cell has twins of its own, so that the intervals hold the twins' Monte Carlo error too.
    """
    problem = Problem(study, subjects, free, seed + 1 + numbers.start)
    return [problem.resample(np.array(starts[number % len(starts)]), number) for number in numbers]


def criteria(estimates: list[Estimate]) -> dict[str, float]:
    """The log likelihood, AIC and BIC of separate estimates taken together."""
    deviance = sum(each["deviance"] for each in estimates)
    parameters = sum(len(each["values"]) for each in estimates)
    responses = sum(each["responses"] for each in estimates)
    return {
        "log_likelihood": -deviance / 2,
        "AIC": deviance + 2 * parameters,
        "BIC": deviance + parameters * float(np.log(responses)),
    }
