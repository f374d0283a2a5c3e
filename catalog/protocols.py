"""A protocol: how a measurement was taken."""

from dataclasses import dataclass

from catalog import manifests
from catalog.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Protocol(Stored[manifests.BenchmarkProtocol]):
    kinds = (manifests.BenchmarkProtocol,)
