"""Work as bytes, for another process."""

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from cuelab.learners.parts import Part

Work: TypeAlias = Callable[[], Any]


def pack(work: Work) -> bytes:
    """The user's own classes go with the `work`, since it may ask for one by its name."""
    import cloudpickle

    classes = []
    for part in Part.users_own():
        try:
            classes.append(cloudpickle.dumps(part))
        except (pickle.PicklingError, TypeError):
            continue  # if the work needs it, packing the work will say so
    return bytes(cloudpickle.dumps((classes, work)))


def unpack(parcel: bytes) -> Work:
    """The work in a `parcel`, which keeps the user's classes known for as long as it is."""
    packed, work = pickle.loads(parcel)
    classes = []
    for part in packed:
        try:
            classes.append(pickle.loads(part))
        except ImportError:
            continue
    return partial(_holding, classes, work)


def _holding(_classes: list[type], work: Work) -> Any:
    return work()
