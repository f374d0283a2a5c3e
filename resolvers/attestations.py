"""Attesting to a run. Nothing here touches its evidence level or its rank."""

from dataclasses import dataclass

from catalog import units
from catalog.access import Scope
from catalog.community import Attestation, AttestationType, Hiding, ordered_id
from catalog.errors import Conflict, Forbidden, Invalid, NotFound, quoted
from catalog.measurements import Measurement
from catalog.runs import Run
from db import attestations
from db.changes import Changes
from db.corrections import existing_run
from db.tables import ATTESTATIONS
from resolvers import inputs
from resolvers.context import Context
from resolvers.paging import Page


@dataclass(frozen=True)
class Draft:
    run: str
    type: AttestationType
    body: str
    evidence_url: str | None = None
    observed: str | None = None
    environment_summary: str | None = None
    idempotency_key: str | None = None


async def create(context: Context, draft: Draft) -> Attestation:
    viewer = context.require(Scope.ATTEST)
    body = inputs.text(draft.body, "body")
    evidence_url = inputs.https_url(draft.evidence_url, "evidenceUrl")
    environment = inputs.optional_text(draft.environment_summary, "environmentSummary", 1000)
    key = inputs.optional_text(draft.idempotency_key, "idempotencyKey", 200)

    async def work(changes: Changes) -> Attestation:
        if key and (first := await attestations.with_key(changes.reader, viewer.id, key)):
            return first
        run = await existing_run(changes, draft.run, "run")
        attestation = Attestation(
            id=ordered_id("attestation", changes.at, changes.version),
            run=run.id,
            type=draft.type,
            body=body,
            author=viewer.name,
            holder=viewer.id,
            created_at=changes.at,
            evidence_url=evidence_url,
            observed=_observation(draft.observed, run),
            environment_summary=environment,
            idempotency_key=key,
        )
        await attestations.check_daily_cap(changes, run.id, viewer.id)
        await attestations.add(changes, attestation)
        return attestation

    return await context.write(work)


def _observation(text: str | None, run: Run) -> Measurement | None:
    if text is None or not text.strip():
        return None
    try:
        quantity = units.Quantity.parse(text)
        if run.primary is None:
            raise Invalid("The run measured nothing that an observation could be held against")
        quantity.in_unit(run.primary.unit)
    except Invalid as error:
        raise Invalid(str(error), field=["observed"]) from None
    return Measurement(run.primary.metric, run.primary.statistic, quantity.unit, quantity.value)


async def deviation(context: Context, attestation: Attestation) -> float | None:
    primary = (await context.library.runs.require(attestation.run)).primary
    if attestation.observed is None or primary is None or primary.value < 1e-100:
        return None
    observed = units.convert(attestation.observed.value, attestation.observed.unit, primary.unit)
    return None if observed is None else observed / primary.value - 1


async def hide(context: Context, id: str, reason: str) -> Attestation:
    viewer = context.require(Scope.ATTEST, Scope.MODERATE)
    reason = inputs.text(reason, "reason")

    async def work(changes: Changes) -> Attestation:
        attestation = await changes.one(ATTESTATIONS, id)
        if attestation is None:
            raise NotFound(f"No attestation has the id {quoted(id)}", field=["id"])
        if attestation.holder != viewer.id and not context.may(Scope.MODERATE):
            raise Forbidden("Only its author or a moderator may hide an attestation")
        if attestation.hidden:
            raise Conflict("The attestation is already hidden", field=["id"])
        return await attestations.hide(changes, attestation, Hiding(changes.at, reason, viewer.id))

    return await context.write(work)


async def visible(context: Context, id: str) -> Attestation | None:
    found = await context.library.attestations.load(id)
    return found if found and (not found.hidden or context.may(Scope.MODERATE)) else None


async def newest(context: Context, run: Run, first: int, after: str | None) -> Page[Attestation]:
    window, found = context.window(f"attestations {run.id}", first, after), []
    if run.tally.visible:
        reader = context.store.reader
        found = await attestations.newest(reader, run.id, window.after_id, window.limit)
    return window.page(found, lambda each: [each.id], run.tally.visible)
