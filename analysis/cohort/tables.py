"""A run's arrays as tidy tables."""

import attrs
import numpy as np
import pandas as pd

from cuelab.analysis.cohort.frames import Columns, Labels, along, axis_of, frame
from cuelab.environments.batch import Detail
from cuelab.environments.cohort import Group
from cuelab.environments.individuals import versions
from cuelab.learners.state import Variable
from cuelab.learners.streams import Array
from cuelab.protocols.trial import Stimulus, label


def _spread_out(values: Array, axes: int) -> Array:
    """`values[subject, measure]`, to broadcast over a table with this many `axes`."""
    return values.reshape(*values.shape, *[1] * (axes - 2))


def _when(group: Group, axes: int) -> Columns:
    phases = [phase.name for phase, _ in group.schedule.types]
    return {
        "phase": Labels(phases, _spread_out(group.arrays.type, axes)),
        "trial": _spread_out(group.arrays.position, axes) + 1,
    }


def _stimuli(group: Group, shown: list[tuple[Stimulus, ...]], codes: Array) -> Columns:
    """The stimuli that played the roles in `shown[codes]` for each subject, if they differ."""
    lists = group.study.counterbalance
    if not lists:
        return {}
    version = along(versions(lists, group.batch.numbers), 0, codes.ndim)
    names = []
    for column in range(version.max() + 1):
        cast = {role: stimuli[column] for role, stimuli in lists.items()}
        for cues in shown:
            played = [attrs.evolve(cue, name=cast.get(cue.name, cue.name)) for cue in cues]
            is_plain = len(played) == 1 and not played[0].marks
            names.append(played[0].name if is_plain else label(played))
    return {"stimulus": Labels(names, version * len(shown) + codes)}


def measures(groups: list[Group], *, training: bool = False) -> pd.DataFrame:
    """`responses`, or with `training`, `trials`."""

    def columns(group: Group) -> Columns:
        schedule, arrays = group.schedule, group.arrays
        kind = arrays.type[..., None]
        table = _when(group, 3)
        table["cues"] = Labels([phase.label(trial) for phase, trial in schedule.types], kind)
        table["outcome"] = axis_of(schedule.outcomes, 2, 3)
        table["prediction"] = arrays.prediction
        table["response"] = arrays.response
        if training:
            table["value"] = np.where(schedule.teaches[kind], arrays.value, np.nan)
        table["session"] = arrays.session[..., None]
        if group.study.counterbalance:
            table |= _stimuli(group, [phase.shown(trial) for phase, trial in schedule.types], kind)
        return table

    return frame(groups, columns, by_trial=True)


def _axes(group: Group, variable: Variable) -> Columns:
    """When each value of a recorded `variable` was taken, and its label along each axis."""
    axes = variable.values.ndim
    table = _when(group, axes)
    for index, name in enumerate(variable.columns):
        labels = variable.labels_of(index, group.layout)
        if all(isinstance(each, str) for each in labels):
            table[name] = axis_of(list(map(str, labels)), 2 + index, axes)
        else:
            table[name] = along(labels, 2 + index, axes)
    return table


def _by_rule(group: Group, variable: Variable) -> Variable:
    """A learner with no candidates has one rule, named after it."""
    if "rule" in variable.axes:
        return variable
    labels = {**variable.labels, "rule": group.study.learner.candidates}
    return Variable(variable.values[:, :, None], ["rule", *variable.axes], labels)


def _with_stimuli(group: Group, table: Columns) -> Columns:
    cues = table.get("cue")
    if not (group.study.counterbalance and isinstance(cues, Labels)):
        return table
    return table | _stimuli(group, [(Stimulus(name),) for name in cues.names], cues.codes)


def weights(groups: list[Group]) -> pd.DataFrame:
    """The mean and SD of each weight, in the design's units."""

    def columns(group: Group) -> Columns:
        state = group.arrays.state
        unit = group.study.learner.outcome_unit
        weight = _by_rule(group, state["weight"])
        mean = weight.values
        sd = _by_rule(group, state["sd"]).values if "sd" in state else np.zeros(1)
        if unit != 1:
            mean, sd = mean * unit, sd * unit
        return _with_stimuli(group, _axes(group, weight) | {"mean": mean, "sd": sd})

    return frame(groups, columns, by_trial=True, large=True)


def state(groups: list[Group], name: str, *, by_rule: bool = False) -> pd.DataFrame:
    """The variable with this `name`, with a column for each of its axes."""

    def columns(group: Group) -> Columns:
        variable = group.arrays.state[name]
        if by_rule:
            variable = _by_rule(group, variable)
        values = variable.values
        if name in ("weight", "sd"):
            values = values * group.study.learner.outcome_unit
        table = _axes(group, variable) | {name: values}
        if not by_rule:
            types = [phase.label(trial) + trial.sign for phase, trial in group.schedule.types]
            met = Labels(types, _spread_out(group.arrays.type, values.ndim))
            table = _when(group, values.ndim) | {"trial_type": met} | table
        return _with_stimuli(group, table)

    return frame(groups, columns, by_trial=True, large=True)


def of_training(groups: list[Group], detail: Detail) -> pd.DataFrame:
    """The table of some `groups` that were run for a closer look at this `detail`."""
    if detail == "trials":
        return measures(groups, training=True)
    if detail == "weights":
        return weights(groups)
    return state(groups, detail, by_rule=detail == "alpha")


def models(groups: list[Group]) -> pd.DataFrame:
    """How the candidate rules stand at the end of each phase."""

    def columns(group: Group) -> Columns:
        return {
            "phase": axis_of([stage.name for stage in group.schedule.stages], 1, 3),
            "rule": axis_of(group.study.learner.candidates, 2, 3),
            "log_evidence": group.by_rule("log_evidence"),
            "probability": group.by_rule("probability"),
            "weight": group.by_rule("share"),
        }

    return frame(groups, columns)


def subjects(groups: list[Group]) -> pd.DataFrame:
    """Each subject's own parameters and stimuli, and any least effective sample size."""
    least = {group.name: group.judged.least_sample for group in groups}
    sampled = any(np.isfinite(sizes).any() for sizes in least.values())

    def columns(group: Group) -> Columns:
        study, batch = group.study, group.batch
        table: Columns = {"subject": batch.numbers, **batch.individuals.drawn(study.task)}
        if sampled:
            table["least_ess"] = least[group.name]
        for role, stimuli in study.counterbalance.items():
            table[f"stimulus.{role}"] = Labels(
                stimuli, versions(study.counterbalance, batch.numbers)
            )
        return table

    return frame(groups, columns)


def criteria(groups: list[Group]) -> pd.DataFrame:
    """The training trials that each subject had on the way to each criterion."""

    def columns(group: Group) -> Columns:
        phases = group.schedule.criterion_phases
        in_a_block = np.array([phase.training_trials // phase.rounds for phase in phases], int)
        return {
            "phase": axis_of([phase.name for phase in phases], 1, 2),
            "blocks": group.arrays.blocks,
            "trials": group.arrays.blocks * in_a_block,
            "reached": group.arrays.reached,
        }

    return frame(groups, columns)
