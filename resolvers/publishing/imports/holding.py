"""Finds the project that files are about. A token that is held to one needs no `--project`."""

from collections.abc import Iterator
from dataclasses import replace

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.common.context import Context
from kernelgraph.sources.building import builders
from kernelgraph.sources.reading import Found, Hints


def held_project(viewer: Viewer | None, hints: Hints) -> str | None:
    """The token's one project, or that of its projects which `--project` names."""
    held = (viewer and viewer.publishes_for) or ()
    if hints.project:
        return hints.project if hints.project in held else None
    return held[0] if len(held) == 1 else None


async def stored_slug(context: Context, name: str) -> str:
    """The slug that `--project` stands for: itself if a project has it, or else a reader's."""
    return project_slug(name) if await projects.name_of(context, name) is None else name


def for_project(found: Iterator[Found], slug: str) -> Iterator[Found]:
    """Gives it the implementations that name no project, and those that readers made for it.

    A reader makes a slug from `--project`, and so turns `my_team` into `my-team`.
    """
    as_read, project = builders.project(slug).id, builders.project(slug, slug)
    for each in found:
        match each:
            case Item(document=Implementation() as code) if code.project in {None, as_read} - {
                slug
            }:
                yield replace(each, document=replace(code, project=slug))
            case Item(document=Project(id=id)) if id == as_read != slug:
                yield replace(each, document=project)
            case _:
                yield each
