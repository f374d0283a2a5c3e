"""The attestations' collection, and its queries."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from catalog.attestations import Attestation, AttestationType
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.table import Table, index, keys

ATTESTATIONS = Table(
    "attestations",
    Attestation,
    [
        index("run", "-_id"),
        index("run", "holder", "created_at"),
        index("holder", "idempotency_key", having="idempotency_key"),
    ],
)


class Said(NamedTuple):
    """The visible attestations of one type that one author has added to a run."""

    latest_id: str
    holder: str
    type: AttestationType
    times: int


async def with_key(reader: Reader, holder: str, key: str) -> Attestation | None:
    return await reader.first(ATTESTATIONS, {"holder": holder, "idempotency_key": key})


async def count_since(reader: Reader, run: str, holder: str, since: datetime) -> int:
    recent = {"run": run, "holder": holder, "created_at": {"$gt": since}}
    return await reader.count(ATTESTATIONS, recent)


async def newest(reader: Reader, run: str, before: str | None, limit: int) -> list[Attestation]:
    query: Document = {"run": run, "hidden": None}
    if before:
        query["_id"] = {"$lt": before}
    return await reader.find(ATTESTATIONS, query, sort=keys("-_id"), limit=limit)


async def said_of(reader: Reader, run: str, *, without: Collection[str]) -> list[Said]:
    by = {"holder": "$holder", "type": "$type"}
    rows = await reader.aggregate(
        ATTESTATIONS,
        [
            {"$match": {"run": run, "hidden": None, "_id": {"$nin": list(without)}}},
            {"$group": {"_id": by, "latest": {"$max": "$_id"}, "times": {"$sum": 1}}},
        ],
    )
    return [
        Said(row["latest"], row["_id"]["holder"], AttestationType(row["_id"]["type"]), row["times"])
        for row in rows
    ]
