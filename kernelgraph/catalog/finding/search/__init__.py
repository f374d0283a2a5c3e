"""Parses search text, and matches it against operations and their comparison groups."""
