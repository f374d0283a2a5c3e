"""Series, the search for their changes, a check's baselines, and webhooks."""
