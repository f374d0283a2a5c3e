"""The collections of tokens, sign-ins, people, projects, contests and quotas."""
