"""Answering a search or an ask, and finding the best result elsewhere."""
