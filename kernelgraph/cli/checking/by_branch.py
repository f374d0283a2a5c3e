"""Fetches the baselines of `--against-branch`: the recent level of each case's series."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history.check.baselines import (
    Baseline,
    Level,
)
from kernelgraph.catalog.history.check.branches import Branch, Listed, Measured
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.checking.baselines import GROUP, chunks, facts_of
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


class ByBranch:
    def __init__(self, api: Api, branch: Branch, base: Base | None) -> None:
        self._api, self._branch, self._base = api, branch, base

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        for ids in chunks(run.environment for run in runs):
            await self._read(environments=ids)
        # A case may pass only if it is new, so all of the branch's series are gone through.
        if unmatched := [run for run in runs if self._branch.baseline_of(run) is None]:
            found = self._each(_BENCHMARKS)
            listed = [_listed(each) async for each in found if each["group"]["workload"]]
            for ids in chunks(sorted(self._branch.look_further(unmatched, listed))):
                await self._read(workloads=ids)
        return list(map(self._branch.baseline_of, runs))

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        return self._branch.near(unmatched)

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        return self._branch.beside(runs)

    def _each(self, query: str, **wanted: Any) -> AsyncIterator[Any]:
        asked = {"project": self._branch.project, "branch": self._branch.name, **wanted}
        return self._api.nodes(query, "project", "series", **asked)

    async def _read(self, **wanted: Any) -> None:
        if base := self._base:
            time = base.committed_at and format_instant(base.committed_at)
            wanted |= {"base": base.sha, "time": time}
        async for series in self._each(_SERIES, **wanted):
            if series["level"]:
                baseline = self._baseline(series, series["group"], series["level"])
                self._branch.add(baseline, (group["id"] for group in series["laterGroups"]))

    def _baseline(self, series: Any, group: Any, level: Any) -> Baseline:
        return Baseline(
            **facts_of(group),
            run=level["run"]["id"],
            project=self._branch.project,
            implementation=series["implementationName"],
            measurement=Measurement(
                group["metric"], group["statistic"], group["unit"], level["value"]
            ),
            level=Level(
                self._branch.name,
                tuple(level["values"]),
                level["coarse"],
                level["position"],
                level["newestRun"]["id"],
                series["url"],
            ),
        )


def _listed(series: Any) -> Listed:
    workload = series["group"]["workload"]
    operation = workload["operation"] or {"slug": workload["id"], "aliases": []}
    return Listed(
        series["id"],
        workload["id"],
        [group["id"] for group in series["laterGroups"]],
        {operation["slug"], *map(names.slugify, operation["aliases"])},
        Measured(
            operation["slug"],
            frozenset((each["key"], each["value"]) for each in workload["parameters"]),
            series["implementationName"].casefold(),
            series["group"]["metric"],
        ),
    )
