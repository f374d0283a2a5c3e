"""What a request may do and how it is answered. Knows no GraphQL type."""
