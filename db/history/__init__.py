"""The collections of series, changes and webhooks, and the queries for a check's baselines."""
