"""What a writer knows of the database as it stands at one position of the events log.

While nobody else writes, one commit hands it on to the next, which then has less to read.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kernelgraph.catalog.common.documents import Stored
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.engine.client import Document
from kernelgraph.db.engine.table import Table

_ENTRY_BYTES = 1000


def size_of(record: object) -> int:
    """Roughly the bytes that a record takes."""
    if isinstance(record, SourceText):
        return _ENTRY_BYTES + len(record.text)
    return _ENTRY_BYTES + (len(record.document) if isinstance(record, Stored) else 0)


class Known:
    def __init__(self, position: int) -> None:
        self.position = position
        self.records: dict[Table[Any], dict[Any, Any]] = defaultdict(dict)  # None if absent
        self.answers: dict[Table[Any], dict[str, list[Document]]] = defaultdict(dict)  # by query
        self.size = 0  # roughly the bytes of all that it has ever been told

    def add_record(self, table: Table[Any], id: Any, record: object) -> None:
        self.records[table][id] = record
        self.size += size_of(record)

    def add_answer(self, table: Table[Any], query: str, found: list[Document]) -> None:
        self.answers[table][query] = found
        self.size += _ENTRY_BYTES * (1 + len(found)) + len(query)

    def advance(self, position: int, changed: Mapping[Table[Any], Mapping[Any, Any]]) -> None:
        """Takes in a commit that a majority of members has."""
        self.position = position
        for table, records in changed.items():
            if records:
                self.answers[table].clear()
            for id, record in records.items():
                self.add_record(table, id, record)
