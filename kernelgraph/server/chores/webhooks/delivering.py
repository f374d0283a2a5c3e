"""Serves each webhook from the events log: at least once, in order, and by one server at a time."""

import asyncio
import logging
from collections.abc import AsyncIterator
from functools import partial

import httpx2

from kernelgraph.catalog.common.events import Event
from kernelgraph.catalog.history.changes import ChangeDetected
from kernelgraph.catalog.history.webhooks import Delivery, Webhook
from kernelgraph.db.engine.client import deadline
from kernelgraph.db.engine.log import LogEntry
from kernelgraph.db.history import webhooks as db_webhooks
from kernelgraph.db.history.webhooks import DELIVERIES, LEASE_SECONDS, WEBHOOKS, Lease
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.service import Service
from kernelgraph.server.chores.retrying import until_done
from kernelgraph.server.chores.webhooks import messages, posting
from kernelgraph.server.chores.webhooks.posting import Gone, Undelivered

_LONGEST_WAIT_SECONDS = 300
_LOOK_AGAIN_SECONDS = 0.5
_READ_AT_ONCE = 500
_MOST_IN_A_MESSAGE = 5000
logger = logging.getLogger("kernelgraph")


async def deliver(service: Service) -> None:
    """Each webhook has a task of its own, so a dead receiver delays no other."""
    written = service.follower.signal_writes_to(WEBHOOKS.name)
    read = partial(db_webhooks.active, service.store.reader)
    tasks: dict[Webhook, asyncio.Task[None]] = {}  # One that has changed gets a new task.
    async with asyncio.TaskGroup() as group:
        while True:
            written.clear()
            active = set(await until_done(read, "read the webhooks"))
            for webhook in tasks.keys() - active:
                tasks.pop(webhook).cancel()
            for webhook in active - tasks.keys():
                serve = _Courier(service, webhook).serve
                tasks[webhook] = group.create_task(until_done(serve, f"serve {webhook.name}"))
            await written.wait()


class _Courier:
    def __init__(self, service: Service, webhook: Webhook) -> None:
        self._service, self._webhook = service, webhook
        self._lease = Lease(service.store.connection, webhook)
        self._kinds = [messages.KINDS[alert] for alert in webhook.alerts]

    async def serve(self) -> None:
        follower, store = self._service.follower, self._service.store
        public_only = self._webhook.from_api and not self._service.options.private_webhooks
        async with posting.client(public_only=public_only) as client:
            while not follower.closed:
                stored = await store.reader.by_id(DELIVERIES, [self._webhook.id])
                if stored[self._webhook.id].is_stopped(self._webhook):
                    return
                await follower.wait_for(self._kinds, stored[self._webhook.id].offset)
                if not (delivery := await self._lease.take()):
                    await asyncio.sleep(_LOOK_AGAIN_SECONDS)
                    continue
                sending = asyncio.create_task(self._send(client, delivery))
                try:
                    await self._hold_lease_during(sending)
                finally:
                    sending.cancel()
                    await asyncio.wait([sending])

    async def _hold_lease_during(self, sending: asyncio.Task[None]) -> None:
        """It returns or raises before the lease can lapse, and the sending is then stopped."""
        while not (await asyncio.wait([sending], timeout=LEASE_SECONDS / 4))[0]:
            with deadline(LEASE_SECONDS / 2):
                if not await self._lease.renew():
                    return
        sending.result()

    async def _send(self, client: httpx2.AsyncClient, delivery: Delivery) -> None:
        webhook, failures = self._webhook, delivery.failures
        # This also brings the follower up to the offset that another server may have reached.
        through = (await self._service.context(Caller())).offset
        async for entries in self._batches(delivery.offset, through):
            context = await self._service.context(Caller())
            if (message := await messages.compose(context, webhook, entries)) is None:
                continue
            try:
                await posting.post(client, webhook, message)
            except Gone as error:
                logger.warning("The webhook %s is stopped, since it %s.", webhook.name, error)
                await self._lease.stop(str(error), failures + 1)
                return
            except Undelivered as error:
                wait = min(max(2 ** min(failures, 20), error.wait), _LONGEST_WAIT_SECONDS)
                logger.warning("The webhook %s failed: %s", webhook.name, error)
                await self._lease.fail(str(error), failures + 1, wait)
                return
            failures = 0
            if not await self._lease.delivered(entries[-1].id):
                return
        await self._lease.release(through)

    async def _batches(self, after: int, through: int) -> AsyncIterator[list[LogEntry[Event]]]:
        """The events of each message. They follow from the log alone, so a retry sends the same."""
        batch: list[LogEntry[Event]] = []
        log = self._service.store.log
        while entries := await log.between(self._kinds, after, through, _READ_AT_ONCE):
            for entry in entries:
                if batch and (len(batch) == _MOST_IN_A_MESSAGE or not _joins(batch[-1], entry)):
                    yield batch
                    batch = []
                batch.append(entry)
            after = entries[-1].id
        if batch:
            yield batch


def _joins(last: LogEntry[Event], entry: LogEntry[Event]) -> bool:
    """An entry lies between any two writes, so neighbours in the log belong to one."""
    if entry.id != last.id + 1 or type(entry.event) is not type(last.event):
        return False
    match last.event, entry.event:
        case ChangeDetected(commit=earlier), ChangeDetected(commit=later):
            return earlier == later
    return True
