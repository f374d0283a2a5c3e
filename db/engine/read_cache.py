"""What the writer has read of the database, as it stands at one offset of the events log.

While nobody else writes, one transaction hands it on to the next, which then has less to read.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.table import Table

_ENTRY_BYTES = 1000


def size_of(document: object) -> int:
    """Roughly the bytes that a document takes."""
    return _ENTRY_BYTES + sum([len(each) for each in vars(document).values() if type(each) is str])


class ReadCache:
    def __init__(self, offset: int) -> None:
        self.offset = offset
        self.documents: dict[Table[Any], dict[Any, Any]] = defaultdict(dict)  # None if absent
        self.answers: dict[Table[Any], dict[str, list[Bson]]] = defaultdict(dict)  # by query
        self.size = 0  # roughly the bytes of all that was ever added

    def add_document(self, table: Table[Any], id: Any, document: object) -> None:
        self.documents[table][id] = document
        self.size += size_of(document) if document else _ENTRY_BYTES

    def add_answer(self, table: Table[Any], query: str, found: list[Bson]) -> None:
        self.answers[table][query] = found
        self.size += _ENTRY_BYTES * (1 + len(found)) + len(query)

    def advance(self, offset: int, changed: Mapping[Table[Any], Mapping[Any, Any]]) -> None:
        """Takes in a transaction that a majority of members has."""
        self.offset = offset
        for table, documents in changed.items():
            if documents:
                self.answers[table].clear()
            for id, document in documents.items():
                self.add_document(table, id, document)
