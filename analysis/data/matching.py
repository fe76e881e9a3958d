"""Records of text as records of numbers: each one's subject, type of trial and response."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data import responses
from cuelab.analysis.data.cues import CueReader
from cuelab.analysis.data.log import Log, some
from cuelab.analysis.data.phases import infer_phases
from cuelab.analysis.data.text import (
    NO,
    YES,
    comparable,
    counted,
    each,
    each_row,
    is_missing,
    is_number,
    number,
    read_column,
)
from cuelab.analysis.data.trial_types import TypeFinder
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, find, listing

EVERY_OUTCOME = -1  # the outcome of a record whose response names one


def match_records(
    records: pd.DataFrame, study: Study, cues: CueReader, log: Log, *, is_export: bool
) -> pd.DataFrame:
    """Match records to a study's design.

    Parameters
    ----------
    records : pandas.DataFrame
        As `Layout.records` gives them.
    study : Study
        The design and the task.
    cues : CueReader
        Reads the records' cues.
    log : Log
        Takes what is left out and what is decided.
    is_export : bool
        Whether a program wrote a row for every screen, so that many rows are no trial.

    Returns
    -------
    pandas.DataFrame
        With `row`, `subject`, `group`, `type`, `outcome`, `response`, `sizes`, `n` and `se`, and
        the file's own `session`, `block` and `trial`. Where `outcome` is `EVERY_OUTCOME`, the
        response is the index of the one chosen.
    """
    finder = TypeFinder(study, cues)
    records = records.assign(
        blank=each(records["response"], partial(responses.is_blank, study=study), bool)
    )
    no_cue = each(records["cues"], lambda text: is_missing(text) and not cues.read(text).cues, bool)
    records = log.without(records, no_cue & (records["blank"] | is_export), "no cue")
    within = bool((records["condition"] != "").any())
    records = _with_groups(records, study)
    records = _with_subjects(records, log, within=within)
    records = _without_fillers(records, finder, log)
    if records["blank"].all():
        raise InputError("there are no responses under the header.")
    silent = records.groupby("subject", sort=False)["blank"].transform("all")
    records = log.without(records, silent, "their subject gave no response")

    named = responses.names_outcomes(records, study)
    records = _with_values(records, study, named=named)
    for group, own in records[records["phase"] == ""].groupby("group", sort=False):
        records.loc[own.index, "phase"] = infer_phases(own, study.protocols[str(group)], cues, log)

    records["outcome"] = EVERY_OUTCOME if named else _outcomes(records, study)
    columns = ["group", "phase", "cues", "value", "outcome"]
    matches, codes = each_row(records, columns, finder.match)
    records["type"] = np.array([match.type for match in matches])[codes]
    records["sizes"] = pd.Series([match.sizes for match in matches]).to_numpy()[codes]
    if named:
        records["response"] = responses.read_choices(records, study)
    else:
        records["response"] = responses.read_numbers(records, study, log)
    records["trial"] = read_column(records, "trial", _trial_number)
    if records["blank"].any():
        places = records["row"][records["blank"]]
        log.remark(f"Missing responses: {len(places):,} ({some(places)}).")
    return _with_sample_sizes(records)


def _trial_number(text: str) -> float:
    found = number("trial", text)
    if abs(found) > 1e15:
        raise InputError(f"the trial {text[:40]} is too large a number. Correct it.")
    return found


def _with_groups(records: pd.DataFrame, study: Study) -> pd.DataFrame:
    def group(own: str, condition: str, blank: bool) -> str:
        text = condition or own
        if not text and len(study.groups) == 1:
            return next(iter(study.groups))
        if not text and not blank:
            raise InputError(
                f"the study has several groups ({listing(study.groups)}), and this row names "
                "none. Name their column with --columns group=NAME, or condition=NAME if each "
                "subject was in several. A wide table's headings may name them too."
            )
        try:
            return find("group", text, study.groups)
        except InputError as error:
            if blank:
                return ""
            raise InputError(
                f'{error} Say which it is, as in --codes "{"condition" if condition else "group"}.'
                f'{text[:40]}={next(iter(study.groups))}", leave its rows out with --where, or '
                "ignore the column with --columns group="
            ) from None

    groups, codes = each_row(records, ["group", "condition", "blank"], group)
    return records.assign(group=np.array(groups, object)[codes])


def _with_subjects(records: pd.DataFrame, log: Log, *, within: bool) -> pd.DataFrame:
    """Each person gets one name. A subject 1 in each of two groups is two people."""
    if (records["n"] != "").any():
        return records.assign(subject=records["group"])
    unnamed = each(records["subject"], is_missing, bool)
    records = log.without(records, unnamed & records["blank"], "no subject and no answer")
    lacking = records[each(records["subject"], is_missing, bool) | (records["cues"] == "")]
    if len(lacking):
        raise InputError(
            f"{lacking['row'].iloc[0]}: the subject or the cue is missing. Fill it in, remove the "
            'row, or leave out all such rows, as in --where "subject!=".'
        )
    records = records.assign(subject=each(records["subject"], _without_decimals))
    _check_spellings(records)
    groups = records[~records["blank"]].groupby("subject", sort=False)["group"].nunique()
    shared = int((groups > 1).sum())
    if shared and within:
        log.remark(
            f"The conditions are within subjects: {counted(shared, 'subject')} had several. If one "
            "name is a different subject in each, write --columns group=NAME for their column."
        )
    elif shared:
        log.remark(
            "A name that stands in several groups is taken as several subjects. If the groups are "
            "conditions within subjects, write --columns condition=NAME for their column."
        )
        return records.assign(subject=records["group"] + " " + records["subject"])
    return records


def _without_decimals(name: str) -> str:
    """Some programs write subject 7 as 7.0."""
    return name[:-2] if re.fullmatch(r"[0-9]+\.0", name) else name


def _check_spellings(records: pd.DataFrame) -> None:
    """`s1` and `S1`, or `7` and `07`, may be one subject or two."""
    spellings: dict[tuple[str, str], str] = {}
    firsts = records.drop_duplicates(["group", "subject"])
    for where, group, name in firsts[["row", "group", "subject"]].to_numpy().tolist():
        other = spellings.setdefault((group, comparable(name)), name)
        if other != name:
            raise InputError(
                f"{where}: there are subjects {other} and {name}. If they are one, write --codes "
                f'"subject.{name}={other}". If they are two, rename one.'
            )


def _without_fillers(records: pd.DataFrame, finder: TypeFinder, log: Log) -> pd.DataFrame:
    """Drop what has no response and is no trial: an instruction, or another group's cue."""
    blank = records[records["blank"]]
    exists, codes = each_row(blank, ["group", "phase", "cues"], finder.exists)
    fillers = blank.index[~np.array(exists, bool)[codes]]
    # In a wide table, the rest of the row may well be used.
    kept = records.drop(fillers)
    places = records["row"][fillers]
    log.leave_out("no response, and no trial of the design", places[~places.isin(kept["row"])])
    absent = kept.groupby(["subject", "group"], sort=False)["blank"].transform("all")
    present = ~kept.groupby("subject", sort=False)["blank"].transform("all")
    return kept[~(absent & present)]  # the conditions that a subject was not in


def _with_values(records: pd.DataFrame, study: Study, *, named: bool) -> pd.DataFrame:
    """A column 'outcome' says what came, unless it is needed to say what was asked about."""
    if len(study.outcomes) > 1 and not named:
        return records.copy()

    def says_what_came(text: str) -> bool:
        return is_missing(text) or is_number(text) or text.casefold() in {*YES, *NO, "+"}

    if (records["value"] == "").all():
        texts = records["outcome"].unique()
        if named or all(map(says_what_came, texts)):
            return records.assign(value=records["outcome"], outcome="")
    return records.assign(outcome="")


def _outcomes(records: pd.DataFrame, study: Study) -> Any:
    def outcome(text: str) -> int:
        if len(study.outcomes) == 1:
            return 0
        if not text:
            raise InputError(
                f"say which outcome ({listing(study.outcomes)}) the response is about, in a "
                "column 'outcome'. If it names the one chosen, write --set task.kind=choice."
            )
        return study.outcomes.index(find("outcome", text.strip("()"), study.outcomes))

    return read_column(records, "outcome", outcome).astype(int)


def _with_sample_sizes(records: pd.DataFrame) -> pd.DataFrame:
    """`n` and `se` as numbers, which only a table of group means has."""
    if (records["n"] == "").all():
        return records.assign(n=1, se=np.nan)

    def size(text: str) -> float:
        count = number("n", text)
        if not (1 <= count < 1e9 and count.is_integer()):
            raise InputError(f"n is '{text[:40]}'. Give the number of subjects behind each mean.")
        return count

    def spread(text: str) -> float:
        value = number("se or sd", text.removesuffix("%"))
        if value < 0 or text.endswith("%"):
            raise InputError(f"an SE or SD must be a plain number from 0 up, not {text[:40]}.")
        return value

    n = read_column(records, "n", size)
    se = read_column(records, "se", spread)
    sd = read_column(records, "sd", spread)
    return records.assign(n=n.astype(int), se=np.where(np.isnan(se), sd / np.sqrt(n), se))
