"""A study as the tables of its file, and changes to them such as `learner.particles=50`."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from cuelab.environments.groups import phase_tables, read_groups, with_count
from cuelab.environments.species import SPECIES, as_table
from cuelab.environments.spread import leaves
from cuelab.environments.study import SUBJECTS, Study
from cuelab.environments.tasks import Task
from cuelab.learners.bayesian.learner import PARAMETER_SETS
from cuelab.learners.learner import Learner
from cuelab.protocols.errors import InputError, find, place, table_of, unknown

KEYS = tuple(attrs.fields_dict(Study))
_FIRST = ("species", "learner.kind", "task.kind", "learner.preset")  # they reset other settings


def _table_of(part: Learner | Task) -> dict[str, Any]:
    """The class stands in place of its name, which another class may share."""
    return part.settings() | {"kind": type(part)}


def tables_of(study: Study) -> dict[str, Any]:
    """What `build` turns back into `study`."""
    sizes = set(study.subjects.values())
    return attrs.asdict(study, recurse=False) | {
        "subjects": sizes.pop() if len(sizes) == 1 else study.subjects,
        "learner": _table_of(study.learner),
        "task": _table_of(study.task),
        "spread": {path: spread.settings() for path, spread in study.spread.items()},
    }


def build(tables: Mapping[str, Any], settings: Mapping[str, Any] | None = None) -> Study:
    """The study that a file's tables describe, after any changes."""
    data: dict[str, Any] = {"groups": None} | table_of(tables, KEYS)
    changes = dict(settings or {})
    for path in sorted(changes, key=lambda path: [*_FIRST, path].index(path)):
        with place(path):
            _change(data, path, changes[path])
    return Study(**data)


def change(study: Study, settings: Mapping[str, Any]) -> Study:
    """A study with other settings, such as `{"learner.particles": 50, "trials.compound": 4}`."""
    return build(tables_of(study), settings) if settings else study


def _change(data: dict[str, Any], path: str, value: Any) -> None:
    head, _, rest = path.partition(".")
    try:
        head = find("setting", head, [*KEYS, "trials"])
    except InputError:
        parts = {"learner": Learner.kinds(), "task": Task.kinds()}
        inner = [
            f"{o}.{key}" for o, kinds in parts.items() for p in kinds.values() for key in p.fields()
        ]
        meant = [key for key in inner if key.endswith(f".{head}")]
        raise unknown("setting", head, meant[:1] or [*KEYS, "trials"]) from None
    if head == "trials":
        data["groups"] = with_count(read_groups(data["groups"]), rest, value)
    elif head == "species" and not rest:
        _change_species(data, find("species", value, SPECIES))
    elif head in ("learner", "task") and isinstance(value, Learner | Task):
        data[head] = _table_of(value)
    elif head in ("learner", "task"):
        _change_part(data, head, rest or "kind", value)
    elif not rest:
        data[head] = value
    elif head == "spread":
        data[head] = dict(leaves(_table(data.get(head)))) | {rest: value}
    elif head == "subjects":
        groups = read_groups(data["groups"])
        sizes = data.get(head, SUBJECTS)
        sizes = sizes if isinstance(sizes, Mapping) else dict.fromkeys(groups, sizes)
        data[head] = {**sizes, find("group", rest, groups): value}
    elif head == "groups":
        tables = {name: phase_tables(group) for name, group in read_groups(data[head]).items()}
        group, *inner = rest.split(".", 2)
        data[head] = _nested(tables, [find("group", group, tables), *inner], value, "trials")
    else:
        raise InputError(f"{head} has no parts. Write {head}=… alone.")


def _table(data: Any) -> dict[str, Any]:
    return dict(data) if isinstance(data, Mapping) else {}


def _nested(table: Any, keys: list[str], value: Any, plain: str) -> Any:
    """`table` with `value` at `keys`. A plain value on the way becomes the entry named `plain`."""
    if not keys:
        return value
    inner = (
        {plain: table} if table is not None and not isinstance(table, Mapping) else _table(table)
    )
    return inner | {keys[0]: _nested(inner.get(keys[0]), keys[1:], value, plain)}


def _species_of(data: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return SPECIES[find("species", data.get("species", "human"), SPECIES)]


def _change_species(data: dict[str, Any], species: str) -> None:
    """Values that are just the old species' presets give way to the new one's."""
    old, learner = _species_of(data), as_table(data.get("learner"))
    data["learner"] = {k: v for k, v in learner.items() if old["learner"].get(k) != v}
    usual = Task.named(old["task"]["kind"])
    if Task.named(as_table(data.get("task")).get("kind", usual)) is usual:
        _change_part(data, "task", "kind", SPECIES[species]["task"]["kind"])
    data["species"] = species


def _change_part(data: dict[str, Any], head: str, key: str, value: Any) -> None:
    table = as_table(data.get(head))
    if key == "kind":
        family: Any = Learner if head == "learner" else Task
        usual = "bayesian" if head == "learner" else _species_of(data)["task"]["kind"]
        old = family.named(table.get("kind", usual))
        new = old if value == old.kind else family.named(value)
        if new is not old:
            # Another kind starts from its own presets, and keeps what no theory or scale colours.
            kept = ("outcome_unit", "configural") if head == "learner" else ("bias_sd",)
            table = {name: table[name] for name in kept if name in table}
            spreads = leaves(_table(data.get("spread")))
            data["spread"] = {p: v for p, v in spreads if not p.startswith(f"{head}.")}
        data[head] = table | {"kind": new}
    elif head == "learner" and key == "preset":
        preset = PARAMETER_SETS[find("preset", value, PARAMETER_SETS)]
        if "drift_sd" in preset:  # a whole set replaces the last one
            sets = {"preset", *(name for values in PARAMETER_SETS.values() for name in values)}
            table = {name: old for name, old in table.items() if name not in sets}
        data[head] = table | preset
    else:
        name, *cue = key.split(".", 1)
        data[head] = _nested(table, [name.lower(), *cue], value, "default")


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML, a plain word, or words separated by commas."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        pass
    try:
        return float(text)
    except ValueError:
        words = text.strip().removeprefix("[").removesuffix("]")
        listed = ("," in words or words != text.strip()) and not set(words) & set("+?>=[")
        return [parse_value(word) for word in words.split(",")] if listed else text.strip()


def split_setting(text: str) -> tuple[str, str]:
    """`key=value`. A trial type in the key may hold a `=` of its own."""
    key, sign, value = text.rpartition("=") if text.startswith("trials.") else text.partition("=")
    if not (sign and key.strip()):
        raise InputError(f"'{text}' needs the form key=value, as in learner.particles=50.")
    return key.strip(), value


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    pairs = map(split_setting, texts)
    return {
        k: v.strip("\"' ") if k in ("name", "description", "citation") else parse_value(v)
        for k, v in pairs
    }
