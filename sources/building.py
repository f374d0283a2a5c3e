"""Manifests from what a result file says. What it does not say is `unknown`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from catalog import units
from catalog.batch import Item, Place
from catalog.errors import Invalid
from catalog.manifests import API_VERSION, RunStatus
from catalog.manifests.base import SAFE_INTEGER
from catalog.names import slugify
from catalog.records import Environment, Implementation, Operation, Project, Protocol, Workload
from catalog.runs import UNDATED, Run
from catalog.times import format_instant
from sources.parameters import Parameters
from sources.reading import Found, Note, Reading

UNKNOWN = "unknown"
# Rates that the ranking does not know, and would rank the wrong way round.
_IN_GB_S = {"mb_s": 1e-3, "mib_s": 2**20 / 1e9, "gib_s": 2**30 / 1e9, "tib_s": 2**40 / 1e9}
_UNSPECIFIED = [{"name": "unspecified"}]


def pruned(value: Mapping[str, Any]) -> dict[str, Any]:
    """Without its nulls, which a manifest may not have."""
    return {
        key: pruned(inner) if isinstance(inner, dict) else inner
        for key, inner in value.items()
        if inner is not None
    }


def manifest(kind: str, title: str, spec: Mapping[str, Any], **metadata: Any) -> dict[str, Any]:
    described = {"name": slugify(title), "title": title[:200], **metadata}
    return pruned({"apiVersion": API_VERSION, "kind": kind, "metadata": described, "spec": spec})


def named_operation(reading: Reading, name: str, slug: str | None = None) -> Operation:
    """One of which only the name is known."""
    semantics = {"expression": name, "mutation": "none", "determinism": "unspecified"}
    spec = {"family": UNKNOWN, "axes": {}, "inputs": _UNSPECIFIED, "outputs": _UNSPECIFIED}
    built = manifest(
        "OperationSpec", name, spec | {"semantics": semantics}, name=slug or slugify(name)
    )
    return reading.build(Operation, built)


def hinted_operation(reading: Reading, slug: str) -> Operation:
    return reading.operation(slug, slugify(slug)) or named_operation(reading, slugify(slug))


def catalog_operation(reading: Reading, alias: str, slug: str) -> tuple[Operation, list[Note]]:
    """The catalog's operation of that name, or else one of our own, with a warning."""
    if found := reading.operation(alias, slug):
        return found, []
    return named_operation(reading, alias, slug), [not_in_catalog(alias)]


def not_in_catalog(name: str) -> Note:
    return Note(
        f"No stored operation is named {name}, so one was built from the file. If the catalog has "
        "it, importing the catalog first (`kernelgraph import kernelindex`) would let these runs "
        "rank beside its own."
    )


def case(
    reading: Reading,
    operation: Operation,
    parameters: Parameters,
    correctness: Mapping[str, Any] | None = None,
    tensors: Mapping[str, Any] | None = None,
) -> Workload:
    spec = {
        "operationSpecDigest": operation.id,
        "axes": parameters.axes,
        "tensors": tensors or {},
        "scalars": parameters.scalars or None,
        "correctness": correctness or {"comparator": UNKNOWN},
    }
    shown = ", ".join(f"{k}={v}" for k, v in (parameters.axes | parameters.labels).items())
    title = " · ".join(filter(None, (operation.slug, shown)))
    labels = parameters.labels or None
    return reading.build(Workload, manifest("WorkloadCase", title, spec, labels=labels))


def suite(reading: Reading, operation: Operation, metric: str, comparator: str) -> Workload:
    """The stored suite that a leaderboard ranks by, or one whose cases are unspecified."""
    stored = [
        each
        for each in reading.suites(operation)
        if each.json()["spec"]["aggregation"]["metric"] == metric
        and each.manifest.spec.correctness.comparator == comparator
    ]
    if stored:
        return max(stored, key=lambda each: (len(each.cases), each.id))
    spec = {
        "operationSpecDigest": operation.id,
        "cases": [{"externalId": "unspecified", "axes": {}}],
        "correctness": {"comparator": comparator},
        "aggregation": {"metric": metric, "statistic": UNKNOWN},
    }
    return reading.build(Workload, manifest("WorkloadSuite", f"{operation.slug} suite", spec))


def protocol(reading: Reading, title: str, spec: Mapping[str, Any]) -> Protocol:
    return reading.build(Protocol, manifest("BenchmarkProtocol", title, spec))


def environment(
    reading: Reading, hardware: Mapping[str, Any], software: Mapping[str, Any] | None = None
) -> Environment:
    spec = {"hardware": hardware, "software": software or {}}
    return reading.build(Environment, manifest("ExecutionEnvironment", hardware["product"], spec))


def _project_slug(name: str) -> str:
    """`CUDA C++` is not `CUDA C`."""
    return slugify(name.replace("+", "p").replace("#", "sharp"))


def project(reading: Reading, name: str, slug: str | None = None) -> Project:
    built = manifest(
        "SoftwareProject", name, {"name": name[:200]}, name=slug or _project_slug(name)
    )
    return reading.build(Project, built)


Entrant = tuple[Implementation, Project]


def named_implementation(
    reading: Reading,
    name: str,
    operation: Operation,
    *,
    symbol: str | None = None,
    version: str | None = None,
) -> Entrant:
    """One of which only the name is known. Its project is `--project`, or else that name."""
    owner = project(reading, reading.hints.project or name)
    spec = {
        "projectRevision": {"version": version},
        "operation": {"specDigest": operation.id},
        "callable": {
            "language": UNKNOWN,
            "symbol": symbol or name,
            # Two projects may each have a kernel of one name, and a digest must tell them apart.
            "path": None if owner.id == _project_slug(name) else owner.id,
        },
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {},
    }
    built = manifest("ImplementationRevision", name, spec)
    return reading.build(Implementation, built, project=owner.id), owner


def submission_spec(operation: Operation, id: int, hardware: Mapping[str, str]) -> dict[str, Any]:
    """What the catalog says of every leaderboard submission."""
    inputs = [argument.tensor or argument.scalar for argument in operation.manifest.spec.inputs]
    return {
        "projectRevision": {"version": f"submission-{id}"},
        "operation": {"specDigest": operation.id},
        "support": {
            "hardwareArchitectures": [hardware["architecture"]],
            "productsTested": [hardware["product"]],
            "dtypes": [each.dtype for each in inputs if each],
        },
        "licensing": {},
    }


def nanoseconds(value: float, unit: str) -> int:
    whole = units.whole_nanoseconds(value, unit)
    if not 0 <= whole <= SAFE_INTEGER:
        raise Invalid(f"{value:g} {unit} is not a time that a kernel can take")
    return whole


def measured(value: float, unit: str, statistic: str, samples: int | None = None) -> dict[str, Any]:
    """A time is `timing`, in nanoseconds, so that files in different units share a group."""
    if unit in _IN_GB_S:
        value, unit = value * _IN_GB_S[unit], "gb_s"
    kind = units.kind_of(unit)
    if kind == "time":
        latency = {"mean" if statistic == "mean" else "median": nanoseconds(value, unit)}
        return {"timing": {"primaryStatistic": statistic, "samples": samples, "latencyNs": latency}}
    metric = "memory" if kind == "size" else slugify(kind, "_")
    return {"measurements": [figure(metric, statistic, value, unit)]}


def figure(metric: str, statistic: str, value: float, unit: str) -> dict[str, Any]:
    return {"metric": metric, "statistic": statistic, "value": value, "unit": unit}


@dataclass(frozen=True, kw_only=True)
class Result:
    operation: Operation
    workload: Workload
    protocol: Protocol
    environment: Environment
    entrant: Entrant
    observed_at: datetime | None
    spec: Mapping[str, Any]  # what was measured
    status: RunStatus = RunStatus.PASSED
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def found(self, place: Place, reading: Reading) -> Iterator[Found]:
        implementation, owner = self.entrant
        metadata = dict(self.metadata)
        observed_at = self.observed_at or reading.hints.observed_at
        if observed_at is None:
            metadata["labels"] = {**metadata.get("labels", {}), "observed_at": UNDATED}
            yield Note(
                f"{place.file} gives no time of observation, so new runs get the time of their "
                "first import. Pass --observed-at to set one."
            )
        spec = {
            **self.spec,
            "implementationDigest": implementation.id,
            "workloadDigest": self.workload.id,
            "protocolDigest": self.protocol.id,
            "environmentDigest": self.environment.id,
            "status": self.status.value,
            "observedAt": format_instant(observed_at or reading.started),
        }
        title = metadata.pop("title", None) or f"{implementation.heading} · {self.workload.heading}"
        metadata["labels"] = pruned(metadata.get("labels", {})) or None
        run = Run.parse(manifest("BenchmarkRun", title, spec, **metadata))
        setting = (self.operation, self.workload, self.protocol, self.environment)
        for record in (*setting, owner, implementation):
            yield Item(place, record)
        yield Item(place, run, count_once=True)
