"""The baselines of `--against-branch`: the recent level of each case's series."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from catalog.implementations import Implementation
from catalog.measurements import Measurement
from catalog.runs import Run
from catalog.series import series_id
from catalog.times import format_instant
from cli.common.api import Api
from cli.gate.baselines import GROUP, Baseline, History, chunks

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
        url implementationName group {{ ...Group }}
        level(base: $base, baseCommittedAt: $time) {{ value noise commits position run {{ id }} }}
      }}
    }}
  }}
}}{GROUP}"""


@dataclass(frozen=True)
class Base:
    sha: str
    committed_at: datetime | None


class ByBranch:
    def __init__(
        self, api: Api, project: str, branch: str, base: Base | None, records: Mapping[str, Any]
    ) -> None:
        """`records` are those that the files gave, by their ids."""
        self._api, self._project, self._branch, self._records = api, project, branch, records
        self._base = base
        self._series: dict[str, Baseline] = {}

    def series_of(self, run: Run) -> str:
        code: Implementation | None = self._records.get(run.implementation)
        name = run.name_in_series(code) if code else run.implementation
        return series_id(self._project, name, self._branch, run.group)

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        for ids in chunks(run.environment for run in runs):
            async for each in self._read(environments=ids):
                id = series_id(self._project, each.implementation, self._branch, each.group)
                self._series[id] = each
        return [self._series.get(self.series_of(run)) for run in runs]

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        """A benchmark that the branch itself no longer measures is not missed."""
        newest = dict.fromkeys(((run.environment, run.protocol) for run in runs), "")
        for each in self._series.values():
            if each.history and (conditions := (each.environment, each.protocol)) in newest:
                newest[conditions] = max(newest[conditions], each.history.position)
        measured = set(map(self.series_of, runs))
        return [
            each
            for id, each in self._series.items()
            if id not in measured
            and each.history
            and each.history.position == newest.get((each.environment, each.protocol))
        ]

    def on_workloads(self, workloads: Sequence[str]) -> AsyncIterator[Baseline]:
        return self._read(workloads=workloads)

    async def _read(self, **wanted: Any) -> AsyncIterator[Baseline]:
        if base := self._base:
            time = base.committed_at and format_instant(base.committed_at)
            wanted |= {"base": base.sha, "time": time}
        async for series in self._api.nodes(
            _SERIES, "project", "series", project=self._project, branch=self._branch, **wanted
        ):
            if level := series["level"]:
                group = series["group"]
                yield Baseline(
                    **Baseline.facts_of(group),
                    run=level["run"]["id"],
                    project=self._project,
                    implementation=series["implementationName"],
                    measurement=Measurement(
                        group["metric"], group["statistic"], group["unit"], level["value"]
                    ),
                    history=History(
                        level["noise"], level["commits"], level["position"], series["url"]
                    ),
                )
