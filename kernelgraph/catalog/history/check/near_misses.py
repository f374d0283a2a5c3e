"""Says why a case has no baseline, where its benchmark has one under other conditions."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.history.check.baselines import (
    Baseline,
)
from kernelgraph.catalog.ranking.differences import Difference, spec_differences
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload

_DIFFERENCES_SHOWN = 3
CONDITIONS: dict[str, type[Workload | Environment | Protocol]] = {
    "workload": Workload,
    "environment": Environment,
    "protocol": Protocol,
}


def why_unmatched(run: Run, near: Sequence[Baseline], documents: Mapping[str, Any]) -> str | None:
    """`documents` has the conditions of the run and of these baselines, by their ids."""
    differing = [(found, each) for each in near if (found := _between(run, each, documents))]
    return _sentence(*min(differing, key=lambda pair: len(pair[0]))) if differing else None


def _between(run: Run, baseline: Baseline, documents: Mapping[str, Any]) -> list[Difference]:
    found = []
    for kind in CONDITIONS:
        pair: list[Any] = [documents.get(getattr(each, kind)) for each in (run, baseline)]
        found += spec_differences(kind, pair) if all(pair) else []
    if run.primary and run.primary.key != baseline.measurement.key:
        found.append(Difference("the metric", [run.primary.key, baseline.measurement.key]))
    if baseline.level and (code := documents.get(run.implementation)):
        both = [run.name_in_series(code), baseline.implementation]
        if both[0].casefold() != both[1].casefold():
            found.append(Difference("the implementation's name", both))
    return found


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
