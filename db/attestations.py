"""Storing attestations, and keeping each run's tally of them."""

from collections import Counter
from dataclasses import replace

from catalog.community import (
    ATTESTATIONS_IN_A_DAY,
    DAY,
    Attestation,
    AttestationType,
    Hiding,
    Tally,
)
from catalog.errors import RateLimited
from catalog.events import EventType
from db.changes import Changes
from db.client import Document
from db.corrections import existing_run
from db.reader import Reader
from db.tables import ATTESTATIONS, RUNS, keys


async def with_key(reader: Reader, holder: str, key: str) -> Attestation | None:
    return await reader.first(ATTESTATIONS, {"holder": holder, "idempotency_key": key})


async def check_daily_cap(changes: Changes, run: str, holder: str) -> None:
    """Writes take turns, so the count cannot change before this one commits."""
    recent = {"run": run, "holder": holder, "created_at": {"$gt": changes.at - DAY}}
    if await changes.reader.count(ATTESTATIONS, recent) >= ATTESTATIONS_IN_A_DAY:
        raise RateLimited(
            f"One author may add {ATTESTATIONS_IN_A_DAY} attestations to one run in a day",
            field=["run"],
        )


async def add(changes: Changes, attestation: Attestation) -> None:
    run = await existing_run(changes, attestation.run, "run")
    changes.add(ATTESTATIONS, attestation)
    changes.log(EventType.ATTESTATION_CREATED, attestation.id, run=run.id)
    await _retally(changes, run.id)


async def hide(changes: Changes, attestation: Attestation, hiding: Hiding) -> Attestation:
    hidden = replace(attestation, hidden=hiding)
    changes.put(ATTESTATIONS, hidden)
    changes.log(EventType.ATTESTATION_HIDDEN, hidden.id, run=hidden.run, reason=hiding.reason)
    await _retally(changes, hidden.run)
    return hidden


async def newest(reader: Reader, run: str, before: str | None, limit: int) -> list[Attestation]:
    query: Document = {"run": run, "hidden": None}
    if before:
        query["_id"] = {"$lt": before}
    return await reader.find(ATTESTATIONS, query, sort=keys("-_id"), limit=limit)


async def _retally(changes: Changes, id: str) -> None:
    written = {each.id: each for each in changes.records[ATTESTATIONS].values() if each.run == id}
    rows = await changes.reader.aggregate(
        ATTESTATIONS,
        [
            {"$match": {"run": id, "hidden": None, "_id": {"$nin": list(written)}}},
            {
                "$group": {
                    "_id": {"holder": "$holder", "type": "$type"},
                    "latest": {"$max": "$_id"},
                    "count": {"$sum": 1},
                }
            },
        ],
    )
    said = [(row["latest"], row["_id"]["holder"], row["_id"]["type"], row["count"]) for row in rows]
    said += [(each.id, each.holder, each.type, 1) for each in written.values() if not each.hidden]
    latest = {
        holder: type
        for _, holder, type, _ in sorted(said)
        if type != AttestationType.ENVIRONMENT_NOTE
    }
    verdicts = Counter(map(AttestationType, latest.values()))
    tally = Tally(
        visible=sum(count for *_, count in said),
        reproduced=verdicts[AttestationType.REPRODUCED],
        could_not_reproduce=verdicts[AttestationType.COULD_NOT_REPRODUCE],
        regression_observed=verdicts[AttestationType.REGRESSION_OBSERVED],
    )
    changes.put(RUNS, replace(await existing_run(changes, id), tally=tally))
