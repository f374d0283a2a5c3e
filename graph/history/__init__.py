"""The types of commits, series and changes."""
