"""`kernelgraph verify`."""

from typing import Annotated

import typer

from kernelgraph.catalog.common.words import counted
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say
from kernelgraph.cli.common.progress import Progress
from kernelgraph.db.admin.derivation import MOST_RIVALS
from kernelgraph.db.admin.verification import Verification
from kernelgraph.db.engine.store import Store


def verify(
    project: Annotated[
        str | None, typer.Option(help="Check only the project with this slug, and what it names.")
    ] = None,
) -> None:
    """Recompute every digest, key and group from the stored manifests. Exits 1 if any differs."""

    async def work(store: Store) -> int:
        with Progress() as progress:
            async with store.moment(progress.show) as view:
                verification, faults = Verification(view, project), 0
                async for fault in verification.faults():
                    with progress.aside():
                        say(fault)
                    faults += 1
        checked = ", ".join(
            counted(number, table.removesuffix("s").replace("_", " "))
            for table, number in verification.checked.items()
            if number
        )
        say(f"Checked {checked or 'an empty database'}: {counted(faults, 'difference')}.")
        if verification.crowded:
            say(
                f"Not checked: the counts, leader and records of "
                f"{counted(len(verification.crowded), 'group')} with over {MOST_RIVALS} runs of "
                "other projects. Leave out --project to check those."
            )
        return faults

    raise typer.Exit(1 if with_store(work) else 0)
