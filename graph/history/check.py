"""The check: new results, held against stored ones."""

import asyncio
from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.history.check.replying import Checked
from kernelgraph.catalog.history.check.verdicts import Figures, Verdict
from kernelgraph.catalog.publishing import replies
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, FILES, LOOKUP, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRefusal, LazyRun, LazySeries
from kernelgraph.graph.common.scalars import JSON
from kernelgraph.graph.history import series as graph_series
from kernelgraph.graph.publishing import imports as graph_imports
from kernelgraph.graph.publishing.results import Question, Results, as_upload
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.graph.runs.measurements import Measurement
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.jobs.intake import Intake

strawberry.enum(
    Verdict,
    description="NO_MATCH has no baseline. NOT_MEASURED has a baseline, and no result. "
    "IGNORED fits a pattern of `ignore`.",
)
_Row = tuple[int, replies.CheckedCase, Figures]  # with its place among the worst


@strawberry.input(description="What to judge by. Give exactly one of `branch` and `name`.")
class BaselineInput:
    branch: str | None = described("The level and noise of this branch.", default=None)
    name: str | None = described(
        "A rival in the input, a stored implementation or project, or `leader`.", default=None
    )
    base: str | None = described("Use the branch's history only up to this commit.", default=None)
    base_committed_at: datetime | None = described(
        "It places a `base` that was never measured.", default=None
    )
    tolerances: list[str] | None = described(
        "The least change that counts: `5%` by default, `1us`, `gemm*=10%` or `tiny*=1us`.",
        default=None,
    )
    ignore: list[str] | None = described(
        "Up to 100 patterns of cases that are reported, and not judged.", default=None
    )
    require_all: bool | None = described("Fail if a case is not measured.", default=None)


@strawberry.type(description="The verdict on one case.")
class CheckedCase:
    row: strawberry.Private[replies.CheckedCase]
    figures: strawberry.Private[Figures]
    name: str = described("Its operation, workload and GPU.")
    implementation: str = described("The name of the code that was measured.")
    verdict: Verdict = described("What was found.")
    result: Measurement | None = described("Null where it failed, or was not measured.")
    baseline: Measurement | None = described("The level, or the other run's value.")
    times_worse: float | None = described("Above 1 is worse. Null without a baseline above 0.")
    threshold: float | None = described("A higher `timesWorse` is a regression.")
    why: str | None = described("How the threshold came about, or why nothing matched.")
    series_url: str | None = described("The page of `series`.")
    diff_url: str | None = described("Between commits, the page that compares the two runs' code.")

    @classmethod
    def of(cls, placed: _Row) -> Self:
        _, row, figures = placed
        return cls(
            row=row,
            figures=figures,
            name=row["case"],
            implementation=row["implementation"],
            verdict=Verdict(row["verdict"]),
            result=Measurement.of(figures.result) if figures.result else None,
            baseline=Measurement.of(figures.baseline) if figures.baseline else None,
            times_worse=row["ratio"],
            threshold=row["threshold"],
            why=row["why"],
            series_url=row["seriesUrl"],
            diff_url=row["diffUrl"],
        )

    @strawberry.field(
        description="Against a branch or a commit, its series.", metadata=cost(LOOKUP)
    )
    async def series(self, info: Info) -> LazySeries | None:
        id = self.figures.series
        return await graph_series.Series.find(info, id) if id else None

    @strawberry.field(description="The stored run nearest to `baseline`.", metadata=cost(LOOKUP))
    async def baseline_run(self, info: Info) -> LazyRun | None:
        run = self.row["baselineRun"]
        return await graph_runs.Run.find(info, run) if run else None


@strawberry.type(description="What `kernelgraph check` finds, or a comparison of two commits.")
class Check:
    checked: strawberry.Private[Checked]
    passed: bool = described("False after a regression, a failure or a refusal, or with no match.")
    summary: str = described("The counts, in a sentence.")
    geomean_times_worse: float | None = described("Over the judged cases with a `timesWorse`.")
    refusals: list[LazyRefusal] = described("The first 1,000.", metadata=cost(items=25))
    questions: list[Question] = described(
        "Those of one file. Nothing is judged until the input answers them.", metadata=cost(items=5)
    )
    warnings: list[str] = described("They change no verdict.", metadata=cost(items=25))

    @classmethod
    def of(cls, checked: Checked) -> Self:
        reply = checked.reply
        return cls(
            checked=checked,
            passed=reply["passed"],
            summary=reply["summary"],
            geomean_times_worse=reply["geomeanTimesWorse"],
            refusals=list(map(graph_imports.Refusal.of, reply["refusals"])),
            questions=list(map(Question.of, reply["questions"])),
            warnings=reply["warnings"],
        )

    @strawberry.field(
        description="Its cases, worst first. A cursor also serves when the input is sent again.",
        metadata=cost(10 * AGGREGATE),
    )
    async def cases(
        self,
        info: Info,
        verdict: Annotated[Verdict | None, about("Only the cases with this one.")] = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[CheckedCase]:
        reply = self.checked.reply
        pairs = zip((*reply["cases"], *reply["notMeasured"]), self.checked.figures, strict=True)
        worst_first = enumerate(sorted(pairs, key=lambda pair: display.badness(pair[0])))
        rows = [(at, *pair) for at, pair in worst_first if verdict in (None, pair[0]["verdict"])]
        window = info.context.window("checked cases", Paging(first, after, last, before))
        return Connection(page=window.over(rows, lambda row: [row[0]]), wrap=CheckedCase.of)

    @strawberry.field(
        description="All of it, as `--json` prints it.", metadata=cost(50 * AGGREGATE)
    )
    def json(self) -> JSON:
        return JSON(self.checked.reply)

    @strawberry.field(description="It fits a comment on GitHub.", metadata=cost(50 * AGGREGATE))
    async def markdown(self) -> str:
        return await asyncio.to_thread(display.as_markdown, self.checked.reply)


@strawberry.type
class CheckQueries:
    @strawberry.field(
        description="Holds results against stored runs, and stores nothing.",
        metadata=cost(FILES, waits=True),
    )
    async def check(
        self,
        info: Info,
        input: Results,
        against: Annotated[BaselineInput, about("What to judge by.")],
    ) -> Check:
        with Intake(info.context, stores=None) as intake:
            upload = await as_upload(
                intake,
                input,
                against_branch=against.branch,
                against=against.name,
                base=against.base,
                base_committed_at=against.base_committed_at,
                tolerance=against.tolerances,
                ignore=against.ignore,
                require_all=against.require_all,
            )
            return Check.of(await intake.check(upload, figures=True))
