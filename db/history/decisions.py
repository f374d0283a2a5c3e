"""The collections of main branches, renames and acceptances."""

from kernelgraph.catalog.history.decisions import Acceptance, MainBranch, Rename
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.table import Table, index

MAIN_BRANCHES = Table("main_branches", MainBranch)
RENAMES = Table("renames", Rename, [index("project")])
ACCEPTANCES = Table("acceptances", Acceptance, streamed_at_once=20)


async def renames_of(finder: Finder, project: str) -> list[Rename]:
    return await finder.find(RENAMES, {"project": project})
