"""The implementations' collection, and its queries."""

from catalog import names
from catalog.implementations import Implementation
from db.engine.client import Document
from db.engine.reader import Reader
from db.engine.table import Table, index


def name_field(implementation: Implementation) -> Document:
    return {"name": names.implementation_name(implementation).casefold()}


IMPLEMENTATIONS = Table(
    "implementations", Implementation, [index("name", "project")], computed=name_field
)


async def projects_having(reader: Reader, name: str) -> list[str]:
    return await reader.distinct(IMPLEMENTATIONS, "project", {"name": name})
