"""The collections of tokens, sign-ins, projects and quotas."""
