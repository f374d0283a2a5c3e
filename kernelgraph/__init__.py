"""GPU kernel benchmark evidence: import it, rank it, and serve it over GraphQL.

Imports run one way: cli, server, graph, resolvers, then db and sources, then catalog. `db`, `graph`
and `resolvers` are links to the folders at the top of the repository.
"""
