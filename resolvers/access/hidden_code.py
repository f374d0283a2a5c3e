"""Hides the code of a contest's entries until the close.

Anyone can state a digest, so a text counts as a project's only if its bytes came for that project.
`TextSenders.is_public` then decides about each text that first came after the opening.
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
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.source_texts import Sending, SourceText, TextSenders
from kernelgraph.db.access import contests
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import implementations, runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS, TEXT_SENDERS
from kernelgraph.resolvers.access.contests import ALL
from kernelgraph.resolvers.cache.cache import Cache, Lookup, any_write_to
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
    if not (texts := _texts_in(items)):
        return
    noted, beside = await write.get(TEXT_SENDERS, texts), defaultdict[str | None, set[str]](set)
    offered = (item.document.id for item in items if isinstance(item.document, Implementation))
    for each in (await write.get(IMPLEMENTATIONS, offered)).values():
        beside[each.content_digest].add(each.project or "")
    is_held = sender.held is not None
    known = {id: each.readers if is_held else each.projects for id, each in noted.items()}
    # A CI job sends one text at every commit, and thousands of implementations then state it.
    chosen: set[str | None] = {sender.project}
    fresh = {id for id in texts if not (beside[id] or chosen) <= known.get(id, set())}
    stating = defaultdict[str | None, list[Implementation]](list)
    for each in await implementations.with_code(write, fresh) if fresh else ():
        stating[each.content_digest].append(each)
    wholes = _texts_in(item for item in items if not item.is_part)
    async for digest in time_share.over(fresh):
        projects = _came_for(sender, stating[digest], beside[digest])
        # An entry need not state its solution's files, so a team that states one may be a rival.
        if not (is_held or digest in wholes or await _is_the_catalogs(write, stating[digest])):
            projects = set()
        is_new = digest in write.created[SOURCE_TEXTS]
        # One of several may be a rival who copied the digest, and a judge may rerun such a rival.
        is_unclear = len(projects) > 1
        may_read = not is_unclear and (is_new or is_held)
        first = TextSenders(id=digest, first_at=write.at, is_first_held=is_held)
        senders = noted.get(digest) or (first if is_new else TextSenders(id=digest))
        projects -= senders.readers if may_read else senders.projects
        new = [Sending(slug, write.at, may_read, is_unclear) for slug in sorted(projects)]
        if new or digest not in noted:
            write.save(TEXT_SENDERS, replace(senders, sendings=(*senders.sendings, *new)), noted)


def _texts_in(items: Iterable[Item]) -> set[str]:
    return {i.document.id for i in items if isinstance(i.document, SourceText) and not i.restored}


def _came_for(sender: Sender, stating: Sequence[Implementation], beside: set[str]) -> set[str]:
    """The projects that a text may be for. `beside` has those that state it in the same batch."""
    projects = {each.project or "" for each in stating}
    if sender.held is None:
        return projects
    own = projects.intersection(sender.held)
    return set(beside) or (own & {sender.project} if sender.project else own)


async def _is_the_catalogs(write: Write, stating: Sequence[Implementation]) -> bool:
    """A judge's rerun confirms a team's implementation too, so its runs must tell them apart."""
    confirmed = [each.id for each in stating if not each.provisional]
    return bool(confirmed) and not await runs.has_provisional(write, confirmed)


async def among(
    reader: Reader, known: Sequence[Contest], digests: Collection[str]
) -> dict[str, Hidden]:
    """Those of the texts that these contests hide."""
    if not (unclosed := [each for each in known if each.closes_at > now()]):
        return {}
    senders = await reader.by_id(TEXT_SENDERS, digests)
    stating, until = await implementations.stating(reader, senders), dict[str, datetime]()
    for contest in sorted(unclosed, key=attrgetter("closes_at")):
        recent = {id for id, each in senders.items() if each.first_at >= contest.opens_at}
        own = {
            each.id: each
            for each in stating
            if each.digest in recent and each.project in senders[each.digest].projects
        }
        entered_at = defaultdict[str, dict[str, datetime]](dict)
        for id, at in (await contests.first_attempts(reader, contest, own)).items():
            _, digest, project = own[id]
            entered_at[digest][project] = min(at, entered_at[digest].get(project, at))
        hidden = (id for id in recent if not senders[id].is_public(entered_at[id]))
        until |= dict.fromkeys(hidden, contest.closes_at)
    return {digest: Hidden(close, senders[digest].readers) for digest, close in until.items()}


async def _read_hidden(cache: Cache, digests: list[str]) -> dict[str, Hidden]:
    """It reads only what is stored, so a dry run's documents cannot bring a text into view."""
    return await among(cache.reader, await cache.get(ALL), digests)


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
