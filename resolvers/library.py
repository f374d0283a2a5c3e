"""The records that a process keeps in memory, and what each write makes stale."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from catalog.events import Event
from catalog.filters import StandingsFilter
from catalog.ranking import Ladder, LadderChange
from catalog.records import Source, Stored
from catalog.runs import Run
from db import boards, lookups, standings, tables
from db.changes import Changes
from db.reader import Reader
from db.tables import R, Table
from resolvers.directory import Directory
from resolvers.loader import Loader, Memo, one_by_one

_BYTES_PER_RUNG = 40


def _weigh(record: object) -> int:
    """Roughly its bytes in memory."""
    if not isinstance(record, Stored):
        return 2200
    return len(record.document) + (3000 if isinstance(record, Run) else 1000)


class Library:
    def __init__(self, reader: Reader, capacity: float, rehearsed: Changes | None = None) -> None:
        """`capacity` is in bytes. With `rehearsed`, reads as though that write were stored."""
        self._reader, self._rehearsed = reader, rehearsed
        self._by_name: dict[str, Loader[str, Any]] = {}

        def records(table: Table[R], share: float) -> Loader[str, R]:
            loader: Loader[str, R] = Loader(partial(self._records, table), share * capacity, _weigh)
            self._by_name[table.name] = loader
            return loader

        def entered(field: str, name: str) -> Loader[str, frozenset[str]]:
            fetch: Callable[[str], Awaitable[frozenset[str]]]
            fetch = partial(standings.groups_entered, reader, field)
            loader = Loader(one_by_one(fetch), 0.02 * capacity, lambda ids: 160 * len(ids))
            self._by_name[name] = loader
            return loader

        self.runs = records(tables.RUNS, 0.38)
        self.workloads = records(tables.WORKLOADS, 0.12)
        self.implementations = records(tables.IMPLEMENTATIONS, 0.12)
        self.groups = records(tables.GROUPS, 0.08)
        self.operations = records(tables.OPERATIONS, 0.03)
        self.projects = records(tables.PROJECTS, 0.02)
        self.protocols = records(tables.PROTOCOLS, 0.01)
        self.environments = records(tables.ENVIRONMENTS, 0.01)
        self.attestations = records(tables.ATTESTATIONS, 0.01)
        self.tokens = records(tables.TOKENS, 0.01)
        self.entered = {
            "project": entered("project", tables.GROUPS_OF_PROJECT),
            "source": entered("source", tables.GROUPS_OF_SOURCE),
        }
        self.ladders = Loader(
            self._ladders, 0.1 * capacity, lambda each: 800 + _BYTES_PER_RUNG * each.rung_count
        )
        self.groups_of_operation = Loader(
            partial(lookups.ranked_groups, reader), 0.05 * capacity, lambda found: 2000 * len(found)
        )
        self._by_name |= {
            "ladders": self.ladders,
            tables.GROUPS_OF_OPERATION: self.groups_of_operation,
        }
        # A group's version is part of these keys, so they are never stale.
        self.standings = Loader(
            one_by_one(self._standings), 0.01 * capacity, lambda board: 200 * board.ladder.size
        )
        self.contested = Loader(one_by_one(self._contested), 0.01 * capacity, lambda _: 0)

        self.directory = Memo(self._directory)
        self.sources = Memo(self._sources)
        self.project_names = Memo(self._project_names)
        self.gpus = Memo(self._gpus)
        self.coverage = Memo(partial(standings.coverage, reader))
        self._memos: dict[str, Memo[Any]] = {
            tables.OPERATIONS.name: self.directory,
            tables.SOURCES.name: self.sources,
            tables.PROJECTS.name: self.project_names,
            tables.ENVIRONMENTS.name: self.gpus,
            tables.GROUPS.name: self.coverage,
        }

    def apply(self, event: Event) -> None:
        for name, keys in event.stale.items():
            if name in self._by_name:
                self._by_name[name].forget(keys)
            if name in self._memos:
                self._memos[name].forget()
        for change in event.ladders:
            self.ladders.edit(change.group, partial(_patched, change))

    async def _records(self, table: Table[R], ids: list[str]) -> dict[str, R]:
        pending = self._pending(table)
        stored = await self._reader.by_id(table, (id for id in ids if id not in pending))
        return stored | {id: pending[id] for id in ids if id in pending}

    def _pending(self, table: Table[R]) -> dict[str, R]:
        return self._rehearsed.records[table] if self._rehearsed else {}

    async def _all(self, table: Table[R]) -> dict[str, R]:
        stored = {record.id: record for record in await self._reader.find(table, {})}
        return dict(sorted((stored | self._pending(table)).items()))

    async def _ladders(self, groups: list[str]) -> dict[str, Ladder]:
        found, wanted = await boards.ladders(self._reader, groups), set(groups)
        for change in self._rehearsed.ladders if self._rehearsed else ():
            if change.group in wanted:
                before = found.get(change.group) or Ladder([], native=change.native)
                found[change.group] = before.changed(change)
        return found

    async def _standings(self, key: tuple[str, int, StandingsFilter]) -> boards.Board:
        return await standings.board(self._reader, key[0], key[2])

    async def _contested(self, key: tuple[str, int]) -> bool:
        group = await self.groups.require(key[0])
        if group.ranked_count < 2 or group.leader is None:
            return False
        entrant = (await self.runs.require(group.leader)).entrant
        return any(
            run.group == group.id and run.eligible and run.entrant != entrant
            for run in self._pending(tables.RUNS).values()
        ) or await standings.has_rival(self._reader, group.id, entrant)

    async def _directory(self) -> Directory:
        return Directory((await self._all(tables.OPERATIONS)).values())

    async def _sources(self) -> dict[str, Source]:
        return await self._all(tables.SOURCES)

    async def _project_names(self) -> dict[str, str]:
        return {slug: each.name for slug, each in (await self._all(tables.PROJECTS)).items()}

    async def _gpus(self) -> list[str]:
        return sorted(await self._reader.distinct(tables.ENVIRONMENTS, "gpu", {}))


def _patched(change: LadderChange, ladder: Ladder) -> Ladder | None:
    if ladder.version >= change.version:
        return ladder
    # Past this many rungs, aggregating again is quicker than patching.
    few = len(change.added) + len(change.replaced) <= 2000
    return ladder.changed(change) if ladder.version == change.since and few else None
