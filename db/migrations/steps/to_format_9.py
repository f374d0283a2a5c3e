"""The step from storage format 7 or 8 to 9, in which a run takes half the room.

The rebuild gives each run and implementation the `id_start` that their new indexes hold. It also
has each series stand by its newest commit, and searches it again for drifts and recoveries.
"""

from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.db.engine.client import Bson, Database
from kernelgraph.db.engine.compression import create_compressed, create_indexes, is_compressed

_AT_ONCE = 1000
# An index goes if its name has one of these in it.
_REPLACED = {
    "runs": ("from_-1__id_-1", "at_-1__id_-1", "project_1_board_1", "commit."),
    "implementations": ("_1__id_1",),
    "events": ("type_1__id_1",),
}


async def step(database: Database, show: ShowProgress) -> None:
    # The indexes go first, which frees more room than a copy needs.
    for name, parts in _REPLACED.items():
        for index in await database[name].index_information():
            if any(part in index for part in parts):
                await database[name].drop_index(index)
    # On a cluster, a copy would take the place of a sharded collection without being sharded.
    if (await database.command("hello")).get("msg") != "isdbgrid":
        for name in _REPLACED:
            await _compress(database, name, show)


async def _compress(database: Database, name: str, show: ShowProgress) -> None:
    """A collection keeps the compressor that it began with, so a copy must take its place."""
    old, new = database[name], database[f"{name}_compressed"]
    existing = await database.list_collection_names()
    if name not in existing or await is_compressed(database, name):
        return
    if new.name not in existing and not await create_compressed(database, new.name):
        return
    total, copied = await old.count_documents({}), await new.count_documents({})
    last = await new.find_one(sort=[("_id", -1)])
    while True:
        later: Bson = {"_id": {"$gt": last["_id"]}} if last else {}
        if not (chunk := await old.find(later, sort=[("_id", 1)], limit=_AT_ONCE).to_list()):
            break
        # They are stored in order, so the copy lacks nothing that comes before its last document.
        await new.insert_many(chunk, ordered=True)
        copied, last = copied + len(chunk), chunk[-1]
        show(f"compressing the {name}", copied / total)
    indexes = await old.list_indexes().to_list()
    await create_indexes(database, new.name, (each for each in indexes if each["name"] != "_id_"))
    # A process that was stopped for long may have lost its lock, and its copy, to another.
    if await new.count_documents({}) == await old.count_documents({}):
        await new.rename(name, dropTarget=True)
    else:
        await new.drop()
