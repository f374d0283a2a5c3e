"""Protocols."""

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.db.runs.references import PROTOCOLS
from kernelgraph.resolvers.common.noun import Noun, Public, rows_by
from kernelgraph.sources.formats.export import writing

NOUN = Noun[Protocol](
    table=PROTOCOLS,
    cache_share=0.01,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.protocol),
)
