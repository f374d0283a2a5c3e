"""The projects' collection."""

from catalog.projects import Project
from db.engine.table import Table

PROJECTS = Table("projects", Project)
