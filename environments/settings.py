"""Changes to a study, each by its path, such as `learner.particles=50`."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from cuelab.environments.assignment import read_sizes, read_treatments
from cuelab.environments.groups import phase_tables, read_groups, with_count
from cuelab.environments.species import SPECIES, known_species, learner_for, task_for
from cuelab.environments.study import SUBJECTS, Study
from cuelab.environments.tasks import Task
from cuelab.learners.learner import Learner
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import (
    InputError,
    find,
    leaves,
    place,
    spelled_by,
    split_path,
    table_of,
    unknown,
)
from cuelab.protocols.timing import read_timing

KEYS = tuple(attrs.fields_dict(Study))
_FIRST = ("species", "learner", "learner.kind", "task", "task.kind")  # they reset other settings


def tables_of(study: Study) -> dict[str, Any]:
    """What `build` turns back into `study`. Groups of one size give just that number."""
    tables = attrs.asdict(study, recurse=False)
    sizes = set(study.subjects.values())
    if len(sizes) == 1:
        tables["subjects"] = sizes.pop()
    return tables


def build(tables: Mapping[str, Any], settings: Mapping[str, Any] | None = None) -> Study:
    """The study that a file's `tables` describe, after any `settings`.

    The study checks itself only once all of them are made, so one may mend what another breaks.
    """
    draft = Draft(tables)
    changes = dict(settings or {})
    for path in _FIRST:
        if path in changes:
            with place(path):
                draft.set(path, changes.pop(path))
    for path, value in changes.items():
        with place(path):
            draft.set(path, value)
    return draft.finish()


def change(study: Study, settings: Mapping[str, Any]) -> Study:
    """A study with other settings, such as `{"learner.particles": 50, "trials.compound": 4}`."""
    if not settings:
        return study
    return build(tables_of(study), settings)


class Draft:
    """A study's parts, before they have to suit each other."""

    def __init__(self, tables: Mapping[str, Any]) -> None:
        self.tables: dict[str, Any] = {"groups": None} | table_of(tables, KEYS)
        self.species = known_species(self.tables.pop("species", "human"))
        self.learner = learner_for(self.species, self.tables.pop("learner", None))
        self.task = task_for(self.species, self.tables.pop("task", None))
        self.changes: dict[str, dict[str, object]] = {"learner": {}, "task": {}}

    def finish(self) -> Study:
        """A part takes all of its changes at once, since it checks them together."""
        with place("learner"):
            learner = self.learner.changed(self.changes["learner"])
        with place("task"):
            task = self.task.changed(self.changes["task"])
        return Study(**self.tables, species=self.species, learner=learner, task=task)

    def set(self, path: str, value: object) -> None:
        """Change the setting at a `path`."""
        head, _, rest = path.partition(".")
        head = _known_setting(head)
        if head == "trials":
            self.tables["groups"] = with_count(self._groups(), rest, value)
        elif head in self.changes and rest not in ("", "kind"):
            self.changes[head][rest] = value
        elif head == "learner":
            self._set_learner(value)
        elif head == "task":
            self._set_task(value)
        elif rest:
            self._set_entry(head, rest, value)
        elif head == "species":
            self._set_species(known_species(value))
        else:
            self.tables[head] = value

    def _groups(self) -> dict[str, Protocol]:
        return read_groups(self.tables["groups"])

    def _set_species(self, species: str) -> None:
        """Values that are just the old species' presets give way to the new one's."""
        self.learner = self.learner.for_species(species, old=self.species)
        if type(self.task) is SPECIES[self.species]:
            self._set_task(SPECIES[species])
        self.species = species

    def _set_learner(self, value: object) -> None:
        """Another kind starts from its own presets, and keeps what no theory colours."""
        old = self.learner
        if isinstance(value, Learner | Mapping):
            self.learner = learner_for(self.species, value)
        elif value != old.kind and Learner.named(value) is not type(old):
            kept = {"outcome_unit": old.outcome_unit, "configural": old.configural}
            self.learner = learner_for(self.species, value).changed(kept)
        if type(self.learner) is not type(old):
            self._forget_spreads("learner.", keep_those_of=value)

    def _set_task(self, value: object) -> None:
        old = self.task
        if isinstance(value, Task | Mapping):
            self.task = task_for(self.species, value)
        elif value != old.kind and Task.named(value) is not type(old):
            self.task = task_for(self.species, value).changed({"bias_sd": old.bias_sd})
        if type(self.task) is not type(old):
            self._forget_spreads("task.", keep_those_of=value)

    def _forget_spreads(self, owner: str, keep_those_of: object) -> None:
        """A part that is given whole keeps the spreads of the parameters that it has."""
        has = []
        if isinstance(keep_those_of, Learner | Task):
            has = list(keep_those_of.fields())
        kept = {}
        for path, value in leaves(_table(self.tables.get("spread"))):
            if not path.startswith(owner) or path.split(".")[1] in has:
                kept[path] = value
        self.tables["spread"] = kept

    def _set_entry(self, head: str, rest: str, value: object) -> None:
        """Set a value inside one of the study's tables."""
        old = self.tables.get(head)
        if head == "spread":
            self.tables[head] = dict(leaves(_table(old))) | {rest: value}
        elif head == "subjects":
            groups = self._groups()
            if not isinstance(old, Mapping):
                old = read_sizes(old or SUBJECTS, groups)
            self.tables[head] = _with_entry(old, find("group", rest, groups), value, [None])
        elif head == "groups":
            tables = {name: phase_tables(group) for name, group in self._groups().items()}
            group, _ = split_path(rest, tables)
            if group not in tables:
                raise unknown("group", group, tables)
            self.tables[head] = _with_entry(tables, rest, value, [None, None, "trials", "default"])
        elif head == "timing":
            stated = read_timing(old or {}).settings()
            self.tables[head] = _with_entry(stated, rest, value, [None, "default"])
        elif head == "treatments":
            groups = self._groups()
            treatments = read_treatments(old or {}, groups)
            group, _ = split_path(rest, groups)
            treatments.setdefault(find("group", group, groups), {})
            self.tables[head] = _with_entry(treatments, rest, value, [None, None])
        elif head in ("counterbalance", "factors", "figure", "data", "fit"):
            self.tables[head] = _with_entry(old, rest, value, [None, None])
        else:
            raise InputError(f"{head} has no parts. Write {head}=… alone.")


def _known_setting(head: str) -> str:
    """If `head` is no setting but is a parameter's name, the message gives its whole path."""
    try:
        return find("setting", head, [*KEYS, "trials"])
    except InputError:
        for owner, family in (("learner", Learner), ("task", Task)):
            if any(head in part.fields() for part in family.kinds().values()):
                raise unknown("setting", head, [f"{owner}.{head}"]) from None
        raise


def _table(data: object) -> dict[str, Any]:
    if isinstance(data, Mapping):
        return dict(data)
    return {}


def _with_entry(table: object, path: str, value: object, levels: list[str | None]) -> object:
    """A copy of `table` with `value` at a dotted `path`, however the keys are spelled.

    Tables lie within each other as deep as `levels` is long. Where a level has a plain value in
    place of a table, as in `cue = 10`, that value is kept under the key that `levels` gives.
    """
    if not path:
        return value
    plain_key, *deeper = levels
    entries = _table(table)
    if plain_key and table is not None and not isinstance(table, Mapping):
        entries[plain_key] = table
    if deeper:
        key, rest = split_path(path, entries)
        entries[key] = _with_entry(entries.get(key), rest, value, deeper)
    else:
        entries[spelled_by(path, entries) or path] = value
    return entries


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML, a plain word, or words separated by commas."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        pass
    try:
        return float(text)
    except ValueError:
        pass
    words = text.strip().removeprefix("[").removesuffix("]")
    is_list = "," in words or words != text.strip()
    if is_list and not set(words) & set("+?>=["):
        return [parse_value(word) for word in words.split(",")]
    return text.strip()


def split_setting(text: str) -> tuple[str, str]:
    """`key=value`. A trial type in the key may hold a `=` of its own."""
    if text.startswith("trials."):
        key, sign, value = text.rpartition("=")
    else:
        key, sign, value = text.partition("=")
    if not (sign and key.strip()):
        raise InputError(f"'{text}' needs the form key=value, as in learner.particles=50.")
    return key.strip(), value


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Settings by path, from `key=value` as typed on the command line."""
    settings = {}
    for key, value in map(split_setting, texts):
        if key in ("name", "description", "citation"):
            settings[key] = value.strip("\"' ")
        else:
            settings[key] = parse_value(value)
    return settings
