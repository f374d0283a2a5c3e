"""One consistent snapshot of the runs, all that they name, and what is said of them."""

from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from db import tables
from db.reader import Reader
from db.store import Store
from db.tables import Table
from sources.formats.export import writing as lines

Writer = Callable[[Any], Iterable[bytes]]


async def export(store: Store, write: Callable[[bytes], object]) -> int:
    """Gives the number of runs. Tokens, reports and the events log are never written."""
    async with store.snapshot() as reader:
        protocols = {each.id: each for each in await reader.find(tables.PROTOCOLS, {})}
        environments = {each.id: each for each in await reader.find(tables.ENVIRONMENTS, {})}
        annotations: list[bytes] = []
        runs = 0

        def run(record: Any) -> list[bytes]:
            nonlocal runs
            runs += 1
            annotations.extend(lines.annotations(record))
            return [lines.run(record, protocols[record.protocol], environments[record.environment])]

        order: list[tuple[Table[Any], Writer]] = [
            (tables.SOURCES, lines.source),
            (tables.PROJECTS, lines.project),
            (tables.OPERATIONS, lines.operation),
            (tables.WORKLOADS, lines.workload),
            (tables.IMPLEMENTATIONS, lines.implementation),
            (tables.PROTOCOLS, lines.setting),
            (tables.ENVIRONMENTS, lines.setting),
            (tables.RUNS, run),
            (tables.ATTESTATIONS, lines.attestation),
        ]
        for table, writer in order:
            async for chunk in _chunks(reader, table, writer):
                write(chunk)
        write(b"".join(annotations))
    return runs


async def _chunks(reader: Reader, table: Table[Any], writer: Writer) -> AsyncIterator[bytes]:
    # Operations keep their order of arrival, which decides who holds a slug. Runs come group by
    # group, so that importing them touches each group once.
    order = {tables.OPERATIONS: ("arrival",), tables.RUNS: ("group", *tables.NEWEST)}
    async for found in reader.records(table, sort=tables.keys(*order.get(table, ["_id"]))):
        yield b"".join(line for record in found for line in writer(record))
