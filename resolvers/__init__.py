"""The rules and rights of each noun, and how a request is answered. It knows no GraphQL type."""
