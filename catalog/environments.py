"""An environment: the hardware and software under a measurement."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Environment(Stored[manifests.ExecutionEnvironment]):
    kinds = (manifests.ExecutionEnvironment,)

    gpu: str
    stored_at: datetime | None = None  # Storage formats 1 and 2 did not keep it.

    @classmethod
    def derive(cls, manifest: manifests.ExecutionEnvironment) -> dict[str, Any]:
        return {"gpu": manifest.spec.hardware.product}
