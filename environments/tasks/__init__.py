"""Tasks: how a prediction becomes something that an experimenter can measure."""

from cuelab.environments.tasks.choice import Choice
from cuelab.environments.tasks.rate import Rate
from cuelab.environments.tasks.rating import Rating
from cuelab.environments.tasks.suppression import Suppression
from cuelab.environments.tasks.task import Situation, Task

__all__ = ["Choice", "Rate", "Rating", "Situation", "Suppression", "Task"]
