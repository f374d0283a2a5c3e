"""`dataclasses.replace`, for the code that copies a document several times for each run.

The standard one sets a frozen dataclass's fields one by one, which takes several times as long.
"""

import dataclasses
from functools import cache
from typing import TYPE_CHECKING, Any

__all__ = ["replace"]


@cache
def _fields_to_copy(kind: type) -> tuple[str, ...] | None:
    """None where `__init__` does more than keep its arguments."""
    fields = dataclasses.fields(kind)
    is_special = hasattr(kind, "__post_init__") or getattr(kind, "__slots__", None)
    if is_special or not all(each.init for each in fields):
        return None
    return tuple(each.name for each in fields)


def _replace(original: Any, /, **changes: Any) -> Any:
    kind: type = type(original)
    if names := _fields_to_copy(kind):
        own = vars(original)
        # What a `cached_property` has kept may not hold for the copy.
        state = (own if len(own) == len(names) else {name: own[name] for name in names}) | changes
        if len(state) == len(names):
            copy: Any = object.__new__(kind)
            object.__setattr__(copy, "__dict__", state)
            return copy
    return dataclasses.replace(original, **changes)


if TYPE_CHECKING:
    from dataclasses import replace  # Only under this name does mypy check the fields.
else:
    replace = _replace
