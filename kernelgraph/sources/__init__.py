"""Reads files into documents. `formats/` has a module for each format; the rest is what they share.

Nothing here uses the database or the network.
"""
