"""The operations' collection."""

from catalog.operations import Operation
from db.engine.table import Table

OPERATIONS = Table("operations", Operation)
