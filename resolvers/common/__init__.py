"""What every topic uses: the context, the declaration of a noun, paging and checks on input."""
