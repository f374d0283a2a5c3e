"""Every Strawberry type and root, and the engine that runs operations."""
