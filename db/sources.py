"""The sources' collection."""

from catalog.sources import Source
from db.engine.table import Table

SOURCES = Table("sources", Source)
