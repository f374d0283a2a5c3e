"""Example files, and reading one without a database."""
