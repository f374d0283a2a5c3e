"""The pipelines that aggregate a group: its ladder, and pages of its leaderboard."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from catalog.ranking import Ladder, Rung, in_rank_order
from catalog.runs import Run
from db.client import Document
from db.reader import Reader
from db.tables import BOARD, GROUPS, NEWEST, RUNS, keys

_RUNG = {"runs": {"$sum": 1}, "low": {"$max": "$low"}, "high": {"$min": "$high"}}


async def ladders(
    reader: Reader, groups: Sequence[str], among: Document | None = None
) -> dict[str, Ladder]:
    """One command, so that each ladder and its group's version come from one snapshot."""
    versions = [{"$match": {"_id": {"$in": groups}}}, {"$project": {"version": 1, "native": 1}}]
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": {"board": {"$in": groups}, **(among or {})}},
            {"$group": {"_id": {"board": "$board", "score": "$score"}, **_RUNG}},
            # In buckets, since one document for 400,000 rungs would pass MongoDB's size limit.
            {
                "$group": {
                    "_id": {
                        "board": "$_id.board",
                        "bucket": {"$floor": {"$multiply": [{"$rand": {}}, 16]}},
                    },
                    "rungs": {
                        "$push": {"$concatArrays": [["$_id.score", "$runs", "$low", "$high"]]}
                    },
                }
            },
            {"$unionWith": {"coll": GROUPS.name, "pipeline": versions}},
        ],
        hint=keys(*BOARD),
    )
    rungs: dict[str, list[Rung]] = defaultdict(list)
    for row in rows:
        if "rungs" in row:
            rungs[row["_id"]["board"]] += map(Rung._make, row["rungs"])
    return {
        row["_id"]: Ladder(rungs[row["_id"]], native=row["native"], version=row["version"])
        for row in rows
        if "version" in row
    }


async def rung(reader: Reader, group: str, score: float, *, without: Sequence[str]) -> Rung:
    match = {"board": group, "score": score, "_id": {"$nin": without}}
    rows = await reader.aggregate(
        RUNS, [{"$match": match}, {"$group": {"_id": None, **_RUNG}}], hint=keys(*BOARD)
    )
    return Rung(score, rows[0]["runs"], rows[0]["low"], rows[0]["high"]) if rows else Rung(score, 0)


async def heirs(
    reader: Reader, record: Run, until: datetime, *, without: Sequence[str]
) -> list[Run]:
    """The runs that may be records once `record` is withdrawn: those that its reign hid."""
    during = {
        "group": record.group,
        "board": record.group,
        "observed_at": {"$gte": record.observed_at, "$lte": until},
        "_id": {"$nin": without},
    }
    best_before = {"$min": "$score", "window": {"documents": ["unbounded", -1]}}
    rows = await reader.aggregate(
        RUNS,
        [
            {"$match": during},
            {"$project": {"observed_at": 1, "score": 1}},
            {
                "$setWindowFields": {
                    "sortBy": {"observed_at": 1, "score": 1, "_id": 1},
                    "output": {"best_before": best_before},
                }
            },
            {"$match": {"$expr": {"$lt": ["$score", {"$ifNull": ["$best_before", math.inf]}]}}},
        ],
        hint=keys("group", *NEWEST),
    )
    return list((await reader.by_id(RUNS, (row["_id"] for row in rows))).values())


@dataclass(frozen=True)
class Start:
    """Where a page begins: in a rank, after a run of it or past a number of them."""

    rank: int = 1
    after_order: str | None = None
    skip: int = 0


@dataclass(frozen=True)
class Board:
    """The ranked runs of a group, or those of them that match `among`."""

    reader: Reader
    group: str
    ladder: Ladder
    among: Document = field(default_factory=dict)

    def start_after(self, score: float, order: str) -> Start:
        rank = self.ladder.rank(score)
        if rank == 0 or score > self.ladder.worst(rank):  # that value has left the board
            return Start(rank + 1)
        return Start(rank, after_order=order)

    async def start_around(self, run: Run, size: int) -> Start:
        rank = self.ladder.rank(run.score)
        ahead = {**self._ranks(rank, rank), "order": {"$lt": run.order}}
        place = await self.reader.count(RUNS, ahead, hint=keys(*BOARD))
        from_here = self.ladder.size - self.ladder.runs_above(rank) - place
        place -= max(size // 2, size - from_here)  # the last page is a full one too
        while place < 0 and rank > 1:
            rank -= 1
            place += self.ladder.runs_in(rank)
        return Start(rank, skip=max(place, 0))

    async def page(self, start: Start, limit: int) -> list[Run]:
        found: list[Run] = []
        rank, after, skip = start.rank, start.after_order, start.skip
        while len(found) < limit and rank <= self.ladder.ranks:
            room = limit - len(found)
            last = rank if after or skip else self._last_whole_rank(rank, room)
            query = self._ranks(rank, last)
            if after:
                query["order"] = {"$gt": after}
            sort = keys("order") if last == rank else keys("score", "order")
            runs = await self.reader.find(
                RUNS, query, sort=sort, limit=room, skip=skip, hint=keys(*BOARD)
            )
            found += in_rank_order(runs, self.ladder)
            rank, after, skip = last + 1, None, 0
        return found

    def _last_whole_rank(self, rank: int, room: int) -> int:
        room -= self.ladder.runs_in(rank)
        while rank < self.ladder.ranks and (room := room - self.ladder.runs_in(rank + 1)) >= 0:
            rank += 1
        return rank

    def _ranks(self, first: int, last: int) -> Document:
        best, worst = self.ladder.best(first), self.ladder.worst(last)
        score = best if best == worst else {"$gte": best, "$lte": worst}
        return {"board": self.group, "score": score, **self.among}
