"""`kernelgraph restore`."""

from pathlib import Path
from typing import Annotated

import typer

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.cli.common.database import with_connection
from kernelgraph.cli.common.output import say
from kernelgraph.cli.common.progress import Progress
from kernelgraph.db.admin.backups import restoring
from kernelgraph.db.admin.backups.file import End
from kernelgraph.db.engine.client import Connection


def restore(
    file: Annotated[
        Path, typer.Argument(exists=True, help="A file that `kernelgraph backup` wrote.")
    ],
) -> None:
    """Fill a new database from a backup.

    It overwrites nothing, so set KERNELGRAPH_DATA_DIR to a new folder, or name
    a new database in KERNELGRAPH_MONGO_URL. If it is stopped, run it again.
    """
    if not file.is_file():
        raise Invalid(f"{file} is not a file. Name one that `kernelgraph backup` wrote.")

    async def work(connection: Connection) -> End:
        with Progress() as progress, file.open("rb") as stream:
            return await restoring.restore(connection, stream, progress.show)

    end = with_connection(work)
    say(f"Restored the database as it was at {end.at:%Y-%m-%d %H:%M:%S} UTC.")
