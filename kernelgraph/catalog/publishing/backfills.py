"""A backfill: the work of completing runs that were stored before their workload or implementation.

A run copies facts from both. This document says which run the copying has reached.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

BackfilledBy = Literal["group", "implementation"]


@dataclass(frozen=True, kw_only=True)
class Backfill:
    id: str  # the group or the implementation whose runs it completes
    by: BackfilledBy
    cause: str  # the workload or the implementation that came late
    after: tuple[datetime, str] | None = None  # the time and id of the last run, newest first
    done: bool = False
