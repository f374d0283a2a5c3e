"""The machinery under every noun: the client, transactions, the events log and migrations."""
