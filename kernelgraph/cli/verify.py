"""`kernelgraph verify`."""

import typer

from kernelgraph.catalog.common.words import counted
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say
from kernelgraph.db.admin.verification import Verification
from kernelgraph.db.engine.store import Store


def verify() -> None:
    """Recompute every digest, key and group from the stored manifests. Exits 1 if any differs."""

    async def work(store: Store) -> int:
        async with store.snapshot() as reader:
            verification, faults = Verification(reader), 0
            async for fault in verification.faults():
                say(fault)
                faults += 1
        checked = ", ".join(f"{n:,} {name}" for name, n in verification.checked.items())
        say(f"Checked {checked or 'an empty database'}: {counted(faults, 'difference')}.")
        return faults

    raise typer.Exit(1 if with_store(work) else 0)
