"""A database as each release stored it must give the same answers in every later one.

A file in formats/ is never edited. It holds the documents, a query, and that query's answer then.
"""

from pathlib import Path

import pytest
from bson import json_util
from pymongo import MongoClient

from bench.clients import PUBLISH
from bench.factories import entry
from db.store import open_store
from db.verification import Verification
from tests.support import api_over


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("formats/*.json")), ids=lambda p: p.stem
)
async def test_a_released_format_opens_whole(new_url, path):
    released = json_util.loads(path.read_text())
    with MongoClient(new_url) as client:
        for name, documents in released["collections"].items():
            client.get_default_database()[name].insert_many(documents)
    async with open_store(new_url) as store, api_over(store) as api:
        assert await api.answer(released["query"], released["token"]) == released["answer"]
        later = await api(PUBLISH, released["token"], bundle=entry(1, "a later release's"))
        assert later["created"] == 1
        assert [fault async for fault in Verification(store.reader).faults()] == []
