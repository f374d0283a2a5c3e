"""The part of the step to storage format 7 that replaces each OpenID `sub` with a keyed hash.

Each document changes at once, and what is hidden already is passed over, so it is safe to repeat.
"""

from collections.abc import Iterator

from pymongo import UpdateOne

from kernelgraph.catalog.access.subjects import Mask, is_plain, is_plain_key, is_secret_name
from kernelgraph.catalog.access.viewers import HIDDEN_KEY, PLAIN
from kernelgraph.db.access.subject_secret import SubjectSecret
from kernelgraph.db.engine.client import Bson, Connection

_AT_ONCE = 1000
# These fields of each collection hold a viewer's id.
_HOLDERS = {
    "runs": ("retraction.actor", "supersession.actor", "reruns.holder"),
    "attestations": ("holder", "hidden.actor"),
    "reports": ("filer",),
    "sign_ins": ("viewer.id",),
    "events": ("actor",),
}
# The name in each of these fields is that of the holder in the other, and may be their `sub`.
_NAMES = {"attestations": ("author", "holder"), "sign_ins": ("viewer.name", "viewer.id")}
_RUNS_NAMES = ("published_by", "moderation.by")


async def hide_subjects(connection: Connection) -> None:
    secret = SubjectSecret(connection)
    for name, paths in _HOLDERS.items():
        collection = connection.majority[name]
        suspect: list[Bson] = [{path: {"$regex": f"^{PLAIN}"}} for path in paths]
        if name == "runs":
            suspect.append({"publisher": {"$regex": f"^(?!{HIDDEN_KEY})"}})
        fields = [*paths, *_NAMES.get(name, ()), "publisher", *_RUNS_NAMES]
        cursor = collection.find({"$or": suspect}, fields, batch_size=_AT_ONCE)
        while chunk := await cursor.to_list(_AT_ONCE):
            if plain := [each for each in chunk if _names_a_subject(name, each)]:
                mask = await secret.mask()
                updates = [
                    UpdateOne({"_id": each["_id"]}, {"$set": _hidden(name, each, mask)})
                    for each in plain
                ]
                await collection.bulk_write(updates, ordered=False)


def _names_a_subject(collection: str, bson: Bson) -> bool:
    holders = _values(bson, *_HOLDERS[collection]).values()
    key, by = bson.get("publisher"), bson.get("published_by")
    return any(map(is_plain, holders)) or is_plain_key(key, by)


def _hidden(collection: str, bson: Bson, mask: Mask) -> Bson:
    holders = _values(bson, *_HOLDERS[collection])
    new: Bson = {path: mask.holder(holder) for path, holder in holders.items()}
    if collection in _NAMES:
        name, holder = _NAMES[collection]
        new[name] = mask.name(holders[holder], _values(bson, name)[name])
    if key := bson.get("publisher"):
        new["publisher"] = mask.publisher(key, bson.get("published_by"))
    for path, shown in _values(bson, *_RUNS_NAMES).items():
        if is_secret_name(shown, key, holders.values()):
            new[path] = None
    return new


def _values(bson: Bson, *paths: str) -> dict[str, str]:
    """The strings at these paths, each under the path by which `$set` reaches it."""
    return {at: text for path in paths for at, text in _walk(bson, path.split("."), [])}


def _walk(value: object, path: list[str], at: list[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _walk(each, path, [*at, str(index)])
    elif isinstance(value, dict) and path:
        yield from _walk(value.get(path[0]), path[1:], [*at, path[0]])
    elif isinstance(value, str):
        yield ".".join(at), value
