"""Restores the parts of an export that refer to its runs, once those are stored."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.validation import as_invalid
from kernelgraph.catalog.publishing.batch import Item, PlainRow, Refusal, Reran, Superseded
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.db.engine.table import R, Table
from kernelgraph.db.engine.write import Changes
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.resolvers.common.noun import PlainRows
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.review import attestations, corrections
from kernelgraph.resolvers.runs import runs

PLAIN_TABLES = {noun.table.name: noun.table for noun in NOUNS if isinstance(noun.export, PlainRows)}


async def restore(changes: Changes, items: Sequence[Item]) -> list[Refusal]:
    """What is stored already is passed over, so restoring twice changes nothing."""
    refusals = []
    for item in items:
        try:
            match item.record:
                case Superseded(run=name, supersession=supersession):
                    run = await runs.existing(changes, name)
                    if not (run.supersession or run.reinstated_since(supersession.at)):
                        await corrections.add_supersession(changes, name, supersession)
                case Reran(run=name, rerun=rerun):
                    await corrections.add_rerun(changes, name, rerun)
                case Attestation() as attestation:
                    if await changes.one(ATTESTATIONS, attestation.id) is None:
                        await attestations.add(changes, attestation)
                case PlainRow(table=name, row=row):
                    await _restore_row(changes, PLAIN_TABLES[name], row)
        except ExpectedError as error:
            refusals.append(Refusal(item.place, str(error)))
    return refusals


def read_row(adapter: TypeAdapter[R], row: object) -> R:
    try:
        return adapter.validate_json(orjson.dumps(row))
    except ValidationError as error:
        raise as_invalid(error) from None


async def _restore_row(changes: Changes, table: Table[Any], row: object) -> None:
    record = read_row(table.adapter, row)
    if await changes.one(table, record.id) is None:
        changes.add(table, record)
