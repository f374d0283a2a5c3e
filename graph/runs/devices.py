"""How a GPU is set up. A protocol may ask for it, and an environment may state it."""

from typing import Any, Self

import strawberry

from kernelgraph.catalog.common.limits import ending
from kernelgraph.catalog.runs.manifests import environment, protocol
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import described
from kernelgraph.graph.common.values import KeyValue, key_values


@strawberry.type(description="How a protocol wants the GPU set up. Null stands for not stated.")
class DevicePolicy:
    clocks_locked: bool | None = described("Whether its clocks are held at a fixed rate.")
    power_limit_watts: float | None = described("The most power that it may draw.")
    persistence_mode: bool | None = described("Whether the driver stays loaded between programs.")

    @classmethod
    def of(cls, stated: protocol.DevicePolicy) -> Self:
        return cls(**dict(stated))


@strawberry.type(description="How the GPU was set up. Null stands for not stated.")
class DeviceSettings(DevicePolicy):
    ecc_enabled: bool | None = described("Whether its memory corrected errors.")
    environment_variables: list[KeyValue] = described(
        "Those that the run had.", metadata=cost(items=5)
    )

    @classmethod
    def stated_by(cls, stated: environment.DeviceSettings) -> Self:
        variables = (stated.environment_variables or {}) | ending(stated.environment_variables)
        fields: dict[str, Any] = {"environment_variables": key_values(variables.items())}
        return cls(**dict(stated) | fields)
