"""The collections of imports and backfills."""
