"""Transactions, the events log, caches, and failures of MongoDB."""
