"""Commits, series and their changes. `verdicts.py` decides each verdict of `check`."""
