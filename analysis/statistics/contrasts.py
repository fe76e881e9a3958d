"""Contrasts: `K - X`, `X by group`, `K - X by group`. docs/commands.md has the syntax."""

import re
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from cuelab.analysis.statistics.cells import Cell, probe_cells
from cuelab.analysis.statistics.significance import Test, test_samples
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, find, listing, place
from cuelab.protocols.notation import parse_cues
from cuelab.protocols.trial import pattern

PREDICTED = "predicted difference"  # stands in place of a test's name

_OUTSIDE = r"(?![^()]*\))(?![^\[\]]*\])"  # not inside brackets
_MINUS = "[-–—−]"
_SCOPE = re.compile(rf"\s+(by|in)\s+{_OUTSIDE}", re.IGNORECASE)
_TERM = re.compile(r"(?P<cues>.+?)(?:>(?P<outcome>[^\[\]]+?))?\??\s*(?:\[(?P<phase>.+)\])?")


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
    """

    text: str
    weights: dict[str, dict[Cell, float]]
    between: bool
    variability: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, study: Study) -> "Contrast":
        """Read `text`, such as `K - X by group`, against the groups and probes of `study`."""
        with place(f"contrast '{text[:200]}'"):
            if len(text) > 1000:
                raise InputError("this is too long for a contrast, such as K - X.")
            score, *scope = _SCOPE.split(text.strip(), maxsplit=1)
            between = False
            groups = list(study.groups)
            if scope:
                word, named = scope
                between = word.lower() == "by"
                groups = _groups(named, study, between=between)
            sides = [_terms(side) for side in re.split(_MINUS + _OUTSIDE, score)]
            if len(sides) > 2 or not (between or len(sides) == 2):
                raise InputError("compare two things: K - X, X by group, or K - X by group.")
            weights = {name: _weights(sides, study, name) for name in groups}
        return cls(" ".join(text.split()), weights, between, study.variability)

    @property
    def scope(self) -> str:
        """The groups, as they enter the estimate."""
        if self.between and len(self.weights) == 2:
            return " - ".join(self.weights)
        return ", ".join(self.weights)

    def scores(self, means: Mapping[Cell, Array]) -> list[Array]:
        """Each group's scores, one for each subject, from the subjects' `means` in each cell."""
        scores = []
        for weights in self.weights.values():
            terms = [weight * means[cell] for cell, weight in weights.items()]
            scores.append(np.sum(terms, axis=0))
        return scores

    def test(self, scores: Sequence[Array], confidence: float = 0.95) -> Test:
        """Test each group's `scores`, whatever made them differ, at the level `confidence`."""
        if not self.between:
            scores = [np.concatenate(scores)]
        return test_samples(scores, confidence)

    def row(self, means: Mapping[Cell, Array]) -> dict[str, str | float]:
        """The contrast as a row of a table, from the subjects' `means` in each cell.

        Unless the study says how subjects differ, their spread is only the simulation's own
        error, and a test against it would find any difference. Then the estimate stands alone.
        """
        test = self.test(self.scores(means))
        if not self.variability:
            test = Test(test.estimate, test=PREDICTED)
        return {
            "contrast": self.text,
            "groups": self.scope,
            **test._asdict(),
            "variability": ", ".join(self.variability),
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
    pair = re.split(rf"\s+(?:{_MINUS}|vs\.?)\s+", text)
    if len(pair) != 2:
        raise InputError(
            "after 'by', write 'group', or two groups with spaces round a minus: by a - b."
        )
    names = [find("group", name, study.groups) for name in pair]
    if names[0] == names[1]:
        raise InputError("name two different groups after 'by'.")
    return names


def _terms(side: str) -> list[str]:
    mean = re.fullmatch(r"mean\s*\((.*)\)", side.strip(), flags=re.I)
    if mean is None:
        return [side.strip()]
    return [term.strip() for term in re.split("," + _OUTSIDE, mean[1])]


def _weights(sides: list[list[str]], study: Study, group: str) -> dict[Cell, float]:
    cells, _ = probe_cells(study.environment(group).schedule, group)
    weights: dict[Cell, float] = {}
    for sign, terms in zip((1, -1), sides, strict=False):
        for term in terms:
            cell = _cell(term, cells)
            weights[cell] = weights.get(cell, 0) + sign / len(terms)
    if not any(weights.values()):
        raise InputError("both sides are the same. Compare two different probes.")
    return weights


def named_cues(text: str, known: Iterable[frozenset[str]]) -> frozenset[str]:
    """The cues that `text` means, where a long name may go without its brackets."""
    for cues in known:
        if len(cues) == 1 and text.strip().strip("()").casefold() == next(iter(cues)).casefold():
            return cues
    return pattern(parse_cues(text))


def _cell(term: str, cells: list[Cell]) -> Cell:
    match = _TERM.fullmatch(term)
    if match is None or re.search("[+*/]" + _OUTSIDE, term):
        raise InputError(
            "each side is a probe, such as X, BC or X[test], or a mean, such as mean(K, L)."
        )
    cues = named_cues(match["cues"], (cell.cues for cell in cells))
    group = cells[0].group
    found = [cell for cell in cells if cell.cues == cues]
    if not found:
        probes = listing(dict.fromkeys(cell.label for cell in cells))
        raise InputError(
            f"the group {group} has no probe of {match['cues'].strip()}. It has {probes}. Add the "
            "probe, or name a group that has it, as in 'K - X in additive'."
        )
    for part, example in (("phase", "{}[{}]"), ("outcome", "{}>{}")):
        names = list(dict.fromkeys(getattr(cell, part) for cell in found))
        if match[part]:
            name = find(part, re.sub(r"^\((.*)\)$", r"\1", match[part].strip()), names)
            found = [cell for cell in found if getattr(cell, part) == name]
        elif len(names) > 1:
            mend = example.format(found[0].label, names[-1])
            raise InputError(
                f"{found[0].label} has more than one {part} ({listing(names)}). Name one: {mend}."
            )
    return found[0]


def one_contrast(study: Study, text: str | None) -> Contrast:
    """The contrast given, or else the study's own."""
    if text is None and not study.contrasts:
        raise InputError('there is no contrast to test. Give one, as in --contrast "K - X".')
    return Contrast.parse(study.contrasts[0] if text is None else text, study)
