"""Writes, imports and exports."""
