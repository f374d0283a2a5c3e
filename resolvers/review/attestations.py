"""Attesting to a run. Nothing here touches its evidence level or its rank."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.digests import ordered_id
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, RateLimited, quoted
from kernelgraph.catalog.review.attestations import (
    Attestation,
    AttestationCreated,
    AttestationHidden,
    AttestationType,
    Hiding,
)
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.access import people as db_people
from kernelgraph.db.engine.write import Write
from kernelgraph.db.review import attestations
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import people
from kernelgraph.resolvers.common import events, inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, Private, rows_by
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.runs import runs
from kernelgraph.sources.formats.export import writing

NOUN = Noun(
    table=ATTESTATIONS,
    cache_share=0.01,
    node_prefix="attestation:",
    privacy=Private(to=Scope.MODERATE, when=lambda attestation: attestation.hidden is not None),
    export=rows_by(writing.attestation),
)
_MOST_IN_A_DAY, _MOST_OF_A_PERSON = 20, 200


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
    viewer = context.require(Act.ATTEST)
    checks = inputs.Checks()
    with checks:
        body = inputs.text(draft.body, "body")
    with checks:
        evidence_url = inputs.https_url(draft.evidence_url, "evidenceUrl")
    with checks:
        environment = inputs.optional_text(draft.environment_summary, "environmentSummary", 1000)
    with checks:
        key = inputs.optional_text(draft.idempotency_key, "idempotencyKey", 200)
    if draft.observed and checks.failed:
        with checks:  # The write would check this, but is not going to happen.
            _observation(draft.observed, await runs.named(context, draft.run))
    checks.finish()

    async def work(write: Write) -> Attestation:
        if key and (first := await attestations.with_key(write, viewer.id, key)):
            return first
        run = await runs.existing(write, draft.run, "run")
        attestation = Attestation(
            id=ordered_id("attestation", write.at, write.version),
            run=run.id,
            type=draft.type,
            body=body,
            author=viewer.name,
            holder=viewer.id,
            created_at=write.at,
            evidence_url=evidence_url,
            observed=_observation(draft.observed, run),
            environment_summary=environment,
            idempotency_key=key,
        )
        await people.check_unchanged(write, viewer)
        await _check_daily_caps(write, viewer, attestation)
        await add(write, attestation)
        return attestation

    return await context.write(work)


async def _check_daily_caps(write: Write, viewer: Viewer, new: Attestation) -> None:
    """Writes take turns, so the count cannot change before this one commits."""
    since = write.at - timedelta(days=1)
    if await attestations.count_since(write, new.run, new.holder, since) >= _MOST_IN_A_DAY:
        raise RateLimited(
            f"One author may add {_MOST_IN_A_DAY} attestations to one run in a day", field=["run"]
        )
    most = _MOST_OF_A_PERSON
    if (
        viewer.is_self_made
        and await attestations.count_latest(write, new.holder, since, most) >= most
    ):
        raise RateLimited(f"One person may add {most} attestations in a day")


async def add(write: Write, attestation: Attestation) -> None:
    run = await runs.existing(write, attestation.run, "run")
    earlier = await attestations.latest_verdict(write, run.id, attestation.holder)
    write.add(ATTESTATIONS, attestation)
    write.log(AttestationCreated(attestation=attestation.id, run=run.id))
    if not attestation.hidden:
        await _update_tally(write, attestation, earlier, visible=1)


async def _update_tally(
    write: Write, changed: Attestation, earlier: Attestation | None, *, visible: int
) -> None:
    """Only one author's verdict can have changed. It was `earlier` before this write."""
    run = await runs.existing(write, changed.run)
    latest = await attestations.latest_verdict(write, run.id, changed.holder)
    tally = replace(run.tally, visible=run.tally.visible + visible)
    write.put(RUNS, replace(run, tally=tally.counting(earlier, -1).counting(latest, 1)))


def _observation(text: str | None, run: Run | None) -> Measurement | None:
    if run is None or text is None or not text.strip():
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
    primary = (await context.cache[RUNS].require(attestation.run)).primary
    if attestation.observed is None or primary is None or primary.value < 1e-100:
        return None
    observed = units.convert(attestation.observed.value, attestation.observed.unit, primary.unit)
    return None if observed is None else observed / primary.value - 1


async def hide(context: Context, id: str, reason: str) -> Attestation:
    viewer = context.require(Act.HIDE_ATTESTATION)
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> Attestation:
        attestation = await write.one(ATTESTATIONS, id)
        if attestation is None:
            raise NotFound(f"No attestation has the id {quoted(id)}", field=["id"])
        context.require(Act.HIDE_ATTESTATION, attestation)
        if attestation.hidden and not attestation.hidden.with_author:
            raise Conflict("The attestation is already hidden", field=["id"])
        write.log(AttestationHidden(attestation=id, run=attestation.run, reason=reason))
        return await _set_hidden(write, attestation, Hiding(write.at, reason, viewer.id))

    return await context.write(work)


async def _set_hidden(write: Write, old: Attestation, hidden: Hiding | None) -> Attestation:
    earlier = await attestations.latest_verdict(write, old.run, old.holder)
    write.put(ATTESTATIONS, new := replace(old, hidden=hidden))
    await _update_tally(write, new, earlier, visible=bool(old.hidden) - bool(hidden))
    return new


async def follow_suspension(write: Write, person: str, limit: int) -> bool:
    """Hides some of a person's attestations, or shows them again. It says if there may be more."""
    made = (await db_people.suspended_among(write, [person])).get(person)
    hidden = Hiding(made.at, made.reason, with_author=True) if made else None
    found = await attestations.to_hide_or_show(write, person, limit, hide=hidden is not None)
    for each in found:
        await _set_hidden(write, each, hidden)
    return len(found) == limit


async def by_holder(context: Context, holder: str, paging: Paging) -> Page[Attestation]:
    window, reader = context.window("attestations by one author", paging), context.store.reader
    found = await attestations.newest_by(reader, holder, window.span)
    return window.page(
        found, lambda each: [each.id], partial(attestations.count_by, reader, holder)
    )


async def newest(context: Context, run: Run, paging: Paging) -> Page[Attestation]:
    window, found = context.window(f"attestations {run.id}", paging), []
    if run.tally.visible:
        reader = context.store.reader
        found = await attestations.newest(reader, run.id, window.span)
    return window.page(found, lambda each: [each.id], run.tally.visible)


async def created(
    context: Context, run: str | None, after: str | None
) -> AsyncIterator[tuple[int, Attestation]]:
    """Each new attestation that has not been hidden since, with its offset in the log."""
    wanted = None if run is None else await runs.named(context, run)
    if run is not None and wanted is None:
        raise NotFound(f"run: no run has the id {quoted(run)}")
    async for entries in events.follow(context, AttestationCreated, after):
        for entry in entries:
            if wanted is None or entry.event.run == wanted.id:
                attestation = await context.cache[ATTESTATIONS].require(entry.event.attestation)
                if not attestation.hidden:
                    yield entry.id, attestation
