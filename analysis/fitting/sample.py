"""Real answers laid against a design, in a form that holds for any learner."""

from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.fitting.histories import located
from cuelab.environments.schedule import Schedule
from cuelab.environments.study import Study
from cuelab.environments.tasks import Choice, Task
from cuelab.environments.visit import situated
from cuelab.learners.streams import Array


def _by_trial(answers: pd.DataFrame, schedule: Schedule, task: Task) -> tuple[Task, Array]:
    """The `task` on the trials of one group's `answers`, and `response[1, trial, outcome]`."""
    trial = answers.groupby(["person", "question", "first", "repeat"]).ngroup().to_numpy()
    response = np.full((1, trial.max() + 1, len(schedule.outcomes)), np.nan)
    response[0, trial, answers["outcome"]] = answers["response"]
    kind = np.zeros(response.shape[:2], int)
    kind[0, trial] = answers["type"]
    return situated(task, schedule, kind, np.zeros(1)), response


@attrs.frozen(eq=False, slots=False)
class Sample:
    """The answers of some people or animals.

    Attributes
    ----------
    answers : dict
        Each group's `located` answers, with the number of the `person` who gave them.
    people : pandas.DataFrame
        Each person's first `group`, and name as a `subject`.
    discrete : bool
        Whether the responses are single choices or whole counts.
    choices : bool
        Whether they are choices, singly or as proportions.
    needed : list of str
        The task's parameters that have to be free for these responses to be possible.
    changes : dict
        By path, the task's settings that they call for.
    responses : int
        How many there are. A choice between outcomes is one.
    """

    answers: dict[str, pd.DataFrame]
    people: pd.DataFrame
    discrete: bool
    choices: bool
    needed: list[str]
    changes: dict[str, object]
    responses: int

    @classmethod
    def of(cls, answers: pd.DataFrame, study: Study) -> "Sample":
        """From the `answers` of some data that were read against a `study`."""
        numbered = answers.assign(person=pd.factorize(answers["subject"])[0])
        people = numbered.drop_duplicates("person")[["group", "subject"]].reset_index(drop=True)
        discrete = not (answers["averaged"].any() or (answers["n"] > 1).any())
        choices = isinstance(study.task, Choice)
        by_group = {}
        needed: dict[str, None] = {}
        changes: dict[str, object] = {}
        responses = 0
        for group in numbered["group"].unique():
            schedule = study.environment(group).schedule
            by_group[group] = located(numbered[numbered["group"] == group], schedule)
            task, response = _by_trial(by_group[group], schedule, study.suited_task)
            discrete = discrete and task.is_discrete(response)
            needed |= dict.fromkeys(f"task.{name}" for name in task.needed_for(response))
            changes |= {f"task.{name}": to for name, to in task.changes_for(response).items()}
            answered = ~np.isnan(response)
            responses += int((answered.any(axis=-1) if choices else answered).sum())
        return cls(by_group, people, discrete, choices, list(needed), changes, responses)

    @cached_property
    def given(self) -> pd.DataFrame:
        """The answers that have a response, group by group."""
        every = pd.concat(self.answers.values())
        return every[every["response"].notna()]

    @property
    def sizes(self) -> dict[str, int]:
        """How many subjects each group has."""
        sizes = {}
        for group, answers in self.answers.items():
            sizes[group] = int(answers.groupby("person")["n"].max().sum())
        return sizes

    @property
    def repeats_tests(self) -> bool:
        """Whether several people answer a test more than once, which tells bias from noise."""
        return bool(self.given.loc[self.given["repeat"] > 0, "person"].nunique() > 1)

    @property
    def lacks_errors(self) -> bool:
        """Whether it has group means with no standard error, which say nothing of the noise."""
        return bool((self.given["se"].isna() & (self.given["n"] > 1)).any())

    def noise(self, *, lasting: bool) -> list[str]:
        """The paths that a fit always frees. With `lasting`, a bias too, where the data show it."""
        if self.lacks_errors:
            return [path for path in self.needed if not path.endswith("_sd")]
        counts = self.discrete and not self.choices  # whose noise is known, so any more is a bias
        if lasting and (counts or (self.repeats_tests and not self.choices)):
            return [*self.needed, "task.bias_sd"]
        return self.needed

    @property
    def notes(self) -> list[str]:
        """What a fit makes of these answers."""
        notes = []
        if ordered := self.given.loc[self.given["trial"].notna(), "person"].nunique():
            notes.append(f"Subjects modelled on their own order of training trials: {ordered}.")
        for path, value in self.changes.items():
            notes.append(f"These responses rule out the study's {path}, so it is set to {value}.")
        if self.lacks_errors and not self.choices:
            notes.append("Means with no SE say nothing of the noise, so it was not fitted.")
        return notes
