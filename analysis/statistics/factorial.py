"""What enters an analysis of variance: a study's factors, between and within subjects."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.statistics.anova import FTest, contrasts_of, effects_of, f_test
from cuelab.analysis.statistics.cells import Cell, Cells, has_sessions
from cuelab.analysis.statistics.scores import Score, ScoreReader, Term
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, listing, place

# Cues as a list, as text with commas, or as a table of labels and scores.
Chosen: TypeAlias = str | Sequence[str] | Mapping[str, str] | None
Levels: TypeAlias = dict[str, list[str]]  # of each factor

MAX_CONDITIONS = 2000  # within subjects
WITHIN = ("phase", "cues", "outcome", "session")


@attrs.frozen(eq=False)
class AnovaEffect:
    """One main effect or interaction. Like a `Contrast`, but a subject has several scores.

    Attributes
    ----------
    text
        Its name, such as "group:cues".
    weights
        For each group, the weights of each cell in a subject's scores.
    samples
        The sample that each group is in: its combination of the levels between subjects.
    contrasts
        `[contrast, sample]`: what the effect compares between subjects.
    constant
        `[score]`: what is added to every subject's scores.
    """

    text: str
    weights: dict[str, dict[Cell, Array]]
    samples: list[int]
    contrasts: Array
    constant: Array

    @property
    def across_groups(self) -> Array:
        """`[direction, group]`: orthonormal sums of the groups' means, all 0 with no effect."""
        shares = self.contrasts[:, self.samples] / np.bincount(self.samples)[self.samples]
        return np.asarray(np.linalg.qr(shares.T)[0].T)

    def test(self, scores: Sequence[Array]) -> FTest:
        """Test each group's `scores[..., subject, score]`."""
        samples = []
        for sample in range(self.contrasts.shape[1]):
            own = [each for each, at in zip(scores, self.samples, strict=True) if at == sample]
            samples.append(np.concatenate(own, axis=-2))
        return f_test(samples, self.contrasts)


class Condition(NamedTuple):
    """One combination of the levels within subjects, as a group meets it."""

    weights: dict[Cell, float]
    constant: float


@attrs.frozen(eq=False)
class Factorial:
    """The design of one mixed analysis of variance.

    Attributes
    ----------
    name
        The phase or phases that it is of.
    between, within
        The levels of each factor that has two or more.
    samples
        Each group's combination of the levels between subjects, by its number.
    conditions
        Each group's conditions. The last factor varies fastest.
    notes
        What was left out.
    """

    name: str
    between: Levels
    within: Levels
    samples: dict[str, int]
    conditions: dict[str, list[Condition]]
    notes: list[str]

    @classmethod
    def of(cls, study: Study, phase: str | None = None, cues: Chosen = None) -> "Factorial":
        """The analysis of one `phase`, by default the tests, and of all or some `cues`."""
        if not study.variability:
            raise InputError(
                "an ANOVA needs subjects who differ as real ones do, and this study does not say "
                "how they differ. State their noise, as in --set task.noise_sd=10 for ratings, or "
                "give a parameter a [spread]."
            )
        with place("ANOVA of the tests" if phase is None else f"ANOVA of {phase}"):
            return _factorial(study, phase, cues)

    @property
    def cells(self) -> list[Cell]:
        """The cells that enter it, in all of its groups."""
        cells: list[Cell] = []
        for condition in itertools.chain(*self.conditions.values()):
            cells += condition.weights
        return cells

    @property
    def described(self) -> str:
        """Its factors and their levels, in a sentence."""
        parts = []
        for where, factors in (("between", self.between), ("within", self.within)):
            named = [f"{factor} ({listing(levels, 8)})" for factor, levels in factors.items()]
            if named:
                parts.append(f"{' × '.join(named)} {where} subjects")
        return f"Factors: {'; '.join(parts)}."

    @property
    def effects(self) -> list[str]:
        """The names of its main effects and interactions."""
        return [":".join(effect) for effect in effects_of([*self.between, *self.within])[1:]]

    def effect(self, name: str) -> AnovaEffect:
        """The effect with this `name`, whose factors may be in any order."""
        factors = [*self.between, *self.within]
        typed = name.replace("×", ":").replace("*", ":").split(":")
        with place(f"the ANOVA of {self.name}"):
            named = {find("factor", part.strip(), factors) for part in typed}
        effect = [factor for factor in factors if factor in named]
        within = contrasts_of(effect, _counts(self.within))
        weights: dict[str, dict[Cell, Array]] = {}
        for group, conditions in self.conditions.items():
            own = weights[group] = {}
            for condition, column in zip(conditions, within.T, strict=True):
                for cell, weight in condition.weights.items():
                    own[cell] = own.get(cell, 0) + weight * column
        constants = [condition.constant for condition in next(iter(self.conditions.values()))]
        between = contrasts_of(effect, _counts(self.between))
        samples = list(self.samples.values())
        return AnovaEffect(":".join(effect), weights, samples, between, within @ constants)

    def table(self, means: Mapping[Cell, Array]) -> pd.DataFrame:
        """Every effect's test, from the subjects' `means` in each cell."""
        subjects = sum(len(means[next(iter(own[0].weights))]) for own in self.conditions.values())
        if subjects <= len(set(self.samples.values())):
            raise InputError("an ANOVA needs two or more subjects in a group. Raise --subjects.")
        rows = []
        for name in self.effects:
            effect = self.effect(name)
            scores = []
            for weights in effect.weights.values():
                responses = np.column_stack([means[cell] for cell in weights])
                scores.append(responses @ np.array(list(weights.values())) + effect.constant)
            rows.append((name, *map(float, effect.test(scores))))
        return pd.DataFrame(rows, columns=["effect", *FTest._fields])


def usual_analyses(study: Study) -> list[Factorial]:
    """The analysis of the tests, and then one for each phase of training that has sessions.

    One that cannot be made is passed over, and a note on the first says why.
    """
    analyses, failures = [], []
    for phase in (None, *_phases_with_sessions(study)):
        try:
            analyses.append(Factorial.of(study, phase))
        except InputError as error:
            failures.append(error)
    if not analyses:
        raise failures[0]
    analyses[0].notes.extend(f"There is no {error}" for error in failures)
    return analyses


def _phases_with_sessions(study: Study) -> list[str]:
    """The phases of training that have the same sessions for every subject."""
    names = []
    for protocol in study.protocols.values():
        for phase in protocol.phases:
            is_training = phase.training_trials == len(phase) and phase is not protocol.measure
            if is_training and has_sessions(phase) and phase.until is None:
                names.append(phase.name)
    return list(dict.fromkeys(names))


def _counts(levels: Levels) -> dict[str, int]:
    return {factor: len(names) for factor, names in levels.items()}


def _tested_phases(design: Mapping[str, Cells]) -> dict[str, list[str]]:
    """Each group's tests: all of them if they are alike, and otherwise its last."""
    phases = {}
    shapes = set()
    for group, cells in design.items():
        cues: dict[str, set[frozenset[str]]] = {}
        for cell in cells.tests:
            cues.setdefault(cell.phase, set()).add(cell.cues)
        phases[group] = list(cues)
        for name, shown in cues.items():
            phase = cells.phases[name]
            sessions = phase.rounds * phase.repeat if has_sessions(phase) else 1
            shapes.add((tuple(cues), frozenset(shown), sessions))
    if len(shapes) == 1:
        return phases
    return {group: names[-1:] for group, names in phases.items()}


def _shown(cells: Cells, phase: str) -> list[Cell]:
    """A phase's tests or, if it has none, its training trials."""
    shown = [cell for cell in cells.all if cell.phase == phase and cells.is_offered(cell)]
    return [cell for cell in shown if not cell.training] or shown


def _shared_cues(shown: list[list[Cell]], notes: list[str]) -> dict[str, Score]:
    """The cues that are in every list of cells."""
    labels: dict[frozenset[str], str] = {}
    for cell in itertools.chain(*shown):
        labels.setdefault(cell.cues, cell.label)
    shared = set(labels)
    for cells in shown:
        shared &= {cell.cues for cell in cells}
    if not shared:
        raise InputError(
            "the groups have no cue in common there. Give the cues that play one role the same "
            "name in every group, or choose another phase."
        )
    unshared = [label for cues, label in labels.items() if cues not in shared]
    if unshared:
        notes.append(f"Left out, because not every group has them: {listing(unshared)}.")
    scores = {}
    for cues, label in labels.items():
        if cues in shared:
            scores[label] = Score(((1.0, Term(cues, label)),))
    return scores


def _shared_sessions(
    design: Mapping[str, Cells], phases: Mapping[str, list[str]], notes: list[str]
) -> list[int | None]:
    """The sessions that every subject has, or `[None]` to average over them."""
    counts = set()
    for group, names in phases.items():
        for name in names:
            cells = design[group]
            if cells.phases[name].until is not None:
                notes.append("Subjects stop at a criterion, so each one's blocks are averaged.")
                return [None]
            counts.add(len(cells.by_session(_shown(cells, name)[0])))
    if len(counts) > 1:
        notes.append(f"Sessions after number {min(counts)} are left out, as some groups lack them.")
    if max(counts) == 1:
        return [None]
    return list(range(1, min(counts) + 1))


def _between(study: Study, groups: list[str]) -> tuple[Levels, dict[str, int]]:
    """The factors that vary among some `groups`, and each group's combination of their levels."""
    factors = study.factors or {"group": {name: (name,) for name in groups}}
    levels: Levels = {}
    placed: dict[str, list[str]] = {group: [] for group in groups}
    for factor, members in factors.items():
        if factor in WITHIN or ":" in factor:
            raise InputError(f"'{factor}' cannot name a factor between subjects. Rename it.")
        used = [level for level, names in members.items() if set(names) & set(groups)]
        if len(used) > 1:
            levels[factor] = used
            for group in groups:
                placed[group].append(next(level for level in used if group in members[level]))
    combinations = []
    for combination in map(list, itertools.product(*levels.values())):
        if combination not in placed.values():
            named = " and ".join(f"{f} = {at}" for f, at in zip(levels, combination, strict=True))
            raise InputError(
                f"no group has {named}, so the factors cannot be told apart. Add that group, or "
                "make one factor of them."
            )
        combinations.append(combination)
    return levels, {group: combinations.index(placed[group]) for group in groups}


def _factorial(study: Study, phase: str | None, cues: Chosen) -> Factorial:
    reader = ScoreReader(study)
    design = reader.cells
    notes: list[str] = []
    if phase is None:
        phases = _tested_phases(design)
    else:
        phase = find("phase", phase, study.phases)
        phases = {group: [phase] for group, cells in design.items() if phase in cells.phases}
        absent = [group for group in design if group not in phases]
        if absent:
            notes.append(f"Groups that are left out, as they lack this phase: {listing(absent)}.")

    shown = [_shown(design[group], name) for group, names in phases.items() for name in names]
    scores = _shared_cues(shown, notes) if cues is None else reader.named(cues)
    terms = [term for score in scores.values() for _, term in score.terms]
    if all(term.phase for term in terms):  # what the terms say for themselves is no factor
        phases = {group: [terms[0].phase or ""] for group in phases}
    outcomes = list(dict.fromkeys(cell.outcome for cell in itertools.chain(*shown)))
    if all(term.outcome for term in terms):
        outcomes = outcomes[:1]
    sessions: list[int | None] = [None]
    if not any(term.phase for term in terms):
        sessions = _shared_sessions(design, phases, notes)

    levels = [next(iter(phases.values())), list(scores), outcomes, list(map(str, sessions))]
    if math.prod(map(len, levels)) > MAX_CONDITIONS:
        raise InputError(
            f"a subject has over {MAX_CONDITIONS:,} conditions, which is the limit. Choose fewer "
            "cues, or use fewer and longer sessions."
        )
    within = {name: each for name, each in zip(WITHIN, levels, strict=True) if len(each) > 1}
    between, samples = _between(study, list(phases))
    if not (between or within):
        raise InputError("there is nothing to compare. It needs several groups, cues or sessions.")

    conditions: dict[str, list[Condition]] = {}
    for group, names in phases.items():
        conditions[group] = []
        for name, score, outcome in itertools.product(names, scores.values(), outcomes):
            weights = score.at(name, outcome).weights(design[group])
            for session in sessions:
                placed = {c._replace(session=c.session or session): w for c, w in weights.items()}
                conditions[group].append(Condition(placed, score.constant))
    used = [cell.phase for own in conditions.values() for each in own for cell in each.weights]
    return Factorial(listing(dict.fromkeys(used)), between, within, samples, conditions, notes)
