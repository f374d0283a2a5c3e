"""The pipelines that aggregate a group: its ladder, and pages of its leaderboard."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.ranking.ranks import (
    BoardPlace,
    Ladder,
    LadderEntry,
    PlainEntry,
    in_rank_order,
    ranks_between,
)
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import keys
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import BOARD, RUNS

_ENTRY = {"runs": {"$sum": 1}, "low": {"$max": "$low"}, "high": {"$min": "$high"}}
# The garbage collector would have to visit a list or a named tuple for each entry, but no number.
_COLUMNS = {"scores": "$_id.score", "runs": "$runs", "lows": "$low", "highs": "$high"}
_ENTRIES_AT_ONCE = 200


async def ladders(
    reader: Reader, groups: Sequence[str], among: Bson | None = None
) -> dict[str, Ladder]:
    """Uses one command, so that each ladder and its group's version come from one snapshot."""
    versions = [{"$match": {"_id": {"$in": groups}}}, {"$project": {"version": 1, "native": 1}}]
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": {"board": {"$in": groups}, **(among or {})}},
            {"$group": {"_id": {"board": "$board", "score": "$score"}, **_ENTRY}},
            # One document for 400,000 entries would pass MongoDB's size limit, so there are 16.
            {
                "$group": {
                    "_id": {
                        "board": "$_id.board",
                        "bucket": {"$floor": {"$multiply": [{"$rand": {}}, 16]}},
                    },
                    **{name: {"$push": value} for name, value in _COLUMNS.items()},
                }
            },
            {"$unionWith": {"coll": GROUPS.name, "pipeline": versions}},
        ],
        hint=keys(*BOARD),
    )
    return await asyncio.to_thread(_ladders_of, rows)


def _ladders_of(rows: list[Bson]) -> dict[str, Ladder]:
    entries: dict[str, list[PlainEntry]] = defaultdict(list)
    for row in rows:
        if "scores" in row:
            entries[row["_id"]["board"]] += zip(*(row[name] for name in _COLUMNS), strict=True)
    return {
        row["_id"]: Ladder(entries[row["_id"]], native=row["native"], version=row["version"])
        for row in rows
        if "version" in row
    }


async def entries_without(reader: Reader, left: Sequence[Run]) -> dict[str, list[LadderEntry]]:
    """By group, the entries that these runs are in, as they will be without them."""
    leaving, found = defaultdict(list), defaultdict(list)
    for run in left:
        leaving[run.group, run.score].append(run.id)
    places = sorted(leaving)
    for start in range(0, len(places), _ENTRIES_AT_ONCE):
        some = places[start : start + _ENTRIES_AT_ONCE]
        gone = {"$nin": [id for place in some for id in leaving[place]]}
        match = {"$or": [{"board": group, "score": score} for group, score in some], "_id": gone}
        rows = await reader.aggregate(
            RUNS,
            [{"$match": match}, {"$group": {"_id": ["$board", "$score"], **_ENTRY}}],
            hint=keys(*BOARD),
        )
        rest = {tuple(row["_id"]): (row["runs"], row["low"], row["high"]) for row in rows}
        for group, score in some:
            found[group].append(LadderEntry(score, *rest.get((group, score), (0,))))
    return found


async def best_runs(reader: Reader, group: str, limit: int) -> list[Run]:
    """A group's ranked runs with the best values. Ties by interval are not considered."""
    sort = keys("score", "order")
    return await reader.find(RUNS, {"board": group}, sort=sort, limit=limit, hint=keys(*BOARD))


def places_of(span: Span, ladder: Ladder) -> tuple[BoardPlace, BoardPlace]:
    """A board's cursors hold values, since ranks move. This gives the places that they have now."""
    after = _place(ladder, *span.after) if span.after else BoardPlace(1)
    return after, _place(ladder, *span.before) if span.before else BoardPlace(ladder.ranks + 1)


def _place(ladder: Ladder, score: float, order: str) -> BoardPlace:
    # Storage format 1 gave some rates positive scores, and so ranked them backwards.
    if ladder.ranks and ladder.best(1) < 0 < score:
        raise Invalid(
            "after: an upgrade has reversed this leaderboard since it gave out that cursor. "
            "Start again from its first page"
        )
    rank = ladder.rank(score)
    is_gone = rank == 0 or score > ladder.worst(rank)  # No run has this value any more.
    return BoardPlace(rank + 1) if is_gone else BoardPlace(rank, order)


@dataclass(frozen=True)
class Board:
    """The ranked runs of a group, or those of them that match `among`."""

    reader: Reader
    group: str
    ladder: Ladder
    among: Bson = field(default_factory=dict)

    @classmethod
    def of_runs(cls, reader: Reader, group: str, ladder: Ladder, ids: list[str]) -> "Board":
        return cls(reader, group, ladder, {"_id": {"$in": ids}})

    async def page(self, span: Span) -> list[Run]:
        after, before = places_of(span, self.ladder)
        ranks, found = ranks_between(after, before, backwards=span.backwards), list[Run]()
        while ranks and (room := span.limit - len(found)):
            order = _orders_in(ranks[0], after, before)
            # A rank that a cursor cuts through needs a query of its own.
            count = 1 if order else self._whole_ranks(ranks, room, {after.rank, before.rank})
            query = self._ranks(*sorted((ranks[0], ranks[count - 1])))
            query |= {"order": order} if order else {}
            sort = span.order(keys("order") if count == 1 else keys("score", "order"))
            runs = await self.reader.find(RUNS, query, sort=sort, limit=room, hint=keys(*BOARD))
            found += in_rank_order(runs, self.ladder)[:: ranks.step]
            ranks = ranks[count:]
        return found

    def _whole_ranks(self, ranks: range, room: int, cut: set[int]) -> int:
        """How many of the next ranks fit into a page, but one at least."""
        for count, rank in enumerate(ranks):
            room -= self.ladder.runs_in(rank)
            if count and (room < 0 or rank in cut):
                return count
        return len(ranks)

    def _ranks(self, first: int, last: int) -> Bson:
        best, worst = self.ladder.best(first), self.ladder.worst(last)
        score = best if best == worst else {"$gte": best, "$lte": worst}
        return {"board": self.group, "score": score, **self.among}


def _orders_in(rank: int, after: BoardPlace, before: BoardPlace) -> Bson:
    ends = {"$gt": after, "$lt": before}
    return {sign: end.order for sign, end in ends.items() if end.rank == rank and end.order}
