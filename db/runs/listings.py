"""The runs in the order of their groups, for the readers that go through all of them."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.ranks import Ladder, LadderEntry
from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import keys
from kernelgraph.db.engine.view import Listing, View
from kernelgraph.db.runs.runs import BOARD, NEWEST, RUNS, selected

BY_GROUP = ("group", *NEWEST)
_GROUPS_AT_ONCE = 1000
_LONG_LADDER = 5000


async def by_group(view: View, selection: Selection) -> Listing[Run]:
    """All the runs need no index, since an upgrade may not have built any yet."""
    query, index = selected(selection)
    await view.fill(listing := Listing(RUNS, *BY_GROUP), query, index if query else None)
    return listing


async def with_commit(view: View) -> Listing[Run]:
    await view.fill(listing := Listing(RUNS, *BY_GROUP), {"commit.sha": {"$exists": True}})
    return listing


async def counts_by_group(listing: Listing[Run]) -> AsyncIterator[Counter[str]]:
    """How many of its runs each group has, for some groups at a time."""
    counts = Counter[str]()
    async for group, *_ in time_share.over(listing):
        if len(counts) == _GROUPS_AT_ONCE and group not in counts:
            yield counts
            counts = Counter()
        counts[group] += 1
    if counts:
        yield counts


async def add_groups(view: View, listing: Listing[Run], groups: Collection[str]) -> None:
    await view.fill(listing, {"group": {"$in": list(groups)}})


async def has_any(view: View, project: str) -> bool:
    return bool(await view.reader.find_bson(RUNS, {"project": project}, limit=1))


async def has_more_than(view: View, group: str, runs: int) -> bool:
    """Of the present, which has every run of the past. It reads no more than that many."""
    stages: list[Bson] = [{"$match": {"group": group}}, {"$skip": runs}, {"$limit": 1}]
    return bool(await view.reader.aggregate(RUNS, [*stages, {"$count": "n"}]))


class Ranked:
    """The scores of some groups' ranked runs."""

    def __init__(self) -> None:
        self._listing = Listing(RUNS, "board", "score", "low", "high")

    async def add(self, view: View, groups: Collection[str]) -> None:
        await view.fill(self._listing, {"board": {"$in": list(groups)}}, keys(*BOARD))

    async def ladder(self, group: Group) -> Ladder:
        entries = [each async for each in time_share.over(self._entries(group.id))]
        build = partial(Ladder, entries, native=group.native)
        return await asyncio.to_thread(build) if len(entries) > _LONG_LADDER else build()

    def _entries(self, group: str) -> Iterator[LadderEntry]:
        for score, tied in groupby(self._listing.under(group), itemgetter(1)):
            yield reduce(LadderEntry.merged, (LadderEntry(score, 1, *key[2:4]) for key in tied))
