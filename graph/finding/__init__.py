"""The types of searches, asks, models and the best result elsewhere."""
