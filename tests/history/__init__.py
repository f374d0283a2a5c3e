"""Series, changes, the check and webhooks."""
