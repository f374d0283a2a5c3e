"""The hardware's limit, and a run's distance from it."""

from typing import Self

import strawberry

from kernelgraph.catalog.hardware import peaks, roofline
from kernelgraph.catalog.hardware.roofline import Bound
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import described

strawberry.enum(Bound, description="Which takes longer: moving the bytes, or the arithmetic.")


@strawberry.type(description="How near a run is to its GPU's roofline. It never changes a rank.")
class Efficiency:
    bytes: float | None = described("The least that it must move. Of a suite, the average.")
    flops: float | None = described(
        "Its arithmetic, where that is counted. Of a suite, the average."
    )
    bound: Bound = described("What sets the limit.")
    limit_nanoseconds: float = described("The least time that the GPU's peaks allow.")
    fraction: float = described(
        "The limit over the measured time. A warm cache can take it past 1."
    )
    is_impossible: bool = described(
        "Whether it beats the limit by more than a warm cache explains."
    )
    peak_bytes_per_second: float = described("The GPU's memory bandwidth.")
    peak_flops_per_second: float | None = described(
        "Its dense peak for the type. Null without `flops`."
    )
    basis: str = described("The peaks used and how the work was counted, in a sentence.")

    @classmethod
    def of(cls, document: roofline.Efficiency) -> Self:
        limit = document.limit
        return cls(
            bytes=limit.counts.bytes,
            flops=limit.counts.flops,
            bound=limit.bound,
            limit_nanoseconds=limit.nanoseconds,
            fraction=document.fraction,
            is_impossible=document.is_impossible,
            peak_bytes_per_second=limit.gb_s * 1e9,
            peak_flops_per_second=limit.tflops and limit.tflops * 1e12,
            basis=limit.basis,
        )


@strawberry.type(description="The most that a GPU can compute in one type.")
class PeakRate:
    dtype: str = described("Such as `bf16`. `fp32` has the rate of TF32, where the GPU has that.")
    flops_per_second: float = described("Without sparsity. Of an integer type, its operations.")


@strawberry.type(description="The most that a GPU can move and compute. They set its runs' limits.")
class Peaks:
    bytes_per_second: float = described("Its memory bandwidth.")
    cache_bytes: float = described("The size of its last cache before the memory.")
    rates: list[PeakRate] = described(
        "One for each type whose peak is known.", metadata=cost(items=8)
    )
    source: str = described("Where the figures are from.")

    @classmethod
    def of(cls, document: peaks.Peaks) -> Self:
        return cls(
            bytes_per_second=document.gb_s * 1e9,
            cache_bytes=document.cache_mib * 2**20,
            rates=[
                PeakRate(dtype=dtype, flops_per_second=round(tflops * 1e12))
                for dtype, tflops in document.tflops.items()
            ],
            source=document.source,
        )
