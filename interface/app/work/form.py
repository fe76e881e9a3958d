"""Everything that the user has typed about a study, and the study that it describes."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

import attrs
import tomlkit

from cuelab.app.work.sheet import Sheet
from cuelab.environments.settings import KEYS, build, parse_value
from cuelab.environments.species import SPECIES, known_species, learner_for, task_for
from cuelab.environments.spread import read_spreads
from cuelab.environments.study import Study
from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.learners.parts import Part
from cuelab.protocols.design import known_order
from cuelab.protocols.errors import InputError, place, table_of
from cuelab.protocols.grid import parse_grid

WORDS = ("name", "description", "citation")
_HAVE_CONTROLS = (
    *WORDS,
    "fit",  # hundreds of numbers, which nobody should have to scroll past
    *("groups", "subjects", "species", "order", "seed", "contrasts", "learner", "task", "spread"),
)
_FOR_EVERY_KIND = ("outcome_unit", "configural", "bias_sd")  # no theory or task colours these

Tuned = TypeVar("Tuned", Learner, Task)


def _plain(value: object) -> Any:
    """A parameter's value, as an item of TOML that stays on one line."""
    if isinstance(value, Part):
        settings = value.settings()
        return value.kind if settings == type(value)().settings() else _plain(settings)
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _plain(inner) for key, inner in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_plain, value))
        return array
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value


def as_text(value: object) -> str:
    """A `value` as it would be typed in a box. `parse_value` reads it back."""
    plain = _plain(value)
    if plain is None:
        return ""
    if isinstance(plain, str) and parse_value(plain) == plain:
        return plain
    return str(tomlkit.item(plain).as_string())


def owner_of(part: Learner | Task) -> str:
    """The first word in the paths of a `part`'s parameters."""
    return "learner" if isinstance(part, Learner) else "task"


def box_of(part: Learner | Task, path: str) -> str:
    """The name of the box for a `path` in a `part`. Each kind of part has boxes of its own."""
    kind = "" if path in _FOR_EVERY_KIND else part.kind
    return f"{owner_of(part)}/{kind}/{path}"


def _differences(part: Tuned, usual: Tuned) -> dict[str, str]:
    """The boxes that turn `usual` into `part`."""
    boxes = {}
    for name, field in part.fields().items():
        values = {name: getattr(part, name)}
        if "limits" in field.metadata and isinstance(values[name], Mapping):
            by_cue = dict(values[name])
            values = {name: by_cue.pop("default")}
            values |= {f"{name}.{cue}": value for cue, value in by_cue.items()}
        for path, value in values.items():
            if path != name or value != getattr(usual, name):
                boxes[box_of(part, path)] = as_text(value)
    return boxes


@attrs.frozen
class Form:
    """A study as text, which may be half typed. Every change gives a new one.

    Parameters
    ----------
    sheet
        The design table.
    boxes
        What stands in every other control, by its name. A parameter that has no entry has its
        usual value. Entries for learners and tasks that are not in use are kept for their return.
    """

    sheet: Sheet
    boxes: Mapping[str, str]

    @classmethod
    def of_tables(cls, tables: Mapping[str, Any], sheet: Sheet) -> Self:
        """The form for a study file's `tables`, with `sheet` as its design."""
        tables = table_of(tables, [*KEYS, "format", "version"])
        species = known_species(tables.get("species", "human"))
        learner = learner_for(species, tables.get("learner"))
        task = task_for(species, tables.get("task"))
        contrasts = tables.get("contrasts", [])

        boxes = {name: str(tables.get(name, "")).strip() for name in WORDS}
        boxes["species"] = species
        boxes["order"] = known_order(tables.get("order", "shuffled"))
        boxes["seed"] = str(tables.get("seed", 1))
        is_list = isinstance(contrasts, list)
        boxes["contrasts"] = "\n".join(map(str, contrasts if is_list else [contrasts]))
        boxes["learner"] = learner.kind
        boxes["task"] = "" if task == task_for(species, None) else task.kind
        boxes |= _differences(learner, learner_for(species, learner.kind))
        boxes |= _differences(task, task_for(species, task.kind))
        for path, spread in read_spreads(tables.get("spread", {})).items():
            settings = spread.settings()
            is_plain = settings == {"distribution": "normal", "sd": spread.sd}
            box = f"spread/{path.removesuffix('.default')}"
            boxes[box] = as_text(spread.sd if is_plain else settings)
        others = tables.keys() - {*_HAVE_CONTROLS, "format", "version"}
        boxes["others"] = tomlkit.dumps({key: tables[key] for key in tables if key in others})
        boxes["fit"] = json.dumps(tables["fit"]) if tables.get("fit") else ""
        return cls(sheet, boxes)

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        """The form whose `saved` gave `data`."""
        boxes = {str(name): str(text) for name, text in data["boxes"].items()}
        return cls(Sheet(data["rows"]), boxes)

    def saved(self) -> dict[str, object]:
        """The form as JSON holds it."""
        return {"rows": self.sheet.rows, "boxes": dict(self.boxes)}

    def __getitem__(self, box: str) -> str:
        return self.boxes.get(box, "")

    def typed(self, box: str, text: str | None) -> "Form":
        """With `text` in a `box`. None resets it."""
        boxes = dict(self.boxes)
        boxes.pop(box, None)
        if text is not None:
            boxes[box] = text
        if box.startswith("task/") and text:  # so that another species leaves a tuned task alone
            boxes["task"] = self.usual_task().kind
        return Form(self.sheet, boxes)

    # The study.

    def usual_learner(self, kind: str | None = None) -> Learner:
        """A learner of some `kind`, by default the chosen one, with the species' own values."""
        return learner_for(self["species"], kind or self["learner"])

    def usual_task(self) -> Task:
        """The chosen task, with its usual values."""
        return task_for(self["species"], self["task"] or SPECIES[known_species(self["species"])])

    def changes(self, part: Learner | Task) -> dict[str, Any]:
        """The values that were typed for a kind of `part`, by path."""
        found = {}
        for box, text in self.boxes.items():
            path = box.split("/", 2)[-1]
            if box == box_of(part, path) and text.strip():
                found[path] = parse_value(text)
        return found

    def tuned(self, usual: Tuned) -> Tuned:
        """A `usual` learner or task, with the values that were typed for its kind."""
        changes = self.changes(usual)
        holders = tuple(f"{path.partition('.')[0]}." for path in usual.inner_parts())
        own = {path: value for path, value in changes.items() if not path.startswith(holders)}
        part = usual.changed(own)
        held = tuple(f"{path}." for path in part.inner_parts())
        return part.changed({path: changes[path] for path in changes if path.startswith(held)})

    def spreads(self, *parts: Learner | Task) -> dict[str, Any]:
        """The spreads that were typed for parameters that these `parts` have, by path."""
        known = []
        for part in parts:
            known += [f"spread/{owner_of(part)}.{each.path}." for each, _ in part.parameters()]
        found = {}
        for box, text in self.boxes.items():
            if f"{box}.".startswith(tuple(known)) and text.strip():
                found[box.removeprefix("spread/")] = parse_value(text)
        return found

    @property
    def contrasts(self) -> list[str]:
        """The contrasts, which are typed one to a line."""
        return [line.strip() for line in self["contrasts"].splitlines() if line.strip()]

    def others(self) -> dict[str, Any]:
        """The tables of a study file that have no controls of their own."""
        with place("Other settings"):
            try:
                tables = tomllib.loads(self["others"])
            except (ValueError, RecursionError) as error:
                raise InputError(f"this is not valid TOML: {error}.") from None
            return table_of(tables, [key for key in KEYS if key not in _HAVE_CONTROLS])

    def study(self) -> Study:
        """The study. An `InputError` says why there is none."""
        tables = parse_grid(self.sheet.grid()).settings() | self.others()
        learner = self.tuned(self.usual_learner())
        task = self.tuned(self.usual_task())
        tables |= {name: self[name] for name in (*WORDS, "species", "order") if self[name].strip()}
        tables |= {"learner": learner, "task": task, "spread": self.spreads(learner, task)}
        with suppress(ValueError):  # there is none
            tables["fit"] = json.loads(self["fit"])
        return build(tables | {"seed": parse_value(self["seed"]), "contrasts": self.contrasts})
