"""How Strawberry runs our requests: the schema class, its extensions and the fast executor."""
