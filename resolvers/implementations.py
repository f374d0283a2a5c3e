"""Implementations."""

from catalog import digests
from db.implementations import IMPLEMENTATIONS
from resolvers.common.noun import Noun, Public, rows_by
from sources.formats.export import writing

NOUN = Noun(
    table=IMPLEMENTATIONS,
    cache_share=0.12,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    export=rows_by(writing.implementation),
)
