"""The holder of a token."""

import strawberry

from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import Info, described

strawberry.enum(Scope, description="What a token lets its holder do.")


@strawberry.type(description="The holder of a token.")
class Viewer:
    name: str = described("The name that their attestations carry.")
    scopes: list[Scope] = described("What they may do.", metadata=cost(items=5))
    projects: list[str] | None = described(
        "The slugs that they are held to. Null where they are held to none.", metadata=cost(items=2)
    )


@strawberry.type
class TokenQueries:
    @strawberry.field(description="Who you are. Null without a valid token.")
    def viewer(self, info: Info) -> Viewer | None:
        viewer = info.context.viewer
        if viewer is None:
            return None
        projects = None if viewer.projects is None else list(viewer.projects)
        return Viewer(name=viewer.name, scopes=list(viewer.scopes), projects=projects)
