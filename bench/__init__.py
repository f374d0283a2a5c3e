"""Benchmarks, each measured beside its floor. Run with `python -m bench`."""
