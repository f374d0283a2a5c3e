"""Packaging, the manual and the recipes."""
