"""Finding out who is asking, and managing tokens, sign-ins, projects and quotas."""
