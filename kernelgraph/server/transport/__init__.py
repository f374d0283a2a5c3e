"""How a request reaches the schema: admission, privacy, and Strawberry's view and handlers."""
