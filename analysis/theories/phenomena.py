"""The scoreboard: which learners show which published effects, on their presets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import pandas as pd

from cuelab.analysis.output.document import Document
from cuelab.analysis.output.findings import Findings
from cuelab.analysis.output.summary import provenance, title
from cuelab.analysis.planning.pool import pool_size
from cuelab.analysis.result import simulate
from cuelab.analysis.statistics.cells import all_cell_means
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.significance import Test
from cuelab.analysis.theories.compare import under_each
from cuelab.environments.cohort import Progress
from cuelab.environments.files import load
from cuelab.environments.study import Study
from cuelab.environments.tasks import Suppression
from cuelab.learners.streams import Seed, seed_of
from cuelab.protocols import library
from cuelab.protocols.errors import find, place

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BOARD: tuple[str, ...] = (
    "bayesian",
    "noisy-max",
    "wide-prior",
    "rescorla-wagner",
    "rescorla-wagner+configural",
    "pearce-kaye-hall",
    "mackintosh",
    "van-hamme-wasserman",
    "null",
)
SUBJECTS = 400  # the most in a group
WORK = 2e8  # nanoseconds for one verdict: a dearer learner gets fewer subjects
CONFIDENCE = 0.999  # the board makes some 300 tests
SMALLEST = 0.01  # of an outcome: less than this is no effect that a laboratory would see
WIDE = 0.1  # an interval that holds both 0 and this much leaves the question open
MARKS = {"shown": "yes", "unclear": "?", "absent": "no", "reversed": "reverse"}
RULE = (
    "An effect is shown if each of its contrasts has the published sign in the "
    f"predictions, by over {SMALLEST} of an outcome and beyond its {CONFIDENCE:.1%} Monte Carlo "
    f"interval. It is unclear (?) if that interval holds both 0 and {WIDE}."
)


def verdict_on(test: Test) -> str:
    """Whether a contrast is shown, reversed, unclear or absent."""
    # Subjects who are all alike have no interval, and need none.
    could_be_zero = test.low < 0 < test.high
    if abs(test.estimate) > SMALLEST and not could_be_zero:
        return "shown" if test.estimate > 0 else "reversed"
    return "unclear" if test.high > WIDE else "absent"


def _judge(study: Study, seed: int) -> list[dict[str, Any]]:
    """Predictions are judged, since a curved or clipped response can turn noise into an effect."""
    result = simulate(study, rng=seed, subjects=pool_size(study, WORK, SUBJECTS))
    cells = all_cell_means(result.groups, "prediction")
    sign = -1 if isinstance(study.task, Suppression) else 1  # more conditioning, lower ratio
    rows = []
    for text in study.contrasts:
        contrast = Contrast.parse(text, study)
        test = contrast.test([sign * scores for scores in contrast.scores(cells)], CONFIDENCE)
        numbers = {"estimate": test.estimate, "low": test.low, "high": test.high}
        rows.append({"contrast": text, **numbers, "verdict": verdict_on(test)})
    return rows


@attrs.frozen(slots=False, eq=False, repr=False)
class Scoreboard(Findings):
    """`table` has a row for each phenomenon, learner and contrast."""

    stem: ClassVar[str] = "phenomena"

    @property
    def board(self) -> pd.DataFrame:
        """Phenomena by learners. The worst verdict on a phenomenon's contrasts stands."""
        worst = self.table.groupby(["phenomenon", "learner"], sort=False)["verdict"].agg(
            lambda verdicts: max(verdicts, key=list(MARKS).index)
        )
        return worst.unstack(sort=False)

    def summary(self) -> Document:
        board = self.board
        rows = [[str(name), *(MARKS[verdict] for verdict in row)] for name, row in board.iterrows()]
        total = [f"shown, of {len(board)}", *map(str, (board == "shown").sum())]
        header = [
            "phenomenon",
            *(name.replace("-", "-\n").replace("+", "\n+") for name in board.columns),
        ]
        return Document(
            *title("Learners by phenomena"), [header, *rows, total], "", RULE, provenance(self.seed)
        )

    def plot(self) -> "Figure":
        from cuelab.analysis.plots.theories import scoreboard

        return scoreboard(self.board)


def phenomena(
    names: Sequence[str] = (),
    learners: Sequence[str] = BOARD,
    *,
    rng: Seed = None,
    progress: Progress | None = None,
) -> Scoreboard:
    """Find which learners show the library's published effects, on their presets.

    Parameters
    ----------
    names
        The library entries to judge. By default, all that have a published direction.
    learners
        Names such as ``"rescorla-wagner+configural"``.
    rng
        A seed or a NumPy generator.
    progress
        A function that is told how much is done, and out of how much.

    Returns
    -------
    Scoreboard
        A verdict for each phenomenon, learner and contrast.
    """
    seed = seed_of(rng)
    entries = {name: study for name in library.names() if (study := load(name)).contrasts}
    chosen = list(dict.fromkeys(find("phenomenon", name, entries) for name in names or entries))
    rows = []
    for done, name in enumerate(chosen, 1):
        # Designs, and not their sources' fitted settings, are what the learners are judged on.
        design = attrs.evolve(entries[name], learner=None)
        with place(name):
            for learner, study in under_each(design, learners).items():
                rows += [
                    {"phenomenon": name, "learner": learner} | row for row in _judge(study, seed)
                ]
        if progress:
            progress(done, len(chosen))
    return Scoreboard(pd.DataFrame(rows), seed)
