"""The part of the step to storage format 7 that replaces each OpenID `sub` with a keyed hash.

Each document changes at once, and what is hidden already is passed over, so it is safe to repeat.
"""

from collections.abc import Iterator

from pymongo import UpdateOne

from kernelgraph.catalog.access.subjects import Mask, is_plain, is_plain_key, is_secret_name
from kernelgraph.catalog.access.viewers import HIDDEN_KEY, PLAIN
from kernelgraph.db.access.subject_secret import SubjectSecret
from kernelgraph.db.engine.client import Connection, Document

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
        suspect: list[Document] = [{path: {"$regex": f"^{PLAIN}"}} for path in paths]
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


def _names_a_subject(collection: str, document: Document) -> bool:
    holders = _values(document, *_HOLDERS[collection]).values()
    key, by = document.get("publisher"), document.get("published_by")
    return any(map(is_plain, holders)) or is_plain_key(key, by)


def _hidden(collection: str, document: Document, mask: Mask) -> Document:
    holders = _values(document, *_HOLDERS[collection])
    new: Document = {path: mask.holder(holder) for path, holder in holders.items()}
    if collection in _NAMES:
        name, holder = _NAMES[collection]
        new[name] = mask.name(holders[holder], _values(document, name)[name])
    if key := document.get("publisher"):
        new["publisher"] = mask.publisher(key, document.get("published_by"))
    for path, shown in _values(document, *_RUNS_NAMES).items():
        if is_secret_name(shown, key, holders.values()):
            new[path] = None
    return new


def _values(document: Document, *paths: str) -> dict[str, str]:
    """The strings at these paths, each under the path by which `$set` reaches it."""
    return {at: text for path in paths for at, text in _walk(document, path.split("."), [])}


def _walk(value: object, path: list[str], at: list[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _walk(each, path, [*at, str(index)])
    elif isinstance(value, dict) and path:
        yield from _walk(value.get(path[0]), path[1:], [*at, path[0]])
    elif isinstance(value, str):
        yield ".".join(at), value
