"""What both ways of fetching baselines share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from kernelgraph.catalog.history.check.baselines import (
    Baseline,
)
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.common.api import Api

PAGE = 100
GROUP = """
fragment Group on ComparisonGroup {
  id metric statistic unit workload { id } environment { id } protocol { id }
}"""
_NAMES = """
query($ids: [ID!]) {
  comparisonGroups(filter: {ids: $ids, minimumRanked: 0}, first: 100) {
    nodes { id caseName(brief: false) }
  }
}"""


def facts_of(group: dict[str, Any]) -> dict[str, Any]:
    """The fields of a baseline that come from the fragment `Group`."""
    return {
        "group": group["id"],
        "workload": (group["workload"] or {}).get("id"),
        "environment": group["environment"]["id"],
        "protocol": group["protocol"]["id"],
    }


class Baselines(Protocol):
    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        """The baseline of each run, in order."""

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        """Those that `of` paired with no run, though they have a run's environment and protocol."""

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        """For each of these runs' ids, those of its benchmark under other conditions."""


def chunks(ids: Iterable[str]) -> Iterator[list[str]]:
    distinct = list(dict.fromkeys(ids))
    return (distinct[start : start + PAGE] for start in range(0, len(distinct), PAGE))


async def case_names(api: Api, groups: Iterable[str]) -> dict[str, str]:
    return {
        node["id"]: node["caseName"]
        for ids in chunks(groups)
        for node in (await api.data(_NAMES, ids=ids))["comparisonGroups"]["nodes"]
    }
