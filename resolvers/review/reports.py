"""Anyone may file a report, and only moderators may read one."""

import hmac
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.digests import ordered_id
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, RateLimited, quoted
from kernelgraph.catalog.review.reports import (
    Report,
    ReportClosed,
    ReportCreated,
    ReportReason,
    ReportState,
)
from kernelgraph.db.engine.write import Write
from kernelgraph.db.review import reports
from kernelgraph.db.review.reports import REPORTS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.runs import runs

NOUN = Noun(
    table=REPORTS,
    cache_share=0.005,
    node_prefix="report:",
    privacy=Private(to=Scope.MODERATE),
    export=NotExported("Reports are private."),
)


@dataclass(frozen=True)
class Draft:
    run: str
    reason: ReportReason
    detail: str
    evidence_url: str | None = None
    contact: str | None = None
    idempotency_key: str | None = None


async def create(context: Context, draft: Draft) -> Report:
    checks = inputs.Checks()
    with checks:
        detail = inputs.text(draft.detail, "detail")
    with checks:
        evidence_url = inputs.https_url(draft.evidence_url, "evidenceUrl")
    with checks:
        contact = inputs.optional_text(draft.contact, "contact", 200)
    with checks:
        key = inputs.optional_text(draft.idempotency_key, "idempotencyKey", 200)
    checks.finish()
    # The cap must hold across servers, so we store who filed it: a hash, and never the address.
    hashed = hmac.digest(context.store.secret, context.caller.address.encode(), "sha256").hex()
    viewer = context.viewer
    # Anyone can sign in, so that must not lift the cap.
    is_capped = viewer is None or not viewer.scopes or viewer.is_self_made
    filer = viewer.id if viewer and viewer.scopes else f"address:{hashed[:32]}"
    cap = context.options.anonymous_reports_per_hour

    async def work(write: Write) -> Report:
        run = await runs.existing(write, draft.run, "run")
        # People may share an address, so a key must not let one of them read another's report.
        said = (run.id, draft.reason, detail, evidence_url, contact)
        for first in await reports.with_key(write, filer, key) if key else ():
            if said == (first.run, first.reason, first.detail, first.evidence_url, first.contact):
                # Only a moderator may learn what became of a report.
                sees_all = rights.allows(context.viewer, Act.HANDLE_REPORTS)
                return first if sees_all else replace(first, state=ReportState.OPEN, note=None)
        since = write.at - timedelta(hours=1)
        if is_capped and await reports.count_filed_since(write, filer, since) >= cap:
            raise RateLimited(
                f"Without a token of the operator's, one client may file {cap} reports in an hour "
                "(KERNELGRAPH_ANONYMOUS_REPORTS_PER_HOUR)"
            )
        report = Report(
            id=ordered_id("report", write.at, write.version),
            run=run.id,
            reason=draft.reason,
            detail=detail,
            created_at=write.at,
            filer=filer,
            evidence_url=evidence_url,
            contact=contact,
            idempotency_key=key,
        )
        write.add(REPORTS, report)
        write.log(ReportCreated(report=report.id, run=run.id))
        return report

    return await context.write(work)


async def close(context: Context, id: str, state: ReportState, note: str | None) -> Report:
    context.require(Act.HANDLE_REPORTS)
    if state is ReportState.OPEN:
        raise Invalid("A report is closed as RESOLVED or DISMISSED", field=["state"])
    note = inputs.optional_text(note, "note")

    async def work(write: Write) -> Report:
        report = await write.one(REPORTS, id)
        if report is None:
            raise NotFound(f"No report has the id {quoted(id)}", field=["id"])
        if report.state is not ReportState.OPEN:
            raise Conflict(f"The report is already {report.state}", field=["id"])
        report = replace(report, state=state, note=note)
        write.put(REPORTS, report)
        write.log(ReportClosed(report=id, run=report.run, reason=note))
        return report

    return await context.write(work)


async def newest(context: Context, state: ReportState | None, paging: Paging) -> Page[Report]:
    context.require(Act.HANDLE_REPORTS)
    window, reader = context.window("reports", paging), context.store.reader
    found = await reports.newest(reader, state, window.span)
    return window.page(found, lambda each: [each.id], partial(reports.count, reader, state))
