"""People, as a project's members and as a moderator sees them."""

from datetime import datetime
from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.access import people as catalog_people
from kernelgraph.catalog.access import suspensions as catalog_suspensions
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, QUERY, SCAN, cost
from kernelgraph.graph.common.fields import Info, Reason, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.resolvers.access import people, suspensions
from kernelgraph.resolvers.common.paging import Paging

_PersonId: TypeAlias = Annotated[strawberry.ID, about("A member's `id`, or an `authorId`.")]


@strawberry.type(description="A person who may publish for a project.")
class Member:
    id: strawberry.ID = described("The person's id, which stays when their login changes.")
    name: str = described("Their login, as it was when they last signed in.")


@strawberry.type(description="A moderator's suspension of a project or a person.")
class Suspension:
    at: datetime = described("Since when.")
    reason: str = described("Why.")

    @classmethod
    def maybe(cls, document: catalog_suspensions.Suspension | None) -> Self | None:
        return cls(at=document.at, reason=document.reason) if document else None


@strawberry.type(description="Someone who has signed in with an account.")
class Person:
    id: strawberry.ID = described("It stays when their login changes.")
    name: str = described("Their login, as it was when they last signed in.")
    created_at: datetime = described("When they first signed in.")

    @classmethod
    def of(cls, document: catalog_people.Person) -> Self:
        return cls(
            id=strawberry.ID(document.id), name=document.name, created_at=document.created_at
        )

    @strawberry.field(
        description="The slugs of the projects that they are a member of, up to 100.",
        metadata=cost(QUERY, items=5),
    )
    async def projects(self, info: Info) -> list[str]:
        return list(await people.projects_of(info.context, self.id))

    @strawberry.field(description="Null unless they are suspended.", metadata=cost(LOOKUP))
    async def suspension(self, info: Info) -> Suspension | None:
        return Suspension.maybe(await people.suspension_of(info.context, self.id))


@strawberry.type(description="The result of suspending or reinstating a person.")
class PersonPayload:
    person: Person | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class PersonQueries:
    @strawberry.field(
        description="Those who have signed in, by name. Needs MODERATE.",
        metadata=cost(AGGREGATE, counting=AGGREGATE),
    )
    async def people(
        self,
        info: Info,
        name: Annotated[str | None, about("Only those with this login, or this id.")] = None,
        suspended: Annotated[bool, about("Only those who are suspended.")] = False,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Person]:
        paging = Paging(first, after, last, before)
        page = await people.page(info.context, name, paging, suspended=suspended)
        return Connection(page=page, wrap=Person.of)


async def _set(info: Info, id: str, reason: str, *, active: bool) -> PersonPayload:
    work = suspensions.set_for_person(info.context, id, reason, active=active)
    done, errors = await attempt(info, work)
    return PersonPayload(person=Person.of(done) if done else None, user_errors=errors)


@strawberry.type
class PersonMutations:
    @strawberry.mutation(
        description="Hides a person's attestations, and stops them and their tokens from writing. "
        "Needs MODERATE.",
        metadata=cost(SCAN),
    )
    async def person_suspend(self, info: Info, id: _PersonId, reason: Reason) -> PersonPayload:
        return await _set(info, id, reason, active=True)

    @strawberry.mutation(description="Undoes `personSuspend`. Needs MODERATE.", metadata=cost(SCAN))
    async def person_reinstate(self, info: Info, id: _PersonId, reason: Reason) -> PersonPayload:
        return await _set(info, id, reason, active=False)
