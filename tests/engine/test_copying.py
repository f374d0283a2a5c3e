"""Copies of documents, in memory and in MongoDB."""

from dataclasses import dataclass
from functools import cached_property

import pytest

from kernelgraph.catalog.common.copying import replace
from kernelgraph.db.engine.updates import statements


@dataclass(frozen=True)
class Square:
    side: int
    name: str = ""

    @cached_property
    def area(self):
        return self.side**2


@dataclass(frozen=True)
class Checked(Square):
    def __post_init__(self):
        if self.side < 0:
            raise ValueError("negative")


def test_a_copy_keeps_the_other_fields_and_forgets_what_was_worked_out():
    square = Square(2, "a")
    assert square.area == 4
    copy = replace(square, side=3)
    assert (copy, copy.area, square.side) == (Square(3, "a"), 9, 2)


def test_a_copy_is_refused_where_the_standard_one_would_be():
    with pytest.raises(TypeError, match="colour"):
        replace(Square(2), colour="red")
    with pytest.raises(ValueError, match="negative"):
        replace(Checked(2), side=-1)


async def test_documents_that_change_alike_share_a_statement_and_end_as_they_were_given(database):
    old = [{"_id": n, "own": [n], "gone": 1, "inner": {"a": [1], "b": 2}} for n in range(6)]
    database.things.insert_many(old)
    new = [{"_id": n, "own": (n,), "inner": {"a": (1,)}, "price": "$own"} for n in range(4)]
    new += [old[4] | {"own": (4,)}, {"_id": 5, "own": None}]
    known = {each["_id"]: each for each in old[1:]}
    made = await statements(new, known)
    assert len(made) == 3
    database.things.bulk_write(made)
    assert list(database.things.find().sort("_id")) == [
        *({"_id": n, "own": [n], "inner": {"a": [1]}, "price": "$own"} for n in range(4)),
        old[4],
        {"_id": 5, "own": None},
    ]
