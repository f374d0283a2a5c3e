"""Says why a case has no baseline, where one was measured on the same workload."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from catalog import names
from catalog.differences import Difference, spec_differences
from catalog.environments import Environment
from catalog.limits import cut
from catalog.protocols import Protocol
from catalog.runs import Run
from cli.common.api import Api
from cli.gate.baselines import Baseline, Baselines, chunks

_MOST_LOOKED_AT = 500
_DIFFERENCES_SHOWN = 3
_KINDS: dict[str, type[Environment | Protocol]] = {"environment": Environment, "protocol": Protocol}


class NearMisses:
    def __init__(self, api: Api, records: Mapping[str, Any]) -> None:
        self._api, self._records = api, dict(records)

    async def explain(self, runs: Sequence[Run], baselines: Baselines) -> dict[str, str]:
        """Only the first 100 workloads are looked at, since the rest mostly have the same cause."""
        by_workload, seen = defaultdict[str | None, list[Baseline]](list), 0
        if workloads := next(chunks(run.workload for run in runs), None):
            async for each in baselines.on_workloads(workloads):
                by_workload[each.workload].append(each)
                if (seen := seen + 1) == _MOST_LOOKED_AT:
                    break
        reasons = {}
        for run in runs:
            near = [(await self._between(run, each), each) for each in by_workload[run.workload]]
            if near := [pair for pair in near if pair[0]]:
                reasons[run.id] = _sentence(*min(near, key=lambda pair: len(pair[0])))
        return reasons

    async def _between(self, run: Run, baseline: Baseline) -> list[Difference]:
        found = []
        for kind in _KINDS:
            pair = [await self._record(kind, getattr(each, kind)) for each in (run, baseline)]
            found += spec_differences(kind, pair) if all(pair) else []
        if run.primary and run.primary.key != baseline.measurement.key:
            found.append(Difference("the metric", [run.primary.key, baseline.measurement.key]))
        if baseline.history and (code := self._records.get(run.implementation)):
            both = [names.implementation_name(code), baseline.implementation]
            if both[0].casefold() != both[1].casefold():
                found.append(Difference("the implementation's name", both))
        return found

    async def _record(self, kind: str, id: str) -> Any:
        if id not in self._records:
            query = f"query($id: ID!) {{ {kind}(id: $id) {{ manifest }} }}"
            found = (await self._api.data(query, id=id))[kind]
            self._records[id] = found and _KINDS[kind].parse(found["manifest"], limited=False)
        return self._records[id]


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
