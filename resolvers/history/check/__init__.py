"""Finds the baselines of a check, for the judge in `catalog/history/check`."""
