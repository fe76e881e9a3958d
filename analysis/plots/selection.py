"""What a figure shows: which cues and groups, in what order, and under what labels."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from cuelab.analysis.statistics.cells import standard_error
from cuelab.analysis.statistics.factorial import Chosen
from cuelab.analysis.statistics.scores import Score, ScoreReader, Term
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, clean_name, find, place, table_of

ChosenGroups: TypeAlias = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None

KEYS = ("cues", "groups", "error", "title", "ylabel")
ERRORS = {"se": "± 1 SE", "sd": "± 1 SD", "ci": "and its 95% interval"}


@attrs.frozen
class Selection:
    """A study's `[figure]` table, with whatever a call puts in its place.

    Attributes
    ----------
    cues
        The scores to draw, by label.
    every_cue
        The same for all that the design shows.
    groups
        The groups that are pooled under each label.
    error
        The kind of error bar.
    title, ylabel
        The figure's texts.
    """

    cues: dict[str, Score]
    every_cue: dict[str, Score]
    groups: dict[str, list[str]]
    error: str
    title: str
    ylabel: str

    @classmethod
    def of(
        cls,
        study: Study,
        cues: Chosen = None,
        groups: ChosenGroups = None,
        error: str | None = None,
    ) -> "Selection":
        """Read and check the choices against `study`."""
        reader = ScoreReader(study)
        every_cue = {}
        for shown, label in reader.labels.items():
            every_cue[label] = Score(((1.0, Term(shown, label)),))
        with place("figure"):
            table = table_of(study.figure, KEYS)
            given = {"cues": cues, "groups": groups, "error": error}
            table |= {key: value for key, value in given.items() if value is not None}
            with place("groups"):
                pooled = _groups(table.get("groups", list(study.groups)), study)
            scores = every_cue
            if "cues" in table:
                with place("cues"):
                    scores = reader.named(table["cues"])
                    _check_met(scores, reader, pooled)
            return cls(
                cues=scores,
                every_cue=every_cue,
                groups=pooled,
                error=find("error bar", table.get("error", "se"), ERRORS),
                title=_text("title", table.get("title", study.name)),
                ylabel=_text("ylabel", table.get("ylabel", study.task.measure)),
            )

    def margin(self, values: Array) -> float:
        """Half the length of the error bar on the mean of `values`."""
        error = standard_error(values)
        if self.error == "sd":
            return float(error * np.sqrt(len(values)))
        if self.error == "ci":
            from scipy.special import stdtrit

            return float(error * stdtrit(len(values) - 1, 0.975))
        return error


def check_figure(study: Study) -> None:
    """Refuse a mistake in a study's `[figure]` table."""
    if study.figure:
        Selection.of(study)


def _text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, not {value!r:.60}.")
    return value


def _groups(chosen: object, study: Study) -> dict[str, list[str]]:
    if isinstance(chosen, str):
        chosen = [chosen]
    if isinstance(chosen, list | tuple):
        chosen = {find("group", name, study.groups): name for name in chosen}
    if not (isinstance(chosen, Mapping) and chosen):
        raise InputError(
            'give a list of groups, or a table such as { Paired = "g1", Controls = ["g2", "g3"] }.'
        )
    groups = {}
    for label, names in chosen.items():
        listed = names if isinstance(names, list | tuple) and names else [names]
        found = [find("group", name, study.groups) for name in listed]
        groups[clean_name(label)] = list(dict.fromkeys(found))
    return groups


def _check_met(
    scores: Mapping[str, Score], reader: ScoreReader, groups: Mapping[str, list[str]]
) -> None:
    """Each score can be drawn for some group in some phase."""
    study = reader.study
    for label, score in scores.items():
        is_met = False
        for names in groups.values():
            for cells in (reader.cells[name] for name in names):
                for phase in cells.phases:
                    placed = score.at(phase, study.outcomes[0])
                    if placed.is_in(cells):
                        placed.weights(cells)
                        is_met = True
        if not is_met:
            raise InputError(
                f"no group that is drawn meets all of '{label}' in one phase. Check its cues, or "
                "name the phase of each, as in X[test]."
            )
