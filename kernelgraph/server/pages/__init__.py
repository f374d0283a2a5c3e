"""The web pages: each is one GraphQL query and one template."""
