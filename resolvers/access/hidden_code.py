"""Hides the code of a contest's entries until the close.

Anyone can state a digest, so a project owns a text only if it both states it and sent its bytes.
A text that came after the opening is hidden unless an owner has published it outside the contest.
Those who sent it may read it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.contests import Contest
from kernelgraph.catalog.access.rights import Act, OfProject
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
    texts = _texts_in(items)
    if not texts:
        return
    noted, came_for = await write.get(TEXT_SENDERS, texts), defaultdict[str, set[str]](set)
    offered = (item.document.id for item in items if isinstance(item.document, Implementation))
    for each in (await write.get(IMPLEMENTATIONS, offered)).values():
        came_for[each.content_digest or ""].add(each.project or "")
    # A CI job sends one text at every commit, and thousands of implementations then state it.
    alone = {
        digest
        for digest in texts - came_for.keys()
        if not (digest in noted and sender.project in noted[digest].readers)
    }
    # An entry need not state its solution's files, so whoever states one of them may be a rival.
    wholes = _texts_in(item for item in items if not item.is_part)
    came_for |= {digest: {sender.project or ""} for digest in alone - wholes}
    came_for |= await _stated_by(write, alone & wholes, sender)
    async for digest in time_share.over(texts & came_for.keys()):
        is_new, projects = digest in write.created[SOURCE_TEXTS], came_for[digest]
        # One of several may be a rival who copied the digest, and a judge may rerun such a rival.
        is_unclear = len(projects) > 1
        may_read = not is_unclear and (is_new or sender.held is not None)
        earlier = () if is_new else (Sending("", START_OF_TIME),)
        senders = noted.get(digest) or TextSenders(id=digest, sendings=earlier)
        known = senders.readers if may_read else senders.projects
        if new := [Sending(slug, write.at, may_read, is_unclear) for slug in projects - known]:
            write.save(TEXT_SENDERS, replace(senders, sendings=(*senders.sendings, *new)), noted)


def _texts_in(items: Iterable[Item]) -> set[str]:
    return {i.document.id for i in items if isinstance(i.document, SourceText) and not i.restored}


async def _stated_by(write: Write, digests: set[str], sender: Sender) -> dict[str, set[str]]:
    """The projects that each text may be for, where it comes without its implementation."""
    found = defaultdict[str | None, set[str]](set)
    for each in await implementations.with_code(write, digests) if digests else ():
        if sender.held is None or each.project in sender.held:
            found[each.content_digest].add(each.project or "")
    chosen = {sender.project or ""}
    return {each: (found[each] & chosen) or found[each] or chosen for each in digests}


async def among(
    reader: Reader, unfinished: Sequence[Contest], digests: Collection[str]
) -> dict[str, Hidden]:
    """Those of the texts that these contests hide."""
    if not (unclosed := [each for each in unfinished if each.closes_at > now()]):
        return {}
    senders = await reader.by_id(TEXT_SENDERS, digests)
    stating = await implementations.stating(reader, senders)
    own = {each.id: each for each in stating if each.project in senders[each.digest].projects}
    owners, until = defaultdict[str, set[str]](set), dict[str, datetime]()
    for each in own.values():
        owners[each.digest].add(each.project)
    for contest in sorted(unclosed, key=attrgetter("closes_at")):
        recent = {id for id, each in senders.items() if each.sendings[0].at >= contest.opens_at}
        candidates = [id for id, each in own.items() if each.digest in recent]
        entered_at = defaultdict[str, dict[str, datetime]](dict)
        for id, at in (await contests.first_attempts(reader, contest, candidates)).items():
            _, digest, project = own[id]
            entered_at[digest][project] = min(at, entered_at[digest].get(project, at))
        hidden = (id for id in recent if not senders[id].is_public(owners[id], entered_at[id]))
        until |= dict.fromkeys(hidden, contest.closes_at)
    return {digest: Hidden(close, senders[digest].readers) for digest, close in until.items()}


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
        for slug in hidden.readers or [None]  # A moderator needs no project.
    )
