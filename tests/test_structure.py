import ast
import doctest
import graphlib
import importlib
import inspect
import re
import tomllib

import attrs
import pytest
from helpers import BUILT_IN, ROOT

import cuelab

LAYERS = ["protocols", "learners", "environments", "analysis", "interface"]
SOURCES = sorted(
    path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")
)


def module_of(path):
    parts = [part for part in path.with_suffix("").parts if part not in ("interface", "__init__")]
    return ".".join(["cuelab", *parts])


def imported(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    assert len(SOURCES) > 40
    for path in SOURCES:
        for name in imported(path):
            if name.split(".")[0] == "cuelab" and name != "cuelab.__version__":
                layer = [*name.split("."), ""][1]
                assert LAYERS.index(layer if layer in LAYERS else "interface") <= LAYERS.index(
                    path.parts[0]
                ), (path, name)


def test_there_is_no_circle_of_imports():
    """Imports inside functions count, and so do those that are only for types."""
    modules = {module_of(path): path for path in SOURCES}
    graph = {}
    for module, path in modules.items():
        names = (name if name in modules else name.rpartition(".")[0] for name in imported(path))
        graph[module] = set(names) & set(modules) - {module}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(modules)


def test_nothing_outside_learners_asks_for_a_learners_class():
    classes = [cuelab.Learner.named(kind).__name__ for kind in BUILT_IN] + ["Associative"]
    by_class = rf"(isinstance|issubclass)\(.*\b({'|'.join(classes)})\b"
    by_kind = r"learner\.kind (==|!=|in|not in) [\"(\[{]"
    for path in SOURCES:
        if path.parts[0] != "learners":
            assert not re.search(f"{by_class}|{by_kind}", (ROOT / path).read_text("utf-8")), path


@pytest.mark.parametrize("name", sorted(set(cuelab.__all__)))
def test_a_public_name_documents_its_parameters(name):
    public = getattr(cuelab, name)
    text = inspect.getdoc(public)
    assert text
    if inspect.isclass(public) and issubclass(public, Exception | cuelab.Result):
        return
    if attrs.has(public):  # those that it inherits are documented where they are declared
        names = [field.alias for field in attrs.fields(public) if not field.inherited]
        names = [each for each in names if not hasattr(public, f"_{each}")]
    else:
        parameters = inspect.signature(public).parameters.values()
        names = [each.name for each in parameters if not each.name.startswith("_")]
    sections = re.split(r"^(?:Parameters|Attributes)\n-+$", text, flags=re.MULTILINE)[1:]
    headings = re.findall(r"^\S.*$", "".join(sections), re.MULTILINE)
    documented = {word for line in headings for word in re.findall(r"\w+", line.split(" : ")[0])}
    assert set(names) <= documented


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"][
        "packages"
    ]
    assert sorted(listed) == sorted({module_of(path.with_name("__init__.py")) for path in SOURCES})


def test_every_public_name_loads():
    assert all(getattr(cuelab, name) for name in cuelab.__all__)
    assert f"version: {cuelab.__version__}" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize(
    "path", [path for path in SOURCES if ">>>" in (ROOT / path).read_text("utf-8")], ids=str
)
def test_docstrings(path):
    results = doctest.testmod(importlib.import_module(module_of(path)))
    assert results.attempted > 0
    assert results.failed == 0
