"""A backfill: the work of completing runs that were stored before their workload or implementation.

A run copies facts from both. This document says which run the copying has reached. A suspension
reaches a project's runs and a person's attestations in the same way.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

BackfilledBy = Literal["group", "implementation", "project", "holder"]


@dataclass(frozen=True, kw_only=True)
class Backfill:
    id: str  # the group, implementation, project or person that it is about
    by: BackfilledBy
    cause: str  # the workload or the implementation that came late, or else the same as `id`
    after: tuple[datetime, str] | None = None  # the time and id of the last run, newest first
    done: bool = False
