"""Says why a case has no baseline, where its benchmark has one under other conditions."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.ranking.differences import Difference, spec_differences
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.cli.checking.baselines import Baseline
from kernelgraph.cli.common.api import Api

_DIFFERENCES_SHOWN = 3
_KINDS: dict[str, type[Workload | Environment | Protocol]] = {
    "workload": Workload,
    "environment": Environment,
    "protocol": Protocol,
}


class NearMisses:
    def __init__(self, api: Api, documents: Mapping[str, Any]) -> None:
        self._api, self._documents = api, dict(documents)

    async def explain(
        self, runs: Sequence[Run], nearest: Mapping[str, list[Baseline]]
    ) -> dict[str, str]:
        reasons = {}
        for run in runs:
            near = [(await self._between(run, each), each) for each in nearest[run.id]]
            if near := [pair for pair in near if pair[0]]:
                reasons[run.id] = _sentence(*min(near, key=lambda pair: len(pair[0])))
        return reasons

    async def _between(self, run: Run, baseline: Baseline) -> list[Difference]:
        found = []
        for kind in _KINDS:
            pair = [await self._document(kind, getattr(each, kind)) for each in (run, baseline)]
            found += spec_differences(kind, pair) if all(pair) else []
        if run.primary and run.primary.key != baseline.measurement.key:
            found.append(Difference("the metric", [run.primary.key, baseline.measurement.key]))
        if baseline.history and (code := self._documents.get(run.implementation)):
            both = [run.name_in_series(code), baseline.implementation]
            if both[0].casefold() != both[1].casefold():
                found.append(Difference("the implementation's name", both))
        return found

    async def _document(self, kind: str, id: str | None) -> Any:
        if id is None:
            return None
        if id not in self._documents:
            query = f"query($id: ID!) {{ {kind}(id: $id) {{ manifest }} }}"
            found = (await self._api.data(query, id=id))[kind]
            self._documents[id] = found and _KINDS[kind].parse(found["manifest"], limited=False)
        return self._documents[id]


def _sentence(differences: list[Difference], baseline: Baseline) -> str:
    parts = [
        f"{each.path} is {_shown(each.values[0])} here and {_shown(each.values[1])} there"
        for each in differences[:_DIFFERENCES_SHOWN]
    ]
    if more := len(differences) - len(parts):
        parts.append(f"and {more} more")
    return f"the nearest baseline has {baseline.measurement.display}, but {'; '.join(parts)}"


def _shown(value: object) -> str:
    return "absent" if value is None else cut(orjson.dumps(value).decode())
