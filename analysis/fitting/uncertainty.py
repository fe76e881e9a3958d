"""What a fitted study remembers of its fit: the `[fit]` table."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from cuelab.environments.files import load
from cuelab.environments.study import Study
from cuelab.learners.streams import Array
from cuelab.protocols.errors import InputError, place, table_of

DRAWS = 100


class Target(NamedTuple):
    """A parameter's path, and its group if it is one group's own."""

    path: str
    group: str = ""


def with_values(study: Study, targets: Sequence[Target], values: Sequence[float]) -> Study:
    """`study` with these `values` at some `targets`."""
    settings: dict[str, object] = {}
    spread = {path: old.settings() for path, old in study.spread.items()}
    treatments = {group: dict(table) for group, table in study.treatments.items()}
    for (path, group), value in zip(targets, values, strict=True):
        if group:
            treatments.setdefault(group, {})[path] = value
        elif path.startswith("spread."):
            spread.setdefault(path.removeprefix("spread."), {})["sd"] = value
        else:
            settings[path] = value
    return load(study, {**settings, "spread": spread, "treatments": treatments})


@attrs.frozen(eq=False)
class Uncertainty:
    """Sets of parameters that the data support, each as likely as the others.

    Attributes
    ----------
    parameters : list of str
        Their paths. One group's own is followed by " in " and the group's name.
    estimates : array
        `[parameter]`: the values that the fit wrote into the study.
    draws : array
        `[draw, parameter]`.
    """

    parameters: Sequence[str]
    estimates: Array
    draws: Array

    def to_table(self) -> dict[str, Any]:
        """As a study file holds it."""
        return {
            "parameters": list(self.parameters),
            "estimates": self.estimates.tolist(),
            "draws": [[float(f"{value:.5g}") for value in draw] for draw in self.draws],
        }

    @classmethod
    def of(cls, study: Study) -> Self | None:
        """The uncertainty that a `study` carries, if it has any."""
        if not study.fit:
            return None
        with place("fit"):
            table = table_of(study.fit, ["parameters", "estimates", "draws"])
            try:
                names = list(map(str, table["parameters"]))
                rows = np.array([table["estimates"], *table["draws"]], float)
                whole = rows.shape[1:] == (len(names),) and len(rows) > 1
            except (KeyError, TypeError, ValueError):
                whole = False
            if not whole:
                raise InputError("this table is not as `cuelab fit` wrote it. Delete it, or refit.")
        return cls(names, rows[0], rows[1:])

    def changed_in(self, study: Study) -> list[str]:
        """The parameters that no longer have their fitted values in `study`."""
        changed = []
        for name, estimate in zip(self.parameters, self.estimates, strict=True):
            value = _value(study, *name.partition(" in ")[::2])
            if value is None or not np.isclose(value, estimate, rtol=1e-9, atol=0):
                changed.append(name)
        return changed

    def studies(self, study: Study) -> list[Study]:
        """`study` under each of the draws."""
        targets = [Target(*name.partition(" in ")[::2]) for name in self.parameters]
        bare = attrs.evolve(study, fit={})
        with place("fit"):
            return [with_values(bare, targets, draw) for draw in self.draws.tolist()]


def _value(study: Study, path: str, group: str) -> Any:
    if group:
        return study.treatments.get(group, {}).get(path)
    if path.startswith("spread."):
        spread = study.spread.get(path.removeprefix("spread."))
        return spread and spread.sd
    try:
        return study.parameter(path).value
    except InputError:  # it has another learner or task now
        return None
