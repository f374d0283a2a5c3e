"""The step from storage format 6 to 7, in which a keyed hash stands for each OpenID `sub`."""

import hashlib
import hmac
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime

from pymongo import ReturnDocument, UpdateOne

from kernelgraph.catalog.common.progress import ShowProgress
from kernelgraph.db.engine.client import Bson, Database

_AT_ONCE = 1000
_PLAIN, _HIDDEN, _HIDDEN_KEY = "oidc:", "subject:", "sha256:" + "0" * 16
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


async def step(database: Database, show: ShowProgress) -> None:
    for name in _HOLDERS:
        await _hide_subjects(database, name)
    await _search_short_times_again(database)
    # Runs are in a new order, so an unfinished backfill starts again.
    await database["links"].update_many({}, {"$unset": {"after": ""}})
    for name in await database["runs"].index_information():
        if "observed_at_-1" in name or name == "series_1_position_-1__id_-1_score_1":
            await database["runs"].drop_index(name)


async def _search_short_times_again(database: Database) -> None:
    """Rounding may have made a change of level in these series, which a new search takes away."""
    short = {"primary.unit": "ns", "primary.value": {"$lt": 100}}
    pipeline: list[Bson] = [
        {"$match": short},
        {"$unwind": "$series"},
        {"$group": {"_id": "$series"}},
    ]
    cursor, at = database["runs"].aggregate(pipeline), datetime.now(UTC)
    stale = {"stale.position": "", "stale.since": at, "stale.latest": at}
    while found := await cursor.to_list(_AT_ONCE):
        ids = {"$in": [each["_id"] for each in found]}
        await database["series"].update_many({"_id": ids}, {"$set": stale, "$inc": {"version": 1}})


async def _hide_subjects(database: Database, name: str) -> None:
    """Each document changes at once, and what is hidden already is passed over."""
    suspect: list[Bson] = [{path: {"$regex": f"^{_PLAIN}"}} for path in _HOLDERS[name]]
    if name == "runs":
        suspect.append({"publisher": {"$regex": f"^(?!{_HIDDEN_KEY})"}})
    fields = [*_HOLDERS[name], *_NAMES.get(name, ()), "publisher", *_RUNS_NAMES]
    cursor = database[name].find({"$or": suspect}, fields, batch_size=_AT_ONCE)
    while chunk := await cursor.to_list(_AT_ONCE):
        if plain := [each for each in chunk if _subjects(name, each) or _has_plain_key(each)]:
            secret = await _secret(database)
            updates = [
                UpdateOne({"_id": each["_id"]}, {"$set": _hidden(name, each, secret)})
                for each in plain
            ]
            await database[name].bulk_write(updates, ordered=False)


async def _secret(database: Database) -> str:
    """It is made only when it is needed, so until then a database can be given another's."""
    new = {"$setOnInsert": {"secret": secrets.token_hex(32)}}
    found = await database["meta"].find_one_and_update(
        {"_id": "subject_secret"}, new, upsert=True, return_document=ReturnDocument.AFTER
    )
    return str(found["secret"])


def _hidden(collection: str, bson: Bson, secret: str) -> Bson:
    subs, key = _subjects(collection, bson), bson.get("publisher", "")
    new: Bson = {path: _HIDDEN + _masked(_key(_PLAIN + sub), secret) for path, sub in subs.items()}
    if collection in _NAMES:
        name, holder = _NAMES[collection]
        if holder in subs and _is_sub(_values(bson, name)[name], subs[holder]):
            new[name] = f"user {new[holder][-8:]}"
    if _has_plain_key(bson):
        new["publisher"] = _HIDDEN_KEY + _masked(key, secret)
    # Format 6 showed a name that differed from the `sub` only in letter case.
    for path, shown in _values(bson, *_RUNS_NAMES).items():
        if key == _key(_PLAIN + shown.lower()) or any(_is_sub(shown, s) for s in subs.values()):
            new[path] = None
    return new


def _subjects(collection: str, bson: Bson) -> dict[str, str]:
    holders = _values(bson, *_HOLDERS[collection]).items()
    return {path: each.removeprefix(_PLAIN) for path, each in holders if each.startswith(_PLAIN)}


def _has_plain_key(bson: Bson) -> bool:
    """Whether a run's `publisher` is a subject's plain hash. A token's follows from its name."""
    key, of_token = bson.get("publisher"), _key(f"token:{bson.get('published_by') or ''}")
    return key is not None and key != of_token and not key.startswith(_HIDDEN_KEY)


def _is_sub(name: str, sub: str) -> bool:
    return name[:100].casefold() == sub[:100].casefold()  # A name was cut to this length.


def _key(holder: str) -> str:
    return "sha256:" + hashlib.sha256(holder.encode()).hexdigest()


def _masked(key: str, secret: str) -> str:
    start, rest = (hmac.digest(secret.encode(), each.encode(), "sha256") for each in ("", key))
    return start.hex()[:8] + rest.hex()[:40]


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
