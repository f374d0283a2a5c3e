"""All of MongoDB: the collections, indexes and queries of each topic, and no rules."""
