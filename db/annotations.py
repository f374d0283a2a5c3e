"""Restores what an export says about its runs."""

from collections.abc import Sequence

from catalog.batch import Item, Refusal, Superseded
from catalog.errors import ExpectedError
from db import corrections
from db.changes import Changes


async def restore(changes: Changes, items: Sequence[Item]) -> list[Refusal]:
    """What is stored already is passed over, so restoring twice changes nothing."""
    refusals = []
    for item in items:
        try:
            match item.record:
                case Superseded(run=name, supersession=supersession):
                    if not (await corrections.existing_run(changes, name)).supersession:
                        await corrections.supersede(changes, name, supersession)
        except ExpectedError as error:
            refusals.append(Refusal(item.place, str(error)))
    return refusals
