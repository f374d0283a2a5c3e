"""Honest results that a wrong peak would accuse, and the real files of the harnesses."""

import pytest
from pytest import approx

from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.hardware.peaks import UNLISTED_PEAKS
from kernelgraph.catalog.hardware.roofline import Efficiency, Roofline
from tests.sources.support.reading import read
from tests.support.kernels import listed

CUBE = dict.fromkeys("mnk", 8192)
BINARY_AND_COMPLEX = """Provider,OperationKind,Operation,Disposition,m,n,k,A,B,C,Bytes,Flops,Runtime
CUTLASS,gemm,xor,passed,8192,8192,65536,b1:row,b1:column,s32:column,402653184,8796227239936,2.9
CUTLASS,gemm,z884,passed,4096,4096,4096,cf64:row,cf64:row,cf64:row,805306368,549890031616,29.5
"""


def judged(folder, *contents, **hints):
    """Each run's efficiency, or why it has none."""
    return [
        Roofline.of(
            Computation.of(run.operation_document, run.workload), run.environment
        ).efficiency_or_why_not(run.document)
        for run in read(folder, *contents, **hints).runs
    ]


@pytest.mark.parametrize(
    ("gpu", "dtype", "tflops", "fraction", "is_accused"),
    [
        ("RTX 5090", "fp32", 122.19, 1.17, False),
        ("RTX 5090", "bf16", 242.18, 1.16, False),
        ("RTX 5090", "bf16", 315, 1.5, True),
        ("RTX 3090", "bf16", 85, 1.2, False),
        ("B200", "bf16", 2700, 1.2, True),
        ("MI355X", "tf32", 400, 0.48, False),
        ("MI350X", "tf32", 400, 0.52, False),
        ("MI250X", "fp16", 170, 0.89, False),
        ("MI250", "fp16", 170, 0.94, False),
        ("H20", "fp8", 148, 0.5, False),
        ("L20", "int8", 119.5, 0.5, False),
        ("H800 PCIe", "bf16", 378, 0.5, False),
        ("RTX 6000 Ada", "bf16", 182, 0.5, False),
        ("RTX PRO 6000", "bf16", 251.9, 0.5, False),
        ("NVIDIA H20-3e", "bf16", 74, 0.5, False),
        ("NVIDIA H800 NVL", "bf16", 494.7, 0.5, False),
        ("NVIDIA GeForce RTX 4090 D", "fp16", 147.1, 0.5, False),
        ("rtx4090d", "fp16", 147.1, 0.5, False),
        ("NVIDIA A100-SXM-64GB", "bf16", 185, 0.5, False),
    ],
)
def test_a_gemm_is_held_against_its_own_peak(tmp_path, gpu, dtype, tflops, fraction, is_accused):
    [found] = judged(tmp_path, [listed("gemm", tflops, "TFLOPS", **CUBE, dtype=dtype)], gpu=gpu)
    assert (found.fraction, found.is_impossible) == (approx(fraction, abs=0.005), is_accused)


def test_a_desktop_cards_boost_does_not_excuse_its_memory(tmp_path):
    [found] = judged(tmp_path, [listed("copy", 1.3 * 1792, "GB/s", bytes=1e10)], gpu="RTX 5090")
    assert found.is_impossible


def test_a_gpu_with_only_a_bandwidth_limits_only_the_bytes(tmp_path):
    entries = [listed("copy", 300, "GB/s", bytes=1e9), listed("gemm", 9, **CUBE, dtype="fp16")]
    copy, product = judged(tmp_path, entries, gpu="A10G")
    assert copy.fraction == approx(0.5)
    assert product == "The peak of NVIDIA A10G for fp16 is not known."


def test_a_type_that_is_stated_but_not_known_has_no_peak(tmp_path):
    assert judged(tmp_path, BINARY_AND_COMPLEX, gpu="A100") == [
        f"The peak of NVIDIA A100 for '{dtype}:row' is not known." for dtype in ("b1", "cf64")
    ]


@pytest.mark.parametrize("name", UNLISTED_PEAKS)
def test_a_name_that_only_has_peaks_is_stored_as_it_was_typed(tmp_path, name):
    [run] = read(tmp_path, [listed("copy", 1)], gpu=name).runs
    hardware = run.environment.shown.spec.hardware
    assert (hardware.product, hardware.architecture) == (name, "unknown")
    assert gpus.peaks_of(name) == UNLISTED_PEAKS[name]


@pytest.mark.parametrize(
    ("sample", "hints", "fewest"),
    [
        ("cutlass/*", {"gpu": "T4"}, 60),
        ("liger/*", {}, 50),
        ("liger-export.jsonl.zst", {}, 185),
        ("nvbench/*", {}, 128),
        ("nvbench-csv/*", {}, 108),
        ("trace/flashinfer-gemm/*", {}, 22),
        ("trace/flashinfer-rmsnorm/*", {}, 5),
    ],
)
def test_no_real_run_beats_its_gpu(tmp_path, shared, sample, hints, fewest):
    found = judged(tmp_path, *sorted(shared.glob(f"samples/{sample}")), **hints)
    fractions = [each.fraction for each in found if isinstance(each, Efficiency)]
    assert len(fractions) >= fewest
    assert max(fractions) < 1
