"""What answers a request, by topic: it checks rights, reads and writes. It knows no GraphQL."""
