"""Reading a search, and matching it against operations and their groups."""
