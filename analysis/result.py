"""`simulate`, and the `Result` that it returns."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from cuelab import __version__
from cuelab.analysis import diagnostics, tables
from cuelab.analysis.cells import Cell, all_cell_means, standard_error
from cuelab.analysis.contrasts import Contrast
from cuelab.analysis.diagnostics import evidence_label
from cuelab.analysis.document import Document
from cuelab.environments.block import Block, Detail
from cuelab.environments.cohort import Group, Progress, plan, run_cohort
from cuelab.environments.files import Source, load
from cuelab.environments.study import Study
from cuelab.learners.bayesian.policies import TIE
from cuelab.learners.streams import Array, Seed, seed_of
from cuelab.learners.subject import Subject
from cuelab.protocols.design import Trial
from cuelab.protocols.errors import InputError, find, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = ("responses", "trials", "weights", "models")


def prepare(
    study: Source, rng: Seed, subjects: int | Mapping[str, int] | None = None
) -> tuple[Study, int]:
    """The study to run, and its seed: the one given, the study's own, or a new one."""
    study = load(study)
    if subjects is not None:
        study = attrs.evolve(study, subjects=subjects)
    return study, seed_of(study.seed if rng is None else rng)


def simulate(
    study: Source,
    *,
    rng: Seed = None,
    subjects: int | Mapping[str, int] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> "Result":
    """Run a cohort. `subjects` overrides the group sizes, and `threads` is all cores by default."""
    study, seed = prepare(study, rng, subjects)
    for text in study.contrasts:
        Contrast.parse(text, study)
    blocks = plan(study, seed)
    groups = run_cohort(blocks, threads=threads, progress=progress)
    return Result(study, seed, blocks, groups, threads)


@attrs.frozen(slots=False, eq=False, repr=False)
class Result:
    """A cohort's tidy tables. Each is built when it is first read."""

    study: Study
    seed: int
    blocks: list[Block]
    groups: list[Group]
    threads: int | None = None
    version: str = __version__

    def _rerun(self, detail: Detail) -> list[Group]:
        """Random numbers are keyed, so the same subjects can be run again and watched closely."""
        return run_cohort(self.blocks, detail, threads=self.threads)

    @cached_property
    def recorded(self) -> list[Group]:
        """The arrays behind `weights`."""
        return self._rerun("weights")

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Each probe: group, subject, phase, trial, cues, outcome, prediction, response."""
        return tables.measures(self.groups)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The same for each training trial, before feedback, with the `value` that then came."""
        return tables.measures(self._rerun("trials"), training=True)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """The mean and SD of each cue's weight under each rule, after each training trial."""
        unit = self.study.learner.outcome_unit
        return tables.states(self.recorded, {"mean": (0, unit), "sd": (1, unit)})

    @property
    def has_attention(self) -> bool:
        return bool(self.recorded[0].arrays.state.shape[3] > 2)

    @cached_property
    def attention(self) -> pd.DataFrame:
        """Each cue's alpha after each training trial, for the learners in which it changes."""
        if not self.has_attention:
            raise InputError(
                "this learner's attention never changes. Try mackintosh or pearce-kaye-hall."
            )
        return tables.states(self.recorded, {"alpha": (2, 1)})

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each rule's log evidence, probability and weight at the end of each phase."""
        return tables.models(self.groups)

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """What each subject drew, and its least effective sample size if it has particles."""
        return tables.subjects(self.groups)

    @cached_property
    def cells(self) -> dict[Cell, Array]:
        """Each subject's mean response to each probe in each phase."""
        return all_cell_means(self.groups)

    @cached_property
    def means(self) -> pd.DataFrame:
        """Group means of the responses, with standard errors between subjects."""
        predictions = all_cell_means(self.groups, "prediction")
        rows = [
            {"group": c.group, "phase": c.phase, "cues": c.label, "outcome": c.outcome, "n": len(v)}
            | {"mean": v.mean(), "se": standard_error(v), "prediction": predictions[c].mean()}
            for c, v in self.cells.items()
        ]
        return pd.DataFrame(rows)

    @property
    def rule_shares(self) -> pd.DataFrame:
        """Groups by rules: the mean weight that subjects gave each rule at the end."""
        shares = [group.arrays.share[:, -1].mean(axis=0) for group in self.groups]
        groups = pd.Index(list(self.study.groups), name="group")
        return pd.DataFrame(shares, groups, list(self.study.learner.candidates))

    @property
    def bayes_factors(self) -> pd.DataFrame:
        """Each rule against the first, over the evidence phases, as a group's mean."""
        first, *others = self.study.learner.candidates
        rows = []
        for group in self.groups:
            counted = group.arrays.counted[:, -1].mean(axis=0)
            for rule, ratio in zip(others, counted[1:] - counted[0], strict=True):
                favours, strength = rule if ratio > 0 else first, evidence_label(abs(ratio))
                if abs(ratio) < TIE:
                    favours, strength = "neither", "none"
                rows.append((group.environment.group, rule, first, ratio, favours, strength))
        return pd.DataFrame(
            rows, columns=["group", "rule", "against", "log_bayes_factor", "favours", "strength"]
        )

    @cached_property
    def monte_carlo(self) -> diagnostics.MonteCarlo | None:
        """How much of the spread between subjects is the particles' doing, if there are any."""
        return diagnostics.monte_carlo(self.blocks, self.groups)

    @property
    def remarks(self) -> list[str]:
        """Which phases counted as evidence, and whether the inference can be trusted."""
        check = self.monte_carlo
        return [*diagnostics.evidence_remarks(self.study), *(check.remarks if check else ())]

    def contrast(self, *texts: str) -> pd.DataFrame:
        """Estimates, intervals, effect sizes and tests of contrasts such as `K - X by group`."""
        parsed = (Contrast.parse(text, self.study) for text in texts)
        return pd.DataFrame([c.row(self.cells) for each in parsed for c in each.with_each_group()])

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """The study's own contrasts."""
        return self.contrast(*self.study.contrasts)

    def group_number(self, group: str | None) -> int:
        """A group's place in `groups`. With no name, the first."""
        names = list(self.study.groups)
        return names.index(find("group", group or names[0], names))

    def subject(
        self, group: str | None = None, number: int = 1, *, after: int | None = None
    ) -> Subject:
        """One of the cohort, as it was `after` that many training trials, or at the end."""
        name = list(self.study.groups)[self.group_number(group)]
        number = whole_number("the subject's number", number, 1, self.study.subjects[name])
        environment, stream, drawn = Block.of(
            self.study, name, self.seed, range(number - 1, number)
        )
        learner, _ = self.study.individuals({path: values.item() for path, values in drawn.items()})
        subject = Subject(
            learner, rng=self.seed, group=name, number=number, outcomes=self.study.outcomes
        )
        role = {name: role for name, role, _ in environment.phases}
        occasion = environment.schedule(stream)
        trials = environment.deliver(stream, occasion)
        for t in np.flatnonzero(trials.teaches[0])[:after]:
            phase, trial = environment.types[environment.type[occasion[0, t]]]
            came = Trial(phase.present(trial), trial.value, outcome=trial.outcome)
            subject.learn(
                came if trials.value[0, t].any() else Trial(came.cues, 0),
                phase=phase.name,
                role=role[phase.name],
            )
        return subject

    def summary(self) -> Document:
        """The design as it was read, the means, the rules chosen, the contrasts and the seed."""
        from cuelab.analysis.summary import design, results

        return Document(*design(self.study), *results(self))

    def plot(self) -> "Figure":
        """The group comparison."""
        from cuelab.analysis.plots.groups import group_comparison
        from cuelab.analysis.plots.style import figure_of

        return figure_of(group_comparison(self))

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        figure_format: str = "png",
        tables: Sequence[str] = TABLES,
    ) -> list[str]:
        """Write the tables, the figure, the report and a study file that reruns them."""
        from cuelab.analysis.saving import save_run

        return save_run(self, folder, figure_format, tables)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> Any:
        return self.summary()._repr_html_()
