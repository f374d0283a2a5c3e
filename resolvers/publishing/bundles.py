"""Publishing a bundle through the API."""

import asyncio
from dataclasses import replace
from functools import partial

import orjson

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.catalog.publishing.batch import Item, Outcome, Place, Refusal, Refused
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.access.hidden_code import Sender
from kernelgraph.resolvers.cache.cache import Unstored
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.publishing import backfills, held_bundles, storing
from kernelgraph.sources.formats import manifests
from kernelgraph.sources.reading import Reading

_SMALL_BUNDLE_BYTES = 20_000
_RUNS_AT_ONCE = 500


async def publish(context: Context, bundle: object, *, dry_run: bool, count_once: bool) -> Outcome:
    context.require(Act.PUBLISH)
    large = is_large(bundle)
    read = await read_bundle(bundle, large=large)
    items = [replace(each, count_once=count_once) async for each in time_share.over(read)]
    work = partial(add_whole, context, Act.PUBLISH, items)
    if dry_run:
        outcome, write = await context.store.dry_run(work)
        context.use_own_cache(Unstored(write.documents, write.patches))
        return outcome
    outcome = await context.write(work, large=large)
    await finish_backfills(context, outcome)
    return outcome


async def runs_of(context: Context, outcome: Outcome) -> list[Run]:
    """Reads them a part at a time, so that other requests get their turns."""
    ids, found = outcome.in_order, []
    for start in range(0, len(ids), _RUNS_AT_ONCE):
        found += await context.cache[RUNS].require_many(ids[start : start + _RUNS_AT_ONCE])
    return found


async def finish_backfills(context: Context, outcome: Outcome) -> None:
    if outcome.backfills:
        await backfills.finish(context.store, outcome.backfills)
        await context.follower.catch_up()


def is_large(bundle: object) -> bool:
    try:
        return len(orjson.dumps(bundle)) > _SMALL_BUNDLE_BYTES
    except orjson.JSONEncodeError:
        return True  # Reading it will say what is wrong.


async def read_bundle(bundle: object, *, large: bool) -> list[Item]:
    found = manifests.read_value(Place(path=("bundle",)), bundle, Reading())
    # A large bundle is read in a thread, since hashing it would hold up every other request.
    read = await asyncio.to_thread(list, found) if large else list(found)
    if refusals := [each for each in read if isinstance(each, Refusal)]:
        raise Refused(refusals)
    return [each for each in read if isinstance(each, Item)]


async def add_whole(context: Context, act: Act, items: list[Item], write: Write) -> Outcome:
    """Adds every item as the viewer's, or raises."""
    viewer = context.require(act)
    if any(
        isinstance(item.document, Implementation) and item.document.licensed_at for item in items
    ):
        context.require(Act.PUBLISH)  # Whoever may only rerun a kernel has no say in its licence.
    if viewer.projects is not None:
        await tokens.check_still_active(write, viewer)
        items, refused = await held_bundles.admit(context, act, items, write)
        if refused:
            raise Refused([refusal for _, refusal in refused], Forbidden)
    signed = [
        replace(item, document=item.document.as_published_by(viewer))
        if isinstance(item.document, Run)
        else item
        async for item in time_share.over(items)
    ]
    outcome = await storing.add(write, signed, Sender(viewer.publishes_for))
    if outcome.waiting:
        raise Refused([refusal for _, refusal in outcome.waiting])
    return outcome
