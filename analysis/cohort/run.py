"""A finished run, and the tables that can be read from it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from cuelab import __version__
from cuelab.analysis.cohort import tables
from cuelab.analysis.cohort.wide import wide_table
from cuelab.analysis.statistics import diagnostics
from cuelab.analysis.statistics.cells import Cell, Cells, Totals, present, standard_error
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.factorial import Chosen, Factorial
from cuelab.environments.batch import AT_END_OF_PHASE, Batch, Detail
from cuelab.environments.cohort import Group, run_cohort, run_in_pieces
from cuelab.environments.limits import table_rows
from cuelab.environments.study import Study
from cuelab.environments.subject import Subject
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, whole_number

TABLES: tuple[str, ...] = ("responses", "trials", "weights", "models")
SMALL = 2_000_000  # values, of a closer look that nobody asked for
PIECE = 500_000  # rows of a large table that are made at once


@attrs.frozen(slots=False, eq=False, repr=False)
class Run:
    """A cohort's tidy tables. Each is built when it is first read."""

    study: Study
    seed: int
    groups: list[Group]
    threads: int | None = None
    version: str = __version__

    @property
    def batches(self) -> list[Batch]:
        """Each group's subjects."""
        return [group.batch for group in self.groups]

    @cached_property
    def _reruns(self) -> dict[Detail, list[Group]]:
        return {}

    def watched(self, detail: Detail) -> list[Group]:
        """The same subjects again, with a closer look at some `detail`. Their draws are keyed."""
        if detail not in self._reruns:
            self._reruns[detail] = run_cohort(self.batches, detail, threads=self.threads)
        return self._reruns[detail]

    def rows(self, detail: Detail) -> int:
        """How many rows the table of a `detail` has, at most."""
        return sum(table_rows(batch, detail) * len(batch) for batch in self.batches)

    def is_small(self, detail: Detail) -> bool:
        """Whether a closer look at some `detail` is cheap enough to take unasked."""
        return self.rows(detail) <= SMALL

    def pieces(self, detail: Detail) -> Iterator[pd.DataFrame]:
        """The table of a `detail`, some rows at a time, so that a large one is never held whole."""
        if self.is_small(detail):
            yield tables.of_training(self.watched(detail), detail)
            return
        for group in run_in_pieces(self.batches, detail, PIECE, threads=self.threads):
            yield tables.of_training([group], detail)

    # Tables.

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Each test: group, subject, phase, trial, cues, outcome, prediction, response."""
        return tables.measures(self.groups)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The same for each training trial, before feedback, with the `value` that then came."""
        return tables.of_training(self.watched("trials"), "trials")

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The mean and SD of each cue's weight under each rule, after each training trial."""
        return tables.of_training(self.watched("weights"), "weights")

    @property
    def variables(self) -> list[str]:
        """The names of the variables in the learner's state, for `state`."""
        return list(self.batches[0].first_state)

    def state(self, variable: str) -> pd.DataFrame:
        """One variable of the learner's state after each training trial, with a column per axis.

        Parameters
        ----------
        variable : str
            One of `variables`, such as "weight" or "probability".
        """
        name = find("variable", variable, self.variables)
        return tables.state(self.watched(name), name)

    @property
    def own_variables(self) -> list[str]:
        """Those of `variables` that the tables of weights, models and attention do not hold."""
        elsewhere = ("weight", "sd", "alpha", *AT_END_OF_PHASE)
        return [name for name in self.variables if name not in elsewhere]

    @property
    def has_attention(self) -> bool:
        """Whether the learner's alphas change."""
        return "alpha" in self.variables

    @cached_property
    def attention(self) -> pd.DataFrame:
        """Each cue's alpha after each training trial, for the learners in which it changes."""
        if not self.has_attention:
            raise InputError(
                "this learner's attention never changes. Try mackintosh or pearce-kaye-hall."
            )
        return tables.of_training(self.watched("alpha"), "alpha")

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each rule's log evidence, probability and weight at the end of each phase."""
        return tables.models(self.groups)

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """What each subject drew and was shown, and its least effective sample size."""
        return tables.subjects(self.groups)

    @cached_property
    def criteria(self) -> pd.DataFrame:
        """Each subject's blocks and trials in each phase with a criterion, and if it got there."""
        return tables.criteria(self.groups)

    # Means and tests.

    @cached_property
    def design(self) -> dict[str, Cells]:
        """Each group's cells."""
        return {group.name: Cells(group.schedule, group.name) for group in self.groups}

    @cached_property
    def _totals(self) -> dict[tuple[str, bool, str, bool], Totals]:
        return {}

    def totals(self, cell: Cell, of: str = "response", *, by_trial: bool = False) -> Totals:
        """The totals that hold a `cell`. For one of training, the subjects are run again."""
        key = (cell.group, cell.training, of, by_trial)
        if key not in self._totals:
            groups = self.watched("trials") if cell.training else self.groups
            group = groups[self.group_number(cell.group)]
            self._totals[key] = Totals.of(group, of, by_trial=by_trial)
        return self._totals[key]

    def means_in(self, cells: Iterable[Cell], of: str = "response") -> dict[Cell, Array]:
        """Each subject's mean "response" or "prediction" in some `cells`, or NaN if it has none."""
        return {cell: self.totals(cell, of).mean(cell) for cell in cells}

    def scores(self, contrast: Contrast, of: str = "response") -> list[Array]:
        """Each group's scores on a `contrast`, from the "response" or the "prediction"."""
        return contrast.scores(self.means_in(contrast.cells, of))

    @cached_property
    def cells(self) -> dict[Cell, Array]:
        """Each subject's mean response to each test in each phase, over all of its sessions."""
        return self.means_in(cell for cells in self.design.values() for cell in cells.tests)

    def by_session(self, *, training: bool = False) -> list[Cell]:
        """The tests' cells, session by session. With `training`, every other cell too."""
        found = []
        for cells in self.design.values():
            order = list(cells.phases)
            own = []
            for cell in cells.all if training else cells.tests:
                own += cells.by_session(cell)
            found += sorted(own, key=lambda cell: (order.index(cell.phase), cell.session or 0))
        return found

    def _means(self, cells: list[Cell]) -> pd.DataFrame:
        predictions = self.means_in(cells, "prediction")
        rows = []
        for cell, responses in self.means_in(cells).items():
            values = present(responses)
            if len(values):
                kind = "training" if cell.training else "test"
                where = (cell.group, cell.phase, cell.session or 1, kind, cell.label, cell.outcome)
                numbers = (values.mean(), standard_error(values), present(predictions[cell]).mean())
                rows.append((*where, len(values), *numbers))
        columns = ["group", "phase", "session", "kind", "cues", "outcome"]
        return pd.DataFrame(rows, columns=[*columns, "n", "mean", "se", "prediction"])

    @cached_property
    def means(self) -> pd.DataFrame:
        """Group means of the tests, with standard errors, by `session` if tests have sessions."""
        cells = self.by_session()
        table = self._means(cells).drop(columns="kind")
        if any(cell.session for cell in cells):
            return table
        return table.drop(columns="session")

    @cached_property
    def session_means(self) -> pd.DataFrame:
        """The same in every phase and session. `kind` tells training trials from tests."""
        return self._means(self.by_session(training=True))

    @cached_property
    def wide(self) -> pd.DataFrame:
        """A row for each subject and a column for each condition, as JASP and SPSS want them."""
        cells = []
        for cell in self.by_session(training=True):
            if cell.session or not cell.training:
                cells.append(cell)
        return wide_table(self.study, self.subjects, self.criteria, self.means_in(cells))

    def contrast(self, *texts: str) -> pd.DataFrame:
        """Estimates, intervals, effect sizes, tests and default Bayes factors.

        Parameters
        ----------
        *texts : str
            Contrasts, such as "K - X by group" or "A[acquisition, session 2] - 50".
        """
        rows = []
        for text in texts:
            for contrast in Contrast.parse(text, self.study).with_each_group():
                rows.append(contrast.row(self.means_in(contrast.cells)))
        return pd.DataFrame(rows)

    def anova(self, phase: str | None = None, cues: Chosen = None) -> pd.DataFrame:
        """A mixed analysis of variance, with type III sums of squares.

        The study's `factors`, or else its groups, are between subjects. Cues are within
        subjects, and so are sessions and outcomes where there are several.

        Parameters
        ----------
        phase : str, optional
            The phase to analyse. By default it is the tests: all of them, as a factor `phase`,
            if they have the same cues, and otherwise the last.
        cues : list or dict, optional
            The levels of `cues`, such as ``["X", "mean(K, L)"]``. By default, all that the groups
            share.

        Returns
        -------
        DataFrame
            Each effect's F, df1, df2 and p, with Greenhouse and Geisser's correction, and its
            partial_eta_squared, epsilon and p_uncorrected.

        Examples
        --------
        >>> import cuelab
        >>> study = cuelab.load("beckers2005-exp2", {"task.noise_sd": 20})
        >>> cuelab.simulate(study, rng=1).anova(cues=["X", "mean(K, L)"])["effect"].tolist()
        ['group', 'cues', 'group:cues']
        """
        factorial = Factorial.of(self.study, phase, cues)
        return factorial.table(self.means_in(factorial.cells))

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """The study's own contrasts."""
        return self.contrast(*self.study.contrasts)

    # Rules, and the quality of the inference.

    @property
    def rule_shares(self) -> pd.DataFrame:
        """Groups by rules: the mean weight that subjects gave each rule at the end."""
        shares = [group.by_rule("share")[:, -1].mean(axis=0) for group in self.groups]
        groups = pd.Index(list(self.study.groups), name="group")
        return pd.DataFrame(shares, groups, list(self.study.learner.candidates))

    @property
    def bayes_factors(self) -> pd.DataFrame:
        """Each rule against the first, over the evidence phases, as a group's mean."""
        first, *others = self.study.learner.candidates
        rows = []
        for group in self.groups:
            counted = group.by_rule("counted")[:, -1].mean(axis=0)
            for rule, ratio in zip(others, counted[1:] - counted[0], strict=True):
                rows.append(
                    (group.name, rule, first, ratio, *diagnostics.verdict(ratio, rule, first))
                )
        columns = ["group", "rule", "against", "log_bayes_factor", "favours", "strength"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def monte_carlo(self) -> diagnostics.MonteCarlo | None:
        """How much of the spread between subjects is the particles' doing, if there are any."""
        return diagnostics.monte_carlo(self.groups)

    @property
    def remarks(self) -> list[str]:
        """Which phases counted, what the learner ignores, and whether to trust the inference."""
        check = self.monte_carlo
        return [*diagnostics.design_remarks(self.study), *(check.remarks if check else ())]

    # One subject.

    def group_number(self, group: str | None) -> int:
        """The place of a `group` in `groups`. With no name, the first."""
        return list(self.study.groups).index(self.study.group_named(group))

    def subject(
        self, group: str | None = None, number: int = 1, *, after: int | None = None
    ) -> Subject:
        """One of the cohort, to probe and examine.

        Parameters
        ----------
        group : str, optional
            Its group. By default, the first.
        number : int
            Its number in that group, from 1.
        after : int, optional
            How many training trials it has had. By default, all.
        """
        name = self.study.group_named(group)
        number = whole_number("the subject's number", number, 1, self.study.subjects[name])
        subject = self.study.subject(name, number, rng=self.seed)
        steps = self.study.environment(name).run(subject)
        taught = 0
        while taught < (np.inf if after is None else after):
            step = next(steps, None)
            if step is None:
                break
            taught += not step.is_probe
        return subject
