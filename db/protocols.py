"""The protocols' collection."""

from catalog.protocols import Protocol
from db.engine.table import Table

PROTOCOLS = Table("protocols", Protocol)
