"""Publishing runs through the API, and correcting them."""

import asyncio
from collections.abc import Sequence
from typing import Any

from catalog.access import Scope
from catalog.batch import Item, Outcome, Place, Refusal
from catalog.errors import Conflict, Invalid
from catalog.runs import Rerun, Run, Supersession
from db import corrections, publishing
from db.changes import Changes
from resolvers import inputs
from resolvers.context import Context
from sources.formats import manifests
from sources.reading import Reading

_REFUSALS_SHOWN = 50
_SMALL_BUNDLE = 20


class Refused(Invalid):
    """A bundle, with every record that is wrong in it."""

    def __init__(self, refusals: Sequence[Refusal]) -> None:
        self.causes = [
            Invalid(str(each), field=[*each.place.path, *each.field])
            for each in refusals[:_REFUSALS_SHOWN]
        ]
        super().__init__(str(self.causes[0]), field=self.causes[0].field)


async def publish(context: Context, bundle: Any, *, dry_run: bool, count_once: bool) -> Outcome:
    context.require(Scope.PUBLISH)
    items = [Item(each.place, each.record, count_once) for each in await _read(bundle)]
    if not dry_run:
        return await context.write(lambda changes: _publish_whole(changes, items))
    outcome, changes = await context.store.rehearse(lambda changes: _publish_whole(changes, items))
    context.read_afresh(changes)
    return outcome


async def retract(context: Context, id: str, reason: str) -> str:
    context.require(Scope.MODERATE)
    reason = inputs.text(reason, "reason")
    return (await context.write(lambda changes: corrections.retract(changes, id, reason))).id


async def supersede(context: Context, id: str, by: str, reason: str) -> str:
    viewer = context.require(Scope.MODERATE)
    reason = inputs.text(reason, "reason")

    async def work(changes: Changes) -> Run:
        supersession = Supersession(changes.at, reason, by, viewer.id)
        run = await corrections.supersede(changes, id, supersession)
        if (await corrections.existing_run(changes, by, "by")).retraction:
            raise Conflict("A retracted run cannot supersede another", field=["by"])
        return run

    return (await context.write(work)).id


async def record_rerun(context: Context, id: str, bundle: Any) -> str:
    viewer = context.require(Scope.RERUN)
    items = await _read(bundle)
    reruns = {item.record.id for item in items if isinstance(item.record, Run)}
    if len(reruns) != 1:
        raise Invalid(f"The bundle must hold one run, not {len(reruns)}", field=["bundle"])

    async def work(changes: Changes) -> Run:
        original = await corrections.existing_run(changes, id, "id")
        await _publish_whole(changes, items)
        rerun = Rerun(next(iter(reruns)), viewer.id, changes.at)
        return await corrections.record_rerun(changes, original.id, rerun)

    return (await context.write(work)).id


async def _read(bundle: Any) -> list[Item]:
    found = manifests.read_value(Place(path=("bundle",)), bundle, Reading())
    lists = bundle.values() if isinstance(bundle, dict) else [bundle]
    large = sum(len(each) for each in lists if isinstance(each, list)) > _SMALL_BUNDLE
    # Hashing thousands of manifests would hold up every other request.
    read = await asyncio.to_thread(list, found) if large else list(found)
    if refusals := [each for each in read if isinstance(each, Refusal)]:
        raise Refused(refusals)
    return [each for each in read if isinstance(each, Item)]


async def _publish_whole(changes: Changes, items: list[Item]) -> Outcome:
    outcome = await publishing.publish(changes, items)
    if outcome.waiting:
        raise Refused([refusal for _, refusal in outcome.waiting])
    return outcome
