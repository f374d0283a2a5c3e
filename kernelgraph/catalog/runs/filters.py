"""Which runs a list, a subscription or a set of standings is about.

A filter's field with no rule of its own must equal the run's field of the same name.
"""

from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Any

from kernelgraph.catalog.runs import licenses
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.runs import EvidenceLevel, Run


@dataclass(frozen=True)
class RunFilter:
    """As a client writes it: slugs, aliases, keys and part of a GPU's name."""

    operation: str | None = None
    comparison_group: str | None = None
    implementation: str | None = None
    project: str | None = None
    source: str | None = None
    gpu: str | None = None
    status: RunStatus | None = None
    import_id: str | None = None
    commit: str | None = None
    branch: str | None = None
    observed_after: datetime | None = None
    observed_before: datetime | None = None

    @property
    def exact(self) -> dict[str, Any]:
        looked_up = ("operation", "comparison_group", "implementation", "gpu", "commit", "branch")
        return _given(self, *looked_up, "observed_after", "observed_before")


@dataclass(frozen=True)
class Selection:
    """A filter with its names looked up: the values that each field of a run may have."""

    allowed: tuple[tuple[str, tuple[str, ...]], ...] = ()
    observed_after: datetime | None = None
    observed_before: datetime | None = None

    def matches(self, run: Run) -> bool:
        return (
            all(_has(getattr(run, name), values) for name, values in self.allowed)
            and (self.observed_after is None or run.observed_at > self.observed_after)
            and (self.observed_before is None or run.observed_at < self.observed_before)
        )


@dataclass(frozen=True)
class StandingsFilter:
    best_per_project: bool = False
    as_of: datetime | None = None
    minimum_evidence: EvidenceLevel | None = None
    source_available: bool | None = None
    license: str | None = None
    source: str | None = None
    published_before: datetime | None = None

    @cached_property
    def exact(self) -> dict[str, Any]:
        with_rules = ("as_of", "published_before", "minimum_evidence", "license")
        return _given(self, "best_per_project", *with_rules)

    def admits(self, run: Run) -> bool:
        """Whether a run competes, before the best of each project is picked."""
        return (
            run.eligible
            and (self.as_of is None or run.observed_at <= self.as_of)
            and (self.published_before is None or run.published_at < self.published_before)
            and run.evidence >= (self.minimum_evidence or 0)
            and all(getattr(run, name) == value for name, value in self.exact.items())
            and (self.license is None or _allows(run.license, self.license))
        )


def _given(filter: RunFilter | StandingsFilter, *but: str) -> dict[str, Any]:
    values = {each.name: getattr(filter, each.name) for each in fields(filter)}
    return {name: value for name, value in values.items() if value is not None and name not in but}


def _has(own: object, values: tuple[str, ...]) -> bool:
    return any(each in values for each in (own if isinstance(own, tuple) else [own]))


def _allows(stated: str | None, wanted: str) -> bool:
    return stated is not None and licenses.allows(stated, wanted)
