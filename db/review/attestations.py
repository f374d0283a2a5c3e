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
        index("holder", "idempotency_key", having="idempotency_key"),
    ],
)


async def with_key(write: Write, holder: str, key: str) -> Attestation | None:
    return await write.first(ATTESTATIONS, {"holder": holder, "idempotency_key": key})


async def count_since(write: Write, run: str, holder: str, since: datetime) -> int:
    recent = {"run": run, "holder": holder, "created_at": {"$gt": since}}
    return len(await write.find(ATTESTATIONS, recent, hint=keys(*_BY_AUTHOR)))


async def latest_verdict(write: Write, run: str, holder: str) -> Attestation | None:
    """An author's latest visible attestation of a run that is more than a note."""
    query = {"run": run, "holder": holder, "hidden": None, "type": {"$in": _VERDICTS}}
    return await write.first(ATTESTATIONS, query, sort=keys("-_id"), hint=keys(*_BY_AUTHOR))


async def newest(reader: Reader, run: str, span: Span) -> list[Attestation]:
    return await reader.page(ATTESTATIONS, {"run": run, "hidden": None}, keys("-_id"), span)
