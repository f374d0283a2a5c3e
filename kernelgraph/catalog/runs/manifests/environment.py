"""ExecutionEnvironment: the hardware and software under a measurement."""

from typing import Annotated, Literal

from kernelgraph.catalog.common.limits import MOST_ENTRIES
from kernelgraph.catalog.runs.manifests.base import (
    ByToken,
    Digest,
    Manifest,
    Model,
    PositiveCount,
    Text100,
    Text200,
    Text500,
    Token,
)
from kernelgraph.catalog.runs.manifests.limited import AtMost
from kernelgraph.catalog.runs.manifests.protocol import DevicePolicy


class Hardware(Model):
    vendor: Token
    product: Text200
    architecture: Token
    form_factor: Text100 | None = None
    memory_bytes: PositiveCount | None = None
    count: PositiveCount | None = None
    interconnect: Text200 | None = None


class Framework(Model):
    name: Token
    version: Text100


class Software(Model):
    operating_system: Text200 | None = None
    kernel: Text200 | None = None
    driver: Text100 | None = None
    cuda_toolkit: Text100 | None = None
    compiler: Text200 | None = None
    framework: Framework | None = None
    libraries: ByToken[Text100] | None = None


class DeviceSettings(DevicePolicy):
    ecc_enabled: bool | None = None
    environment_variables: Annotated[dict[Text200, Text500], AtMost(MOST_ENTRIES)] | None = None


class EnvironmentSpec(Model):
    hardware: Hardware
    software: Software
    settings: DeviceSettings | None = None
    image_digest: Digest | None = None


class ExecutionEnvironment(Manifest):
    kind: Literal["ExecutionEnvironment"]
    spec: EnvironmentSpec
