"""The projects' collection."""

from kernelgraph.catalog.access.projects import Project
from kernelgraph.db.engine.table import Table

PROJECTS = Table("projects", Project)
