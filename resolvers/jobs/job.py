"""What a job is given to work with, wherever it runs."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.resolvers.common.context import Context
from kernelgraph.sources.files.limits import FileLimits


def unheard(news: object) -> None:
    pass


@dataclass(frozen=True)
class Job:
    # It opens the database. A job whose files cannot be read never needs to.
    opened: Callable[[], AbstractAsyncContextManager[Context]]
    viewer: Viewer | None
    limits: FileLimits
    most_runs: int | None = None
    tell: Callable[[Any], None] = unheard
