"""Protocols."""

from catalog import digests
from catalog.protocols import Protocol
from db.protocols import PROTOCOLS
from resolvers.common.noun import Noun, Public, rows_by
from sources.formats.export import writing

NOUN = Noun[Protocol](
    table=PROTOCOLS,
    cache_share=0.01,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.protocol),
)
