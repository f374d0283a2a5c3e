"""Understanding a search or an ask, and deciding which operations and groups answer it."""
