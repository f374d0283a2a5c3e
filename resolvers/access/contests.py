"""Making contests, working out their standings, and telling of their changes."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kernelgraph.catalog.access.contests import (
    PREFIX,
    Contest,
    ContestChanged,
    ContestState,
    withdrawal_by_moderator,
)
from kernelgraph.catalog.access.projects import ProjectRenamed
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, quoted
from kernelgraph.catalog.common.times import END_OF_TIME, format_instant, now
from kernelgraph.catalog.ranking.best_runs import BestRuns
from kernelgraph.catalog.ranking.groups import Group, GroupChanged
from kernelgraph.catalog.ranking.overall import OverallStanding
from kernelgraph.catalog.review.moderation import ModerationAct
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.access import contests
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, Overview
from kernelgraph.resolvers.common import events, inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, PlainRows, Public
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.ranking import overall

NOUN = Noun(
    table=CONTESTS, cache_share=0.002, node_prefix=PREFIX, privacy=Public(), export=PlainRows()
)
_RESERVED_SLUG = "new"  # The page for making a contest has this address.
_EVENTS: tuple[type[ContestChanged | GroupChanged | ProjectRenamed], ...] = (
    ContestChanged,
    GroupChanged,
    ProjectRenamed,
)


@dataclass(frozen=True)
class Draft:
    slug: str
    title: str
    groups: Sequence[str]
    closes_at: datetime
    description: str | None = None
    opens_at: datetime | None = None


async def create(context: Context, draft: Draft) -> Contest:
    context.require(Act.MANAGE_CONTESTS)
    checks = inputs.Checks()
    with checks:
        slug = inputs.slug(draft.slug, "slug")
    with checks:
        title = inputs.line(draft.title, "title")
    with checks:
        description = inputs.optional_text(draft.description, "description")
    checks.finish()
    groups = await overall.groups_named(context, draft.groups)

    async def work(write: Write) -> Contest:
        if slug == _RESERVED_SLUG or await write.one(CONTESTS, PREFIX + slug):
            raise Conflict(f"The slug {quoted(slug)} is taken", field=["slug"])
        contest = Contest(
            id=PREFIX + slug,
            title=title,
            description=description,
            groups=tuple(group.id for group in groups),
            opens_at=draft.opens_at or write.at,
            closes_at=draft.closes_at,
            announced=ContestState.UPCOMING,
        )
        _check_times(contest, write.at)
        write.add(CONTESTS, contest)
        return _announce(write, contest)

    return await context.write(work)


async def update(
    context: Context,
    slug: str,
    title: str | None,
    description: str | None,
    closes_at: datetime | None,
) -> Contest:
    """What is None stays as it is."""
    context.require(Act.MANAGE_CONTESTS)
    new_title = None if title is None else inputs.line(title, "title")
    rules = inputs.optional_text(description, "description")

    async def work(write: Write) -> Contest:
        if (stored := await write.one(CONTESTS, PREFIX + slug)) is None:
            raise NotFound(f"No contest has the slug {quoted(slug)}", field=["slug"])
        contest = replace(
            stored,
            title=new_title or stored.title,
            description=stored.description if description is None else rules,
            closes_at=closes_at or stored.closes_at,
        )
        if contest.closes_at != stored.closes_at:
            if stored.state_at(write.at) is ContestState.CLOSED:
                raise Conflict("It has closed, and its entries' code is out", field=["closesAt"])
            _check_times(contest, write.at)
        return _announce(write, contest)

    return await context.write(work)


def _check_times(contest: Contest, at: datetime) -> None:
    if contest.closes_at <= (earliest := max(at, contest.opens_at)):
        what = "its opening" if contest.opens_at > at else "the present time"
        cause = f"closesAt must be after {what}, {format_instant(earliest)}"
        raise Invalid(cause, field=["closesAt"])


def _announce(write: Write, contest: Contest) -> Contest:
    contest = replace(contest, announced=contest.state_at(write.at))
    write.put(CONTESTS, contest)
    write.log(ContestChanged(contest=contest.id))
    return contest


async def announce_due(store: Store) -> datetime | None:
    """Logs each opening and close that has come, which also empties the caches of pages.

    It gives the time of the next.
    """

    async def work(write: Write) -> None:
        for each in await contests.unfinished(write):
            if each.next_change <= write.at:
                _announce(write, each)

    due = min((each.next_change for each in await contests.unfinished(store.reader)), default=None)
    if due and due <= now():
        await store.write(work)
    return due


def _place(contest: Contest) -> list[object]:
    return [(END_OF_TIME - contest.closes_at).total_seconds(), contest.id]


async def _read_all(cache: Cache) -> list[Contest]:
    return sorted((await cache.read_all(CONTESTS)).values(), key=_place)


ALL = Overview(CONTESTS, _read_all)


async def page(context: Context, state: ContestState | None, paging: Paging) -> Page[Contest]:
    at = now()
    found = [each for each in await context.cache.get(ALL) if state in (None, each.state_at(at))]
    return context.window("contests", paging).over(found, _place)


async def entered_by(context: Context, run: Run) -> list[Contest]:
    found = [each for each in await context.cache.get(ALL) if each.is_entered_by(run)]
    return found[:LARGEST_PAGE]


async def groups_of(context: Context, contest: Contest) -> list[Group]:
    """A group is missing only where the import of an export has refused all of its runs."""
    found = await context.cache[GROUPS].load_many(contest.groups)
    return [found[id] for id in contest.groups if id in found]


async def _read_board(cache: Cache, key: tuple[Contest, str, int]) -> BestRuns:
    contest, group, _ = key
    return contest.board_of(await contests.contenders(cache.reader, contest, group))


# Its keys hold a group's id and its version.
_BOARDS = Lookup(
    fetch=OneByOne(_read_board),
    stale_by=None,
    cache_share=0.02,
    weigh=lambda board: 3000 + 700 * board.ladder.size,
)


async def standings(
    context: Context, contest: Contest, groups: list[Group], paging: Paging
) -> Page[OverallStanding]:
    window = context.window(contest.id, paging)
    keys = [(contest, group.id, group.version) for group in groups]
    boards = await context.cache[_BOARDS].require_many(keys)
    return await overall.page(window, [(b, b.ladder.best(1)) for b in boards if b.ladder.size])


async def withdrawn_entries(context: Context, contest: Contest) -> list[tuple[Run, ModerationAct]]:
    """The entries that a moderator has taken out, each with that act."""
    found = await contests.moderated(context.store.reader, contest, LARGEST_PAGE)
    return [(run, act) for run in found if (act := withdrawal_by_moderator(run))]


async def suspended_entrants(context: Context, contest: Contest) -> list[str]:
    return sorted(await contests.suspended_entrants(context.store.reader, contest))[:LARGEST_PAGE]


async def changed(context: Context, slug: str, after: str | None) -> AsyncIterator[tuple[int, str]]:
    """The offset in the log of each change to what its page shows, with the contest's id."""
    if (contest := await context.find(NOUN, PREFIX + slug)) is None:
        raise NotFound(f"slug: no contest has the slug {quoted(slug)}")
    async for entries in events.follow(context, _EVENTS, after):
        # One import may change every group, so changes that arrive together are told as one.
        if own := [entry.id for entry in entries if _bears_on(contest, entry.event)]:
            yield own[-1], contest.id


def _bears_on(contest: Contest, event: ContestChanged | GroupChanged | ProjectRenamed) -> bool:
    if isinstance(event, GroupChanged):
        return event.group in contest.groups
    return isinstance(event, ProjectRenamed) or event.contest == contest.id
