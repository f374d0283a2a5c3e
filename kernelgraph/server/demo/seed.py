"""Fills the demo's database."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kernelgraph.catalog.access.viewers import OPERATOR, Scope
from kernelgraph.catalog.common.errors import NotFound
from kernelgraph.catalog.finding.operation_names import MODEL_TAG
from kernelgraph.catalog.publishing.batch import Item, Place
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.db.engine.store import Store
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.publishing import storing
from kernelgraph.server.demo.history import made_up_history
from kernelgraph.sources.building import builders, hardware
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Result, measured
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import AlreadyStored, Found, Reading
from kernelgraph.sources.recognition import recognise_all

_TOKEN = "demo visitor"
_FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
# Each kernel's time as a multiple of the best, in the order that they were "measured".
_KERNELS = {"naive": 3.1, "tiled": 1.62, "vectorised": 1.18, "fused": 1.2, "persistent": 1.0}
# Operation, family, GPU, axis, and the best time in microseconds at each size.
_GROUPS = (
    ("RMSNorm bf16", "rmsnorm", "B200", "batch_size", {1: 2.1, 64: 3.4, 1024: 9.8, 16384: 121}),
    ("RMSNorm bf16", "rmsnorm", "H100", "batch_size", {64: 4.6, 1024: 17.5}),
    ("GEMM fp16", "gemm", "B200", "m", {512: 14.2, 4096: 92}),
)


async def seed(store: Store) -> str:
    """Gives a new token that may attest."""
    paths = sorted(Path(__file__).parent.glob("*.json"))
    real = recognise_all(File(path.name, path) for path in paths).read(AlreadyStored())
    items = [each for each in (*real, *_made_up()) if isinstance(each, Item)]
    await store.write(lambda changes: storing.add(changes, items), OPERATOR)
    await detection.catch_up(store)
    with suppress(NotFound):
        await tokens.revoke(store, _TOKEN)
    return await tokens.issue(store, _TOKEN, [Scope.ATTEST])


def _made_up() -> Iterator[Found]:
    reading = Reading()
    spec = ProtocolSpec(
        harness=Harness(name="None: these figures are made up"),
        measurement=Method(timer=builders.UNKNOWN, primary_statistic="median"),
    )
    protocol = builders.protocol("Made-up protocol", spec)
    yield from made_up_history(protocol)
    for name, family, gpu, axis, best_times in _GROUPS:
        operation = builders.named_operation(f"Made-up {name}", family=family)
        operation = replace(operation, tags=(f"{MODEL_TAG}made-up-model",))
        for size, best in best_times.items():
            for week, (kernel, factor) in enumerate(_KERNELS.items()):
                yield from Result(
                    operation=operation,
                    workload=builders.case(operation, Parameters.of({axis: size})),
                    protocol=protocol,
                    environment=builders.environment(hardware.named(gpu)),
                    entrant=builders.named_entrant(f"made-up {kernel}", operation),
                    observed_at=_FIRST_DAY + timedelta(weeks=3 * week),
                    measured=measured(best * factor, "us", "median"),
                    labels={"made_up": "true"},
                ).documents(Place("demo"), reading)
