"""Keeps a worker's caches out of the garbage collector's sight.

A full collection stops the process while it visits every tracked object, and full caches hold
hundreds of thousands. The collector is needed only for cycles, and cached values have none: their
reference counts free them. Python stops tracking a tuple for that reason, and `untrack` applies the
same rule to our own values.
"""

import functools
import gc
from array import array
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from importlib import import_module
from typing import Any, Self, TypeVar, overload
from weakref import ReferenceType

T = TypeVar("T")
# Some built-in types, such as functions, must be tracked when they are freed. These need not be.
_CONTAINERS = (dict, list, tuple, set, frozenset, array, ReferenceType)
_MODULES_OF_DATA = ("kernelgraph.", "graphql.language.")
_stop_tracking: Callable[[object], None] | None = None  # Only a worker has it.


def tune_for_command() -> None:
    """Nobody waits while a command collects, so it only collects seldom."""
    gc.freeze()
    gc.set_threshold(10_000, 1, 100)


def tune_for_worker() -> None:
    """Call it once all is built that lasts as long as the process, which is never collected."""
    global _stop_tracking
    with suppress(ImportError):  # A Python that was built without it only pauses for longer.
        ctypes = import_module("ctypes")
        # This is in Python's stable C API, but the module `gc` lacks it.
        signature = ctypes.PYFUNCTYPE(None, ctypes.py_object)
        _stop_tracking = signature(("PyObject_GC_UnTrack", ctypes.pythonapi))
    gc.freeze()
    # We make few cycles, so more frequent collections find little. Rarer ones would be longer.
    gc.set_threshold(10_000, 1, 10)


def untrack(value: T) -> T:
    """In a worker, hides a value and its parts from the collector. They are freed as before.

    A part from which a cycle can be reached stays tracked, so nothing leaks, as long as nobody
    later changes the value to refer to itself.
    """
    if _stop_tracking and gc.is_tracked(value):
        with suppress(RecursionError):
            _untrack(value, set(), _stop_tracking)
    return value


def _untrack(value: object, seen: set[int], stop_tracking: Callable[[object], None]) -> bool:
    """Gives whether the value is known to lead to no cycle that could become garbage."""
    kind: type = type(value)
    if not _is_data(kind):
        return isinstance(value, type | Enum)
    if id(value) in seen:
        return False
    seen.add(id(value))
    is_free = True
    for part in filter(gc.is_tracked, gc.get_referents(value)):
        if part is not kind and not _untrack(part, seen, stop_tracking):
            is_free = False
    if is_free:
        stop_tracking(value)
    return is_free


@functools.lru_cache(1024)
def _is_data(kind: type) -> bool:
    is_ours = kind.__module__.startswith(_MODULES_OF_DATA) and not issubclass(kind, type | Enum)
    return is_ours or issubclass(kind, _CONTAINERS)


class cached_property(functools.cached_property[T]):
    """For a class that is cached. What an untracked object works out later is untracked too."""

    @overload
    def __get__(self, instance: None, owner: Any = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: Any = None) -> T: ...

    def __get__(self, instance: Any, owner: Any = None) -> Self | T:
        if instance is None:
            return self
        value = instance.__dict__[self.attrname] = self.func(instance)
        if not gc.is_tracked(instance):
            untrack(instance.__dict__)
        return value
