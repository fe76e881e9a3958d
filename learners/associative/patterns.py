"""The distinct patterns of cues in training: Pearce's configural units, and EXIT's exemplars."""

import numpy as np

from cuelab.learners.layout import Layout
from cuelab.protocols.errors import InputError

MOST_PATTERNS = 2000


class Patterns:
    """The patterns on which a layout gives feedback, whatever their outcomes.

    Attributes
    ----------
    names : list of str
        Each pattern's cues.
    of_display : array
        `[display]`: the number of its pattern. It is 0 for a display that has none.
    intensity : array
        `[cue, pattern]`, with a last row of zeros for the layout's padding.
    """

    def __init__(self, layout: Layout, kind: str) -> None:
        numbers: dict[str, int] = {}
        examples: list[int] = []
        self.of_display = np.zeros(len(layout.members), int)
        for row, display in enumerate(layout.displays):
            if display.trial.kind == "feedback":
                name = _name(layout, row)
                if name not in numbers:
                    numbers[name] = len(examples)
                    examples.append(row)
                self.of_display[row] = numbers[name]
        if len(examples) > MOST_PATTERNS:
            raise InputError(
                f"{kind} remembers each pattern of cues that is trained, and has room for "
                f"{MOST_PATTERNS:,}. This design has {len(examples):,}. Use fewer, or use "
                "rescorla-wagner."
            )
        self.names = list(numbers)
        self.intensity = np.zeros((len(layout.cues) + 1, len(examples)))
        pattern = np.arange(len(examples))[:, None]
        self.intensity[layout.members[examples], pattern] = layout.intensity[examples]

    def __len__(self) -> int:
        return len(self.names)


def _name(layout: Layout, row: int) -> str:
    """Such as `A B*0.5`."""
    words = []
    for column, intensity in zip(layout.compounds[row], layout.intensity[row], strict=False):
        cue = layout.cues[column]
        words.append(cue if intensity == 1 else f"{cue}*{intensity}")
    return " ".join(words) or "no cue"


def most_patterns(layout: Layout) -> int:
    """No fewer than the patterns of `layout`, found without listing them."""
    return min(sum(layout.trained), MOST_PATTERNS)
