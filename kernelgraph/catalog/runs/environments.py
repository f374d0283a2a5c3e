"""An environment: the hardware and software under a measurement."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.runs import manifests

# ECC takes a sixteenth of a GDDR card's memory, and a driver keeps a few hundred MB more. Cards
# that share a name differ by a sixth at least, as the RTX 3080s of 10 and 12 GB do.
_MOST_RESERVED = 0.1


def same_memory(one: int | None, other: int | None) -> bool:
    """Whether one GPU may report both totals, under other drivers or ECC settings."""
    if one is None or other is None:
        return one == other
    return min(one, other) / max(one, other) >= 1 - _MOST_RESERVED


@dataclass(frozen=True, kw_only=True)
class Environment(ManifestDocument[manifests.ExecutionEnvironment]):
    kinds = (manifests.ExecutionEnvironment,)

    gpu: str
    stored_at: datetime | None = None  # Storage formats 1 and 2 did not keep it.

    @classmethod
    def derive(cls, manifest: manifests.ExecutionEnvironment) -> dict[str, Any]:
        return {"gpu": manifest.spec.hardware.product}
