"""Restores what an export says about its runs."""

from collections.abc import Sequence

from catalog.batch import Item, Refusal, Reran, Superseded
from catalog.community import Attestation
from catalog.errors import ExpectedError
from db import attestations, corrections
from db.changes import Changes
from db.tables import ATTESTATIONS


async def restore(changes: Changes, items: Sequence[Item]) -> list[Refusal]:
    """What is stored already is passed over, so restoring twice changes nothing."""
    refusals = []
    for item in items:
        try:
            match item.record:
                case Superseded(run=name, supersession=supersession):
                    if not (await corrections.existing_run(changes, name)).supersession:
                        await corrections.supersede(changes, name, supersession)
                case Reran(run=name, rerun=rerun):
                    await corrections.record_rerun(changes, name, rerun)
                case Attestation() as attestation:
                    if await changes.one(ATTESTATIONS, attestation.id) is None:
                        await attestations.add(changes, attestation)
        except ExpectedError as error:
            refusals.append(Refusal(item.place, str(error)))
    return refusals
