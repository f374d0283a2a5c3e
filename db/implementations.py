"""The implementations' collection."""

from catalog.implementations import Implementation
from db.engine.table import Table

IMPLEMENTATIONS = Table("implementations", Implementation)
