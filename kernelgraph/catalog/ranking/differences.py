"""Lists the fields that put runs in different comparison groups.

A difference that follows from another is left out, such as a tensor's shape when an axis differs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import orjson

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.limits import ELLIPSIS, LONGEST_LABEL, MOST_ENTRIES, cut
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload

_MOST_DISTINCTIONS, _LONGEST_DISTINCTION = 3, 80

S = TypeVar("S", bound=ManifestDocument[Any])


@dataclass(frozen=True)
class Difference:
    path: str
    values: list[Any]


@dataclass(frozen=True)
class Setting:
    """A run, with the documents that determine its comparison group."""

    run: Run
    protocol: Protocol
    environment: Environment
    workload: Workload | None
    operation: Operation | None


def differences(settings: Sequence[Setting]) -> list[Difference]:
    found = [
        *_workload_differences(settings),
        *spec_differences("protocol", [each.protocol for each in settings]),
        *spec_differences("environment", [each.environment for each in settings]),
    ]
    primaries = [each.run.primary for each in settings]
    if not all(primaries):
        keys = [each and cut(each.key, LONGEST_LABEL) for each in primaries]
        return [*found, *_compare("primaryMeasurement", keys)]
    # A run's metric and statistic often repeat its protocol's or suite's, so report them only once.
    explained = [difference.values for difference in found]
    for part in ("metric", "statistic", "unit"):
        values = [getattr(primary, part) for primary in primaries]
        shown = [cut(value) for value in values]
        if len(set(values)) > 1 and shown not in explained:
            found.append(Difference(f"primaryMeasurement.{part}", shown))
    return found


def distinctions(own: Setting, others: Sequence[Setting]) -> list[tuple[str, str]]:
    """A few fields, with their values in `own`, by which it differs from each of the others."""
    found: dict[str, str] = {}
    for other in others:
        apart = [_in_brief(each) for each in differences([own, other])]
        if not any(name in found for name, _ in apart):
            found.update(apart[:1])
    return list(found.items())[:_MOST_DISTINCTIONS]


def _in_brief(difference: Difference) -> tuple[str, str]:
    name, (own, other) = difference.path, difference.values
    if isinstance(own, list) and isinstance(other, list):
        for place, pair in enumerate(zip(own, other, strict=False), 1):
            if inner := next(_compare(f"{name}.{place}", list(pair)), None):
                return _in_brief(inner)
    text = own if isinstance(own, str) else "none" if own is None else orjson.dumps(own).decode()
    return cut(name), cut(text, _LONGEST_DISTINCTION)


def _shown_spec(document: ManifestDocument[Any]) -> dict[str, Any]:
    spec: dict[str, Any] = document.shown.spec.as_json()
    return spec


def spec_differences(
    path: str, documents: Sequence[S], spec_of: Callable[[S], dict[str, Any]] = _shown_spec
) -> list[Difference]:
    ids = [document.id for document in documents]
    if len(set(ids)) == 1:
        return []
    found = list(islice(_compare(path, list(map(spec_of, documents))), MOST_ENTRIES + 1))
    if len(found) > MOST_ENTRIES:
        found[-1] = Difference(f"{path}.{ELLIPSIS}", [ELLIPSIS] * len(documents))
    # Manifests that were cut short may look the same, and then only their digests differ.
    return found or [Difference(path, ids)]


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
        return [Difference("workload.kind", [each.shown.kind for each in workloads])]
    found = spec_differences("workload", workloads, _readable_spec)
    if any(each.path.startswith("workload.axes.") for each in found):
        return [each for each in found if not _follows_from_axes(each.path)]
    return found


def _follows_from_axes(path: str) -> bool:
    return path.startswith("workload.tensors.") and path.endswith((".shape", ".strides"))


def _readable_spec(workload: Workload) -> dict[str, Any]:
    spec, words = _shown_spec(workload), names.parameters(workload)
    labels = workload.shown.metadata.labels or {}
    for name, scalar in spec.get("scalars", {}).items():
        if scalar["dtype"] == "text" and name in labels:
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
