"""How long work says where it has got to."""

from collections.abc import Callable
from typing import TypeAlias

# It takes what is being done, in our own words, and the share of it that is done.
ShowProgress: TypeAlias = Callable[[str, float], None]


def unshown(doing: str, share: float) -> None:
    pass
