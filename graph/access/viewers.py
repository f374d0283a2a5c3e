"""Who is asking, and what is theirs."""

from datetime import datetime

import strawberry

from kernelgraph.catalog.access import viewers as catalog_viewers
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.access.people import Suspension
from kernelgraph.graph.access.projects import Project
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import Info, described
from kernelgraph.graph.publishing.imports import Import
from kernelgraph.graph.review.attestations import Attestation
from kernelgraph.resolvers.access import people
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.resolvers.review import attestations


@strawberry.type(description="A person who has signed in, or the holder of a token.")
class Viewer:
    own: strawberry.Private[catalog_viewers.Viewer]
    name: str = described("The name that their attestations carry.")
    person_id: strawberry.ID | None = described("Their id as a member. Null for a token of ours.")
    scopes: list[Scope] = described("What they may do.", metadata=cost(items=5))
    projects: list[str] | None = described(
        "The slugs that they are held to. Null where they are held to none.", metadata=cost(items=2)
    )
    expires_at: datetime | None = described("When their token stops working. Null for never.")

    @classmethod
    def of(cls, viewer: catalog_viewers.Viewer) -> "Viewer":
        role = viewer.as_member if viewer.member_of and not viewer.has_powers else viewer
        return cls(
            own=viewer,
            name=viewer.name,
            person_id=strawberry.ID(viewer.id) if viewer.is_person else None,
            scopes=list(dict.fromkeys((*viewer.scopes, *role.scopes))),
            projects=None if role.projects is None else list(role.projects),
            expires_at=viewer.expires_at,
        )

    @strawberry.field(
        description="The projects that they are a member of, up to 100.",
        metadata=cost(LOOKUP, items=5),
    )
    async def member_of(self, info: Info) -> list[Project]:
        return [await Project.with_slug(info, slug) for slug in self.own.member_of]

    @strawberry.field(description="Null unless they are suspended.", metadata=cost(LOOKUP))
    async def suspension(self, info: Info) -> Suspension | None:
        return Suspension.maybe(await people.suspension_of(info.context, self.own.id))

    @strawberry.field(
        description="What they have sent, newest first. A member's tokens send as that member.",
        metadata=cost(QUERY, counting=AGGREGATE),
    )
    async def imports(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Import]:
        paging = Paging(first, after, last, before)
        page = await imports.newest(info.context, None, paging, holder=self.own.id)
        return Connection(page=page, wrap=Import.of)

    @strawberry.field(
        description="Their attestations that are not hidden, newest first.",
        metadata=cost(QUERY, counting=AGGREGATE),
    )
    async def attestations(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Attestation]:
        paging = Paging(first, after, last, before)
        page = await attestations.by_holder(info.context, self.own.id, paging)
        return Connection(page=page, wrap=Attestation.of)


@strawberry.type
class ViewerQueries:
    @strawberry.field(description="Who you are. Null without a valid token or sign-in.")
    def viewer(self, info: Info) -> Viewer | None:
        return Viewer.of(info.context.viewer) if info.context.viewer else None
