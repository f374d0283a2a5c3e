"""The environments' collection, and its queries."""

from catalog.environments import Environment
from db.engine.reader import Reader
from db.engine.spans import Span
from db.engine.table import Table, keys

ENVIRONMENTS = Table("environments", Environment)


async def gpus(reader: Reader) -> list[str]:
    return sorted(await reader.distinct(ENVIRONMENTS, "gpu", {}))


async def page(reader: Reader, span: Span) -> list[Environment]:
    return await reader.page(ENVIRONMENTS, {}, keys("_id"), span)
