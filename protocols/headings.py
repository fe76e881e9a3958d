"""What the words in a design table suggest: a column of groups or sizes, a phase, or trials."""

import re

from cuelab.protocols.notation import TYPOGRAPHY

_WHO = r"(subjects|participants|animals|rats|mice|people)"

GROUP = re.compile(r"(groups?|conditions?)([ _]?names?)?", re.IGNORECASE)
SIZE = re.compile(
    rf"(n|((group|sample)[ _]?)?size|((n|no\.?|number|#)[ _]?(of[ _])?)?{_WHO})"
    r"([ _]?(per|/)[ _]?(group|condition))?( ?\([^()]*\))?",
    re.IGNORECASE,
)
ROW_NUMBERS = re.compile(r"|X|V1|\.\.\.1|Unnamed: 0|row[ ._]?names")  # as R and pandas head them
REMARKS = re.compile(r"notes?|remarks?|comments?|description", re.IGNORECASE)
FOOTNOTE = re.compile(r"notes?\b.*|[*†].*|.*=.*|.* .*\.", re.IGNORECASE | re.DOTALL)
TOTAL = re.compile(r"(total|sum)( n)?:?", re.IGNORECASE)
PHASE = re.compile(r"(phase|stage)s?([ _]?names?)?", re.IGNORECASE)
NUMBERED_PHASE = re.compile(r"(phase|stage)[ _.-]?(\d+|[IV]+)( ?[-–:.(].*)?", re.IGNORECASE)
USUAL_PHASE = re.compile(
    r"(pre|post|re)?-?(train|test|acquisition|conditioning|extinction|exposure|habituation"
    r"|elemental|compound|reversal|transfer|phase|stage|(p|days?|sessions?|weeks?|blocks?) ?\d).*",
    re.IGNORECASE,
)

_TRIALS = re.compile(r"[\w)'] ?([-+?] ?($|[/,@\d\[]|\w+[-+?])|[=>])|\(US\)|#[A-Z(]|^!?\d+[A-Z(]")
# In 'Days 1-4', 'Phase-2' and '(n = 16)', the signs are no outcomes.
_OTHER_SIGNS = re.compile(r"(?<=\d) ?- ?\d+(?![\w(+])|(?<=[a-z]{2}) ?- ?\d+\b|\(n ?= ?\d+\)")


def looks_like_trials(cell: str) -> bool:
    """Whether a cell was meant as trials, even if they have a mistake in them.

    Parameters
    ----------
    cell
        The cell's text.
    """
    text = " ".join(cell.translate(TYPOGRAPHY).split())
    return _TRIALS.search(_OTHER_SIGNS.sub("", text)) is not None
