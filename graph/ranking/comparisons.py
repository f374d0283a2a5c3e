"""Runs side by side."""

from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.runs import runs as catalog_runs
from kernelgraph.catalog.runs.source_diffs import MOST_CHARACTERS, MOST_LINES
from kernelgraph.graph.common.costs import COPY, LOOKUP, QUERY, TEXT, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.common.values import Difference
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.ranking import comparisons
from kernelgraph.resolvers.runs import source_texts


@strawberry.type(description="One run of a comparison.")
class ComparisonEntry:
    run: LazyRun = described("The run.")
    times_behind_baseline: float | None = described(
        "Above 1 is worse than the first run, whichever the direction. Null where the metrics "
        "differ, or a value is missing or zero."
    )


@strawberry.type(description="Runs side by side. The first is the baseline.")
class Comparison:
    compared: strawberry.Private[list[catalog_runs.Run]]

    @classmethod
    def of(cls, compared: list[catalog_runs.Run]) -> Self:
        return cls(compared=compared)

    @strawberry.field(description="Whether all are in one group, so that the ratios are fair.")
    def comparable(self) -> bool:
        return len({run.group for run in self.compared}) == 1

    @strawberry.field(description="The runs, in the order given.", metadata=cost(items=4))
    def entries(self) -> list[ComparisonEntry]:
        return [
            ComparisonEntry(
                run=graph_runs.Run.of(run),
                times_behind_baseline=comparisons.times_behind(run, self.compared[0]),
            )
            for run in self.compared
        ]

    @strawberry.field(
        description="What keeps the runs out of one group. Empty where comparable.",
        metadata=cost(2 * COPY, items=5),
    )
    async def differences(self, info: Info) -> list[Difference]:
        found = await comparisons.differences_between(info.context, self.compared)
        return [Difference.of(each) for each in found]

    @strawberry.field(
        description="The unified diff from the first run's code to the second's. Null without "
        f"both texts, and empty if they are equal. Past {MOST_LINES:,} lines in a file, or "
        f"{MOST_CHARACTERS:,} characters of diff, it is an error.",
        metadata=cost(5 * TEXT),
    )
    async def source_diff(
        self,
        info: Info,
        ignore_line_ends: Annotated[
            bool, about("Also ignores a byte-order mark. `patch` may then not apply the diff.")
        ] = False,
    ) -> str | None:
        return await source_texts.diff(info.context, self.compared, plain=ignore_line_ends)

    @strawberry.field(
        description="Says how the first two runs' code differs in line ends or a byte-order mark, "
        "if it does.",
        metadata=cost(2 * TEXT),
    )
    async def line_ends_note(self, info: Info) -> str | None:
        return await source_texts.unseen_difference(info.context, self.compared)

    @strawberry.field(
        description="Their repository's page of the changes from the first run's commit to the "
        "second's. Null unless they are two commits of one repository.",
        metadata=cost(2 * LOOKUP),
    )
    async def repository_diff_url(self, info: Info) -> str | None:
        return await comparisons.repository_diff_url(info.context, self.compared)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return comparisons.url(info.context, self.compared)


@strawberry.type
class ComparisonQueries:
    @strawberry.field(
        description="Runs side by side, even across groups. Null if one is unknown.",
        metadata=cost(8 * QUERY),
    )
    async def compare(
        self,
        info: Info,
        runs: Annotated[list[strawberry.ID], about("2 to 8 runs. The first is the baseline.")],
    ) -> Comparison | None:
        found = await comparisons.runs_named(info.context, list(runs))
        return Comparison.of(found) if found else None
