"""Keeps an import's own document, in the very writes that store its runs."""

import asyncio
import hmac
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any, Self

import orjson

from kernelgraph.catalog.access.viewers import Viewer, holder_key
from kernelgraph.catalog.common.digests import digest_of_text, ordered_id
from kernelgraph.catalog.common.errors import Conflict
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.publishing.batch import Outcome
from kernelgraph.catalog.publishing.imports import Import, ImportAdvanced, ImportState, Receipt
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.publishing.uploads import Upload
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.write import Write
from kernelgraph.db.publishing import imports as db_imports
from kernelgraph.db.publishing.imports import IMPORTS, RECEIPTS
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE

_RECEIPT_LASTS = timedelta(days=1)
_LARGEST_RECEIPT = 2 << 20
# These say how the sender wants to be answered, and nothing of what is stored.
_NOT_IDENTIFYING = ("ask", "name", "idempotency_key")


class Repeated(Exception):
    """This very request has come before. Its argument is the id of that import."""


class Ledger:
    def __init__(self, viewer: Viewer | None, first: Import) -> None:
        """`first` is stored with the first batch, unless it is stored already."""
        self.id, self._viewer, self._first = first.id, viewer, first

    @classmethod
    async def open(cls, context: Context, upload: Upload, *, dry_run: bool) -> Self:
        """The same files from the same sender go on with the import that they left unfinished."""
        viewer, at, fingerprint = context.viewer, now(), ""
        sender = holder_key(viewer.id) if viewer else ""
        if not dry_run:
            fingerprint = await asyncio.to_thread(_hash, context.store.secret, sender, upload)
        new = Import(
            id=ordered_id("import", at, context.offset),
            created_at=at,
            alive_at=at,
            sender=sender,
            by=viewer.public_name if viewer else None,
            fingerprint=fingerprint,
            attempt=upload.one("idempotency_key", digest_of_text),
        )
        ledger = cls(viewer, new)
        await ledger._join(context.store.reader)
        return ledger

    async def _join(self, finder: Finder) -> Import | None:
        new = self._first
        found = await db_imports.earlier_try_of(finder, new) if new.fingerprint else None
        is_repeated = found and new.attempt and found.attempt == new.attempt
        if found and is_repeated and found.state is not ImportState.INTERRUPTED:
            raise Repeated(found.id)
        self.id = (found or new).id
        return found

    async def check(self, write: Write) -> None:
        """Undoing an import stops it, and so does revoking its token."""
        # The same files may have come twice at once, and the other may have begun meanwhile.
        stored = await write.one(IMPORTS, self.id) or await self._join(write)
        if stored and stored.retraction:
            raise Conflict(f"The import has been undone: {stored.retraction.reason}")
        if self._viewer:
            await tokens.check_still_active(write, self._viewer)

    async def count(self, write: Write, before: Summary, new: Outcome, progress: float) -> None:
        stored = await write.one(IMPORTS, self.id)
        record, runs = stored or self._first, (*new.created, *new.unchanged)
        created = record.created + len(new.created)
        record = replace(
            record,
            reached=ImportState.RUNNING,
            attempt=self._first.attempt,
            alive_at=write.at,
            progress=progress,
            created=created,
            # When it is sent again, the runs that it created before are found unchanged.
            unchanged=max(before.created + before.unchanged + len(runs) - created, 0),
            refused=before.refused,
            projects=_some(record.projects, (run.project for run in runs)),
            gpus=_some(record.gpus, (cut(run.gpu) for run in runs)),
        )
        (write.put if stored else write.add)(IMPORTS, record)
        write.log(ImportAdvanced(id=self.id))

    async def stay_alive(self, write: Write) -> None:
        stored = await write.one(IMPORTS, self.id)
        if stored and not stored.retraction and stored.reached is not ImportState.DONE:
            write.put(IMPORTS, replace(stored, reached=ImportState.RUNNING, alive_at=write.at))

    async def end(self, write: Write, reply: ImportReply) -> Import | None:
        """None where no batch was ever stored."""
        if (record := await write.one(IMPORTS, self.id)) is None:
            return None
        if not reply["error"]:
            record = replace(record, reached=ImportState.DONE, progress=1)
        elif record.reached is ImportState.RUNNING:
            record = replace(record, reached=ImportState.INTERRUPTED)
        record = replace(record, refused=reply["runs"]["refused"], alive_at=write.at)
        write.put(IMPORTS, record)
        write.log(ImportAdvanced(id=self.id))
        # The operator waits for the reply, and it would keep the paths of their machine.
        if self._viewer and not self._viewer.is_operator:
            at, text = write.at, _short_enough(reply)
            receipt = Receipt(id=self.id, at=at, expires_at=at + _RECEIPT_LASTS, reply_json=text)
            (write.put if await write.one(RECEIPTS, self.id) else write.add)(RECEIPTS, receipt)
        return record


def _hash(secret: bytes, sender: str, upload: Upload) -> str:
    """It is keyed, so that a copy of the database confirms no guess at a file's content."""
    contents = []
    for file in (*upload.files, *upload.sources):
        with suppress(OSError):  # Reading the file reports this.
            contents.append(file.sha256())
    flags = sorted(each for each in upload.flags.items() if each[0] not in _NOT_IDENTIFYING)
    return hmac.digest(secret, ascii((sender, contents, flags)).encode(), "sha256").hex()


def _some(known: tuple[str, ...], more: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(islice(dict.fromkeys((*known, *filter(None, more))), LARGEST_PAGE))


def _short_enough(reply: ImportReply) -> str:
    text = orjson.dumps(reply)
    if len(text) > _LARGEST_RECEIPT:
        text = orjson.dumps({name: _start_of(part) for name, part in reply.items()})
    return text.decode()


def _start_of(part: Any) -> Any:
    if isinstance(part, dict):
        return dict(islice(part.items(), LARGEST_PAGE))
    return part[:LARGEST_PAGE] if isinstance(part, list) else part
