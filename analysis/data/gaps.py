"""Trials whose rows were deleted. They still taught the subject, so a fit must have them."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.log import Log
from cuelab.analysis.data.plan import Plan
from cuelab.analysis.data.text import counted
from cuelab.environments.orders import arrange
from cuelab.protocols.errors import InputError, listing


class Restorer:
    """Puts back missing trials, where the design leaves only one thing that each can have been.

    Parameters
    ----------
    plan : Plan
        The phase.
    slots : set of int
        The slots that the file records. Trial numbers count only these.
    """

    def __init__(self, plan: Plan, slots: set[int]) -> None:
        self.plan = plan
        arrangement = arrange(plan.phase, plan.order)
        types = arrangement.type + plan.first_type
        recorded = np.array([plan.slot[kind] in slots for kind in types.tolist()])
        # A stretch is a run of trials that are shuffled together, or one trial of a fixed order.
        stretches = np.arange(len(types)) if arrangement.shuffle is None else arrangement.shuffle
        self.stretch_at: list[int] = np.sort(stretches[recorded]).tolist()
        self.expected: dict[int, Counter[int]] = defaultdict(Counter)
        for stretch, kind in zip(
            stretches[recorded].tolist(), types[recorded].tolist(), strict=True
        ):
            self.expected[stretch][kind] += 1

    def missing_types(self, known: dict[int, int], length: int) -> dict[int, int] | None:
        """The type at each empty position up to `length`, or None if the design leaves a doubt.

        `known` has the type at each position that has a row. Positions count from 1.
        """
        seen: dict[int, Counter[int]] = defaultdict(Counter)
        for position, kind in known.items():
            seen[self.stretch_at[position - 1]][kind] += 1
        if any(not counts <= self.expected[stretch] for stretch, counts in seen.items()):
            return None

        lacking: dict[int, list[int]] = {}
        restored = {}
        for position in range(1, length + 1):
            if position in known:
                continue
            stretch = self.stretch_at[position - 1]
            if stretch not in lacking:
                lacking[stretch] = list(self.expected[stretch] - seen[stretch])
            kinds = lacking[stretch]
            if len(kinds) != 1 or self.plan.trials[kinds[0]].probability < 1:
                return None
            restored[position] = kinds[0]
        return restored


def restored_rows(trials: pd.DataFrame, lengths: "pd.Series[int]", plan: Plan, log: Log) -> Any:
    """Rows, with no response, for the trials that are missing.

    Parameters
    ----------
    trials : pandas.DataFrame
        A row for each trial of the phase, with its `position`.
    lengths : pandas.Series
        For each subject with gaps, how many trials it must have had.
    plan : Plan
        The phase.
    log : Log
        Takes what was restored.
    """
    restorer = Restorer(plan, set(trials["slot"]))
    rows = []
    for subject, own in trials[trials["subject"].isin(lengths.index)].groupby(
        "subject", sort=False
    ):
        known = dict(zip(own["position"].astype(int).tolist(), own["type"].tolist(), strict=True))
        length = int(lengths[str(subject)])
        restored = None
        if length <= len(restorer.stretch_at):
            restored = restorer.missing_types(known, length)
        if restored is None:
            raise _undecided(
                own, sorted(set(range(1, min(length, len(known) + 9) + 1)) - set(known)), plan
            )
        first = own.iloc[0].to_dict()
        for position, kind in restored.items():
            trial = plan.trials[kind]
            sizes = [
                trial.size_of(o) if trial.kind == "feedback" else np.nan for o in plan.outcomes
            ]
            rows.append(
                first
                | {"row": f"the gap at trial {position} of {subject}", "response": np.nan}
                | {"type": kind, "position": position, "sizes": tuple(sizes)}
            )
    log.remark(
        f"In {plan.phase.name}, {counted(len(rows), 'trial')} of "
        f"{counted(len(lengths), 'subject')} had no row. The design decides what they were, so "
        "they count as trials with no response."
    )
    return pd.DataFrame(rows)


def _undecided(own: pd.DataFrame, gaps: list[int], plan: Plan) -> InputError:
    subject = own["subject"].iloc[0]
    renamed = subject.startswith(f"{own['group'].iloc[0]} ")  # to part it from another group's
    test = "" if renamed else f' "subject!={subject}"'
    return InputError(
        f"{own['row'].iloc[0]}: there are gaps in 'trial': subject {subject} has no row for trial "
        f"{listing(gaps, 8)} of {plan.phase.name}. Those trials taught the subject too, and the "
        "design does not decide what they were. Put their rows back with an empty response, or "
        f"leave the subject out with --where{test}. If all subjects had one fixed "
        "order, state it, as in --set order=alternating."
    )
