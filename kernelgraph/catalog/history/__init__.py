"""Commits, series and their changes. `check/` decides each verdict of `check`."""
