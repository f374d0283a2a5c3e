"""Gives an implementation that has no licence the one that its code declares."""

from collections.abc import Iterable
from dataclasses import replace

from kernelgraph.catalog.runs import source_licenses
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import implementations as db_implementations
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.source_texts import TEXT_LICENSES
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public

NOUN = Noun(
    table=TEXT_LICENSES,
    cache_share=0,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("An import reads them from the texts."),
)
_MOST_AT_ONCE = 1000


async def follow(write: Write, texts: Iterable[SourceText]) -> None:
    """Covers these texts, and the write's implementations, so either may be stored first."""
    read = [source_licenses.license_of(text) async for text in time_share.over(texts)]
    declared = {each.id: each for each in read if each}
    for id in declared.keys() - (await write.get(TEXT_LICENSES, declared)).keys():
        write.add(TEXT_LICENSES, declared[id])
    lacking: list[Implementation] = [
        each for each in write.documents[IMPLEMENTATIONS].values() if each.license is None
    ]
    if declared:
        lacking += await db_implementations.without_license(write, declared, _MOST_AT_ONCE)
    digests = {each.content_digest async for each in time_share.over(lacking)} - {None}
    known = await write.get(TEXT_LICENSES, digests)
    for each in lacking:
        if found := known.get(each.content_digest):
            write.put(IMPLEMENTATIONS, replace(each, license=found.license))
