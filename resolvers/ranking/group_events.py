"""Logs each change to what a group's board shows, and tells its subscribers."""

from collections.abc import AsyncIterator, Collection

from kernelgraph.catalog.access.projects import ProjectRenamed
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.ranking.groups import GroupChanged
from kernelgraph.catalog.ranking.totals import Kind, TotalKey
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking import groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs import runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import OPERATIONS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.common import events
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.ranking.groups import named

_MOST_RUNS_READ = 1000


async def log(transaction: Transaction) -> None:
    for write in transaction.writes:
        touched = {run.group for run in write.documents[RUNS].values()} | write.documents[
            GROUPS
        ].keys()
        for id in sorted((touched | await _retitled(transaction, write)) - write.created[GROUPS]):
            write.log(GroupChanged(group=id))
        await _log_new_names(transaction, write)


async def _retitled(transaction: Transaction, write: Write) -> set[str]:
    """The groups that show an operation that came late, or a document that replaces a held one."""
    workloads = write.documents[WORKLOADS].keys() - write.created[WORKLOADS]
    kernels = write.documents[IMPLEMENTATIONS].keys() - write.created[IMPLEMENTATIONS]
    found: set[str] = set()
    if operations := write.documents[OPERATIONS]:
        found.update(each.id for each in await groups.of_operations(transaction, operations))
    if workloads:
        found.update(each.id for each in await groups.of_workloads(transaction, workloads))
    if kernels:
        theirs = await runs.belonging_to(transaction, "implementation", kernels, _MOST_RUNS_READ)
        found.update(run.group for run in theirs)
    # A later write of this transaction may begin a group, which this write cannot have changed.
    return found - transaction.created[GROUPS]


async def _log_new_names(transaction: Transaction, write: Write) -> None:
    """A project may rank in thousands of groups, so one event stands for all of them."""
    logged = {each.project for each in write.events if isinstance(each, ProjectRenamed)}
    slugs = {TotalKey(Kind.PROJECT, id).id: id for id in write.documents[PROJECTS].keys() - logged}
    with_runs = [
        slugs[id] for id, each in (await transaction.before(TOTALS, slugs)).items() if each.runs
    ]
    earlier = await transaction.before(PROJECTS, with_runs)
    for slug in sorted(with_runs):
        name = write.documents[PROJECTS][slug].name
        if name != (earlier[slug].name if slug in earlier else slug):
            write.log(ProjectRenamed(project=slug, name=name))


async def changed(context: Context, name: str, after: str | None) -> AsyncIterator[tuple[int, str]]:
    """The offset in the log of each change to what a group's board shows, with the group's id."""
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
