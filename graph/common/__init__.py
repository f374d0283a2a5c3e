"""What the types of every topic use: scalars, nodes, paged lists, costs and payloads."""
