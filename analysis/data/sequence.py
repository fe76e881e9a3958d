"""The order of one phase's rows, checked against the trials that the design gives it."""

from typing import Any

import numpy as np
import pandas as pd

from cuelab.analysis.data.gaps import restored_rows
from cuelab.analysis.data.log import Log
from cuelab.analysis.data.numbering import (
    WHEN,
    criterion_positions,
    numbered_by_cue,
    numbered_positions,
    with_blocks,
)
from cuelab.analysis.data.plan import Plan, in_sequence
from cuelab.analysis.data.text import counted
from cuelab.protocols.errors import InputError


class Sequencer:
    """Decides whether a phase's rows are tests, means, or trials in a known or an unknown order.

    Parameters
    ----------
    plan : Plan
        The phase.
    went_on : set of str
        The subjects who have rows in a later phase.
    in_order : bool
        Whether the file's rows are known to be in the order of the trials.
    log : Log
        Takes what is decided.
    """

    def __init__(self, plan: Plan, went_on: set[str], in_order: bool, log: Log) -> None:
        self.plan = plan
        self.name = plan.phase.name
        self.went_on = went_on
        self.in_order = in_order
        self.log = log

    def arrange(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` in order, with the `trial`, `session` and `averaged` that `Data.answers` has."""
        plan = self.plan
        rows = rows.assign(
            slot=rows["type"].map(plan.slot),
            session=in_sequence(rows, "session"),
            block=in_sequence(rows, "block"),
            averaged=False,
        )
        if not plan.training:
            self._remark_on_extra_tests(rows)
            return self._unordered(rows)
        means = self._as_means(rows)
        if means is not None:
            return means

        rows["event"] = _events(rows)
        trials = _one_row_each(rows)
        if not self._has_order(trials):
            self._check_counts(trials)
            return self._unordered(rows)
        return self._ordered(rows, trials)

    def _sessions(self, rows: pd.DataFrame) -> Any:
        """Each row's session, from the column of sessions or else of blocks. None if unsaid."""
        for role in ("session", "block"):
            numbers = self.plan.session_numbers(rows[role].to_numpy())
            if numbers is not None:
                return numbers
        return None

    def _unordered(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.sort_values([*WHEN, "slot"], kind="stable")
        sessions = self._sessions(rows)
        rows = rows.assign(trial=np.nan, session=np.nan if sessions is None else sessions)
        if sessions is not None and self.plan.training:
            nth = rows.groupby(["subject", "slot", "outcome", "session"], sort=False).cumcount() + 1
            over = rows[nth * self.plan.sessions > rows["slot"].map(self.plan.counts)]
            if len(over):
                raise InputError(
                    f"{over['row'].iloc[0]}: this session has more trials of these cues than the "
                    "design gives it. Correct one of them, or leave the file's sessions unused "
                    "with --columns session=,block="
                )
        return rows

    def _remark_on_extra_tests(self, rows: pd.DataFrame) -> None:
        answers = rows.groupby(["subject", "slot", "outcome"], sort=False).cumcount() + 1
        extra = rows[answers > rows["slot"].map(self.plan.counts)]
        if len(extra):
            first = extra.iloc[0]
            self.log.remark(
                f"{counted(extra['subject'].nunique(), 'subject')} gave more answers in "
                f"{self.name} than the design has probes, first at {first['row']}. All are used."
            )

    def _as_means(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """The rows as means, if there is one for each session, or one for a whole test."""
        if rows["trial"].notna().any():
            return None
        sessions = self._sessions(rows)
        if sessions is None and not self.plan.is_measure:
            return None
        means = rows.assign(session=np.nan if sessions is None else sessions)
        if means.duplicated(["subject", "slot", "outcome", "session"]).any():
            return None
        if sessions is None and max(rows["session"].nunique(), rows["block"].nunique()) > 1:
            return None
        parts = 1 if sessions is None else self.plan.sessions
        means["averaged"] = means["slot"].map(self.plan.counts) > parts
        if means["averaged"].any():
            over = "the phase's" if sessions is None else "one session's"
            self.log.remark(f"In {self.name}, each response is a mean over {over} trials.")
        return means.sort_values("session", kind="stable")

    def _has_order(self, trials: pd.DataFrame) -> bool:
        """Whether the file says in which order the phase's training trials came."""
        numbered = trials["trial"].notna()
        training = trials["slot"].isin(self.plan.training)
        if (numbered & training).any() and not numbered[training].all():
            raise InputError(
                f"{trials['row'][training & ~numbered].iloc[0]}: the trial's number is missing. "
                "Fill it in, or leave the file's order unused with --columns trial="
            )
        if not self.plan.training <= set(trials["slot"]):
            return False
        if not numbered.all():
            return self.in_order and not numbered.any()
        if not trials.duplicated(["subject", *WHEN]).any():
            return True
        return not numbered_by_cue(trials)

    def _check_counts(self, trials: pd.DataFrame) -> None:
        """With no order, a row's place among its like is all that says which trial it is."""
        if self.plan.phase.until is None:
            alike = trials.groupby(["subject", "slot"], sort=False)["row"].transform("size")
            wrong = alike != trials["slot"].map(self.plan.counts)
            if wrong.any():
                first = trials[wrong].iloc[0]
                slot = int(first["slot"])
                what = f"{self.plan.label(slot)} in {self.name}"
                raise self._miscount(first, int(alike[wrong].iloc[0]), self.plan.counts[slot], what)
        if self.plan.training & set(trials["slot"]):
            self.log.remark(
                f"In {self.name}, the file does not give the order of all the trials, so the "
                "design's is used. Each cue's rows are taken as its first trial, its second, and "
                "so on."
            )

    def _miscount(self, first: "pd.Series[Any]", rows: int, trials: int, what: str) -> InputError:
        if rows > trials:
            mend = (
                "Correct the design, give each subject a name of its own, or leave out the rows "
                "that are no trials with --where."
            )
        else:
            mend = (
                "If the rows are means by session or block, give the design as many sessions, as "
                f'in "{self.name}: 6A+ [4 sessions]", and name their column with --columns '
                "session=NAME,trial= . If rows were deleted, put them back with an empty "
                "response. Otherwise correct the design."
            )
        return InputError(
            f"{first['row']}: subject {first['subject']} has {counted(rows, 'row')} for the "
            f"{counted(trials, 'trial')} of {what}. {mend}"
        )

    def _ordered(self, rows: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
        trials = with_blocks(trials).sort_values(WHEN, kind="stable")
        rank = trials.groupby("subject", sort=False).cumcount() + 1
        length = sum(self.plan.counts[slot] for slot in set(trials["slot"]))
        trials["position"], lengths = self._positions(trials, rank, length)

        by_event = trials.set_index("event")
        rows = rows.assign(position=rows["event"].map(by_event["position"]))
        rows["type"] = rows["event"].map(by_event["type"])
        if len(lengths):
            rows = pd.concat([rows, restored_rows(trials, lengths, self.plan, self.log)])
        elif self.plan.phase.until is None:
            self._remark_on_other_counts(trials)
        rows = rows.sort_values("position", kind="stable", ignore_index=True)
        return rows.assign(
            trial=rows["position"].astype(float), session=self._session_at(rows, length)
        )

    def _positions(
        self, trials: pd.DataFrame, rank: "pd.Series[int]", length: int
    ) -> tuple["pd.Series[Any]", "pd.Series[int]"]:
        """Each trial's place in the phase, and the true lengths of the subjects who have gaps."""
        subject = trials["subject"]
        count = rank.groupby(subject, sort=False).transform("max")
        if (count > length).any():
            over = count > length
            raise self._miscount(trials[over].iloc[0], int(count[over].iloc[0]), length, self.name)

        went_on = subject.isin(self.went_on)
        if self.plan.phase.until is not None:
            position = criterion_positions(trials, rank, length // self.plan.phase.rounds)
            needed = position.groupby(subject, sort=False).transform("max")
        else:
            short = count < length
            located = numbered_positions(trials, length, self.plan.trials_before)
            if located is None:
                left_early = ~went_on & bool((went_on & ~short).any())
                if (short & ~left_early).any():
                    first = trials[short & ~left_early].index[0]
                    raise self._miscount(trials.loc[first], int(count[first]), length, self.name)
                located = rank
            position = located.where(short, rank)
            needed = position.groupby(subject, sort=False).transform("max").mask(went_on, length)
            stopped = subject[needed < length].nunique()
            if stopped:
                self.log.remark(f"{counted(stopped, 'subject')} stopped early in {self.name}.")
        gaps = needed > count
        return position, needed[gaps].groupby(subject[gaps], sort=False).first().astype(int)

    def _remark_on_other_counts(self, trials: pd.DataFrame) -> None:
        so_far = trials.groupby(["subject", "slot"], sort=False).cumcount() + 1
        over = trials[so_far > trials["slot"].map(self.plan.counts)]
        if len(over):
            self.log.remark(
                f"In {self.name}, {counted(over['subject'].nunique(), 'subject')} had more trials "
                f"of some cue than the design gives, first at {over['row'].iloc[0]}. The file's "
                "trials are used."
            )

    def _session_at(self, rows: pd.DataFrame, length: int) -> Any:
        """Shuffled repeats have no order, so there a type's first trials are the first session."""
        phase = self.plan.phase
        if phase.rounds > 1:
            return (rows["position"] - 1) // (length // phase.rounds) + 1.0
        nth = rows.groupby(["subject", "type"], sort=False)["position"].rank(method="dense")
        counts = rows["type"].map({kind: trial.count for kind, trial in self.plan.trials.items()})
        return np.minimum((nth - 1) // counts + 1, phase.repeat)


def _events(rows: pd.DataFrame) -> Any:
    """A number for each trial. A trial has a row for every outcome that was asked about."""
    keys = ["subject", *WHEN, "slot"]
    nth = rows.groupby([*keys, "outcome"], sort=False, dropna=False).cumcount()
    return rows.assign(nth=nth).groupby([*keys, "nth"], sort=False, dropna=False).ngroup()


def _one_row_each(rows: pd.DataFrame) -> pd.DataFrame:
    """The row of each trial that says most about its type: the one whose outcome came."""
    unknown = rows["sizes"].map({sizes: np.isnan(sizes).sum() for sizes in set(rows["sizes"])}.get)
    best_first = rows.iloc[np.argsort(unknown.to_numpy(), kind="stable")]
    return best_first.drop_duplicates("event").sort_values("event")
