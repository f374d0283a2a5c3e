"""The collections of runs and of what they name, and the queries that find and list them."""
