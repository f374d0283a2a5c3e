"""`kernelgraph backup`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.cli.common.database import with_connection
from kernelgraph.cli.common.output import say
from kernelgraph.cli.common.progress import Progress
from kernelgraph.cli.publishing.output_file import written_whole
from kernelgraph.db.admin.backups import taking
from kernelgraph.db.admin.backups.file import FIRST_LINE, End, Start, encoded, ends_of
from kernelgraph.db.engine.client import Connection

# Gigabytes that went to the disk all at once would hold up MongoDB's own writes.
_MOST_UNSYNCED_BYTES = 16 << 20


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, or an earlier backup to replace.")],
) -> None:
    """Copy the whole database to a file, while servers and writes go on.

    The file holds the server's secrets, so only you can read it.
    `kernelgraph restore` fills a new database from it.
    """
    _earlier(file)

    async def work(connection: Connection) -> int:
        with Progress() as progress, written_whole(file, private=True) as stream:
            synced = stream.write(FIRST_LINE)
            async for part in taking.parts(connection, progress.show):
                if isinstance(part, Start):
                    await _refuse_to_lose(file, connection, start := part)
                elif isinstance(part, End):  # Another program may have written the file meanwhile.
                    await _refuse_to_lose(file, connection, start, part)
                stream.write(encoded(part))
                if stream.tell() - synced > _MOST_UNSYNCED_BYTES:
                    os.fsync(stream.fileno())
                    synced = stream.tell()
            return stream.tell()

    size = with_connection(work)
    say(f"Backed up the database to {file} ({size / 1e6:,.1f} MB).")


async def _refuse_to_lose(
    file: Path, connection: Connection, start: Start, end: End | None = None
) -> None:
    """Refuses a file that holds anything that the backup with this start and end would lack."""
    if (earlier := _earlier(file)) is None:
        return
    its_start, its_end = earlier
    if its_start != start:
        cause = "is a backup of another database"
    elif not await taking.has_writes_of(connection, its_end):
        cause = "has writes that this database lacks, as when this is a restored copy"
    elif end and its_end.last_event > end.last_event:
        raise Invalid(f"A newer backup was written to {file} meanwhile, so this one is dropped.")
    else:
        return
    raise Invalid(
        f"{file} {cause}. Check KERNELGRAPH_DATA_DIR or KERNELGRAPH_MONGO_URL, "
        "or choose another name."
    )


def _earlier(file: Path) -> tuple[Start, End] | None:
    """Refuses a file that is anything but a backup."""
    try:
        if str(file) == "-" or (file.exists() and not file.is_file()):
            raise Invalid(f"{file} is not a file. Name one, such as kernelgraph.backup")
        if not (file.exists() and file.stat().st_size):
            return None
        with file.open("rb") as older, suppress(Invalid):
            return ends_of(older)
    except OSError as error:
        raise Invalid(f"Cannot write {file}: {error.strerror}") from None
    raise Invalid(f"{file} is not a backup that this kernelgraph can read. Choose another name.")
