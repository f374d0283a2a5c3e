"""Logs each change to what a group's board shows, and tells its subscribers."""

from collections.abc import AsyncIterator, Collection

from catalog.errors import NotFound, quoted
from catalog.groups import GroupChanged
from catalog.projects import ProjectRenamed
from catalog.totals import Kind, Subject
from db import groups, runs
from db.engine.changes import Changes
from db.engine.commit import Commit
from db.groups import GROUPS
from db.implementations import IMPLEMENTATIONS
from db.operations import OPERATIONS
from db.projects import PROJECTS
from db.runs import RUNS
from db.totals import TOTALS
from db.workloads import WORKLOADS
from resolvers import events, projects
from resolvers.common.context import Context
from resolvers.groups import named

_MOST_RUNS_READ = 1000


async def log(commit: Commit) -> None:
    for write in commit.writes:
        touched = {run.group for run in write.records[RUNS].values()} | write.records[GROUPS].keys()
        for id in sorted((touched | await _retitled(commit, write)) - write.created[GROUPS]):
            write.log(GroupChanged(group=id))
        await _log_new_names(commit, write)


async def _retitled(commit: Commit, write: Changes) -> set[str]:
    """The groups that show an operation that came late, or a record that replaces a held one."""
    workloads = write.records[WORKLOADS].keys() - write.created[WORKLOADS]
    kernels = write.records[IMPLEMENTATIONS].keys() - write.created[IMPLEMENTATIONS]
    found: set[str] = set()
    if operations := write.records[OPERATIONS]:
        found.update(each.id for each in await groups.of_operations(commit, operations))
    if workloads:
        found.update(each.id for each in await groups.of_workloads(commit, workloads))
    if kernels:
        theirs = await runs.belonging_to(commit, "implementation", kernels, _MOST_RUNS_READ)
        found.update(run.group for run in theirs)
    # A later write of this commit may begin a group, which this write cannot have changed.
    return found - commit.created[GROUPS]


async def _log_new_names(commit: Commit, write: Changes) -> None:
    """A project may rank in thousands of groups, so one event stands for all of them."""
    logged = {each.project for each in write.events if isinstance(each, ProjectRenamed)}
    slugs = {Subject(Kind.PROJECT, id).id: id for id in write.records[PROJECTS].keys() - logged}
    with_runs = [
        slugs[id] for id, each in (await commit.before(TOTALS, slugs)).items() if each.runs
    ]
    earlier = await commit.before(PROJECTS, with_runs)
    for slug in sorted(with_runs):
        name = write.records[PROJECTS][slug].name
        if name != (earlier[slug].name if slug in earlier else slug):
            write.log(ProjectRenamed(project=slug, name=name))


async def changed(context: Context, name: str, after: str | None) -> AsyncIterator[tuple[int, str]]:
    """The position in the log of each change to what a group's board shows, with the group's id."""
    group = await named(context, name)
    if group is None:
        raise NotFound(f"group: no comparison group has the id {quoted(name)}")
    kinds: tuple[type[GroupChanged | ProjectRenamed], ...] = (GroupChanged, ProjectRenamed)
    async for entries in events.follow(context, kinds, after):
        for entry in entries:
            if group.id in await _groups_changed_by(context, entry.event):
                yield entry.id, group.id


async def _groups_changed_by(
    context: Context, event: GroupChanged | ProjectRenamed
) -> Collection[str]:
    if isinstance(event, GroupChanged):
        return (event.group,)
    return await context.cache[projects.GROUPS_RANKED_IN].require(event.project)
