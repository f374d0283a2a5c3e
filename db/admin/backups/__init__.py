"""Backups of a database that is in use, and restoring them."""
