"""Builds a run, and the manifests that it names, from what a harness wrote down."""
