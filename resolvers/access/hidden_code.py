"""Hides the code of a contest's entries until the close.

Anyone can state a digest, so a text belongs to whoever sent its bytes first. Only their entry hides
it, or an entrant could hide code that was public. Only those who have sent it may read it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.contests import Contest
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.runs.source_texts import TextSenders
from kernelgraph.db.access import contests
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import implementations
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS, TEXT_SENDERS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, Overview, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public

NOUN = Noun(
    table=TEXT_SENDERS,
    cache_share=0,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("An export has only texts that are public."),
)


class Hidden(NamedTuple):
    until: datetime
    readers: frozenset[str]  # the slugs of the projects that may read it meanwhile


async def note_sender(write: Write, digest: str, projects: Collection[str]) -> None:
    """For a text that a held viewer sends for these projects, before the write has it."""
    noted = await write.get(TEXT_SENDERS, [digest])
    senders = noted.get(digest) or TextSenders(id=digest)
    if new := tuple(sorted(set(projects) - {*senders.first, *senders.later})):
        is_first = await write.one(SOURCE_TEXTS, digest) is None and not noted
        senders = (
            replace(senders, first=new) if is_first else replace(senders, later=senders.later + new)
        )
        write.save(TEXT_SENDERS, senders, noted)


async def among(
    reader: Reader, unfinished: Sequence[Contest], digests: Collection[str]
) -> dict[str, Hidden]:
    """Those of the texts that these contests hide."""
    if not (unclosed := [each for each in unfinished if each.closes_at > now()]):
        return {}
    noted = await reader.by_id(TEXT_SENDERS, digests)
    senders = {digest: noted.get(digest) or TextSenders(id=digest) for digest in digests}
    owned = {
        each.id: each
        for each in await implementations.stating(reader, digests)
        if senders[each.digest].is_owner(each.project, provisional=each.provisional)
    }
    hidden: dict[str, Hidden] = {}
    for contest in sorted(unclosed, key=lambda each: each.closes_at) if owned else ():
        for id in await contests.entered_among(reader, contest, owned):
            digest, project = owned[id].digest, owned[id].project or ""
            earlier = hidden[digest].readers if digest in hidden else ()
            readers = {project, *earlier, *senders[digest].first, *senders[digest].later}
            hidden[digest] = Hidden(contest.closes_at, frozenset(readers))
    return hidden


async def _read_hidden(cache: Cache, digests: list[str]) -> dict[str, Hidden]:
    """It reads only what is stored, so a dry run's documents cannot bring a text into view."""
    return await among(cache.reader, await cache.get(_UNFINISHED), digests)


_UNFINISHED = Overview(CONTESTS, lambda cache: contests.unfinished(cache.reader))
_HIDDEN = Lookup(
    fetch=_read_hidden,
    stale_by=any_write_to(CONTESTS, RUNS, IMPLEMENTATIONS, TEXT_SENDERS),
    cache_share=0.002,
    weigh=lambda hidden: 100 * len(hidden.readers),
)


async def of(context: Context, digest: str) -> Hidden | None:
    found = await context.cache[_HIDDEN].load(digest)
    return found if found and found.until > now() else None


async def may_read(context: Context, digest: str) -> bool:
    hidden = await of(context, digest)
    return hidden is None or any(
        rights.allows(context.viewer, Act.READ_HIDDEN_CODE, OfProject("The code", slug))
        for slug in hidden.readers
    )
