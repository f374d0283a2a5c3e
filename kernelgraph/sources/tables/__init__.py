"""Delimited text as people save it, for every format that is a CSV file."""
