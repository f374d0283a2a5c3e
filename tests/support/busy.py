"""A writer that gets a write in after each read that a long reader makes."""

import itertools
import random
from contextlib import contextmanager
from contextvars import ContextVar
from unittest.mock import patch

from pymongo import MongoClient

from bench.factories import at_commit, entry, id_of
from kernelgraph.db.engine.reader import Reader
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.publishing import exporting, flat_export
from tests.support.importing import cases

WINDOW = "minSnapshotHistoryWindowInSeconds"
_is_long_reader = ContextVar("is_long_reader", default=False)


@contextmanager
def brief_snapshots(url, seconds):
    """With 0, a snapshot lapses as soon as anything is written."""
    with MongoClient(url) as client:
        usual = client.admin.command({"setParameter": 1, WINDOW: seconds})["was"]
        try:
            yield
        finally:
            client.admin.command({"setParameter": 1, WINDOW: usual})


async def exported(store):
    parts = []
    await exporting.export(store, parts.append)
    return b"".join(parts)


async def table(api, filter):
    context = await api.service.context(Caller())
    return b"".join([some async for some in flat_export.lines(context, filter)])


class BusyWriter:
    def __init__(self, api, seed=1):
        self.api, self.writes = api, 0
        self._chance, self._numbers = random.Random(seed), itertools.count(1)
        self._runs, self._imports, self._unnamed = {}, [], []
        kinds = (self._publish, self._commit, self._import, self._publish_early, self._retract)
        kinds += (self._attest, self._rerun, self._commit, self._supersede, self._undo)
        self._kinds = itertools.cycle((*kinds, self._publish, self._name, self._reinstate))

    async def write(self, times=1):
        for kind in itertools.islice(self._kinds, times):
            await kind(next(self._numbers))
            self.writes += 1

    async def beside(self, reading):
        """Awaits `reading`, and writes once after each read that it makes in its session."""
        read = Reader._read

        async def interrupted(reader, send):
            found = await read(reader, send)
            if reader.session and _is_long_reader.get():
                _is_long_reader.set(False)
                await self.write()
                _is_long_reader.set(True)
            return found

        _is_long_reader.set(True)
        try:
            with patch.object(Reader, "_read", interrupted):
                return await reading
        finally:
            _is_long_reader.set(False)

    def _value(self):
        return self._chance.randrange(100, 100_000)

    def _any_run(self):
        return self._chance.choice(list(self._runs))

    async def _publish(self, number):
        facts = {"name": f"kernel {number}", "size": 1 + number % 2, "project": "rival"}
        [id] = await self.api.publish(entry(self._value(), **facts))
        self._runs[id] = facts

    async def _commit(self, number):
        made = [at_commit(number, self._value(), size=size, project="acme") for size in (1, 2)]
        self._runs |= dict.fromkeys(await self.api.publish(*made))

    async def _import(self, number):
        given = {"gpu": "T4", "project": "acme", "results": cases(2, number)}
        payload = await self.api.imports("id", await self.api.token(), **given)
        self._imports.append(payload["import"]["id"])

    async def _undo(self, _):
        call = f'importRetract(id: "{self._imports.pop(0)}", reason: "Wrong GPU")'
        assert await self.api.mutate(call) == []

    async def _publish_early(self, number):
        """The run gains its project only when its implementation comes."""
        self._unnamed.append(made := entry(self._value(), f"late {number}", project="acme"))
        assert (await self.api.send({"runs": made["runs"]}))["created"] == 1
        self._runs[id_of(made)] = None

    async def _name(self, _):
        await self.api.publish(self._unnamed.pop(0))

    async def _retract(self, _):
        self._retracted = self._any_run()
        await self.api.retract(self._retracted)

    async def _reinstate(self, number):
        await self.api.reinstate(self._retracted if number % 2 else self._any_run())

    async def _attest(self, number):
        await self.api.attest(self._any_run(), author=f"reader {number}")

    def _plain_run(self):
        return self._chance.choice([each for each in self._runs.items() if each[1]])

    async def _rerun(self, number):
        id, facts = self._plain_run()
        await self.api.rerun(id, entry(number, **facts))

    async def _supersede(self, _):
        id, facts = self._plain_run()
        await self.api.supersede(id, *await self.api.publish(entry(self._value(), **facts)))
