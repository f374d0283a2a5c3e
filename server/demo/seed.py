"""Fills the demo's database."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from catalog.access import Scope
from catalog.batch import Item, Place
from catalog.errors import NotFound
from catalog.records import Operation
from db.publishing import publish
from db.store import Store
from resolvers import identity
from sources import building, hardware
from sources.files import File
from sources.formats import read_all
from sources.parameters import Parameters
from sources.reading import Found, Reading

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
    reading = Reading()
    real = read_all([File(path.name, path) for path in paths], reading)
    items = [each for each in (*real, *_made_up(reading)) if isinstance(each, Item)]
    await store.write(lambda changes: publish(changes, items), identity.OPERATOR)
    with suppress(NotFound):
        await identity.revoke(store, _TOKEN)
    return await identity.issue(store, _TOKEN, [Scope.ATTEST])


def _made_up(reading: Reading) -> Iterator[Found]:
    method = {"timer": building.UNKNOWN, "primaryStatistic": "median"}
    spec = {"harness": {"name": "None: these figures are made up"}, "measurement": method}
    protocol = building.protocol(reading, "Made-up protocol", spec)
    for name, family, gpu, axis, best_times in _GROUPS:
        manifest = building.named_operation(reading, f"Made-up {name}").json()
        manifest["spec"]["family"] = family
        operation = Operation.parse(manifest)
        for size, best in best_times.items():
            for week, (kernel, factor) in enumerate(_KERNELS.items()):
                yield from building.Result(
                    operation=operation,
                    workload=building.case(reading, operation, Parameters.of({axis: size})),
                    protocol=protocol,
                    environment=building.environment(reading, hardware.named(gpu)),
                    entrant=building.named_implementation(reading, f"made-up {kernel}", operation),
                    observed_at=_FIRST_DAY + timedelta(weeks=3 * week),
                    spec=building.measured(best * factor, "us", "median"),
                    metadata={"labels": {"made_up": "true"}},
                ).found(Place("demo"), reading)
