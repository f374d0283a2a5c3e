"""Finding runs, groups and workloads by something other than their id."""

import re
from collections.abc import Sequence
from datetime import datetime

from catalog import digests
from catalog.errors import Invalid
from catalog.filters import Selection
from catalog.manifests import RunStatus
from catalog.records import Workload
from catalog.runs import Group, Run
from db.client import Document
from db.reader import Reader
from db.tables import GROUPS, NEWEST, RUN_FILTERS, RUNS, WORKLOADS, Sort, keys

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PREFIX = re.compile(r"(?:sha256:)?([0-9a-f]{1,64})")
_SHORTEST_PREFIX = 12


async def run_named(reader: Reader, name: str) -> Run | None:
    """By digest, by a unique prefix of one, or by KernelIndex UUID."""
    name = name.strip().lower()
    if _UUID.fullmatch(name):
        return await reader.first(RUNS, {"upstream_id": name})
    match = _PREFIX.fullmatch(name)
    if match is None:
        return None
    if len(match[1]) < _SHORTEST_PREFIX:
        raise Invalid(
            f"'{name}' is too short: a prefix needs {_SHORTEST_PREFIX} hex digits or more"
        )
    first, last = (digests.PREFIX + match[1].ljust(64, digit) for digit in "0f")
    found = await reader.find(RUNS, {"_id": {"$gte": first, "$lte": last}}, limit=2)
    if len(found) > 1:
        raise Invalid(f"'{name}' is ambiguous: it begins {found[0].id} and {found[1].id}")
    return found[0] if found else None


def selected(selection: Selection) -> tuple[Document, Sort]:
    """The query for a selection, and the index that serves it newest first."""
    query: Document = {
        name: values[0] if len(values) == 1 else {"$in": list(values)}
        for name, values in selection.allowed
    }
    bounds = {"$gt": selection.observed_after, "$lt": selection.observed_before}
    if any(bounds.values()):
        query["observed_at"] = {operator: at for operator, at in bounds.items() if at}
    leading = [name for name in RUN_FILTERS if name in query][:1]
    failed = query.get("status", RunStatus.PASSED) != RunStatus.PASSED
    if failed and leading in (["source"], ["gpu"]):
        leading = ["status"]  # few runs fail
    return query, keys(*leading, *NEWEST)


def past(query: Document, at: datetime, id: str, operator: str) -> Document:
    """Keeps what follows a keyset cursor, in a form that bounds the index scan."""
    beyond = {"$or": [{"observed_at": {operator: at}}, {"_id": {operator: id}}]}
    return {"$and": [query, {"observed_at": {f"{operator}e": at}}, beyond]}


async def newest_ids(
    reader: Reader, selection: Selection, after: tuple[datetime, str] | None, limit: int
) -> list[str]:
    """Ids alone, which the index holds: the runs themselves are often cached."""
    query, index = selected(selection)
    if after:
        query = past(query, *after, "$lt")
    order = {"$sort": dict(keys(*NEWEST))}
    pipeline: list[Document] = [{"$match": query}, order, {"$limit": limit}]
    rows = await reader.aggregate(RUNS, [*pipeline, {"$project": {"_id": 1}}], hint=index)
    return [row["_id"] for row in rows]


async def count_runs(reader: Reader, selection: Selection) -> int:
    query, index = selected(selection)
    if query:
        return await reader.count(RUNS, query, hint=index)
    count: int = (await reader.counters()).get("runs", 0)
    return count


async def group_with_key(reader: Reader, comparison_key: str) -> Group | None:
    return await reader.first(GROUPS, {"comparison_key": comparison_key})


async def ranked_groups(reader: Reader, operations: Sequence[str]) -> dict[str, list[Group]]:
    """Each operation's groups that have a ranked run, the most contested first."""
    query = {"operation": {"$in": operations}, "ranked_count": {"$gt": 0}}
    found: dict[str, list[Group]] = {operation: [] for operation in operations}
    for group in sorted(await reader.find(GROUPS, query), key=lambda g: (-g.ranked_count, g.id)):
        found[group.operation or ""].append(group)
    return found


async def suites(reader: Reader, operation: str) -> list[Workload]:
    return await reader.find(WORKLOADS, {"operation": operation, "suite": True}, sort=keys("_id"))
