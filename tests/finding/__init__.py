"""Search, asks and the best result elsewhere."""
