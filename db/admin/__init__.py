"""What an operator does to a database: running one, sharding it and verifying it."""
