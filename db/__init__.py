"""All of MongoDB. Each noun has a module with its collection, indexes and queries, and no rules."""
