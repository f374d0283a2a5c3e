"""Stores changed documents with as few and as small statements as it can.

MongoDB then leaves alone the indexes of the other fields. A commit changes a thousand legs or
series in the very same way, and one statement does that.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import bson
from pymongo import ReplaceOne, UpdateMany, UpdateOne

from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import Bson

Statement = ReplaceOne[Bson] | UpdateOne | UpdateMany
_IDS_AT_ONCE = 5000
_ABSENT = object()


async def statements(changed: Iterable[Bson], stored: Mapping[Any, Bson]) -> list[Statement]:
    """`stored` has some of them as they are in the database. The others are replaced whole."""
    found: list[Statement] = []
    updates, ids_of = dict[bytes, Bson](), defaultdict[bytes, list[Any]](list)
    async for new in time_share.over(changed):
        if (id := new["_id"]) not in stored:
            found.append(ReplaceOne({"_id": id}, new))
        elif update := _update(stored[id], new):
            updates[key := bson.encode(update)] = update
            ids_of[key].append(id)
    for key, ids in ids_of.items():
        if len(ids) == 1:
            found.append(UpdateOne({"_id": ids[0]}, updates[key]))
        else:
            parts = (ids[at : at + _IDS_AT_ONCE] for at in range(0, len(ids), _IDS_AT_ONCE))
            found += (UpdateMany({"_id": {"$in": part}}, updates[key]) for part in parts)
    return found


def _update(old: Bson, new: Bson) -> Bson:
    differing = {
        name: value
        for name, value in new.items()
        if value != (was := old.get(name, _ABSENT)) and _as_read(value) != was
    }
    gone = dict.fromkeys(sorted(old.keys() - new.keys()), "")
    return {operator: each for operator, each in (("$set", differing), ("$unset", gone)) if each}


def _as_read(value: Any) -> Any:
    """A tuple comes back from MongoDB as a list."""
    if isinstance(value, tuple | list):
        return list(map(_as_read, value))
    if isinstance(value, dict):
        return {name: _as_read(each) for name, each in value.items()}
    return value
