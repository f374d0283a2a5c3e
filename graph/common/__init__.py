"""What the types of every noun use: scalars, nodes, paged lists, payloads and events."""
