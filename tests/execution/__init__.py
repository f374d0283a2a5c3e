"""How a GraphQL request is run: the schema, costs, paging and fairness."""
