"""Lists the fields that put runs in different comparison groups.

A difference that follows from another is left out, such as a tensor's shape when an axis differs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog import names
from catalog.environments import Environment
from catalog.operations import Operation
from catalog.protocols import Protocol
from catalog.runs import Run
from catalog.workloads import Workload


@dataclass(frozen=True)
class Difference:
    path: str
    values: list[Any]


@dataclass(frozen=True)
class Setting:
    """A run, with the records that determine its comparison group."""

    run: Run
    protocol: Protocol
    environment: Environment
    workload: Workload | None
    operation: Operation | None


def differences(settings: Sequence[Setting]) -> list[Difference]:
    found = [
        *_workload_differences(settings),
        *_compare("protocol", [each.protocol.json()["spec"] for each in settings]),
        *_compare("environment", [each.environment.json()["spec"] for each in settings]),
    ]
    primaries = [each.run.primary for each in settings]
    if not all(primaries):
        return [*found, *_compare("primaryMeasurement", [p and p.key for p in primaries])]
    # A run's metric and statistic often repeat its protocol's or suite's, so report them only once.
    explained = [difference.values for difference in found]
    for part in ("metric", "statistic", "unit"):
        values = [getattr(primary, part) for primary in primaries]
        if values not in explained:
            found += _compare(f"primaryMeasurement.{part}", values)
    return found


def _workload_differences(settings: Sequence[Setting]) -> list[Difference]:
    workloads = [each.workload for each in settings if each.workload]
    if len(workloads) < len(settings):
        return list(_compare("workload", [each.run.workload for each in settings]))
    operations = [workload.operation for workload in workloads]
    if len(set(operations)) > 1:
        slugs = [each.operation and each.operation.slug for each in settings]
        telling = all(slugs) and len(set(slugs)) == len(set(operations))
        return [Difference("operation", [*(slugs if telling else operations)])]
    if len({workload.suite for workload in workloads}) > 1:
        return [Difference("workload.kind", [each.manifest.kind for each in workloads])]
    specs = [_readable_spec(workload) for workload in workloads]
    found = list(_compare("workload", specs))
    if any(each.path.startswith("workload.axes.") for each in found):
        return [each for each in found if not _follows_from_axes(each.path)]
    return found


def _follows_from_axes(path: str) -> bool:
    return path.startswith("workload.tensors.") and path.endswith((".shape", ".strides"))


def _readable_spec(workload: Workload) -> dict[str, Any]:
    spec: dict[str, Any] = workload.json()["spec"]
    words = names.parameters(workload)
    for name, scalar in spec.get("scalars", {}).items():
        if scalar["dtype"] == "text" and name in (workload.manifest.metadata.labels or {}):
            spec["scalars"][name] = words[name]
    return spec


def _compare(path: str, values: list[Any]) -> Iterator[Difference]:
    if all(value == values[0] for value in values):
        return
    if all(value is None or isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for value in values for key in value or ())
        inner = [
            difference
            for key in keys
            for difference in _compare(f"{path}.{key}", [(v or {}).get(key) for v in values])
        ]
        if inner:
            yield from inner
            return
    yield Difference(path, values)
