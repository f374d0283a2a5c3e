"""What the definition of every field uses."""

from typing import Annotated, Any, TypeAlias

import strawberry

from kernelgraph.graph.common.scalars import JSON
from kernelgraph.resolvers.common.context import Context

Info: TypeAlias = strawberry.Info[Context, None]


def described(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


def about(description: str) -> Any:
    return strawberry.argument(description=description)


ByDigest: TypeAlias = Annotated[strawberry.ID, about("Its digest.")]
Reason: TypeAlias = Annotated[str, about("Why, in 1 to 4,000 characters.")]
Bundle: TypeAlias = Annotated[JSON, about("Manifests, in any form that `import` takes.")]
Regression: TypeAlias = Annotated[
    bool | None, about("True for regressions alone, and false for improvements alone.")
]
Revision: TypeAlias = Annotated[
    str, about("A tag, a branch (its newest commit), or 7 to 40 digits of a commit's hash.")
]
Open: TypeAlias = Annotated[
    bool | None, about("True for the regressions that are neither recovered nor accepted.")
]
EVIDENCE_URL = "An https address of logs or other evidence."
