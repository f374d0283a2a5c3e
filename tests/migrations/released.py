"""Databases that a release wrote. Their files, under formats/, are never edited."""

from pathlib import Path

from bson import json_util
from pymongo import MongoClient

from kernelgraph.db.engine.table import FORMAT

FORMATS = Path(__file__).parent / "formats"


def restore(path, url):
    """Fills the database at `url`, and gives all that the file holds."""
    found = json_util.loads(path.read_text())
    with MongoClient(url) as client:
        for name, documents in found["collections"].items():
            client.get_default_database()[name].insert_many(documents)
        # A file holds no indexes, so the database must not claim to have them.
        client.get_default_database().meta.update_one(FORMAT, {"$unset": {"indexes": ""}})
    return found
