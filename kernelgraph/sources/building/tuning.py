"""A kernel with the settings that it was launched with, as an implementation of its own."""

from collections.abc import Mapping

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.sources.building import builders


def tuned_entrant(
    kernel: str, operation: Operation, project: str, tuning: Mapping[str, str], shown: list[str]
) -> builders.Entrant:
    """All of `tuning` goes into its digest and its labels, and the `shown` part into its name."""
    version = f"tuning-{digests.short(digests.digest_of(tuning))}" if tuning else None
    plain = builders.named_entrant(kernel, operation, project, version=version)
    listed = ", ".join(f"{name}={tuning[name]}" for name in sorted(shown))
    described = builders.metadata(f"{kernel} ({listed})" if shown else kernel, labels={**tuning})
    return builders.entrant(plain.project, described, plain.manifest.spec)
