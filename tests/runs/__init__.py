"""Manifests, units, limits, code and licences, and reading runs."""
