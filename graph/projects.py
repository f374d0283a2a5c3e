"""Projects."""

from typing import Annotated, Self

import strawberry

from catalog.limits import cut
from graph.common.costs import QUERY, WRITE, cost
from graph.common.fields import Info, about, described
from graph.common.nodes import Node
from graph.common.payloads import USER_ERRORS, UserError, attempt
from resolvers import projects


@strawberry.type(description="A library, a vendor or a person whose kernels are measured.")
class Project(Node):
    noun = projects.NOUN
    slug: str = described("Its name in filters.")
    name: str = described("Its name for people.")

    @classmethod
    def named(cls, slug: str, name: str) -> Self:
        return cls(id=strawberry.ID(projects.NODE_PREFIX + slug), slug=slug, name=cut(name))

    @classmethod
    async def find(cls, info: Info, id: str) -> Self | None:
        slug = id.removeprefix(projects.NODE_PREFIX)
        name = await projects.name_of(info.context, slug)
        return None if name is None else cls.named(slug, name)


@strawberry.type
class ProjectQueries:
    @strawberry.field(description="One project.", metadata=cost(QUERY))
    async def project(self, info: Info, slug: Annotated[str, about("Its slug.")]) -> Project | None:
        return await Project.find(info, projects.NODE_PREFIX + slug)


@strawberry.type(description="The result of changing a project.")
class ProjectPayload:
    project: Project | None = described("As it now stands. Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class ProjectMutations:
    @strawberry.mutation(
        description="Gives a project another name. Its slug stays. For moderators and its owner.",
        metadata=cost(WRITE),
    )
    async def project_rename(
        self,
        info: Info,
        slug: Annotated[str, about("Its slug.")],
        name: Annotated[str, about("One line of up to 200 characters.")],
    ) -> ProjectPayload:
        done, errors = await attempt(info, projects.rename(info.context, slug, name))
        return ProjectPayload(
            project=await Project.find(info, done) if done else None, user_errors=errors
        )
