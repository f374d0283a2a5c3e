"""Workloads."""

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.runs import references
from kernelgraph.db.runs.references import WORKLOADS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.sources.formats.export import writing

NOUN = Noun(
    table=WORKLOADS,
    cache_share=0.12,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.workload),
)


async def _suites(cache: Cache, operations: list[str]) -> dict[str, list[Workload]]:
    found: dict[str, list[Workload]] = {operation: [] for operation in operations}
    for suite in await references.suites(cache.reader, operations):
        found[suite.operation].append(suite)
    return found


_SUITES = Lookup(
    fetch=_suites,
    stale_by=any_write_to(WORKLOADS),
    cache_share=0.02,
    weigh=lambda suites: sum(len(suite.manifest_json) + 1000 for suite in suites),
)


async def suites_of(context: Context, operation: Operation) -> list[Workload]:
    """Importers file results under these, so a held token must not add to another's operation."""
    found = await context.cache[_SUITES].require(operation.id)
    return [suite for suite in found if operation.provisional or not suite.provisional]
