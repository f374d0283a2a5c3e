"""Hides the code of a contest's entries until the close.

Anyone can state a digest, so only sending a text's bytes counts. A text is hidden while a project
that sent it has an entry with it, unless it was public before. Those who sent it may read it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.contests import Contest
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.times import START_OF_TIME, now
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.source_texts import Sending, SourceText, TextSenders
from kernelgraph.db.access import contests
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.db.engine import time_share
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


class Sender(NamedTuple):
    held: Sequence[str] | None = None  # the projects that they are held to
    project: str | None = None  # the one that their import is for


async def note_senders(write: Write, items: Sequence[Item], sender: Sender) -> None:
    """Notes whom these items' texts came for, once the write has them. An export's are public."""
    texts = {i.document.id for i in items if isinstance(i.document, SourceText) and not i.restored}
    if not texts:
        return
    offered = (item.document.id for item in items if isinstance(item.document, Implementation))
    stating = defaultdict[str | None, set[str]](set)
    for each in (await write.get(IMPLEMENTATIONS, offered)).values():
        stating[each.content_digest].add(each.project or "")
    noted = await write.get(TEXT_SENDERS, texts)
    async for digest in time_share.over(texts):
        is_new = digest in write.created[SOURCE_TEXTS]
        earlier = () if is_new else (Sending("", START_OF_TIME),)
        senders = noted.get(digest) or TextSenders(id=digest, sendings=earlier)
        projects = stating[digest] or await _sent_for(write, digest, sender)
        has_it = is_new or sender.held is not None
        known = {each.project for each in senders.sendings if each.has_it or not has_it}
        if new := [Sending(slug, write.at, has_it) for slug in sorted(projects - known)]:
            write.save(TEXT_SENDERS, replace(senders, sendings=(*senders.sendings, *new)), noted)


async def _sent_for(write: Write, digest: str, sender: Sender) -> set[str]:
    """For a text that comes without its implementation."""
    chosen = sender.project
    if chosen and await implementations.is_named_by(write, digest, [chosen]):
        return {chosen}
    if sender.held is None:
        found = {each or "" for each in await implementations.first_and_last_project(write, digest)}
    else:
        found = {s for s in sender.held if await implementations.is_named_by(write, digest, [s])}
    # One of them may be a rival, who has only copied the digest from an entry's manifest.
    if len(found) > 1 and await contests.unfinished(write):
        raise Invalid(
            f"Both {min(found)} and {max(found)} state the digest {short(digest)}, and a contest "
            "is on. Say whose code it is with --project, or send it with its implementation"
        )
    return found or {""}


async def among(
    reader: Reader, unfinished: Sequence[Contest], digests: Collection[str]
) -> dict[str, Hidden]:
    """Those of the texts that these contests hide."""
    if not (unclosed := [each for each in unfinished if each.closes_at > now()]):
        return {}
    senders = await reader.by_id(TEXT_SENDERS, digests)
    own = {
        each.id: each
        for each in await implementations.stating(reader, senders)
        if each.project in senders[each.digest].projects
    }
    entered_at, until = defaultdict[str, dict[str, datetime]](dict), dict[str, datetime]()
    for contest in sorted(unclosed, key=attrgetter("closes_at")) if own else ():
        for id, at in (await contests.first_entries(reader, contest, own)).items():
            _, digest, project = own[id]
            entered_at[digest][project] = min(at, entered_at[digest].get(project, at))
            until[digest] = contest.closes_at
    return {
        digest: Hidden(close, frozenset(e.project for e in senders[digest].sendings if e.has_it))
        for digest, close in until.items()
        if not senders[digest].was_public(entered_at[digest])
    }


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
