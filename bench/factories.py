"""Small made-up manifests, for the benchmarks and the tests."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from kernelgraph.catalog.common.digests import digest_of
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.runs.manifests import API_VERSION

Json = dict[str, Any]
REPOSITORY = "https://example.com/acme/kernels"


def _without_nulls(value: Json) -> Json:
    """A manifest may not hold a null, so None here stands for an absent field."""
    return {
        key: _without_nulls(inner) if isinstance(inner, dict) else inner
        for key, inner in value.items()
        if inner is not None
    }


def manifest(kind: str, name: str, spec: Json, **metadata: Any) -> Json:
    described = {"name": name, **metadata}
    return _without_nulls(
        {"apiVersion": API_VERSION, "kind": kind, "metadata": described, "spec": spec}
    )


def digest(built: Json) -> str:
    return digest_of({key: built[key] for key in ("apiVersion", "kind", "spec")})


def operation(name: str = "rmsnorm", dtype: str = "bf16", family: str = "norm") -> Json:
    tensor = {"shape": ["batch_size"], "dtype": dtype}
    spec = {
        "family": family,
        "axes": {"batch_size": {"role": "variable", "type": "integer"}},
        "inputs": [{"name": "x", "tensor": tensor}],
        "outputs": [{"name": "y", "tensor": tensor}],
        "semantics": {"expression": name, "mutation": "none", "determinism": "unspecified"},
    }
    return manifest("OperationSpec", name, spec)


def entry(
    value: float | None = 1000,
    name: str = "kernel",
    *,
    of: Json | None = None,
    size: int = 1,
    gpu: str = "NVIDIA B200",
    harness: str = "1.0",
    cuda: str | None = None,
    unit: str = "ns",
    at: str = "2026-01-01T00:00:00Z",
    interval: tuple[int, int] | None = None,
    project: str | None = None,
    license: str | None = None,
    **spec: Any,
) -> Json:
    """A bundle of one run, with every manifest that it names. `spec` goes into the run's."""
    computed = of or operation()
    case = {
        "operationSpecDigest": digest(computed),
        "axes": {"batch_size": size},
        "tensors": {
            "x": {"shape": [size], "dtype": computed["spec"]["inputs"][0]["tensor"]["dtype"]}
        },
        "correctness": {"comparator": "allclose"},
    }
    code = {
        "projectRevision": {"repository": "https://example.com/kernels" if license else None},
        "operation": {"specDigest": digest(computed)},
        "callable": {"language": "cuda", "symbol": name},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {"declared": license},
    }
    method = {
        "harness": {"name": "example", "version": harness},
        "measurement": {"timer": "cuda_events", "primaryStatistic": "median"},
    }
    hardware = {"vendor": "nvidia", "product": gpu, "architecture": "sm_100"}
    machine = {"hardware": hardware, "software": {"cudaToolkit": cuda}}
    named = {
        "workload": manifest("WorkloadCase", "case", case),
        "implementation": manifest("ImplementationRevision", "kernel", code, title=name),
        "protocol": manifest("BenchmarkProtocol", "protocol", method),
        "environment": manifest("ExecutionEnvironment", "environment", machine),
    }
    stated: Json = {f"{kind}Digest": digest(built) for kind, built in named.items()}
    stated |= {"status": "passed", "observedAt": at, **_measured(value, unit, interval), **spec}
    page = {
        "run": manifest("BenchmarkRun", "run", stated, title=f"A run of {name}"),
        "protocol": named["protocol"],
        "environment": named["environment"],
    }
    slug = project or "".join(filter(str.isalnum, name.lower()))
    return {
        "operations": [computed],
        "workloads": [named["workload"]],
        "implementations": [{"projectSlug": slug, "manifest": named["implementation"]}],
        "runs": [page],
    }


def _measured(value: float | None, unit: str, interval: tuple[int, int] | None) -> Json:
    if value is None:
        return {}
    if unit != "ns":
        figure = {"metric": "throughput", "statistic": "median", "unit": unit, "value": value}
        return {"measurements": [figure]}
    latency = {"median": value, "confidence95": list(interval) if interval else None}
    return {"timing": {"primaryStatistic": "median", "latencyNs": latency}}


def id_of(one: Json) -> str:
    return digest(one["runs"][0]["run"])


def bundle(*entries: Json) -> Json:
    names = ("operations", "workloads", "implementations", "runs")
    return {name: [each for one in entries for each in one[name]] for name in names}


def sha_of(number: int) -> str:
    """A commit's hash, which tells nothing of its order."""
    return hashlib.sha256(str(number).encode()).hexdigest()[:40]


def time_of(number: int) -> str:
    return format_instant(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number))


def at_commit(number: int, value: float, *branches: str, name: str = "kernel", **more: Any) -> Json:
    """An `entry` that was measured at one of a row of commits, by default on `main`."""
    made = entry(value, name, **more)
    code, page = made["implementations"][0]["manifest"], made["runs"][0]
    code["spec"]["projectRevision"] = {"repository": REPOSITORY, "commit": sha_of(number)}
    page["run"]["spec"]["implementationDigest"] = digest(code)
    on = list(branches or ["main"])
    page["commit"] = {"sha": sha_of(number), "branches": on, "committedAt": time_of(number)}
    return made


def benchmark_data(history: Mapping[str, Sequence[float]], unit: str = "us") -> Json:
    """What github-action-benchmark keeps of these values, which are one for each commit."""
    uploads = [
        {
            "commit": {"id": sha_of(number), "timestamp": time_of(number)},
            "benches": [
                {"name": name, "value": value, "unit": unit}
                for name, value in zip(history, values, strict=True)
            ],
        }
        for number, values in enumerate(zip(*history.values(), strict=True))
    ]
    return {"lastUpdate": 0, "repoUrl": REPOSITORY, "entries": {"Benchmark": uploads}}
