"""One module for each step between two released storage formats.

A step uses plain BSON and literal names, so no change to today's models can break it. It changes
only what `db/admin/rebuilding.py` cannot work out. It may be cut off, so it is safe to repeat.
"""
