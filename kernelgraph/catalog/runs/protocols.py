"""A protocol: how a measurement was taken."""

from dataclasses import dataclass

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.runs import manifests

FLASHINFER_HARNESS = "FlashInfer benchmark"


@dataclass(frozen=True, kw_only=True)
class Protocol(ManifestDocument[manifests.BenchmarkProtocol]):
    kinds = (manifests.BenchmarkProtocol,)

    @property
    def timer_caveat(self) -> str | None:
        """It is worked out here, since a manifest's own notes are part of its digest."""
        spec = self.shown.spec
        if (spec.harness.name, spec.measurement.timer) != (FLASHINFER_HARNESS, "cupti"):
            return None
        return (
            "CUPTI was asked for, but may not have timed this. Without cupti-python 13 or later, "
            "FlashInfer times with CUDA events or graphs instead, and its CSV does not say so."
        )
