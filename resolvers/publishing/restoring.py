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
from kernelgraph.db.engine.write import Write
from kernelgraph.db.review.attestations import ATTESTATIONS
from kernelgraph.resolvers.common.noun import PlainRows
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.publishing import backfills
from kernelgraph.resolvers.review import attestations, corrections
from kernelgraph.resolvers.runs import runs

PLAIN_TABLES = {noun.table.name: noun.table for noun in NOUNS if isinstance(noun.export, PlainRows)}


async def restore(write: Write, items: Sequence[Item]) -> list[Refusal]:
    """What is stored already is passed over, so restoring twice changes nothing."""
    refusals = []
    for item in items:
        try:
            match item.document:
                case Superseded(run=name, supersession=supersession):
                    run = await runs.existing(write, name)
                    if not (run.supersession or run.reinstated_since(supersession.at)):
                        await corrections.add_supersession(write, name, supersession)
                case Reran(run=name, rerun=rerun):
                    await corrections.add_rerun(write, name, rerun)
                case Attestation() as attestation:
                    if await write.one(ATTESTATIONS, attestation.id) is None:
                        await attestations.add(write, attestation)
                case PlainRow(table=name, row=row):
                    await _restore_row(write, PLAIN_TABLES[name], row)
        except ExpectedError as error:
            refusals.append(Refusal(item.place, str(error)))
    await backfills.begin(write)
    return refusals


def read_row(adapter: TypeAdapter[R], row: object) -> R:
    try:
        return adapter.validate_json(orjson.dumps(row))
    except ValidationError as error:
        raise as_invalid(error) from None


async def _restore_row(write: Write, table: Table[Any], row: object) -> None:
    document = read_row(table.adapter, row)
    if (stored := await write.one(table, document.id)) is None:
        write.add(table, document)
    elif hasattr(stored, "merged_with") and stored != stored.merged_with(document):
        write.put(table, stored.merged_with(document))
