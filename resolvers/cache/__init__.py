"""What a process keeps in memory, and how it learns that a write has made some of it stale."""
