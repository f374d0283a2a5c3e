"""Backups that stop for a test's writes, and what a database holds."""

from pymongo import MongoClient

from kernelgraph.db.admin.backups import taking
from kernelgraph.db.admin.backups.file import FIRST_LINE, encoded


async def back_up(connection, file, after_part):
    with file.open("wb") as stream:
        stream.write(FIRST_LINE)
        async for part in taking.parts(connection):
            stream.write(encoded(part))
            await after_part(part)


def contents(url):
    """Each collection's documents, options and indexes, without the mark that a backup leaves."""
    with MongoClient(url) as client:
        database = client.get_default_database()
        return {
            name: {
                "documents": list(database[name].find({"_id": {"$ne": "backup"}}).sort("_id")),
                "options": database[name].options(),
                "indexes": database[name].index_information(),
            }
            for name in database.list_collection_names()
        }
