"""The phase of each record, in a file that does not say."""

from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.cues import CueReader
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.text import as_number, each
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError


def infer_phases(records: pd.DataFrame, protocol: Protocol, cues: CueReader, log: Log) -> Any:
    """An array of the records' phases, in which an empty one leaves a record to be a test.

    Records are tests unless they are more than the design's tests. Then they must follow the
    design from its first trial, because training trials taken for tests would spoil a fit.

    Parameters
    ----------
    records : pandas.DataFrame
        One group's records that name no phase.
    protocol : Protocol
        That group's phases.
    cues : CueReader
        Reads the records' cues.
    log : Log
        Takes what was decided.
    """
    shown = each(records["cues"], lambda text: cues.read(text).cues)
    doubt = _more_than_tests(records.assign(shown=shown), protocol)
    if doubt is None:
        return records["phase"].to_numpy()

    phases = _by_position(records, shown, protocol)
    if phases is not None:
        log.remark("The file names no phases, so they follow from the order of its rows.")
        return phases
    if (records["value"] != "").any() or any(cues.read(t).signed for t in set(records["cues"])):
        return records["phase"].to_numpy()  # an outcome marks each training trial
    if doubt:
        raise InputError(doubt)
    return records["phase"].to_numpy()


def _more_than_tests(records: pd.DataFrame, protocol: Protocol) -> str | None:
    """None if the records can all be tests. Otherwise, a message if that needs one of its own."""
    rows = records.groupby(["shown", "subject", "outcome"], sort=False).size()
    most = rows.groupby(level="shown", sort=False).max().to_dict()
    several_sessions = records["session"].nunique() > 1
    tests: dict[frozenset[str], int] = {}
    for phase, trial in protocol.trials:
        if trial.is_probe or phase is protocol.measure:
            key = phase.pattern(trial)
            tests[key] = tests.get(key, 0) + trial.count * phase.repeat * phase.rounds

    doubt = None
    for phase, trial in protocol.trials:
        key = phase.pattern(trial)
        count = most.get(key, 0)
        if trial.is_probe or count <= tests.get(key, 0):
            continue
        if key not in tests:
            doubt = ""
        elif several_sessions or count >= trial.count * phase.repeat * phase.rounds:
            return (
                f"a subject has {count} rows of {phase.label(trial)}, and the design tests it "
                f"{tests[key]} time{'s' * (tests[key] > 1)}, so they may be training trials. Name "
                "the column of phases (--columns phase=NAME) or the one phase that the file "
                f'holds (--columns "phase={phase.name}"). If they are tests, type that many in '
                f"the design: {count}{phase.label(trial)}?."
            )
    return doubt


def _by_position(records: pd.DataFrame, shown: Any, protocol: Protocol) -> Any:
    """Each record's phase by its place among its subject's, or None if that misfits the design."""
    if any(phase.until for phase in protocol.phases):
        return None
    ends = np.cumsum([len(phase) for phase in protocol.phases])
    numbered = records.assign(number=each(records["trial"], as_number, float))
    position = numbered.groupby(["subject", "outcome"], sort=False).cumcount().to_numpy()
    once = not numbered.duplicated(["subject", "outcome", "number"]).any()
    if once and numbered["number"].notna().all():
        from_first = (numbered["number"] - numbered["number"].min()).to_numpy()
        if from_first.max() + 1 in ends:
            position = from_first
    if position.max() + 1 not in ends:
        return None

    index = np.searchsorted(ends, position, side="right")
    for number, phase in enumerate(protocol.phases):
        if not set(shown[index == number]) <= set(map(phase.pattern, phase.trials)):
            return None
    return np.array([phase.name for phase in protocol.phases], object)[index]
