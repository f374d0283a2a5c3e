"""Publishing a bundle through the API."""

import asyncio
from collections.abc import Sequence

from catalog.batch import Item, Outcome, Place, Refusal
from catalog.errors import Invalid
from db.engine.changes import Changes
from resolvers import storing
from resolvers.common.context import Context
from resolvers.common.rights import Act
from sources.formats import manifests
from sources.reading import Reading

_REFUSALS_SHOWN = 50
_SMALL_BUNDLE = 20


class Refused(Invalid):
    """Refuses a bundle, and lists what is wrong with each of its records."""

    def __init__(self, refusals: Sequence[Refusal]) -> None:
        self.causes = [
            Invalid(str(each), field=[*each.place.path, *each.field])
            for each in refusals[:_REFUSALS_SHOWN]
        ]
        super().__init__(str(self.causes[0]), field=self.causes[0].field)


async def publish(context: Context, bundle: object, *, dry_run: bool, count_once: bool) -> Outcome:
    context.require(Act.PUBLISH)
    items = [Item(each.place, each.record, count_once) for each in await read_bundle(bundle)]
    if not dry_run:
        return await context.write(lambda changes: add_whole(changes, items))
    outcome, changes = await context.store.dry_run(lambda changes: add_whole(changes, items))
    context.use_own_cache(changes)
    return outcome


async def read_bundle(bundle: object) -> list[Item]:
    found = manifests.read_value(Place(path=("bundle",)), bundle, Reading())
    lists = bundle.values() if isinstance(bundle, dict) else [bundle]
    large = sum(len(each) for each in lists if isinstance(each, list)) > _SMALL_BUNDLE
    # A large bundle is read in a thread, since hashing it would hold up every other request.
    read = await asyncio.to_thread(list, found) if large else list(found)
    if refusals := [each for each in read if isinstance(each, Refusal)]:
        raise Refused(refusals)
    return [each for each in read if isinstance(each, Item)]


async def add_whole(changes: Changes, items: list[Item]) -> Outcome:
    """Adds every item, or raises."""
    outcome = await storing.add(changes, items)
    if outcome.waiting:
        raise Refused([refusal for _, refusal in outcome.waiting])
    return outcome
