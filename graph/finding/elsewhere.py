"""The best result elsewhere, for a run that has no rival in its group."""

from typing import Annotated, Self

import strawberry

from kernelgraph.graph.common.costs import SCAN, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.common.scalars import JSON
from kernelgraph.graph.common.values import Difference
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.resolvers.finding import elsewhere


@strawberry.type(
    description="The best result for the same operation, shape and GPU in another group. "
    "It was measured in another way, so it is only indicative and is no rank."
)
class Elsewhere:
    run: LazyRun = described(
        "Never one that is faster than its GPU allows. It is of the same project only where no "
        "other project has a result."
    )
    times_behind: float = described("Above 1, the run that was asked about is worse than this one.")
    differences: list[Difference] = described(
        "What keeps the two apart: that run's value, then this one's.", metadata=cost(items=5)
    )

    @classmethod
    def maybe(cls, found: elsewhere.Elsewhere | None) -> Self | None:
        if found is None:
            return None
        return cls(
            run=graph_runs.Run.of(found.run),
            times_behind=found.times_behind,
            differences=list(map(Difference.of, found.differences)),
        )


@strawberry.type
class ElsewhereQueries:
    @strawberry.field(
        description="`Run.bestElsewhere`, for a run that need not be stored.", metadata=cost(SCAN)
    )
    async def best_elsewhere(
        self,
        info: Info,
        manifests: Annotated[
            list[JSON],
            about(
                "The run's, and those of its protocol, environment, workload and operation "
                "that are not stored."
            ),
        ],
        project: Annotated[
            str | None,
            about("The slug of its project. By default, that of its stored implementation."),
        ] = None,
    ) -> Elsewhere | None:
        return Elsewhere.maybe(await elsewhere.of_manifests(info.context, manifests, project))
