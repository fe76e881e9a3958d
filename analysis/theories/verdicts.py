"""Whether a learner predicts a contrast."""

import math

import numpy as np

from cuelab.analysis.result import Result
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.significance import Test
from cuelab.environments.tasks import Task

CONFIDENCE = 0.999  # the scoreboard makes about a thousand tests
SMALLEST = 0.01  # of an outcome: less than this is no effect that a laboratory would see
WIDE = 0.1  # an interval that holds both 0 and this much leaves the question open
# From the best verdict to the worst.
WORDS = {"shown": "yes", "unclear": "?", "absent": "no", "reversed": "reverse", "refused": "n/a"}
RULE = (
    f"A learner predicts a contrast if its predictions make it positive, by over {SMALLEST} of an "
    f"outcome and beyond its {CONFIDENCE:.1%} Monte Carlo interval. It is unclear (?) if that "
    f"interval holds both 0 and {WIDE}."
)


def verdict_on(test: Test) -> str:
    """Whether a contrast is shown, reversed, unclear or absent."""
    # Three groups or more have no interval. Subjects who are all alike have none, and need none.
    could_be_zero = test.low < 0 < test.high or test.p > 1 - CONFIDENCE
    if abs(test.estimate) > SMALLEST and not could_be_zero:
        return "shown" if test.estimate > 0 else "reversed"
    return "unclear" if test.high > WIDE else "absent"


def _span(task: Task) -> float:
    """How far a standard outcome moves the response. For a suppression ratio it is below 0."""
    none, standard = task.expect(np.array([[[0.0], [1.0]]])).ravel()
    return float(standard - none) or 1.0


def tests_of(result: Result) -> dict[str, Test]:
    """A study's contrasts in standard outcomes, with the sign that they have in the responses.

    Predictions are judged, since a curved or clipped response can turn noise into an effect.
    The number in a contrast such as `A - 50` is a response, so there the responses are.
    """
    study = result.study
    span = _span(study.suited_task)
    tests = {}
    for text in study.contrasts:
        contrast = Contrast.parse(text, study)
        if contrast.constant:
            measure, unit = "response", abs(span)
        else:
            measure, unit = "prediction", math.copysign(study.learner.outcome_unit, span)
        scores = [each / unit for each in result.scores(contrast, measure)]
        tests[text] = contrast.test(scores, CONFIDENCE)
    return tests


def verdict_row(contrast: str, test: Test) -> dict[str, str | float]:
    """A `contrast`, its `test` and its verdict, as a row of a table."""
    numbers = {"estimate": test.estimate, "low": test.low, "high": test.high}
    return {"contrast": contrast, **numbers, "verdict": verdict_on(test)}
