"""A link: how far the runs of a late workload or implementation have been told of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

LinkedBy = Literal["group", "implementation"]


@dataclass(frozen=True, kw_only=True)
class Link:
    id: str  # the group or the implementation whose runs it completes
    by: LinkedBy
    cause: str  # the workload or the implementation that came late
    after: tuple[datetime, str] | None = None  # the time and id of the last run, newest first
    done: bool = False
