"""What the resolvers of every noun use: the context, rights, paging and checks on input."""
