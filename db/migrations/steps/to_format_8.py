"""The step from storage format 7 to 8, in which a series stands by its newest commit.

The rebuild does all of that. It also searches every series again, for drifts and recoveries.
"""

from kernelgraph.db.engine.client import Database


async def step(database: Database) -> None:
    # A longer index takes the place of this one.
    if "commit.branches_1" in await database["runs"].index_information():
        await database["runs"].drop_index("commit.branches_1")
