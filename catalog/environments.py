"""An environment: the hardware and software under a measurement."""

from dataclasses import dataclass
from typing import Any

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Environment(Stored[manifests.ExecutionEnvironment]):
    kinds = (manifests.ExecutionEnvironment,)

    gpu: str

    @classmethod
    def derive(cls, manifest: manifests.ExecutionEnvironment) -> dict[str, Any]:
        return {"gpu": manifest.spec.hardware.product}
