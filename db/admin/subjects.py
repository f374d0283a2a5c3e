"""A part of the step to storage format 7."""

from db.engine.client import Connection


async def hide_subjects(connection: Connection) -> None:
    return
