"""Bundles and imports."""
