"""The presets for each species, and learners and tasks read on top of them."""

from collections.abc import Mapping
from typing import Any

from cuelab.environments.tasks import Task
from cuelab.learners import associative as _  # noqa: F401  (defining the learners names them)
from cuelab.learners.bayesian.learner import PARAMETER_SETS, Bayesian, species_set
from cuelab.learners.learner import Learner
from cuelab.protocols.errors import find, place

SPECIES: dict[str, dict[str, dict[str, Any]]] = {
    "human": {"learner": species_set("human"), "task": {"kind": "rating"}},
    "rat": {"learner": species_set("rat"), "task": {"kind": "suppression"}},
}


def as_table(data: Any) -> dict[str, Any]:
    """A section of a study file, which may be given as just its kind."""
    if isinstance(data, Mapping):
        return {str(key).lower(): value for key, value in data.items()}
    return {} if data is None else {"kind": data}


def learner_for(species: str, data: Any) -> Learner:
    with place("learner"):
        if isinstance(data, Learner | type):
            return Learner.read(data).for_species(species)
        table = {"kind": "bayesian"} | as_table(data)
        if "preset" in table and issubclass(Learner.named(table["kind"]), Bayesian):
            preset = PARAMETER_SETS[find("preset", table.pop("preset"), PARAMETER_SETS)]
            table = preset | {key.replace("-", "_"): value for key, value in table.items()}
        return Learner.read(table).for_species(species)


def task_for(species: str, data: Any) -> Task:
    with place("task"):
        return Task.read(
            data if isinstance(data, Task | type) else SPECIES[species]["task"] | as_table(data)
        )
