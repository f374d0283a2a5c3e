"""The best known kernel for an operation, a shape and a GPU."""

from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.finding import asks as catalog_asks
from kernelgraph.catalog.finding.search import nearness
from kernelgraph.graph.common.costs import SCAN, FromPage, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.scalars import SafeInt
from kernelgraph.graph.common.values import Difference
from kernelgraph.graph.runs.filters import StandingsFilterInput, standings_filter
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.finding import asks as rules


@strawberry.input(description="One size of a shape.")
class AxisInput:
    name: str = described("Such as `batch_size`.")
    value: SafeInt = described("Its value.")


@strawberry.input(description="What a kernel is wanted for. Names are read as a search reads them.")
class Ask:
    operation: str = described("Words such as `rmsnorm`, or a slug, an alias or a digest.")
    gpu: str = described("Such as `B200`.")
    dtype: str | None = described("The type that it computes in, such as `bf16`.", default=None)
    axes: list[AxisInput] | None = described("Up to 50. Any other axis is left open.", default=None)
    by: StandingsFilterInput | None = described("Which runs count.", default=None)

    def as_record(self) -> catalog_asks.Ask:
        axes = [(axis.name, int(axis.value)) for axis in self.axes or ()]
        by = standings_filter(self.by)
        return catalog_asks.Ask(self.operation, self.gpu, self.dtype, axes, by)


@strawberry.type(description="The best run of one group, among those that an ask lets count.")
class Candidate:
    run: Run = described("The run.")
    mismatches: list[Difference] = described(
        "How it differs from the ask: asked, then found. The paths are `operation`, `gpu`, "
        "`dtype`, `workload` for a suite, `axes.NAME`, and the names of other parameters.",
        metadata=cost(items=2),
    )
    times_off: float = described(
        "The product, over the axes, of the ratios between its sizes and those that were asked "
        "for. It is 1 for that very shape."
    )
    is_far: bool = described(
        f"Whether `timesOff` is over {nearness.FAR_TIMES}, so that it says little of that shape."
    )

    @classmethod
    def of(cls, document: rules.Candidate) -> Self:
        misses = document.found.misses
        times = nearness.times_off(misses)
        return cls(
            run=Run.of(document.run),
            mismatches=[Difference.of(miss.difference) for miss in misses],
            times_off=times,
            is_far=times > nearness.FAR_TIMES,
        )


@strawberry.type(
    description="The answer to an ask. Its runs are from different groups, measured in different "
    "ways, so their order is only indicative and is no rank."
)
class Resolution:
    exact: list[Candidate] = described(
        f"Up to {rules.MOST_EXACT} that measured that very shape, best value first.",
        metadata=cost(items=3),
    )
    near: list[Candidate] = described(
        f"Up to {rules.MOST_NEAR} others, the nearest in shape and type first. They are from "
        "another GPU only where this one has nothing.",
        metadata=cost(items=rules.MOST_NEAR),
    )
    problems: list[str] = described(
        "How the ask was read, what was not found, and why the answer may mislead.",
        metadata=cost(items=2),
    )


@strawberry.type
class AskQueries:
    @strawberry.field(
        description="The best known kernels for each ask, in order, across harnesses.",
        metadata=cost(each=SCAN, items=FromPage.SIZE),
    )
    async def resolve(
        self, info: Info, asks: Annotated[list[Ask], about(f"Up to {rules.MOST_ASKS}.")]
    ) -> list[Resolution]:
        return [
            Resolution(
                exact=list(map(Candidate.of, each.exact)),
                near=list(map(Candidate.of, each.near)),
                problems=each.problems,
            )
            for each in await rules.resolve(info.context, [ask.as_record() for ask in asks])
        ]
