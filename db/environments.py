"""The environments' collection, and its queries."""

from catalog.environments import Environment
from db.engine.reader import Reader
from db.engine.table import Table

ENVIRONMENTS = Table("environments", Environment)


async def gpus(reader: Reader) -> list[str]:
    return sorted(await reader.distinct(ENVIRONMENTS, "gpu", {}))
