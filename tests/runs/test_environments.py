"""Which environments are one GPU under two drivers."""

import pytest

from kernelgraph.catalog.runs.manifests.environment import Hardware, Software
from kernelgraph.sources.building import builders

MIB = 1 << 20


def environment(mib, cuda=None, **changed):
    gpu = {"vendor": "nvidia", "product": "NVIDIA T4", "architecture": "sm_75"} | changed
    hardware = Hardware(**gpu, memory_bytes=mib and mib * MIB)
    return builders.environment(hardware, Software(cuda_toolkit=cuda))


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
    assert (own.same_but_for_reserve(other), other.same_but_for_reserve(own)) == (same, same)
