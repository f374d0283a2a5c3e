"""The baselines of `--against-branch`: the recent level of each case's series."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history.series import series_id
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.checking.baselines import GROUP, Baseline, History, chunks
from kernelgraph.cli.common.api import Api

_SERIES = f"""
query(
  $project: String!, $branch: String!, $environments: [ID!], $workloads: [ID!], $after: String,
  $base: String, $time: DateTime
) {{
  project(slug: $project) {{
    series(
      branch: $branch, environments: $environments, workloads: $workloads, first: 100, after: $after
    ) {{
      pageInfo {{ hasNextPage endCursor }}
      nodes {{
        id url implementationName group {{ ...Group }} laterGroups {{ id }}
        level(base: $base, baseCommittedAt: $time) {{
          value values coarse position run {{ id }} newestRun {{ id }}
        }}
      }}
    }}
  }}
}}{GROUP}"""
_BENCHMARKS = """
query($project: String!, $branch: String!, $after: String) {
  project(slug: $project) {
    series(branch: $branch, first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id implementationName laterGroups { id }
        group { metric workload { id parameters { key value } operation { slug aliases } } }
      }
    }
  }
}"""


@dataclass(frozen=True)
class Base:
    sha: str
    committed_at: datetime | None


class _Measured(NamedTuple):
    """What a run or a series measures, whatever the GPU, the harness and the software."""

    operation: str  # its slug
    parameters: frozenset[tuple[str, str]]
    implementation: str
    metric: str | None

    def may_be(self, other: "_Measured") -> bool:
        """A case stays the same if it only gains or loses parameters."""
        return self.parameters <= other.parameters or other.parameters <= self.parameters


class ByBranch:
    def __init__(
        self, api: Api, project: str, branch: str, base: Base | None, documents: Mapping[str, Any]
    ) -> None:
        """`documents` are those that the files gave, by their ids."""
        self._api, self._project, self._branch, self._documents = api, project, branch, documents
        self._base, self._given = (
            base,
            [each for each in documents.values() if isinstance(each, Run)],
        )
        # A series is here under its own id, and under the one that each later group would give it.
        self._series: dict[str, Baseline] = {}
        # For each unmatched run, the series that may be its own.
        self._near: dict[str, dict[str, _Measured]] = {}

    def series_of(self, run: Run) -> str:
        return series_id(self._project, self._name_of(run), self._branch, run.group)

    def _name_of(self, run: Run) -> str:
        code: Implementation | None = self._documents.get(run.implementation)
        return run.name_in_series(code) if code else run.implementation

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        for ids in chunks(run.environment for run in runs):
            await self._read(environments=ids)
        if unmatched := [run for run in runs if self.series_of(run) not in self._series]:
            await self._look_further(unmatched)
        return [self._series.get(self.series_of(run)) for run in runs]

    async def _look_further(self, unmatched: Sequence[Run]) -> None:
        """Goes through all of the branch's series, since a case may pass only if it is new."""
        in_files, groups = (
            set(map(self._measured_by, self._given)),
            {run.group for run in unmatched},
        )
        by_name, workloads = defaultdict[str, list[tuple[_Measured, Any]]](list), set()
        async for series in self._each(_BENCHMARKS):
            if not (workload := series["group"]["workload"]):
                continue
            if any(group["id"] in groups for group in series["laterGroups"]):
                workloads.add(workload["id"])
            operation = workload["operation"] or {"slug": workload["id"], "aliases": []}
            parameters = frozenset((each["key"], each["value"]) for each in workload["parameters"])
            rest = parameters, series["implementationName"].casefold(), series["group"]["metric"]
            for name in {operation["slug"], *map(names.slugify, operation["aliases"])}:
                by_name[name].append((_Measured(operation["slug"], *rest), series))
        for run in unmatched:
            own = self._measured_by(run)
            # A series that another run of the files stands for is not this run's. So a new shape,
            # rival or metric is new, beside those that the files still have.
            near = [
                (series, other)
                for name in self._names_of(run)
                for other, series in by_name[name]
                if other == own or other not in in_files
                if other.may_be(own)
            ]
            self._near[run.id] = {series["id"]: other for series, other in near}
            workloads |= {series["group"]["workload"]["id"] for series, _ in near}
        for ids in chunks(sorted(workloads)):
            await self._read(workloads=ids)

    def _operation_of(self, run: Run) -> Operation | None:
        workload = self._documents.get(run.workload)
        return self._documents.get(workload.operation) if workload else None

    def _names_of(self, run: Run) -> set[str]:
        operation = self._operation_of(run)
        if operation is None:
            return {run.workload}
        return {operation.slug, *map(names.slugify, operation.aliases)}

    def _measured_by(self, run: Run) -> _Measured:
        workload, operation = self._documents.get(run.workload), self._operation_of(run)
        return _Measured(
            operation.slug if operation else run.workload,
            frozenset(names.parameters(workload).items() if workload else ()),
            self._name_of(run).casefold(),
            run.primary.metric if run.primary else None,
        )

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        matched = defaultdict[str, list[tuple[_Measured, str]]](list)
        for run in self._given:
            if (found := self._series.get(self.series_of(run))) and found.history:
                measured = self._measured_by(run)
                matched[measured.operation].append((measured, found.history.position))

        def is_given_up(own: _Measured, old: _Measured, history: History) -> bool:
            """Whether the branch has gone on with another form of it, which the files have."""
            later = (new for new, position in matched[own.operation] if position > history.position)
            return old != own and any(map(old.may_be, later))

        return {
            run.id: [
                found
                for id, other in self._near[run.id].items()
                if (found := self._series.get(id)) and found.history
                if not is_given_up(self._measured_by(run), other, found.history)
            ]
            for run in unmatched
        }

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        """A benchmark that the branch itself no longer measures is not missed."""
        measured = {self._series.get(self.series_of(run)) for run in runs}
        newest = {(each.environment, each.protocol): "" for each in (*runs, *measured) if each}
        for each in self._series.values():
            if each.history and (conditions := (each.environment, each.protocol)) in newest:
                newest[conditions] = max(newest[conditions], each.history.position)
        return [
            each
            for each in dict.fromkeys(self._series.values())
            if each not in measured
            and each.history
            and each.history.position == newest.get((each.environment, each.protocol))
        ]

    def _each(self, query: str, **wanted: Any) -> AsyncIterator[Any]:
        asked = {"project": self._project, "branch": self._branch, **wanted}
        return self._api.nodes(query, "project", "series", **asked)

    async def _read(self, **wanted: Any) -> None:
        if base := self._base:
            time = base.committed_at and format_instant(base.committed_at)
            wanted |= {"base": base.sha, "time": time}
        async for series in self._each(_SERIES, **wanted):
            if series["level"]:
                baseline = self._baseline(series, series["group"], series["level"])
                for group in (series["group"], *series["laterGroups"]):
                    id = series_id(
                        self._project, baseline.implementation, self._branch, group["id"]
                    )
                    self._series[id] = baseline

    def _baseline(self, series: Any, group: Any, level: Any) -> Baseline:
        return Baseline(
            **Baseline.facts_of(group),
            run=level["run"]["id"],
            project=self._project,
            implementation=series["implementationName"],
            measurement=Measurement(
                group["metric"], group["statistic"], group["unit"], level["value"]
            ),
            history=History(
                self._branch,
                tuple(level["values"]),
                level["coarse"],
                level["position"],
                level["newestRun"]["id"],
                series["url"],
            ),
        )
