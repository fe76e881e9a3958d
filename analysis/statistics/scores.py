"""Scores: `X`, `mean(K, L)`, `A[acquisition, session 2] - 50`. docs/analysis.md has the syntax."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cuelab.analysis.statistics.cells import Cell, Cells, has_sessions
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, find, listing, whole_number
from cuelab.protocols.notation import parse_cues
from cuelab.protocols.trial import pattern

MINUS = "[-–—−]"
MAX_LENGTH = 1000
MAX_DEPTH = 20

_NUMBER = re.compile(rf"({MINUS}?)\s*([0-9]{{1,15}}(?:\.[0-9]*)?|\.[0-9]+)")
_TERM = re.compile(r"(?P<cues>.+?)\??\s*(?:\[(?P<where>.+)\])?")
_SESSIONS = re.compile(
    rf"(?:session|block)s?\s*([0-9]{{1,9}})(?:\s*(?:{MINUS}|to)\s*([0-9]{{1,9}}))?", re.IGNORECASE
)


def split(text: str, separator: str) -> list[str]:
    """The parts of `text` between the matches of a `separator` that lie outside any brackets."""
    depth = 0
    masked = ""
    for character in text:
        depth += character in "([{"
        masked += "_" if depth > 0 else character
        depth -= character in ")]}"
    parts = []
    start = 0
    for match in re.finditer(separator, masked, re.IGNORECASE):
        parts.append(text[start : match.start()].strip())
        start = match.end()
    return [*parts, text[start:].strip()]


def named_cues(text: str, known: Iterable[frozenset[str]]) -> frozenset[str]:
    """The cues that `text` means, where a long name may go without its brackets."""
    name = text.strip().strip("()").casefold()
    for cues in known:
        if len(cues) == 1 and name == next(iter(cues)).casefold():
            return cues
    return pattern(parse_cues(text))


class Term(NamedTuple):
    """Some cues, with as much as was said of their outcome, phase and session."""

    cues: frozenset[str]
    typed: str
    outcome: str | None = None
    phase: str | None = None
    session: int | None = None
    training: bool = False  # whether it asks for training trials, though there may be tests

    def candidates(self, cells: Cells) -> list[Cell]:
        """The cells that it could mean. Tests come before training trials."""
        found = []
        for cell in cells.showing(self.cues):
            if self.phase in (None, cell.phase) and self.outcome in (None, cell.outcome):
                found.append(cell)
        tests = [cell for cell in found if not cell.training]
        if self.training:
            return [cell for cell in found if cell.training]
        if tests or self.phase is None:
            return tests
        return found

    def cell(self, cells: Cells) -> Cell:
        """The one cell that it means."""
        found = self.candidates(cells)
        if not found:
            raise self._absent(cells)
        label = found[0].label
        for part, example in (("phase", "{}[{}]"), ("outcome", "{}>{}")):
            names = list(dict.fromkeys(getattr(cell, part) for cell in found))
            if len(names) > 1:
                mend = example.format(label, names[-1])
                raise InputError(
                    f"{label} has more than one {part} ({listing(names)}). Name one: {mend}."
                )
        cell = found[0]
        sessions = cells.sessions[cells.row(cell)]
        if self.session is not None and self.session > sessions:
            raise InputError(
                f"{cell.phase} has no session {self.session} in the group {cell.group}. "
                f"Its last is {sessions}."
            )
        return cell._replace(session=self.session)

    def _absent(self, cells: Cells) -> InputError:
        phases = list(dict.fromkeys(cell.phase for cell in cells.showing(self.cues)))
        if self.phase is not None and phases:
            kind = "training trial" if self.training else "trial"
            return InputError(
                f"the group {cells.group} has no {kind} of {self.typed} in {self.phase}. "
                f"It meets {self.typed} in {listing(phases)}."
            )
        probes = listing(dict.fromkeys(cell.label for cell in cells.tests))
        mend = "Add the probe, or name a group that has it, as in 'K - X in additive'."
        if phases:
            mend = f"For its training trials, name the phase: {self.typed}[{phases[-1]}]."
        return InputError(
            f"the group {cells.group} has no probe of {self.typed}. It has {probes}. {mend}"
        )


class Score(NamedTuple):
    """One number for each subject: a weighted sum of terms, plus a constant."""

    terms: tuple[tuple[float, Term], ...] = ()
    constant: float = 0.0

    @classmethod
    def sum_of(cls, weights: Iterable[float], parts: Iterable["Score"]) -> "Score":
        """The sum of some `parts`, each times its weight."""
        terms = []
        constant = 0.0
        for weight, part in zip(weights, parts, strict=True):
            terms += [(weight * own, term) for own, term in part.terms]
            constant += weight * part.constant
        return cls(tuple(terms), constant)

    def at(self, phase: str | None, outcome: str | None) -> "Score":
        """This score, with a `phase` and an `outcome` for the terms that name none."""
        terms = []
        for weight, term in self.terms:
            filled = term._replace(phase=term.phase or phase, outcome=term.outcome or outcome)
            terms.append((weight, filled))
        return Score(tuple(terms), self.constant)

    def is_in(self, cells: Cells) -> bool:
        """Whether a group meets all of its terms."""
        return all(term.candidates(cells) for _, term in self.terms)

    def weights(self, cells: Cells) -> dict[Cell, float]:
        """The weight of each of a group's `cells` that enters it."""
        weights: dict[Cell, float] = {}
        for weight, term in self.terms:
            cell = term.cell(cells)
            weights[cell] = weights.get(cell, 0) + weight
        return weights


class ScoreReader:
    """Reads scores against the cues, phases and outcomes of a study.

    Attributes
    ----------
    cells : dict
        Each group's `Cells`.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self.cells = {name: Cells(study.environment(name).schedule, name) for name in study.groups}
        self.labels: dict[frozenset[str], str] = {}
        for cells in self.cells.values():
            for cell in cells.all:
                self.labels.setdefault(cell.cues, cell.label)

    def read(self, text: str, depth: int = 0) -> Score:
        """The score that `text` describes."""
        if len(text) > MAX_LENGTH or depth > MAX_DEPTH:
            raise InputError("this is too long for a contrast, such as K - X.")
        text = text.strip()
        if number := _NUMBER.fullmatch(text):
            return Score(constant=-float(number[2]) if number[1] else float(number[2]))

        sides = split(text, MINUS)
        if len(sides) == 3 and not sides[1] and _NUMBER.fullmatch(sides[2]):
            sides = [sides[0], f"-{sides[2]}"]
        if len(sides) > 2:
            raise InputError(
                "compare two things: K - X. For a difference of differences, use brackets: "
                "(A - B) - (C - D)."
            )
        if len(sides) == 2:
            return Score.sum_of((1, -1), [self.read(side, depth + 1) for side in sides])

        mean = re.fullmatch(r"mean\s*\((.*)\)", text, re.IGNORECASE)
        if mean:
            parts = [self.read(part, depth + 1) for part in split(mean[1], ",")]
            return Score.sum_of([1 / len(parts)] * len(parts), parts)
        if self._is_bracketed(text):
            return self.read(text[1:-1], depth + 1)
        return self._term(text)

    def named(self, chosen: object) -> dict[str, Score]:
        """Scores by their labels, from a table of them, a list, or text with commas."""
        if isinstance(chosen, str):
            chosen = split(chosen, ",")
        if isinstance(chosen, list | tuple):
            chosen = {str(text): text for text in chosen}
        if not (isinstance(chosen, Mapping) and chosen):
            raise InputError(
                'give a list such as ["X", "K"], or a table such as '
                '{ Blocked = "X", Control = "mean(K, L)" }.'
            )
        scores = {}
        for label, text in chosen.items():
            if not isinstance(text, str):
                raise InputError(f'{label} must be text, such as "mean(K, L)", not {text!r:.60}.')
            score = self.read(text)
            if not score.terms:
                raise InputError(f"'{text}' names no cue.")
            for _, term in score.terms:
                if term.cues not in self.labels:
                    known = listing(self.labels.values())
                    raise InputError(f"no trial shows {term.typed}. Choose from: {known}.")
            scores[str(label)] = score
        return scores

    def _is_bracketed(self, text: str) -> bool:
        """Whether `text` is a score in brackets, and not a name such as (tone)."""
        if not (text.startswith("(") and text.endswith(")")):
            return False
        depth = 0
        for character in text[:-1]:
            depth += (character == "(") - (character == ")")
            if depth == 0:
                return False
        inside = text[1:-1].strip()
        if inside.casefold() in map(str.casefold, self.study.cues):
            return False
        return re.search(rf"{MINUS}|[(\[]", inside) is not None

    def _term(self, text: str) -> Score:
        match = _TERM.fullmatch(text)
        if match is None or len(split(text, r"[+/]|\*(?![0-9.])|(?<=^[0-9])\*")) > 1:
            raise InputError(
                "each side is a probe, such as X, BC or X[test], a mean, such as mean(K, L), "
                "or a number."
            )
        term = self._cues_and_outcome(match["cues"].strip())
        if not match["where"]:
            return Score(((1.0, term),))
        term, sessions = self._placed(term, match["where"].strip())
        if not sessions:
            return Score(((1.0, term),))
        term = term._replace(phase=term.phase or self._phase_with_sessions(term))
        weight = 1 / len(sessions)
        return Score(tuple((weight, term._replace(session=number)) for number in sessions))

    def _phase_with_sessions(self, term: Term) -> str:
        """The phase that is meant by a `term` that names only a session."""
        phases = set()
        for cells in self.cells.values():
            for cell in cells.showing(term.cues):
                if has_sessions(cells.phases[cell.phase]):
                    phases.add(cell.phase)
        if len(phases) != 1:
            raise InputError(
                f"{term.typed} has sessions in {listing(sorted(phases)) or 'no phase'}. Name one "
                f"phase too, as in {term.typed}[{min(phases or self.study.phases)}, session 1]."
            )
        return phases.pop()

    def _cues_and_outcome(self, text: str) -> Term:
        """After the last arrow stands an outcome, unless it is more cues."""
        *first, last = split(text, ">|→")
        if first:
            name = re.sub(r"^\((.*)\)$", r"\1", last)
            outcomes = self.study.outcomes
            is_outcome = name.casefold() in map(str.casefold, outcomes)
            if is_outcome or (len(outcomes) > 1 and not self._is_shown(text)):
                typed = ">".join(first)
                return Term(named_cues(typed, self.labels), typed, find("outcome", name, outcomes))
        return Term(named_cues(text, self.labels), text)

    def _is_shown(self, text: str) -> bool:
        try:
            return named_cues(text, self.labels) in self.labels
        except InputError:
            return False

    def _placed(self, term: Term, where: str) -> tuple[Term, range]:
        """`term` with the phase in `where`, and the sessions that it names."""
        phases = self.study.phases
        names = [name.casefold() for name in phases]
        parts = where.split(",")
        sessions = range(0)
        while parts and ",".join(parts).strip().casefold() not in names:
            last = parts[-1].strip()
            if match := _SESSIONS.fullmatch(last):
                most = max(cells.sessions.max() for cells in self.cells.values())
                first = whole_number("the session", int(match[1]), 1, 10**9)
                final = whole_number("the last session", int(match[2] or first), first, 10**9)
                sessions = range(first, max(first, min(final, most + 1)) + 1)
            elif last.casefold() == "trials":
                term = term._replace(training=True)
            elif len(parts) > 1 and parts[0].strip().casefold() in names:
                raise InputError(
                    f"'{last}' cannot follow a phase. Write [{parts[0]}, session 2] or "
                    f"[{parts[0]}, sessions 1-3]."
                )
            else:
                break
            parts.pop()
        if parts:
            name = ",".join(parts).strip()
            if name.casefold() not in names:
                name = re.sub(r"^\((.*)\)$", r"\1", name)
            term = term._replace(phase=find("phase", name, phases))
        return term, sessions
