"""Finding runs, and saying what they are."""

import re
from collections.abc import AsyncIterator
from datetime import date
from enum import Enum
from functools import partial
from typing import Any

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.runs.filters import RunFilter, Selection
from kernelgraph.catalog.runs.runs import Run, RunPublished
from kernelgraph.db.engine.log import LogEntry
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.scratch import Sorted
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.view import View
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.listings import BY_GROUP
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common import events, short_ids
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import CustomRows, Noun, Public
from kernelgraph.resolvers.common.paging import Key, Page, Paging, by_date
from kernelgraph.resolvers.history import commits as measured_commits
from kernelgraph.resolvers.ranking import groups
from kernelgraph.resolvers.runs import environments, operations
from kernelgraph.sources.formats.export import writing

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ANY_RUN = RunFilter()


async def _export_lines(view: View, chunks: AsyncIterator[list[Run]]) -> AsyncIterator[bytes]:
    # A correction or a rerun names a second run, so these rows wait until all runs are written.
    follow_ups = Sorted[bytes](1)
    async for chunk in chunks:
        protocols = await view.by_id(PROTOCOLS, (run.protocol for run in chunk))
        settings = await view.by_id(ENVIRONMENTS, (run.environment for run in chunk))
        if waiting := b"".join(line for run in chunk for line in writing.follow_ups(run)):
            follow_ups.add([len(follow_ups)], waiting)
        yield b"".join(
            writing.run(run, protocols[run.protocol], settings[run.environment]) for run in chunk
        )
    for lines in follow_ups.values():
        yield lines


NOUN = Noun(
    table=RUNS,
    cache_share=0.35,
    node_prefix=digests.PREFIX,
    privacy=Public(),
    # Runs are written group by group, so that importing them updates each group only once.
    export=CustomRows(_export_lines, order=BY_GROUP),
)


class RunOrder(Enum):
    NEWEST_OBSERVED = runs.NEWEST
    OLDEST_OBSERVED = runs.OLDEST
    NEWEST_PUBLISHED = runs.PUBLISHED

    def key(self, run: Run) -> Key:
        is_published = self is RunOrder.NEWEST_PUBLISHED
        return [run.published_at, run.id] if is_published else by_date(run)


async def _page_ids(cache: Cache, key: tuple[Selection, tuple[str, ...], Span]) -> list[str]:
    return await runs.page_ids(cache.reader, *key)


_PAGES = Lookup(
    fetch=OneByOne(_page_ids),
    stale_by=any_write_to(RUNS),
    cache_share=0.02,
    weigh=lambda ids: 1000 + 130 * len(ids),
)


async def named(context: Context, name: str) -> Run | None:
    """By digest, by a unique prefix of one, or by KernelIndex UUID."""
    if digests.is_digest(digest := as_digest(name)):
        return await context.find(NOUN, digest)
    return await _look_up(context.store.reader, name)


async def existing(write: Write, name: str, *field: str) -> Run:
    """Like `named`, inside a write. `field` is the argument to blame if there is no such run."""
    try:
        run = await write.one(RUNS, name) or await _look_up(write, name)
    except Invalid as error:
        raise Invalid(str(error), field=field) from None
    if run is None:
        raise NotFound(f"No run has the id {quoted(name)}", field=field)
    return run


async def _look_up(finder: Finder, name: str) -> Run | None:
    name = name.strip().lower()
    if _UUID.fullmatch(name):
        return await runs.with_upstream_id(finder, name)
    return await short_ids.find(finder, RUNS, name)


async def select(context: Context, filter: RunFilter) -> Selection:
    """Looks up the names in a filter."""
    allowed: dict[str, list[str]] = {}
    if filter.operation is not None:
        operation = await operations.named(context, filter.operation)
        allowed["operation"] = [operation.id if operation else as_digest(filter.operation)]
    if filter.comparison_group is not None:
        group = await groups.named(context, filter.comparison_group)
        allowed["group"] = [group.id] if group else []
    if filter.implementation is not None:
        allowed["implementation"] = [as_digest(filter.implementation)]
    if filter.gpu is not None:
        allowed["gpu"] = await environments.gpus_named(context, filter.gpu)
    if filter.commit is not None:
        allowed["sha"] = await measured_commits.shas_named(context, filter.project, filter.commit)
    if filter.branch is not None:
        allowed["branches"] = [commits.branch_name(filter.branch)]
    allowed |= {name: [value] for name, value in filter.exact.items()}
    return Selection(
        tuple((name, tuple(values)) for name, values in allowed.items()),
        filter.observed_after,
        filter.observed_before,
    )


async def page(context: Context, filter: RunFilter, order: RunOrder, paging: Paging) -> Page[Run]:
    scope = "runs" if order is RunOrder.NEWEST_OBSERVED else f"runs by {order.name}"
    window, reader = context.window(scope, paging), context.store.reader
    selection = await select(context, filter)
    ids = await context.cache[_PAGES].require((selection, order.value, window.span_by_time()))
    found = await context.cache[RUNS].require_many(ids)
    return window.page(found, order.key, partial(runs.count, reader, selection))


async def matching(context: Context, filter: RunFilter, ids: list[str]) -> set[str]:
    """Those of these runs that meet a subscriber's filter."""
    if filter == _ANY_RUN:
        return set(ids)
    # The names are looked up each time, since a filter may name an operation that is yet to come.
    selection = await select(context, filter)
    return {run.id for run in await context.cache[RUNS].require_many(ids) if selection.matches(run)}


def published(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[list[LogEntry[RunPublished]]]:
    every = events.follow(context, RunPublished, after)

    async def filtered() -> AsyncIterator[list[LogEntry[RunPublished]]]:
        async for entries in every:
            wanted = await matching(context, filter, [entry.event.run for entry in entries])
            yield [entry for entry in entries if entry.event.run in wanted]

    return every if filter == _ANY_RUN else filtered()


async def page_manifest(context: Context, run: Run) -> dict[str, Any]:
    return {
        "run": run.json(),
        "protocol": (await context.cache[PROTOCOLS].require(run.protocol)).json(),
        "environment": (await context.cache[ENVIRONMENTS].require(run.environment)).json(),
    }


async def commit_of(context: Context, run: Run) -> tuple[Commit, str | None] | None:
    """Its commit and its repository. A manifest may name one that came with no branch."""
    implementation = await context.cache[IMPLEMENTATIONS].load(run.implementation)
    revision = implementation.shown.spec.project_revision if implementation else None
    if revision is None or revision.commit is None:
        return None
    return run.commit or Commit(revision.commit), revision.repository


def url(context: Context, run: Run) -> str:
    return context.url(f"/runs/{run.id}")


def citation(context: Context, run: Run, accessed: date | None) -> str:
    acts = (("Retracted", run.retraction), ("Superseded", run.supersession))
    withdrawn = "".join(f"{done} on {act.at.date()}. " for done, act in acts if act)
    return (
        f"{run.heading}. {withdrawn}kernelgraph. {url(context, run)}. "
        f"Digest {run.id}. Accessed {accessed or now().date()}."
    )
