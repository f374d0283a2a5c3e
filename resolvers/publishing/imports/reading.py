"""Reads the files of an import or a check, with the stored documents that they may name."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse, islice, product
from typing import Any, Self

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.common.limits import cut_names, is_cut
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.publishing.batch import Item, Place, Refusal
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.runs import references
from kernelgraph.db.runs.references import ENVIRONMENTS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing.imports.holding import stored_slug
from kernelgraph.resolvers.ranking import group_lists
from kernelgraph.resolvers.runs import operations, sources
from kernelgraph.sources.building import hardware
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.export import reading as export
from kernelgraph.sources.reading import AlreadyStored, Found, Hints, KnownEnvironment, Needs
from kernelgraph.sources.recognition import Recognised, recognise_all

_MOST_PROJECTS, _DOCUMENTS_LOOKED_AT = 20, 10_000
_NO_EXPORTS = (
    "is an export, whose word on publishers and attestations is trusted, so a server does not "
    "take it. Import it where the database is"
)


@dataclass(frozen=True)
class Opened:
    """Files whose formats are known."""

    recognised: Recognised
    most_runs: int | None
    question: Refusal | None  # the first file that has questions, if the sender can answer them

    @property
    def hints(self) -> Hints:
        return self.recognised.hints

    @property
    def has_question(self) -> bool:
        return self.question is not None

    def with_hints(self, **changed: Any) -> Self:
        hints = replace(self.hints, **changed)
        return replace(self, recognised=replace(self.recognised, hints=hints))

    @property
    def unread(self) -> Summary | None:
        """Why reading them can give no run, if it cannot."""
        if self.recognised.files and not self.question:
            return None
        summary = Summary()
        for each in [self.question] if self.question else self.recognised.unrecognised:
            summary.take(each)
        return summary

    def progress(self) -> float:
        files = [file for _, file in self.recognised.files]
        size = sum(file.limits.size or 0 for file in files)
        return round(sum(file.bytes_read for file in files) / max(size, 1), 3)

    async def read(self, context: Context, *, to_keep: bool = False) -> Iterator[Found]:
        """`to_keep` is for a job that stores nothing. It holds all that it reads, but no code."""
        known = await _already_stored(context, self.recognised)
        for _, file in self.recognised.files:
            file.bytes_read = 0
        found = self.recognised.read(known, to_keep=to_keep)
        return self._within_limit(filterfalse(_is_text, found)) if to_keep else found

    def _within_limit(self, found: Iterator[Found]) -> Iterator[Found]:
        runs = 0
        for each in found:
            runs += isinstance(each, Item) and isinstance(each.document, Run)
            if self.most_runs and runs > self.most_runs:
                raise LimitExceeded(
                    f"The files hold more than {self.most_runs:,} results, which is the limit for "
                    "this check or dry run. Send fewer at a time"
                )
            yield each


def open_files(upload: Upload, hints: Hints, job: Job) -> Opened:
    """With the flag `ask` nothing is read until no question is left, since answers apply to all."""
    files = [File(each.name, each.path, job.limits, each.optional) for each in upload.files]
    recognised = recognise_all(files, hints)
    if not (files or upload.sources):
        recognised = Recognised(hints, [], [Refusal(Place(), "No file or result was given")])
    if not (job.viewer and job.viewer.is_operator):
        exports = [file for format, file in recognised.files if format is export.FORMAT]
        recognised = Recognised(
            hints,
            [each for each in recognised.files if each[0] is not export.FORMAT],
            [*recognised.unrecognised, *(Refusal(file.place, _NO_EXPORTS) for file in exports)],
        )
    question = recognised.first_unclear() if upload.is_on("ask") else None
    return Opened(recognised, job.most_runs, question)


def _is_text(found: Found) -> bool:
    return isinstance(found, Item) and isinstance(found.document, SourceText)


async def _already_stored(context: Context, recognised: Recognised) -> AlreadyStored:
    hints, needs = recognised.hints, recognised.needs
    known = await _operations(context) if needs >= Needs.OPERATIONS else AlreadyStored()
    if needs >= Needs.ENVIRONMENTS:
        slugs = list(await context.cache.get(sources.ALL))
        known = replace(known, environments=await _environments(context), sources=slugs)
    if rivals := _rivals(known):
        owner = hints.project or hints.implementation
        projects = [await stored_slug(context, owner)] if owner else None
        projects = projects or await asyncio.to_thread(_projects_in, recognised.read(known))
        known = await _as_recorded(context, known, rivals, projects)
    return known


async def _environments(context: Context) -> dict[str, KnownEnvironment]:
    return {
        id: KnownEnvironment(
            hardware.spelling(gpu.product, gpu.form_factor), each.stored_at, gpu.memory_bytes
        )
        for id, each in (await context.cache.read_all(ENVIRONMENTS)).items()
        if (gpu := each.shown.spec.hardware)
    }


async def _operations(context: Context) -> AlreadyStored:
    """They are stored again with their runs, so they come without the facts that confer trust."""
    names = await context.cache.get(operations.NAMES)
    by_id = {
        each.id: Operation(
            id=each.id,
            manifest_json=each.manifest_json,
            slug=each.slug,
            family=each.family,
            aliases=tuple(filterfalse(is_cut, cut_names(each.aliases))),
        )
        for each in names.operations
    }
    by_name = {
        name: by_id[(names.named(name) or each).id]
        for each in by_id.values()
        for name in (each.id, each.slug, *each.aliases)
    }
    suites = defaultdict[str, list[Workload]](list)
    for suite in await references.suites(context.store.reader, by_id):
        # Files are put under these, so a held token must not add to another's operation.
        if not suite.provisional or getattr(names.named(suite.operation), "provisional", False):
            suites[suite.operation].append(replace(suite, provisional=False))
    return AlreadyStored(by_name, dict(suites))


def _rivals(known: AlreadyStored) -> dict[str, list[Operation]]:
    """For a name that several operations claim, those that do not hold it."""
    claims = defaultdict[str, dict[str, Operation]](dict)
    for operation in known.operations.values():
        for name in (operation.slug, *operation.aliases):
            claims[name][operation.id] = operation
    rivals = {}
    for name in list(claims):
        claimants = claims[name] | claims[slugify(name)]
        if others := sorted(claimants.keys() - {known.operations[name].id}):
            rivals[name] = [claimants[id] for id in others]
    return rivals


def _projects_in(found: Iterator[Found]) -> list[str]:
    """The first that the files name. A leaderboard's users did not choose its operations."""
    projects: dict[str, None] = {}
    for each in islice(found, _DOCUMENTS_LOOKED_AT):
        match each:
            case Item(document=Run(source=str())):
                return []
            case Item(document=Project(id=slug)):
                projects[slug] = None
    return list(projects)[:_MOST_PROJECTS]


async def _as_recorded(
    context: Context, known: AlreadyStored, rivals: dict[str, list[Operation]], projects: list[str]
) -> AlreadyStored:
    """A name keeps the meaning that it had when these projects recorded under it."""
    recorded: dict[tuple[str, str], bool] = {}

    async def has_runs(project: str, operation: Operation) -> bool:
        if (key := (project, operation.id)) not in recorded:
            recorded[key] = await _has_runs(context, *key)
        return recorded[key]

    by_name, passed_over = dict(known.operations), {}
    for name, others in rivals.items():
        holder = by_name[name]
        for project, other in product(projects, others):
            if await has_runs(project, other) and not await has_runs(project, holder):
                by_name[name], passed_over[other.id] = other, holder
    return replace(known, operations=by_name, passed_over=passed_over)


async def _has_runs(context: Context, project: str, operation: str) -> bool:
    in_series = db_series.selected(project, {"operation": [operation]})
    if await context.store.reader.first(LEGS, in_series):
        return True
    wanted = group_lists.GroupFilter(project=project, operation=operation)
    ranked = await group_lists.select(context, wanted)
    return bool((await group_lists.page(context, ranked, None, Paging(1))).items)
