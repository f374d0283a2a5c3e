"""Documents on their way into the database, and runs on their way out as a table."""
