"""The way of a bundle or an import into the database, and of an export out of it."""
