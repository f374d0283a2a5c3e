"""Opening a database, and upgrading one that an earlier release stored."""
