"""How long a name or a list may be, and how one that is longer is shown.

New data over a limit is refused. What is stored or exported already is kept whole, and is cut
short only where it is shown.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, overload

LONGEST_NAME = 200
LONGEST_LABEL = 1000
LONGEST_TEXT = 4000
MOST_ENTRIES = 1000
MANIFEST_BYTES = 256 << 10
ELLIPSIS = "…"

T = TypeVar("T")


def over_limit(size: int, things: str, limit: int) -> str:
    """The cause of a refusal."""
    return f"has {size:,} {things}, and the limit is {limit:,}"


@overload
def cut(text: str, longest: int = ...) -> str: ...
@overload
def cut(text: None, longest: int = ...) -> None: ...
def cut(text: str | None, longest: int = LONGEST_NAME) -> str | None:
    return text if text is None or len(text) <= longest else text[: longest - 1] + ELLIPSIS


def cut_middle(value: object, longest: int = 2000) -> str:
    """For a message, which often ends with its cause."""
    text = "" if value is None else str(value)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-longest // 2 :]}"


def cut_names(names: Sequence[str]) -> list[str]:
    shown = [cut(name) for name in names[:MOST_ENTRIES]]
    return shown if len(names) <= MOST_ENTRIES else [*shown, ELLIPSIS]


def is_cut(name: str) -> bool:
    """Whether `cut_names` may have made this name up."""
    return name.endswith(ELLIPSIS) and len(name) in (1, LONGEST_NAME)


class _ShortList(list[T]):
    left_out: int


class _ShortDict(dict[str, T]):
    left_out: int


def shortened(start: list[T] | dict[str, T], missing: int) -> list[T] | dict[str, T]:
    """Marks the start of a list or a mapping, so that `left_out` can tell how much is missing."""
    marked = _ShortList(start) if isinstance(start, list) else _ShortDict(start)
    marked.left_out = missing
    return marked


def left_out(entries: Sequence[Any] | Mapping[str, Any] | None) -> int:
    return getattr(entries, "left_out", 0)


def ending(*sources: Mapping[str, Any] | None) -> dict[str, str]:
    """The last entry of a mapping that is made from `sources`, if any of those was cut short."""
    missing = sum(map(left_out, sources))
    return {ELLIPSIS: f"{missing:,} more"} if missing else {}
