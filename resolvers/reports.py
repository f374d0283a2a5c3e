"""Anyone may file a report, and only moderators may read one."""

import hmac
from dataclasses import dataclass
from functools import partial

from catalog.access import Scope
from catalog.community import Report, ReportReason, ReportState, ordered_id
from catalog.errors import Invalid, RateLimited
from db import reports
from db.changes import Changes
from db.corrections import existing_run
from db.tables import REPORTS
from resolvers import inputs
from resolvers.context import Context
from resolvers.paging import Page


@dataclass(frozen=True)
class Draft:
    run: str
    reason: ReportReason
    detail: str
    evidence_url: str | None = None
    contact: str | None = None


async def create(context: Context, draft: Draft) -> Report:
    detail = inputs.text(draft.detail, "detail")
    evidence_url = inputs.https_url(draft.evidence_url, "evidenceUrl")
    contact = inputs.optional_text(draft.contact, "contact", 200)
    # Hashed, so that the cap holds on every server and no address is stored.
    hashed = hmac.digest(context.store.secret, context.address.encode(), "sha256").hex()
    filer = context.viewer.id if context.viewer else f"address:{hashed[:32]}"
    cap = context.service.options.anonymous_reports_per_hour

    async def work(changes: Changes) -> Report:
        run = await existing_run(changes, draft.run, "run")
        if context.viewer is None and await reports.filed_in_last_hour(changes, filer) >= cap:
            raise RateLimited(
                f"Without a token, one client may file {cap} reports in an hour "
                "(KERNELGRAPH_ANONYMOUS_REPORTS_PER_HOUR)"
            )
        report = Report(
            id=ordered_id("report", changes.at, changes.version),
            run=run.id,
            reason=draft.reason,
            detail=detail,
            created_at=changes.at,
            filer=filer,
            evidence_url=evidence_url,
            contact=contact,
        )
        reports.add(changes, report)
        return report

    return await context.write(work)


async def close(context: Context, id: str, state: ReportState, note: str | None) -> Report:
    context.require(Scope.MODERATE)
    if state is ReportState.OPEN:
        raise Invalid("A report is closed as RESOLVED or DISMISSED", field=["state"])
    note = inputs.optional_text(note, "note")
    return await context.write(lambda changes: reports.close(changes, id, state, note))


async def visible(context: Context, id: str) -> Report | None:
    if not context.may(Scope.MODERATE):
        return None
    return await context.store.reader.first(REPORTS, {"_id": id})


async def newest(
    context: Context, state: ReportState | None, first: int, after: str | None
) -> Page[Report]:
    context.require(Scope.MODERATE)
    window, reader = context.window("reports", first, after), context.store.reader
    found = await reports.newest(reader, state, window.after_id, window.limit)
    return window.page(found, lambda each: [each.id], partial(reports.count, reader, state))
