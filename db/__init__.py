"""All of MongoDB: the client, the embedded server, indexes, writes and pipelines."""
