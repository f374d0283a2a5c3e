"""Models, which are known from their operations' `model:` tags."""

from typing import Annotated

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.finding.operation_names import MODEL_TAG
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import COPY, LOOKUP, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.runs.operations import Measured, MeasuredOn, Operation
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.runs import operations
from kernelgraph.resolvers.runs.operations import OperationFilter, OperationOrder


@strawberry.type(description="A neural network that uses some of the operations.")
class Model:
    slug: str = described("What follows `model:` in their tags.")

    @strawberry.field(description="The operations that it uses, by slug.", metadata=cost(COPY))
    async def operations(
        self,
        info: Info,
        gpu: MeasuredOn = None,
        measured: Measured = None,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Operation]:
        wanted = OperationFilter(tag=MODEL_TAG + self.slug, gpu=gpu, measured=measured)
        paging = Paging(first, after, last, before)
        page = await operations.page(info.context, wanted, OperationOrder.SLUG, paging)
        return Connection(page=page, wrap=Operation.of)

    @strawberry.field(description="Its page.")
    def url(self, info: Info) -> str:
        return info.context.url(paths.model(self.slug))


@strawberry.type
class ModelQueries:
    @strawberry.field(description="Every model, by slug.", metadata=cost(COPY, items=150))
    async def models(self, info: Info) -> list[Model]:
        return [
            Model(slug=slug) for slug in (await info.context.cache.get(operations.NAMES)).models
        ]

    @strawberry.field(description="One model.", metadata=cost(LOOKUP))
    async def model(self, info: Info, slug: Annotated[str, about("Its slug.")]) -> Model | None:
        known = (await info.context.cache.get(operations.NAMES)).models
        return Model(slug=slug) if slug in known else None
