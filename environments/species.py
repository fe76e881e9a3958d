"""The species, and learners and tasks read with what each leaves unset."""

from collections.abc import Mapping

from cuelab.environments.tasks import Rating, Suppression, Task
from cuelab.learners.learner import Learner
from cuelab.protocols.errors import find, place

SPECIES: dict[str, type[Task]] = {"human": Rating, "rat": Suppression}  # each with its usual task
USUAL_LEARNER = "bayesian"


def known_species(name: object) -> str:
    return find("species", name, SPECIES)


def _with_kind(data: object, usual: object) -> object:
    """A section of a study file may leave out its kind, or be nothing but that."""
    if isinstance(data, Mapping):
        return {"kind": usual} | {str(key).lower(): value for key, value in data.items()}
    return usual if data is None else data


def learner_for(species: str, data: object) -> Learner:
    """The learner that `data` is or describes, for subjects of this `species`."""
    with place("learner"):
        return Learner.read(_with_kind(data, USUAL_LEARNER)).for_species(species)


def task_for(species: str, data: object) -> Task:
    """The task that `data` is or describes, for subjects of this `species`."""
    with place("task"):
        return Task.read(_with_kind(data, SPECIES[species]))
