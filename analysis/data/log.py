"""A record of what the reader left out and what it decided, for the user to check."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.data.text import counted
from cuelab.protocols.errors import listing


@attrs.define
class Log:
    """What happened to a file on its way to becoming answers.

    Attributes
    ----------
    left_out
        For each reason, the places of the rows that it removed.
    remarks
        Whatever else was decided, in sentences.
    """

    left_out: dict[str, list[str]] = attrs.Factory(dict)
    remarks: list[str] = attrs.Factory(list)

    def leave_out(self, reason: str, places: Iterable[str]) -> None:
        """Record that the rows at `places` are not used, and the `reason`."""
        listed = list(dict.fromkeys(places))
        if listed:
            self.left_out.setdefault(reason, []).extend(listed)

    def without(self, rows: pd.DataFrame, unwanted: Any, reason: str) -> pd.DataFrame:
        """`rows` less those that the mask `unwanted` marks, recorded with the `reason`."""
        if not unwanted.any():
            return rows
        self.leave_out(reason, rows["row"][unwanted].tolist())
        return rows.loc[~np.asarray(unwanted)]

    def remark(self, sentence: str) -> None:
        """Record a `sentence`, once."""
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def sentences(self) -> list[str]:
        """The whole record."""
        lines = []
        for reason, places in self.left_out.items():
            lines.append(f"Left out {counted(len(places), 'row')}: {reason} ({some(places)}).")
        return lines + self.remarks


def some(places: Iterable[str]) -> str:
    """The first few of these places, as in `rows 2, 5, 8`."""
    distinct = list(dict.fromkeys(places))
    if len(distinct) > 1 and distinct[0].startswith("row "):
        return "rows " + listing((place.removeprefix("row ") for place in distinct[:9]), 8)
    return "; ".join(distinct[:3]) + ("; …" if len(distinct) > 3 else "")
