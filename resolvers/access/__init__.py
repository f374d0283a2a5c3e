"""Finding out who is asking, and managing tokens, people, projects, contests and quotas."""
