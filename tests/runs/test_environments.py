"""Which environments are one GPU under two drivers."""

import pytest

from kernelgraph.catalog.history.benchmarks import Benchmark, successions
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.runs.manifests.environment import Hardware, Software
from kernelgraph.sources.building import builders
from kernelgraph.sources.building.parameters import Parameters

MIB = 1 << 20


def environment(mib, cuda=None, **changed):
    gpu = {"vendor": "nvidia", "product": "NVIDIA T4", "architecture": "sm_75"} | changed
    hardware = Hardware(**gpu, memory_bytes=mib and mib * MIB)
    return builders.environment(hardware, Software(cuda_toolkit=cuda))


def is_same(*environments):
    operation = builders.named_operation("gemm")
    named = {"operation": operation, "workload": builders.case(operation, Parameters.of({}, {}))}
    rest = dict.fromkeys(["project", "implementation", "protocol", "metric_key"], "same")
    old, new = (Benchmark(environment=each, **named, **rest) for each in environments)
    return bool(list(successions({1: old}, {2: new}, Renames()))) and not new.changes_since(old)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (environment(15_110), True),
        (environment(14_910), True),
        (environment(16_127), True),
        (environment(14_910, product="Tesla T4"), True),
        (environment(15_110 * 10 // 12), False),
        (environment(15_110 * 2), False),
        (environment(None), False),
        (environment(14_910, product="NVIDIA L4"), False),
        (environment(14_910, count=2), False),
        (environment(14_910, cuda="12.8"), False),
    ],
)
def test_only_what_a_driver_or_ecc_reserves_may_differ(other, same):
    own = environment(15_110)
    assert (is_same(own, other), is_same(other, own)) == (same, same)
