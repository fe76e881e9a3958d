"""Contrasts: `K - X`, `X by group`, `A - 50`. docs/analysis.md has the syntax."""

import math
import re
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from cuelab.analysis.statistics.bayes_factor import default_bayes_factor
from cuelab.analysis.statistics.cells import Cell, present
from cuelab.analysis.statistics.scores import MAX_LENGTH, MINUS, ScoreReader, split
from cuelab.analysis.statistics.significance import SAME, Test, helmert, test_samples
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, place

PREDICTED = "predicted difference"  # stands in place of a test's name


@attrs.frozen
class Contrast:
    """A subject's score is a weighted sum of cells. It is tested against 0, or between groups.

    Attributes
    ----------
    text
        The contrast as it was typed.
    weights
        For each group, the weight of each cell in a subject's score.
    between
        Whether the groups are compared. Otherwise they are pooled.
    variability
        How the study says that subjects differ. With nothing here, `row` gives no test.
    constant
        What is added to every score: −50 in `A - 50`.
    """

    text: str
    weights: dict[str, dict[Cell, float]]
    between: bool
    variability: tuple[str, ...]
    constant: float = 0.0

    @classmethod
    def parse(cls, text: str, study: Study) -> "Contrast":
        """Read `text`, such as `K - X by group`, against the groups and trials of `study`."""
        with place(f"contrast '{text[:200]}'"):
            if len(text) > MAX_LENGTH:
                raise InputError("this is too long for a contrast, such as K - X.")
            text = " ".join(text.split())
            typed = split(text, r" (?:by|in) ")[0]
            word, _, named = text[len(typed) :].strip().partition(" ")
            between = word.lower() == "by"
            groups = _groups(named, study, between=between) if word else list(study.groups)

            reader = ScoreReader(study)
            score = reader.read(typed)
            is_difference = len(split(typed, MINUS)) > 1 or any(w < 0 for w, _ in score.terms)
            if not score.terms or not (between or is_difference):
                raise InputError("compare two things: K - X, X - 50, or X by group.")
            weights = {name: score.weights(reader.cells[name]) for name in groups}
            for in_group in weights.values():
                if max(map(abs, in_group.values())) <= SAME:
                    raise InputError("both sides are the same. Compare two different probes.")
        return cls(text, weights, between, study.variability, score.constant)

    @property
    def scope(self) -> str:
        """The groups, as they enter the estimate."""
        if self.between and len(self.weights) == 2:
            return " - ".join(self.weights)
        return ", ".join(self.weights)

    @property
    def cells(self) -> list[Cell]:
        """The cells that enter it, in all of its groups."""
        return [cell for weights in self.weights.values() for cell in weights]

    @property
    def across_groups(self) -> Array:
        """`[direction, group]`: orthonormal sums of the groups' means, all 0 with no effect."""
        count = len(self.weights)
        return helmert(count) if self.between else np.full((1, count), count**-0.5)

    @property
    def samples(self) -> list[int]:
        """The sample that each group is in. The test pools the groups of one sample."""
        count = len(self.weights)
        return list(range(count)) if self.between else [0] * count

    def scores(self, means: Mapping[Cell, Array]) -> list[Array]:
        """Each group's scores, from the subjects' `means` in each cell. NaN is a missing one."""
        scores = []
        for weights in self.weights.values():
            if not weights.keys() <= means.keys():
                raise InputError(
                    f"contrast '{self.text}': only tests, over all of their sessions, can be "
                    "compared here."
                )
            terms = [weight * means[cell] for cell, weight in weights.items()]
            scores.append(np.sum(terms, axis=0) + self.constant)
        return scores

    def _samples(self, scores: Sequence[Array]) -> list[Array]:
        samples = [present(each) for each in scores]
        return samples if self.between else [np.concatenate(samples)]

    def test(self, scores: Sequence[Array], confidence: float = 0.95) -> Test:
        """Test each group's `scores`, whatever made them differ, at the level `confidence`."""
        samples = self._samples(scores)
        if min(map(len, samples)) == 0:
            return Test(np.nan)
        test = test_samples(samples, confidence)
        total_weight = sum(next(iter(self.weights.values())).values())
        if not self.between and abs(total_weight) > SAME:
            return test._replace(test="one-sample t", effect_measure="d")
        return test

    def row(self, means: Mapping[Cell, Array]) -> dict[str, str | float]:
        """The contrast as a row of a table, from the subjects' `means` in each cell.

        Unless the study says how subjects differ, their spread is only the simulation's own
        error, and a test against it would find any difference. Then the estimate stands alone.
        """
        scores = self.scores(means)
        samples = self._samples(scores)
        test = self.test(scores)
        if not self.variability:
            test = Test(test.estimate, test=PREDICTED)
        return {
            "contrast": self.text,
            "groups": self.scope,
            **test._asdict(),
            "variability": ", ".join(self.variability),
            "n": sum(map(len, samples)),
            "bayes_factor": np.nan if math.isnan(test.p) else default_bayes_factor(samples),
        }

    def with_each_group(self) -> list["Contrast"]:
        """This contrast and, if it pools groups, the same in each of them."""
        contrasts = [self]
        if not self.between and len(self.weights) > 1:
            for group, weights in self.weights.items():
                contrasts.append(attrs.evolve(self, weights={group: weights}))
        return contrasts


def _groups(text: str, study: Study, *, between: bool) -> list[str]:
    if not between:
        return [find("group", text, study.groups)]
    if text.lower() in ("group", "groups"):
        if len(study.groups) < 2:
            raise InputError("the study has one group. Leave out 'by group', or add a group.")
        return list(study.groups)
    pair = re.split(rf"\s+(?:{MINUS}|vs\.?)\s+", text)
    if len(pair) != 2:
        raise InputError(
            "after 'by', write 'group', or two groups with spaces round a minus: by a - b."
        )
    names = [find("group", name, study.groups) for name in pair]
    if names[0] == names[1]:
        raise InputError("name two different groups after 'by'.")
    return names


def one_contrast(study: Study, text: str | None) -> Contrast:
    """The contrast given, or else the study's own."""
    if text is None and not study.contrasts:
        raise InputError('there is no contrast to test. Give one, as in --contrast "K - X".')
    return Contrast.parse(study.contrasts[0] if text is None else text, study)
