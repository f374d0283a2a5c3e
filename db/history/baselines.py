"""Finds the runs of a group that go by a name."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from kernelgraph.catalog.common import digests
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import keys
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs import implementations
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import BOARD, RUNS, ZEROS

_DIGITS = re.compile(r"(?:sha256:)?([0-9a-f]{12,64})")


@dataclass(frozen=True)
class Named:
    name: str
    owners: tuple[str | None, ...]  # the projects whose implementations of this name count
    only_name: bool  # Otherwise it may also be a project's slug, or begin a digest.


async def named(reader: Reader, name: str, project: str | None) -> Named:
    """Where `project` has an implementation of this name, that is the one that is meant."""
    owners = await implementations.projects_having(reader, name)
    if project in owners:
        return Named(name, (project,), only_name=True)
    return Named(name, (*owners, None), only_name=False)


def stages(wanted: Named | None) -> list[Bson]:
    if wanted is None:
        return []
    others: list[Bson] = []
    if not wanted.only_name:
        others.append({"project": wanted.name})
        if match := _DIGITS.fullmatch(wanted.name):
            others.append({"implementation": {"$regex": f"^{digests.PREFIX}{match[1]}"}})
    its_name = {
        "from": IMPLEMENTATIONS.name,
        "localField": "implementation",
        "foreignField": "_id",
        "as": "code",
    }
    return [
        # The first test spares most runs the look-up.
        {"$match": {"$or": [{"project": {"$in": list(wanted.owners)}}, *others]}},
        {"$lookup": its_name},
        {"$match": {"$or": [{"code.name": wanted.name}, *others]}},
    ]


async def best_ids(
    reader: Reader, groups: Collection[str], wanted: Named | None, span: Span, zeros: bool
) -> dict[str, list[str]]:
    pipeline = span.stages({}, keys("score", "order"), *stages(wanted))
    pipeline.append({"$project": {"_id": 1}})
    found = await reader.for_each(GROUPS, groups, RUNS, "zero" if zeros else "board", pipeline)
    return {group: [row["_id"] for row in rows] for group, rows in found.items()}


async def count(reader: Reader, group: str, wanted: Named | None, zeros: bool) -> int:
    index = ZEROS if zeros else BOARD
    pipeline: list[Bson] = [{"$match": {index[0]: group}}, *stages(wanted), {"$count": "n"}]
    rows = await reader.aggregate(RUNS, pipeline, hint=keys(*index))
    return rows[0]["n"] if rows else 0
