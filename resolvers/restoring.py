"""Restores the parts of an export that refer to its runs, once those are stored."""

from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from catalog.attestations import Attestation
from catalog.batch import Item, PlainRow, Refusal, Reran, Superseded
from catalog.errors import ExpectedError
from catalog.validation import as_invalid
from db.attestations import ATTESTATIONS
from db.engine.changes import Changes
from db.engine.table import R, Table
from resolvers import attestations, corrections, runs
from resolvers.common.noun import PlainRows
from resolvers.nouns import NOUNS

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
