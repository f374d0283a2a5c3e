"""The attestations' collection, and its queries."""

from datetime import datetime

from kernelgraph.catalog.review.attestations import Attestation, AttestationType
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

_BY_AUTHOR = ("run", "holder", "created_at")
_VERDICTS = [each for each in AttestationType if each is not AttestationType.ENVIRONMENT_NOTE]

ATTESTATIONS = Table(
    "attestations",
    Attestation,
    [
        index("run", "-_id"),
        index(*_BY_AUTHOR),
        index("holder", "-_id"),
        index("holder", "idempotency_key", having="idempotency_key"),
    ],
)


async def with_key(write: Write, holder: str, key: str) -> Attestation | None:
    return await write.first(ATTESTATIONS, {"holder": holder, "idempotency_key": key})


async def count_since(write: Write, run: str, holder: str, since: datetime) -> int:
    recent = {"run": run, "holder": holder, "created_at": {"$gt": since}}
    return len(await write.find(ATTESTATIONS, recent, hint=keys(*_BY_AUTHOR)))


async def count_latest(write: Write, holder: str, since: datetime, most: int) -> int:
    """How many of an author's last `most` came after `since`."""
    latest = await write.find(ATTESTATIONS, {"holder": holder}, sort=keys("-_id"), limit=most)
    return sum(each.created_at > since for each in latest)


async def to_hide_or_show(
    write: Write, holder: str, limit: int, *, hide: bool
) -> list[Attestation]:
    """An author's visible attestations, or else those that their suspension has hidden."""
    wanted = {"hidden": None} if hide else {"hidden.with_author": True}
    return await write.find(ATTESTATIONS, {"holder": holder, **wanted}, limit=limit)


async def latest_verdict(write: Write, run: str, holder: str) -> Attestation | None:
    """An author's latest visible attestation of a run that is more than a note."""
    query = {"run": run, "holder": holder, "hidden": None, "type": {"$in": _VERDICTS}}
    return await write.first(ATTESTATIONS, query, sort=keys("-_id"), hint=keys(*_BY_AUTHOR))


async def newest(reader: Reader, run: str, span: Span) -> list[Attestation]:
    return await reader.page(ATTESTATIONS, {"run": run, "hidden": None}, keys("-_id"), span)


async def newest_by(reader: Reader, holder: str, span: Span) -> list[Attestation]:
    return await reader.page(ATTESTATIONS, {"holder": holder, "hidden": None}, keys("-_id"), span)


async def count_by(reader: Reader, holder: str) -> int:
    return await reader.count(ATTESTATIONS, {"holder": holder, "hidden": None})
