"""`--plugin FILE.py`, which every command takes: a user's own learners, rules and tasks."""

import functools
import importlib.util
import inspect
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from typer import Option

from cuelab.protocols.errors import InputError

_LOADED: list[ModuleType] = []  # a class is known by its name only for as long as it is kept


def load_plugin(path: Path) -> None:
    """Run a Python file, which names its classes by defining them.

    It stays out of `sys.modules`, so that its classes are sent whole to other processes.
    """
    spec = importlib.util.spec_from_file_location(f"plugin {path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError(f"--plugin {path}: there is no such Python file. Check its path.")
    module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # whatever the user's own code raises
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == spec.origin]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"--plugin {path}{where}: {type(error).__name__}: {error}") from None
    _LOADED.append(module)


def _load_all(paths: list[Path] | None) -> list[Path]:
    for path in paths or ():
        load_plugin(path)
    return paths or []  # which Typer takes for the option's value


_Plugins = Annotated[
    list[Path] | None,
    Option(metavar="FILE.py", callback=_load_all, help="Load classes of your own from this file."),
]


def with_plugins(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, with the option added."""

    @functools.wraps(command)
    def run(*, plugin: object = None, **options: Any) -> None:
        command(**options)

    signature = inspect.signature(command)
    option = inspect.Parameter(
        "plugin", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Plugins
    )
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), option])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | {"plugin": _Plugins}
    return run
