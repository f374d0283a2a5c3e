"""Collections that keep to a few megabytes of memory, and put the rest in a temporary file.

SQLite unlinks that file as it opens it, so nothing is left behind and nobody else can change it.
"""

import math
import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, Generic, TypeVar

import bson

from kernelgraph.catalog.common.errors import Unavailable

T = TypeVar("T")
Key = Sequence[Any]
_ADDED_AT_ONCE = 1000
MOST_HELD = 10_000


class _File:
    def __init__(self, table: str) -> None:
        # The garbage collector may close it from any thread.
        self._sqlite = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._sqlite.close)
        self._sqlite.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; CREATE TABLE rows {table}"
        )

    def read(self, query: str, *values: object) -> Iterator[Any]:
        with _explained():
            cursor = self._sqlite.execute(query, values)
            while rows := cursor.fetchmany(100):
                yield from rows

    def change(self, statement: str, rows: Iterable[Sequence[object]] = ((),)) -> int:
        with _explained():
            return self._sqlite.executemany(statement, rows).rowcount


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Unavailable(
            f"Cannot keep a temporary file ({error}). Set TMPDIR to a folder that has room."
        ) from None


class Sorted(Generic[T]):
    """Values in the order of their keys. Of two with one key, the first stays.

    A key's parts are BSON values. A time comes back as seconds.
    """

    def __init__(self, *directions: int) -> None:
        """Each part of a key has a direction, which is 1 or -1."""
        columns = "".join(f"k{place}, " for place in range(len(directions)))
        self._order = ", ".join(f"k{n} {'DESC' * (way < 0)}" for n, way in enumerate(directions))
        self._insert = f"INSERT OR IGNORE INTO rows VALUES ({'?, ' * len(directions)}?)"
        self._file = _File(f"({columns}value, PRIMARY KEY ({self._order})) WITHOUT ROWID")
        self._waiting: list[Sequence[object]] = []
        self._count = 0

    def add(self, key: Key, value: T) -> None:
        self._waiting.append((*map(_column, key), None if value is None else pickle.dumps(value)))
        if len(self._waiting) == _ADDED_AT_ONCE:
            self._flush()

    def clear(self) -> None:
        self._file.change("DELETE FROM rows")
        self._waiting, self._count = [], 0

    def __len__(self) -> int:
        self._flush()
        return self._count

    def values(self) -> Iterator[T]:
        return (pickle.loads(row[-1]) for row in self._rows())

    def __iter__(self) -> Iterator[Key]:
        return (list(map(_part, row[:-1])) for row in self._rows())

    def under(self, first: object) -> Iterator[Key]:
        """The keys that begin with this part."""
        return (list(map(_part, row[:-1])) for row in self._rows("WHERE k0 = ?", _column(first)))

    def _rows(self, where: str = "", *values: object) -> Iterator[Any]:
        self._flush()
        return self._file.read(f"SELECT * FROM rows {where} ORDER BY {self._order}", *values)

    def _flush(self) -> None:
        if self._waiting:
            self._count += self._file.change(self._insert, self._waiting)
            self._waiting = []


def _column(part: object) -> object:
    """A damaged document may have anything in a field. SQLite would take NaN for NULL."""
    if isinstance(part, str | int) or (isinstance(part, float) and not math.isnan(part)):
        return part
    return part.timestamp() if isinstance(part, datetime) else bson.encode({"": part})


def _part(column: object) -> object:
    return bson.decode(column)[""] if isinstance(column, bytes) else column


class Spilling(Generic[T]):
    """Values by name, as in a dict. After changing a value, set it again."""

    def __init__(self) -> None:
        self._file = _File("(name PRIMARY KEY, value)")
        self._held: dict[str, T] = {}
        self._has_spilled = False

    def __setitem__(self, name: str, value: T) -> None:
        self._held[name] = value
        if len(self._held) > MOST_HELD:
            self._spill()

    def get(self, name: str) -> T | None:
        if name in self._held or not self._has_spilled:
            return self._held.get(name)
        rows = list(self._file.read("SELECT value FROM rows WHERE name = ?", _column(name)))
        return pickle.loads(rows[0][0]) if rows else None

    def pop(self, name: str) -> T | None:
        value = self.get(name)
        self._held.pop(name, None)
        if self._has_spilled:
            self._file.change("DELETE FROM rows WHERE name = ?", [[_column(name)]])
        return value

    def drain(self) -> Iterator[tuple[str, T]]:
        """Gives all that is left, by name, and then is empty."""
        if self._held or self._has_spilled:
            self._spill()
            for name, value in self._file.read("SELECT * FROM rows ORDER BY name"):
                yield name, pickle.loads(value)
            self._file.change("DELETE FROM rows")
            self._has_spilled = False

    def _spill(self) -> None:
        rows = ((name, pickle.dumps(value)) for name, value in self._held.items())
        self._file.change("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)
        self._held, self._has_spilled = {}, True


def in_chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk
