"""Jobs: imports, checks and undoings, which a server runs in processes of their own."""
