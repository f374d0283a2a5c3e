"""The web pages and GraphiQL, with and without a browser."""
