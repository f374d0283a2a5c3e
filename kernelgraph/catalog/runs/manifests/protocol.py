"""BenchmarkProtocol: how a measurement was taken."""

from typing import Literal

from kernelgraph.catalog.runs.manifests.base import (
    Commit,
    Count,
    Duration,
    Manifest,
    Model,
    Positive,
    PositiveCount,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)


class Harness(Model):
    name: Text200
    version: Text100 | None = None
    repository: Text2000 | None = None
    commit: Commit | None = None


class Method(Model):
    timer: Token
    synchronization: Token | None = None
    compile_included: bool | None = None
    setup_included: bool | None = None
    warmup_iterations: Count | None = None
    warmup_duration: Duration | None = None
    measured_iterations: PositiveCount | None = None
    samples: PositiveCount | None = None
    input_regeneration: Token | None = None
    outlier_policy: Text500 | None = None
    primary_statistic: Token


class CorrectnessCheck(Model):
    reference: Text500
    comparator: Token


class DevicePolicy(Model):
    clocks_locked: bool | None = None
    power_limit_watts: Positive | None = None
    persistence_mode: bool | None = None


class Comparability(Model):
    family: Token
    notes: Text1000 | None = None


class ProtocolSpec(Model):
    harness: Harness
    measurement: Method
    correctness: CorrectnessCheck | None = None
    device_policy: DevicePolicy | None = None
    comparability: Comparability | None = None


class BenchmarkProtocol(Manifest):
    kind: Literal["BenchmarkProtocol"]
    spec: ProtocolSpec
