"""The inputs that choose runs."""

from datetime import datetime
from typing import Annotated, TypeAlias

import strawberry

from kernelgraph.catalog.runs.filters import RunFilter, StandingsFilter
from kernelgraph.catalog.runs.manifests import RunStatus
from kernelgraph.catalog.runs.runs import EvidenceLevel
from kernelgraph.graph.common.fields import about, described

GPU_FILTER = (
    "Whole words: `b200` finds B200, and not GB200. "
    "A GPU's `product` in double quotes finds only that GPU."
)


@strawberry.input(name="RunFilter", description="A run must meet every field that is given.")
class RunFilterInput:
    operation: strawberry.ID | None = described("A digest, slug or alias.", default=None)
    comparison_group: strawberry.ID | None = described("An id or comparison key.", default=None)
    implementation: strawberry.ID | None = described("A digest.", default=None)
    project: str | None = described("A slug.", default=None)
    source: str | None = described("A slug.", default=None)
    gpu: str | None = described(GPU_FILTER, default=None)
    status: RunStatus | None = described("How it ended.", default=None)
    import_id: strawberry.ID | None = described(
        "The id of the import that created it.", name="import", default=None
    )
    commit: str | None = described("A hash, 7 or more of its digits, or a tag.", default=None)
    branch: str | None = described("A branch that its commit was imported for.", default=None)
    observed_after: datetime | None = described("Strictly after this.", default=None)
    observed_before: datetime | None = described("Strictly before this.", default=None)


def run_filter(given: RunFilterInput | None) -> RunFilter:
    return RunFilter(**vars(given)) if given else RunFilter()


Filter: TypeAlias = Annotated[RunFilterInput | None, about("Which runs count.")]


@strawberry.input(name="StandingsFilter", description="Which runs to rank again among themselves.")
class StandingsFilterInput:
    best_per_project: bool | None = described("Only each project's best run.", default=None)
    as_of: datetime | None = described("Only runs observed by then.", default=None)
    minimum_evidence: EvidenceLevel | None = described("At least this level.", default=None)
    source_available: bool | None = described("Whether its code is published.", default=None)
    license: str | None = described("An SPDX id, or `permissive`.", default=None)
    source: str | None = described("A slug. Its runs alone give the official order.", default=None)
    published_before: datetime | None = described(
        "Strictly before this, by the server's clock: a deadline.", default=None
    )

    def as_filter(self) -> StandingsFilter:
        return StandingsFilter(**{**vars(self), "best_per_project": bool(self.best_per_project)})


def standings_filter(given: StandingsFilterInput | None) -> StandingsFilter:
    return given.as_filter() if given else StandingsFilter()


Among: TypeAlias = Annotated[StandingsFilterInput | None, about("Which runs count.")]
