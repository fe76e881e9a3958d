"""How kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, slicing an array costs no atomic reference count.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# To mypy a plain integer. To Numba a cast, which also stops it compiling a copy for each literal.
int64 = cast(Callable[[Any], int], np.int64)

# Numba's cache notices an edit to a kernel's own file only, so its name covers all that it may use.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]


def inline(function: Function) -> Function:
    """A small function that dissolves into its caller's loop."""
    return cast(Function, njit(forceinline=True, **_INNER)(function))


def template(function: Function) -> Function:
    """A function that takes other compiled functions, and is written out anew in each caller."""
    return cast(Function, njit(inline="always", **_INNER)(function))


def stage(function: Function) -> Function:
    """A function that only kernels call."""
    return cast(Function, njit(**_INNER)(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a damaged file or a full disk costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise almost anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A function that Python calls. It releases the GIL, and is cached on disk."""
    function.__qualname__ += f"_{_EDITION}"
    compiled = njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so every process compiles
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    given = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__
        if not self.given and module.startswith("cuelab"):
            self.given = True
            logging.getLogger("cuelab").warning(
                "Compiling this learner. Only its first run waits for that.",
                extra={"compiling": module.rpartition(".")[2]},
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())
