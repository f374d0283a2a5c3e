"""The contests' collection, and the queries that find their entries."""

from collections.abc import Collection, Sequence
from datetime import datetime

from kernelgraph.catalog.access.contests import Contest, ContestState
from kernelgraph.catalog.common.digests import group_id
from kernelgraph.catalog.runs.measurements import NO_METRIC
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import BY_TIME, RUNS

CONTESTS = Table("contests", Contest, [index("announced")])
_BY_GROUP = keys("group", *BY_TIME)
_IS_WITHDRAWN: list[Bson] = [{name: {"$exists": True}} for name in ("retraction", "supersession")]


async def unfinished(finder: Finder) -> list[Contest]:
    """Those whose close has yet to be announced."""
    states = [ContestState.UPCOMING, ContestState.OPEN]
    return await finder.find(CONTESTS, {"announced": {"$in": states}})


def _entries(contest: Contest, groups: Sequence[str]) -> Bson:
    """The query for the runs that `contest.is_entered_by`."""
    return {
        "group": {"$in": list(groups)},
        "counts_from": {"$lt": contest.closes_at},  # This lets the index pass over later runs.
        "published_at": {"$gte": contest.opens_at, "$lt": contest.closes_at},
        "project": {"$exists": True},
    }


async def contenders(reader: Reader, contest: Contest, group: str) -> list[Run]:
    """Entries among which each project's best is.

    They include each that its project has changed since the close, for `Contest` to judge.
    """
    entries = _entries(contest, [group])
    changed = {"moderation": {"$elemMatch": {"by_owner": True, "at": {"$gte": contest.closes_at}}}}
    first = {"$top": {"sortBy": {"score": 1, "published_at": 1, "_id": 1}, "output": "$_id"}}
    pipeline: list[Bson] = [
        {"$match": {**entries, "score": {"$exists": True, "$ne": 0}, "$nor": [changed]}},
        {"$group": {"_id": "$project", "best": first}},
    ]
    best = [row["best"] for row in await reader.aggregate(RUNS, pipeline, hint=_BY_GROUP)]
    others = {**entries, **changed, "suspended": None}
    return [
        *(await reader.by_id(RUNS, best)).values(),
        *await reader.find(RUNS, others, hint=_BY_GROUP),
    ]


async def moderated(reader: Reader, contest: Contest, limit: int) -> list[Run]:
    """The withdrawn entries that a moderator has acted on, the latest act first."""
    query = {
        **_entries(contest, contest.groups),
        "moderation": {"$elemMatch": {"by_owner": None}},
        "$or": _IS_WITHDRAWN,
    }
    order = keys("-moderation.at", "_id")
    return await reader.find(RUNS, query, sort=order, limit=limit, hint=_BY_GROUP)


async def suspended_entrants(reader: Reader, contest: Contest) -> list[str]:
    query = {**_entries(contest, contest.groups), "suspended": True}
    return await reader.distinct(RUNS, "project", query, hint=_BY_GROUP)


async def first_attempts(
    reader: Reader, contest: Contest, implementations: Collection[str]
) -> dict[str, datetime]:
    """When each of the implementations was first entered, if it was.

    An attempt that failed without a measurement counts too, though it is in a group of its own.
    """
    if not implementations:
        return {}
    groups = (await reader.by_id(GROUPS, contest.groups)).values()
    failed = [group_id(g.workload, g.protocol, g.environment, NO_METRIC) for g in groups]
    query = _entries(contest, [*contest.groups, *failed])
    query["implementation"] = {"$in": list(implementations)}
    pipeline: list[Bson] = [
        {"$match": query},
        {"$group": {"_id": "$implementation", "at": {"$min": "$published_at"}}},
    ]
    rows = await reader.aggregate(RUNS, pipeline, hint=keys("implementation", *BY_TIME))
    return {row["_id"]: row["at"] for row in rows}
