"""Creating, renaming and suspending projects, and choosing their members."""

from collections.abc import Awaitable
from typing import Annotated, TypeAlias

import strawberry

from kernelgraph.catalog.common import paths
from kernelgraph.graph.access.projects import Project, ProjectPayload
from kernelgraph.graph.common.costs import QUERY, SCAN, WRITE, cost
from kernelgraph.graph.common.fields import Info, Reason, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.resolvers.access import members, projects, suspensions

_Slug: TypeAlias = Annotated[str, about("The project's slug.")]
_Name: TypeAlias = Annotated[str, about("One line of up to 200 characters.")]
_Secret: TypeAlias = Annotated[str, about("The invitation's secret.")]


@strawberry.type(description="The result of making an invitation.")
class InvitationPayload:
    secret: str | None = described("For `invitationAccept`. It cannot be had again.")
    url: str | None = described("The page on which to accept it, which holds the secret.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


async def _payload(info: Info, work: Awaitable[str]) -> ProjectPayload:
    slug, errors = await attempt(info, work)
    project = await Project.with_slug(info, slug) if slug else None
    return ProjectPayload(project=project, user_errors=errors)


@strawberry.type
class InvitationQueries:
    @strawberry.field(
        description="The project that an invitation is to. Null once it is used or has expired.",
        metadata=cost(QUERY),
    )
    async def invited_to(self, info: Info, secret: _Secret) -> Project | None:
        slug = await members.invited_to(info.context, secret)
        return await Project.with_slug(info, slug) if slug else None


@strawberry.type
class ProjectMutations:
    @strawberry.mutation(
        description="Makes a project, with you as its member. Where anyone may sign up, a person "
        f"may make {members.MOST_CREATED}. A moderator may make any number.",
        metadata=cost(10 * SCAN),
    )
    async def project_create(
        self,
        info: Info,
        slug: Annotated[str, about("Up to 64 small letters, digits and hyphens, for good.")],
        name: _Name,
    ) -> ProjectPayload:
        return await _payload(info, members.create_project(info.context, slug, name))

    @strawberry.mutation(
        description="Gives a project another name. Its slug stays. For moderators and its owner.",
        metadata=cost(SCAN),
    )
    async def project_rename(self, info: Info, slug: _Slug, name: _Name) -> ProjectPayload:
        return await _payload(info, projects.rename(info.context, slug, name))

    @strawberry.mutation(
        description="Lets one person join a project, within a week. For members and moderators.",
        metadata=cost(WRITE),
    )
    async def invitation_create(self, info: Info, project: _Slug) -> InvitationPayload:
        secret, errors = await attempt(info, members.invite(info.context, project))
        url = info.context.url(paths.invitation(secret)) if secret else None
        return InvitationPayload(secret=secret, url=url, user_errors=errors)

    @strawberry.mutation(
        description="Makes you a member. For a person who has signed in.", metadata=cost(WRITE)
    )
    async def invitation_accept(self, info: Info, secret: _Secret) -> ProjectPayload:
        return await _payload(info, members.accept(info.context, secret))

    @strawberry.mutation(
        description="Removes a member, and ends the tokens and invitations that they made for the "
        "project. For its members and moderators.",
        metadata=cost(WRITE),
    )
    async def member_remove(
        self, info: Info, project: _Slug, member: Annotated[strawberry.ID, about("Their `id`.")]
    ) -> ProjectPayload:
        return await _payload(info, members.remove(info.context, project, member))

    @strawberry.mutation(
        description="Takes a project's runs out of every ranking, and stops it from publishing. "
        "Needs MODERATE.",
        metadata=cost(SCAN),
    )
    async def project_suspend(self, info: Info, slug: _Slug, reason: Reason) -> ProjectPayload:
        work = suspensions.set_for_project(info.context, slug, reason, active=True)
        return await _payload(info, work)

    @strawberry.mutation(
        description="Undoes `projectSuspend`. Needs MODERATE.", metadata=cost(SCAN)
    )
    async def project_reinstate(self, info: Info, slug: _Slug, reason: Reason) -> ProjectPayload:
        work = suspensions.set_for_project(info.context, slug, reason, active=False)
        return await _payload(info, work)
