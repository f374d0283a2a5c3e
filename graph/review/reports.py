"""Reports to the moderators."""

from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.review import reports as catalog_reports
from kernelgraph.catalog.review.reports import ReportReason, ReportState
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import LOOKUP, QUERY, SCAN, WRITE, cost
from kernelgraph.graph.common.fields import EVIDENCE_URL, Info, about, described
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.review import reports

strawberry.enum(ReportReason, description="What a report is about.")
strawberry.enum(ReportState, description="Whether a moderator has dealt with a report, and how.")


@strawberry.type(description="A complaint about a run, which only moderators can read.")
class Report(Node):
    noun = reports.NOUN
    run_id: strawberry.Private[str]
    reason: ReportReason = described("What kind of problem it is.")
    detail: str = described("The reporter's words.")
    evidence_url: str | None = described(EVIDENCE_URL)
    contact: str | None = described("How to reach the reporter.")
    state: ReportState = described("Whether it has been dealt with.")
    note: str | None = described("The moderator's, on closing it.")
    created_at: datetime = described("When it was filed.")

    @classmethod
    def of(cls, document: catalog_reports.Report) -> Self:
        return cls(
            run_id=document.run,
            id=strawberry.ID(document.id),
            reason=document.reason,
            detail=document.detail,
            evidence_url=document.evidence_url,
            contact=document.contact,
            state=document.state,
            note=document.note,
            created_at=document.created_at,
        )

    @strawberry.field(description="The run that it is about.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> Run:
        return await Run.require(info, self.run_id)


@strawberry.input(description="A new report.")
class ReportInput:
    run: strawberry.ID = described("Any id that `run(id:)` takes.")
    reason: ReportReason = described("What kind of problem it is.")
    detail: str = described("1 to 4,000 characters.")
    evidence_url: str | None = described(EVIDENCE_URL, default=None)
    contact: str | None = described("How a moderator can reach you.", default=None)
    idempotency_key: str | None = described(
        "The same report with the same key is filed only once.", default=None
    )


@strawberry.type(description="The result of filing or closing a report.")
class ReportPayload:
    report: Report | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class ReportQueries:
    @strawberry.field(
        description="Reports, newest first. Needs the scope MODERATE.",
        metadata=cost(QUERY, counting=SCAN),
    )
    async def reports(
        self,
        info: Info,
        state: Annotated[ReportState | None, about("Only those in this state.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Report] | None:
        paging = Paging(first, after, last, before)
        page = await reports.newest(info.context, state, paging)
        return Connection(page=page, wrap=Report.of)


@strawberry.type
class ReportMutations:
    @strawberry.mutation(
        description="Tells the moderators of a problem. Needs no token.", metadata=cost(WRITE)
    )
    async def report_create(
        self, info: Info, input: Annotated[ReportInput, about("The problem.")]
    ) -> ReportPayload:
        work = reports.create(info.context, reports.Draft(**vars(input)))
        filed, errors = await attempt(info, work, "input")
        return ReportPayload(report=Report.maybe(filed), user_errors=errors)

    @strawberry.mutation(description="Closes a report. Needs MODERATE.", metadata=cost(WRITE))
    async def report_close(
        self,
        info: Info,
        id: Annotated[strawberry.ID, about("The report.")],
        state: Annotated[ReportState, about("RESOLVED or DISMISSED.")],
        note: Annotated[str | None, about("What was done.")] = None,
    ) -> ReportPayload:
        closed, errors = await attempt(info, reports.close(info.context, id, state, note))
        return ReportPayload(report=Report.maybe(closed), user_errors=errors)
