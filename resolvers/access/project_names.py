"""Keeps a project from passing for another, since boards show projects by name."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from kernelgraph.catalog.access.lookalikes import shapes_of
from kernelgraph.catalog.common.errors import Conflict, Forbidden, quoted
from kernelgraph.db.access import projects as db_projects
from kernelgraph.db.access import tokens as db_tokens
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking import totals as db_totals
from kernelgraph.resolvers.cache.cache import Cache, Overview
from kernelgraph.resolvers.common.context import Context

_LONGEST_REQUEST = timedelta(minutes=5)


async def _names(cache: Cache) -> dict[str, str]:
    return {slug: project.name for slug, project in (await cache.read_all(PROJECTS)).items()}


NAMES = Overview(PROJECTS, _names)


@dataclass(frozen=True)
class Taken:
    by_shape: Mapping[str, set[str]]  # the slugs of the projects whose slug or name has each shape

    @classmethod
    def of(cls, names: Iterable[tuple[str, str]]) -> "Taken":
        by_shape: dict[str, set[str]] = {}
        for slug, name in names:
            for shape in shapes_of(slug) | shapes_of(name):
                by_shape.setdefault(shape, set()).add(slug)
        return cls(by_shape)

    async def as_of(self, write: Write) -> "Taken":
        """With the names given meanwhile, so that two requests cannot both take one."""
        recent = await db_projects.named_since(write, write.at - _LONGEST_REQUEST)
        return Taken(
            {**Taken.of((each.id, each.name) for each in recent).by_shape, **self.by_shape}
        )

    def _by(self, text: str) -> set[str]:
        return {slug for shape in shapes_of(text) for slug in self.by_shape.get(shape, ())}

    def check_new(self, slug: str, name: str) -> None:
        for field, text in (("slug", slug), ("name", name)):
            if others := self._by(text):
                raise Conflict(
                    f"The project {quoted(min(others))} goes by {quoted(text)}, or by something "
                    "that looks like it. If that project is yours, ask a moderator to invite you",
                    field=[field],
                )

    def check_name(self, slug: str, name: str) -> None:
        """A project may keep what it has, even if another looks like it."""
        if (others := self._by(name)) and slug not in others and shapes_of(name) != shapes_of(slug):
            cause = f"The project {quoted(min(others))} goes by the name {quoted(name)}"
            raise Forbidden(f"{cause}, so only a moderator may give it to another", field=["name"])


async def taken(context: Context) -> Taken:
    """A slug that the operator has given to a token or a CI job is taken before its first run."""
    reader, issuer = context.store.reader, context.options.issuer
    slugs = {
        *await db_totals.project_slugs(reader),
        *await db_tokens.projects_held(reader),
        *(issuer.rules.projects.values() if issuer else ()),
    }
    names = {slug: slug for slug in slugs} | await context.cache.get(NAMES)
    return await asyncio.to_thread(Taken.of, names.items())
