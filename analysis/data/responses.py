"""Responses as numbers on the task's scale, or as the outcome that was chosen."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.log import Log
from cuelab.analysis.data.text import NO, YES, as_number, is_missing, number, read_column, spelling
from cuelab.environments.study import Study
from cuelab.environments.tasks.choice import Choice
from cuelab.environments.tasks.rating import Rating
from cuelab.protocols.errors import InputError, listing

NONE_CHOSEN = -1
LEAST_FILLED = 0.2  # of a scale that the study does not state


def outcome_named(text: str, study: Study) -> int | None:
    """The index of the outcome that `text` names, if it names one."""
    for index, name in enumerate(study.outcomes):
        if spelling(text.strip("()")) == spelling(name):
            return index
    return None


def names_outcomes(records: pd.DataFrame, study: Study) -> bool:
    """Whether each response names one of several outcomes, and is no answer about one of them."""
    if not isinstance(study.task, Choice) or len(study.outcomes) == 1:
        return False
    if (records["outcome"] == "").all():
        return True
    return any(outcome_named(text, study) is not None for text in records["response"].unique())


def is_blank(text: str, study: Study) -> bool:
    """Whether a cell holds no response. In a choice, `none` is one."""
    if isinstance(study.task, Choice) and text.casefold() == "none":
        return False
    return is_missing(text)


def read_choices(records: pd.DataFrame, study: Study) -> Any:
    """An array of each record's chosen outcome, by its index, or `NONE_CHOSEN`, or NaN."""

    def chosen(text: str) -> float:
        index = outcome_named(text, study)
        if index is not None:
            return index
        if is_blank(text, study):
            return math.nan
        if text.casefold() in NO:
            return NONE_CHOSEN
        raise InputError(
            f"the response '{text[:40]}' is none of the outcomes ({listing(study.outcomes)}). Say "
            f'what it means, as in --codes "response.{text[:40]}={study.outcomes[0]}". If each '
            "row answers about one outcome, name that in a column 'outcome'."
        )

    return read_column(records, "response", chosen)


def read_numbers(records: pd.DataFrame, study: Study, log: Log) -> Any:
    """An array of each record's response, checked against the task's scale."""
    responses = read_column(records, "response", lambda text: _on_scale(text, study))
    if isinstance(study.task, Rating) and study.task.scale is None:
        _check_unstated_scale(responses[~np.isnan(responses)], study, log)
    return responses


def _on_scale(text: str, study: Study) -> float:
    low, high = study.suited_task.limits
    if isinstance(study.task, Choice):
        if text.casefold() in YES or outcome_named(text, study) is not None:
            return 1.0
        if text.casefold() in NO:
            return 0.0
    if high >= 1000 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"the comma in '{text}' may mark decimals or thousands. Write it without one."
        )
    response = _percentage(text, high) if text.endswith("%") else number("response", text)
    if response < low or response > high:
        raise InputError(
            f"the response {text} is off the scale of a {study.task.measure}, which runs from "
            f"{low:g} to {high:g}. {_other_scale(study)} If it marks a missing response, write "
            f'--codes "response.{text}=".'
        )
    return response


def _percentage(text: str, top: float) -> float:
    percent = as_number(text[:-1])
    if math.isnan(percent) or top not in (1, 100):
        raise InputError(
            f"the response '{text[:40]}' is not a percentage that fits the task's scale. Write "
            'plain numbers, or state a scale of percentages: --set "task.scale=[0, 100]".'
        )
    return percent if top == 100 else percent / 100


def _other_scale(study: Study) -> str:
    if isinstance(study.task, Rating):
        return 'Correct it, or state the scale, as in --set "task.scale=[-100, 100]".'
    if isinstance(study.task, Choice):
        return "Say what the codes mean, as in --codes response.1=yes,response.2=no."
    return "For counts or rates, write --set task.kind=rate, and for ratings, task.kind=rating."


def _check_unstated_scale(ratings: Any, study: Study, log: Log) -> None:
    """Ratings from 0 to 10, on a scale taken to end at 100, would pass for very slow learning."""
    if not len(ratings):
        return
    low, high = study.suited_task.limits
    least, most = ratings.min(), ratings.max()
    if max(most, -least) <= LEAST_FILLED * high:
        top = 1 if max(most, -least) <= 1 else 10 * math.ceil(max(most, -least) / 10)
        raise InputError(
            f"the ratings run only from {least:g} to {most:g}, and the study states no scale, so "
            f"it would be taken as {low:g} to {high:g}. State the ends of the one that subjects "
            f'saw, as in --set "task.scale=[{-top if least < 0 else 0}, {top}]".'
        )
    log.remark(
        f"The ratings run from {least:g} to {most:g}. The study states no task.scale, so it is "
        f"taken as {low:g} to {high:g}."
    )
