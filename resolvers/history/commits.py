"""Finding and listing a project's commits."""

from functools import partial
from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.commits import SHA, SHA_PREFIX
from kernelgraph.catalog.history.measured_commits import MeasuredCommit, commit_id
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.history import commits as db_commits
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Public
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging

NOUN = Noun(
    table=COMMITS,
    cache_share=0.005,
    node_prefix=None,
    privacy=Public(),
    export=NotExported("Importing the runs counts their commits again."),
)
MOST_COUNTED = 1000
MOST_RUNS = 20_000  # of a commit that is compared or accepted


class _Wanted(NamedTuple):
    project: str | None
    span: Span
    branch: str | None = None
    tag: str | None = None
    digits: str = ""


async def _read(cache: Cache, wanted: _Wanted) -> list[MeasuredCommit]:
    project, span, branch, tag, digits = wanted
    query = db_commits.selected(project, branch=branch, tag=tag, digits=digits)
    return await db_commits.newest(cache.reader, query, span)


async def _count_later(cache: Cache, key: tuple[str, str, str]) -> int:
    project, branch, position = key
    query = db_commits.selected(project, branch=branch)
    return await db_commits.count_after(cache.reader, query, position, MOST_COUNTED)


_FOUND = Lookup[_Wanted, list[MeasuredCommit]](
    fetch=OneByOne(_read),
    stale_by=any_write_to(COMMITS),
    cache_share=0.005,
    weigh=lambda found: 1000 * len(found),
)
_LATER = Lookup[tuple[str, str, str], int](
    fetch=OneByOne(_count_later),
    stale_by=any_write_to(COMMITS),
    cache_share=0.001,
    weigh=lambda count: 0,
)


async def main_branch(context: Context, project: str | None) -> str | None:
    found = await context.cache[MAIN_BRANCHES].load(project) if project else None
    return found.name if found else None


async def find(context: Context, project: str, revision: str) -> MeasuredCommit | None:
    """As in git, a tag comes before a branch of its name, and both before a part of a hash.

    A tag that was moved means the newest commit that has had it.
    """
    name, found = revision.strip(), context.cache[_FOUND]
    if not (name and name.isprintable()):
        return None
    tag, branch = name.removeprefix("refs/tags/"), name.removeprefix("refs/heads/")
    for wanted in (_Wanted(project, Span(1), tag=tag), _Wanted(project, Span(1), branch=branch)):
        for commit in await found.require(wanted):
            return commit
    begun = await with_hash(context, project, name)
    if len(begun) > 1:
        raise Invalid(f"Several commits of {project} begin with {name}, so give more digits")
    return next(iter(begun), None)


async def existing(context: Context, project: str, revision: str, field: str) -> MeasuredCommit:
    with inputs.blaming(field):
        found = await find(context, project, revision)
    if found is None:
        cause = f"{field}: no run of {project} was measured at {quoted(revision)}"
        raise NotFound(f"{cause}. Give a tag, a branch or 7 to 40 digits of a hash", field=[field])
    return found


async def with_hash(context: Context, project: str | None, digits: str) -> list[MeasuredCommit]:
    if not SHA_PREFIX.fullmatch(digits := digits.strip().lower()):
        return []
    return await context.cache[_FOUND].require(_Wanted(project, Span(LARGEST_PAGE), digits=digits))


async def shas_named(context: Context, project: str | None, revision: str) -> list[str]:
    """For a filter. A subscriber's may name a whole hash that is yet to come."""
    if SHA.fullmatch(sha := revision.strip().lower()):
        return [sha]
    wanted = _Wanted(project, Span(LARGEST_PAGE), tag=commits.tag_name(revision))
    found = await context.cache[_FOUND].require(wanted) or await with_hash(context, project, sha)
    return sorted({each.project: each.sha for each in reversed(found)}.values())


async def of_run(context: Context, project: str | None, sha: str) -> MeasuredCommit | None:
    found = await context.cache[COMMITS].load(commit_id(project, sha)) if project else None
    return found if found and found.run_count else None


async def runs_at(context: Context, commit: MeasuredCommit) -> list[Run]:
    """Those that are not withdrawn."""
    found = await db_runs.of_commit(context.store.reader, commit.project, commit.sha, MOST_RUNS + 1)
    if len(found) > MOST_RUNS:
        raise Invalid(f"The commit {commit.sha[:12]} has more than {MOST_RUNS:,} runs, the limit")
    return found


async def page(
    context: Context, project: str, branch: str | None, paging: Paging
) -> Page[MeasuredCommit]:
    window = context.window(f"commits of {project}", paging)
    branch = None if branch is None else commits.branch_name(branch)
    found = await context.cache[_FOUND].require(_Wanted(project, window.span, branch))
    total = partial(
        context.store.reader.count, COMMITS, db_commits.selected(project, branch=branch)
    )
    return window.page(found, lambda each: [each.position], total)


async def previous(context: Context, commit: MeasuredCommit) -> MeasuredCommit | None:
    """We know no parents, so a branch's first commit follows the main branch's last before it."""
    main = await main_branch(context, commit.project)
    span = Span(1, after=(commit.position,))
    for branch in [main] if main in commit.branches else [*commit.branches[:1], main]:
        for found in await context.cache[_FOUND].require(_Wanted(commit.project, span, branch)):
            return found
    return None


async def count_later(context: Context, series: Series) -> int:
    own = await of_run(context, series.project, commits.sha_at(series.last))
    key = series.project, series.branch, own.position if own else series.last
    return await context.cache[_LATER].require(key)


async def repository(context: Context, commit: MeasuredCommit) -> str | None:
    code = await context.cache[IMPLEMENTATIONS].load(commit.implementation)
    return code.shown.spec.project_revision.repository if code else None
