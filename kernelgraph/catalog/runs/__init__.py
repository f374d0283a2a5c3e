"""Runs, and what they name: workloads, protocols, environments, implementations and code."""
