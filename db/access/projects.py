"""The projects' collection, and its queries."""

from datetime import datetime

from kernelgraph.catalog.access.projects import Project
from kernelgraph.db.engine.table import Table, index
from kernelgraph.db.engine.write import Write

PROJECTS = Table("projects", Project, [index("renamed_at", having="renamed_at")])


async def named_since(write: Write, since: datetime) -> list[Project]:
    return await write.find(PROJECTS, {"renamed_at": {"$gte": since}})
