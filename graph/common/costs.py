"""What a field costs. Every `async` field and every list declares it, as its `metadata`.

The unit is a field that is answered from memory, which is what any other field costs.
"""

from dataclasses import dataclass
from enum import Enum, auto

from strawberry.types.field import StrawberryField

LOOKUP = 2  # It finds a document by its id, which is usually cached and else read in a batch.
COPY = 20  # It goes through a manifest, or through a list that is held in memory.
QUERY = 20  # It sends MongoDB a query that an index bounds.
AGGREGATE = 200  # It sends MongoDB a query whose work grows with a group.
WRITE = 200
TEXT = 1000  # It reads a source text, which may have a megabyte and is never cached.
FILES = 150_000  # It has a process read files. One request can afford only one such field.
SCAN = 1000  # Its work grows with the whole database.


class FromPage(Enum):
    """A figure that the nearest paged field above decides."""

    SIZE = auto()
    COUNTING = auto()


@dataclass(frozen=True)
class Cost:
    work: int | FromPage = 1
    items: int | FromPage | None = None
    counting: int = 1
    inherits_size: bool = False
    filtered: int | None = None
    each: int = 1
    waits: bool = False


def cost(
    work: int | FromPage = 1,
    *,
    items: int | FromPage | None = None,
    counting: int = 1,
    inherits_size: bool = False,
    filtered: int | None = None,
    each: int = 1,
    waits: bool = False,
) -> dict[type[Cost], Cost]:
    """`items` is a list's usual length, by which its fields are multiplied. A longer list is
    caught by the limit on a reply's size. `counting` is the work of a paged field's `totalCount`.
    With `inherits_size`, a paged field that is given no size has that of the one above it.
    `filtered` is its work where it is given the argument `by`. `each` is its work for each item
    that it is asked for. A root field that `waits` for a job gives its request the job's time too.
    """
    return {Cost: Cost(work, items, counting, inherits_size, filtered, each, waits)}


def declared_cost(field: StrawberryField) -> Cost | None:
    found: Cost | None = field.metadata.get(Cost)
    return found
